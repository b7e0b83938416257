"""Cox regression, Fine and Gray's, and concordance, against `survival`, lifelines and comprisk."""

import numpy as np

import recidia as rc
from tests.benchmarks import survival_data as cohorts
from tests.benchmarks.harness import seconds, speedup
from tests.benchmarks.survival_data import parts, peer, simulated


def timed_fit(name, frame):
    X, y = parts(frame)
    return rc.model(name).fit(X, y).coef_, seconds(lambda: rc.model(name).fit(X, y), 5)


def size(frame):
    return "{:,} × {}".format(*parts(frame)[0].shape)


def cox(shape, frame):
    (coefficients, ours), theirs = timed_fit("cox", frame), peer("cox", frame, 3)
    np.testing.assert_allclose(coefficients, theirs["coefficients"], atol=1e-5)
    work = f"Cox, {size(frame)}, {shape}"
    yield speedup(work, ours, min(theirs["frame"], theirs["arrays"]), "survival, given bare arrays,", 2)
    if "lifelines" in theirs:
        yield speedup(work, ours, theirs["lifelines"], "lifelines", 5)


def fine_gray(shape, frame):
    (coefficients, ours), theirs = timed_fit("fine_gray", frame), peer("fine_gray", frame)
    np.testing.assert_allclose(coefficients, theirs["coefficients"], atol=0.03)  # its ties are Breslow's
    row = speedup(
        f"Fine-Gray, {size(frame)}, {shape}", ours, min(theirs["plain"], theirs["robust"]), "comprisk", 2
    )
    row.detail += f", or {theirs['robust']:.3g} s with robust errors, which ours include"
    yield row


def measure(data):
    daily, (tumours, chains) = simulated(20_000, 20, days=True), cohorts.set_aside(20_000)
    yield from cox("simulated days", simulated(100_000, 30, days=True))
    yield from cox("real, in months", cohorts.prison_records(80_000))
    yield from cox("simulated intervals", cohorts.in_slices(simulated(21_000, 10, days=True), 5))
    yield from cox("real, cut into intervals", cohorts.in_slices(cohorts.prison_records(22_000), 5))
    yield from fine_gray("simulated days", cohorts.with_competitor(daily))
    yield from fine_gray("simulated, no ties", cohorts.with_competitor(simulated(20_000, 20)))
    yield from fine_gray("real, in months", cohorts.with_competitor(cohorts.prison_records(20_000)))
    yield from cox("set aside", cohorts.resampled(tumours, 80_000))
    yield from cox("set aside, cut into intervals", cohorts.in_slices(tumours, 5))
    yield from fine_gray("set aside", chains)

    frame = simulated(100_000, 2)
    X, y = parts(frame)
    theirs = peer("concordance", frame)
    np.testing.assert_allclose(rc.metric("concordance")(y, X["x0"]), theirs["value"], atol=1e-9)
    ours = seconds(lambda: rc.metric("concordance")(y, X["x0"]), 5)
    yield speedup("Concordance, 100,000", ours, theirs["survival"], "survival", 4)
    yield speedup("Concordance, 100,000", ours, theirs["lifelines"], "lifelines", 20)
