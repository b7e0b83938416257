"""How often the sampled models' 95% intervals hold the truth, over cohorts simulated from their own likelihoods."""

from tests.benchmarks.harness import Row
from tests.plugins.bayes.helpers import COVERAGE_CASES, over_cohorts

COHORTS = 200


def measure(data):
    for case in COVERAGE_CASES:
        covered = 100 * over_cohorts(case, COHORTS)[0].mean()
        yield Row(f"{case}, mean coverage", covered.mean(), 92, "%")
        yield Row(f"{case}, mean coverage", covered.mean(), 98, "%", at_most=True)
        yield Row(f"{case}, worst term", covered.min(), 89, "%", detail=covered.idxmin())
