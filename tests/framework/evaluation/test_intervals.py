import numpy as np
import pytest
from scipy import stats

from recidia.evaluation.intervals import Bootstrap, Estimate, holm
from recidia.stats.folds import stratified_folds


def test_the_corrected_interval_follows_its_formula():
    values = np.array([0.70, 0.74, 0.66, 0.71, 0.69])
    scale = np.sqrt((1 / 5 + 1 / 4) * values.var(ddof=1))
    estimate = Estimate.over_splits(values, 1 / 4)
    assert estimate.interval() == pytest.approx(stats.t.interval(0.95, 4, values.mean(), scale))
    against = Estimate.over_splits(np.full(5, 0.68), 1 / 4)
    assert (estimate - against).p_value() == pytest.approx(2 * stats.t.sf(0.02 / scale, 4))


def test_holm_matches_r():
    adjusted = holm(np.array([0.01, np.nan, 0.04, 0.03, 0.005]))  # p.adjust(..., "holm")
    assert adjusted == pytest.approx([0.03, np.nan, 0.06, 0.06, 0.02], nan_ok=True)


@pytest.mark.parametrize("repeats", [1, 5])
def test_equally_good_models_differ_at_most_one_time_in_twenty(repeats):
    """Two least-squares models, each on one of two equally strong features. Their true Brier scores are equal."""
    random, rejected = np.random.default_rng(0), []
    for trial in range(400):
        X = random.normal(size=(150, 2))
        y = (random.random(150) < 1 / (1 + np.exp(-0.3 * X.sum(axis=1)))).astype(int)
        splits = [
            split for repeat in range(repeats) for split in stratified_folds(y, None, 5, [trial, repeat])
        ]
        briers = [
            [
                np.mean((np.polyval(np.polyfit(x[train], y[train], 1), x[test]) - y[test]) ** 2)
                for train, test in splits
            ]
            for x in X.T
        ]
        first, second = (Estimate.over_splits(np.array(values), 1 / 4) for values in briers)
        rejected.append((first - second).p_value() < 0.05)
    assert np.mean(rejected) <= 0.06


@pytest.mark.parametrize("rows", [500, 60_000])
def test_the_bootstrap_gives_the_binomial_interval_at_any_size(rows):
    event = (np.random.default_rng(1).random(rows) < 0.3).astype(int)
    bootstrap = Bootstrap(event, None, seed=0)
    low, high = bootstrap.estimate(event.mean(), np.array([event[r].mean() for r in bootstrap])).interval()
    assert high - low == pytest.approx(2 * 1.96 * event.std() / np.sqrt(rows), rel=0.15)


def test_the_bootstrap_draws_people_whole():
    persons = np.array([7, 3, 7, 9, 3, 7])
    for rows in Bootstrap(np.array([0, 1, 0, 1, 1, 0]), persons, seed=0, resamples=30):
        drawn = np.bincount(rows, minlength=6)
        assert drawn[0] == drawn[2] == drawn[5] and drawn[1] == drawn[4]
        assert drawn[[0, 1, 3]].sum() == 3
