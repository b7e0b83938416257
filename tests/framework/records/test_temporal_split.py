"""A temporal split of simulated records, whose convictions lag by months and whose true rate is known."""

import numpy as np
import pandas as pd
import pytest

import recidia as rc
from tests.framework.records.helpers import DAY_ZERO, dates

CUTOFF, MEAN_GAP, PEOPLE = 1000, 1000, 20_000
TRUE_RATE = 1 - np.exp(-365 / MEAN_GAP)


@pytest.fixture(scope="module")
def tables():
    random = np.random.default_rng(0)
    released = random.integers(0, 1400, PEOPLE)
    offended = released[:, None] + np.ceil(random.exponential(MEAN_GAP, (PEOPLE, 6)).cumsum(axis=1))
    convicted = offended + np.floor(random.gamma(2, 75, offended.shape))
    seen = convicted <= 2500
    charges = {"person": np.nonzero(seen)[0], "date": dates(offended[seen]), "known": dates(convicted[seen])}
    return pd.DataFrame({"person": range(PEOPLE), "released": dates(released)}), pd.DataFrame(charges)


def cohort(releases, charges, extracted=2500, **keys):
    outcome = rc.Outcome(
        start="released", records="charges", follow_up=dates([extracted])[0], horizons=365, **keys
    )
    records = {"charges": rc.Records(charges, date="date", known="known")}
    return rc.Dataset(releases, outcome, id="person", records=records)


def training(data):
    return (
        rc.Validation("temporal", column="released", cutoff=dates([CUTOFF])[0])
        .splits(data, 0)[0]
        .train_observed
    )


def test_the_wait_keeps_the_training_rate_near_the_truth(tables):
    assert training(cohort(*tables)).rate(365) == pytest.approx(TRUE_RATE, abs=0.01)
    assert training(cohort(*tables, wait=0)).rate(365) < TRUE_RATE - 0.025


@pytest.mark.parametrize("landmarks", [None, [0]])
def test_training_has_the_outcomes_of_an_extract_made_at_the_cutoff(tables, landmarks):
    releases, charges = tables
    known_then = charges[charges["known"] <= DAY_ZERO + pd.Timedelta(days=CUTOFF)]
    then = cohort(releases, known_then, CUTOFF, wait=100).observed
    trained = training(cohort(releases, charges, wait=100, landmarks=landmarks))
    pd.testing.assert_frame_equal(trained.take(trained.time > 0).as_y(), then.as_y())


def test_the_fingerprint_follows_when_records_became_known(tables):
    releases, charges = tables
    sooner = charges.assign(known=charges["date"])
    assert cohort(releases, charges, wait=0).fingerprint != cohort(releases, sooner, wait=0).fingerprint
