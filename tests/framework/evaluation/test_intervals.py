import numpy as np
import pandas as pd
import pytest
from scipy import stats

import recidia as rc
from recidia.evaluation.intervals import Estimate, holm
from recidia.evaluation.scoring import Scorer
from recidia.stats.folds import stratified_folds
from tests.helpers import dataset, experiment, people


def over_splits(values):
    return Estimate(np.mean(values), np.nan, np.nan, 0, np.zeros(1), np.array(values), overlap=1 / 4)


def test_a_difference_follows_nadeau_and_bengio():
    values = np.array([0.70, 0.74, 0.66, 0.71, 0.69])
    scale = np.sqrt((1 / 5 + 1 / 4) * values.var(ddof=1))
    difference = over_splits(values) - over_splits([0.68] * 5)
    assert difference.interval() == pytest.approx(stats.t.interval(0.95, 4, 0.02, scale))
    assert difference.p_value() == pytest.approx(2 * stats.t.sf(0.02 / scale, 4))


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
        first, second = map(over_splits, briers)
        rejected.append((first - second).p_value() < 0.05)
    assert np.mean(rejected) <= 0.06


def squared_error(y, risk, *, sample_weight=None):
    return np.average((y - risk) ** 2, weights=sample_weight)


PLAIN = rc.MetricSpec("plain", squared_error, "A function and nothing more", higher_is_better=False)


@pytest.mark.parametrize("metric", ["brier", "plain"])
@pytest.mark.parametrize("rows", [600, 30_000])
def test_the_baselines_brier_score_carries_the_variance_of_a_rare_rate(metric, rows):
    """Stratified folds all hold the same rate, so the spread between them would show none."""
    frame = people(rows).assign(event=np.random.default_rng(0).random(rows) < 0.05)
    data, rate = rc.Dataset(frame, rc.Outcome("event")), frame["event"].mean()
    table = rc.Experiment(data, models=[], metrics=["brier", PLAIN], explainers=[]).run().metrics
    low, high = table[table["metric"] == metric][["low", "high"]].iloc[0]
    assert high - low == pytest.approx(
        2 * 1.96 * (1 - 2 * rate) * np.sqrt(rate * (1 - rate) / rows), rel=0.25
    )


@pytest.mark.parametrize("survival", [False, True])
def test_each_closed_form_agrees_with_a_bootstrap(survival):
    data = dataset(people(900, seed=3), survival=survival)
    models = ["cox" if survival else "logistic"]
    result = experiment(data, models=models, validation=rc.Validation("holdout", test_size=0.7)).run()
    evaluation, candidate = result.evaluation, result.evaluation.best
    observed, pooled = evaluation.observed.take(evaluation.rows), evaluation.pooled(candidate)
    resamples = np.random.default_rng(0).integers(len(observed), size=(150, len(observed)))
    scorers = [Scorer(observed.within(rows), evaluation.settings) for rows in resamples]
    for measure in evaluation.measures:
        draws = [
            scorer.value(measure, pooled.predicted.take(rows), pooled.cuts[rows])
            for scorer, rows in zip(scorers, resamples, strict=True)
        ]
        estimate = evaluation.estimate(candidate, measure)
        assert estimate.value == pytest.approx(
            evaluation.test_values[candidate][0, evaluation.measures.index(measure)]
        )
        assert (estimate.high - estimate.low) / 3.92 == pytest.approx(np.std(draws), rel=0.3), (
            measure.metric.name
        )


@pytest.mark.parametrize("metric", ["brier", "plain"])
def test_a_second_copy_of_everyone_tells_nothing_new(metric):
    def width(frame):
        data = rc.Dataset(frame, rc.Outcome("event"), id="person")
        table = rc.Experiment(data, models=[], metrics=["brier", PLAIN], explainers=[]).run().metrics
        return np.ptp(table[table["metric"] == metric][["low", "high"]].to_numpy())

    frame = pd.DataFrame({"person": range(800), "event": np.random.default_rng(0).random(800) < 0.2})
    assert width(pd.concat([frame, frame])) == pytest.approx(width(frame), rel=0.02)


def test_three_folds_are_enough_to_show_a_real_gain():
    def p_value(seed):
        validation = rc.Validation(folds=3)
        result = experiment(dataset(people(600, seed)), metrics=["brier"], validation=validation).run()
        return result.comparisons.query("against == 'baseline'")["p_value"].iloc[0]

    assert max(map(p_value, range(6))) < 0.05
