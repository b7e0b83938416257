import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import recidia as rc
from tests.benchmarks.classifier_data import planted

LEVELS = np.arange(1, 10)


def item(rng, rows, log_odds):
    x = rng.integers(9, size=rows)
    return pd.DataFrame({"x": x + 1}), rng.random(rows) < expit(log_odds[x])


def test_it_bends_the_planted_items_and_leaves_the_others_as_ranks():
    encoder, false_bends = rc.encoder("adaptive_target"), 0
    for seed in range(15):
        X, y = planted(600, np.random.default_rng(seed))
        others = encoder.fit_transform(X, y).drop(columns=encoder.encoded_)
        assert encoder.encoded_[:3] == ["item0", "item1", "item2"]
        pd.testing.assert_frame_equal(others, rc.encoder("none").fit_transform(X)[others.columns])
        false_bends += len(encoder.encoded_) - 3
    assert false_bends / (15 * 17) < 0.1


def test_a_straight_link_is_seldom_bent():
    rng = np.random.default_rng(1)
    fits = [rc.encoder("adaptive_target").fit(*item(rng, 200, 0.3 * (LEVELS - 7))) for _ in range(100)]
    assert sum(bool(fit.encoded_) for fit in fits) <= 4


@pytest.mark.parametrize("options", [{}, {"select": "nonlinear"}], ids=["adaptive", "filtered"])
def test_copies_of_a_persons_row_are_no_evidence_of_a_bend(options):
    rng, person = np.random.default_rng(7), np.repeat(np.arange(200), 10)
    encoder = rc.encoder("filtered_target" if options else "adaptive_target", **options)
    for _ in range(10):
        X, y = item(rng, 200, 0.3 * (LEVELS - 7))
        once = encoder.fit(X, y).encoding_map().drop(columns=["count", "positives"])
        copied = encoder.fit(X.iloc[person], y[person], groups=person).encoding_map()
        pd.testing.assert_frame_equal(copied[once.columns], once)


def test_a_few_events_at_a_thin_level_are_no_bend():
    x = np.repeat([1, 2, 3, 4, 5], [150, 40, 6, 3, 1])
    assert (
        not rc.encoder("adaptive_target")
        .fit(pd.DataFrame({"x": x}), np.isin(range(200), [0, 1, 190]))
        .encoded_
    )


@pytest.mark.parametrize("log_odds", [0.3 * (LEVELS - 7), 0.12 * (LEVELS - 5) ** 2 - 1.8], ids=["line", "u"])
def test_the_interval_covers_the_true_rates(log_odds):
    rng, truth = np.random.default_rng(2), expit(log_odds)
    maps = [rc.encoder("adaptive_target").fit(*item(rng, 300, log_odds)).encoding_map() for _ in range(80)]
    assert 0.9 < np.mean([(m["low"] < truth) & (truth < m["high"]) for m in maps]) < 0.99


def test_with_many_rows_the_map_follows_a_step():
    log_odds = np.where(LEVELS > 2, 0.0, -1.5)
    encoder = rc.encoder("adaptive_target").fit(*item(np.random.default_rng(3), 50_000, log_odds))
    np.testing.assert_allclose(encoder.encoding_map()["encoding"], expit(log_odds), atol=0.05)


def test_symmetries():
    X, y = item(np.random.default_rng(4), 300, 0.12 * (LEVELS - 4) ** 2 - 2)

    def encoded(X, y, **extras):
        return rc.encoder("adaptive_target").fit_transform(X, y, **extras)["x"]

    expected = encoded(X, y)
    assert expected.max() < 1
    np.testing.assert_allclose(encoded(10 - X, y), expected, atol=1e-6)
    np.testing.assert_allclose(encoded(X, ~y), 1 - expected, atol=1e-6)
    np.testing.assert_allclose(encoded(X, y, sample_weight=np.full(300, 50)), expected, atol=1e-6)


def test_a_long_tail_does_not_hide_a_bend():
    rng = np.random.default_rng(5)
    priors = np.append(rng.poisson(4, 1999), 400)
    log_odds = 0.15 * (priors.clip(0, 9) - 4) ** 2 - 1.5
    encoded = rc.encoder("adaptive_target").fit_transform(
        pd.DataFrame({"x": priors}), rng.random(2000) < expit(log_odds)
    )
    assert np.abs(encoded["x"] - expit(log_odds)).mean() < 0.03


def test_few_nominal_levels_become_indicators_and_many_a_rate():
    rng = np.random.default_rng(6)
    X = pd.DataFrame({"few": rng.choice(list("abc"), 500), "many": rng.integers(60, size=500).astype(str)})
    encoded = rc.encoder("adaptive_target").fit_transform(X, rng.integers(2, size=500))
    assert encoded.columns.tolist() == ["few=a", "few=b", "few=c", "many"]


def test_classes_that_a_bend_separates_stay_finite():
    x = np.tile(LEVELS, 20)
    table = rc.encoder("adaptive_target").fit(pd.DataFrame({"x": x}), abs(x - 5) > 2).encoding_map()
    assert ((table["low"] > 0) & (table["high"] < 1)).all()
    assert ((table["encoding"] > 0.5) == (abs(LEVELS - 5) > 2)).all()
