"""How often the sampled models' 95% intervals hold the truth, over cohorts simulated from their own likelihoods."""

from itertools import product

from tests.benchmarks.harness import Row
from tests.plugins.bayes.helpers import COVERAGE_CASES, over_cohorts

COHORTS = 200


def measure(data):
    for case, rows in product(COVERAGE_CASES, [500, 109]):
        covered, work = 100 * over_cohorts(case, COHORTS, rows)[0].mean(), f"{case}, {rows} rows"
        yield Row(f"{work}, mean coverage", covered.mean(), 92, "%")
        yield Row(f"{work}, mean coverage", covered.mean(), 98, "%", at_most=True)
        yield Row(f"{work}, worst term", covered.min(), 89, "%", detail=covered.idxmin())
