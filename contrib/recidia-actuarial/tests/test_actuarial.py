from itertools import product

import numpy as np
import pandas as pd
import pytest

import recidia as rc
from recidia.conformance import parametrize_with_checks


@parametrize_with_checks("recidia-actuarial")
def test_conforms(check):
    check.run()


def table(tp, fp, fn, tn):
    return np.repeat([1, 0, 1, 0], [tp, fp, fn, tn]), np.repeat([1, 1, 0, 0], [tp, fp, fn, tn])


@pytest.mark.parametrize("cells", list(product([3, 20], [1, 30], [2, 15], [9, 50])))
def test_rioc_follows_its_definition(cells):
    y, label = table(*cells)
    by_chance = (y[:, None] == label).mean()
    most = (np.sort(y) == np.sort(label)).mean()
    assert rc.metric("rioc")(y, label) == pytest.approx(
        ((y == label).mean() - by_chance) / (most - by_chance)
    )


def test_rioc_is_undefined_where_nobody_is_flagged():
    assert np.isnan(rc.metric("rioc")(*table(0, 0, 5, 5)))


def test_net_benefit_by_hand():
    y, label = table(30, 20, 10, 40)
    risk = np.where(label, 0.6, 0.1)
    assert rc.metric("net_benefit")(y, risk, threshold=0.2) == pytest.approx(0.3 - 0.2 / 4)
    assert rc.metric("net_benefit", threshold=0.7)(y, risk) == 0
    with pytest.raises(rc.RecidiaError, match="from 0 to 1"):
        rc.metric("net_benefit", threshold=20)(y, risk)


def test_net_benefit_is_right_under_censoring():
    random = np.random.default_rng(0)
    risk = random.uniform(0.05, 0.8, 50_000)
    when, until = random.exponential(-10 / np.log1p(-risk)), random.uniform(0, 25, len(risk))
    y = pd.DataFrame({"time": np.minimum(when, until), "event": when <= until})
    metric = rc.metric("net_benefit", threshold=0.3)
    assert metric(y, risk, horizon=10) == pytest.approx(metric(when <= 10, risk), abs=0.01)


def test_weights_of_evidence_by_hand():
    y, label = table(30, 20, 10, 40)
    X = pd.DataFrame({"gang": np.where(label, "yes", "no")})
    encoder = rc.encoder("woe", smoothing=1e-9).fit(X, y)
    yes, no = np.log((30 / 40) / (20 / 60)), np.log((10 / 40) / (40 / 60))
    encoded = encoder.transform(pd.DataFrame({"gang": ["Yes ", "no", "unseen", None]}))
    np.testing.assert_allclose(encoded["gang"], [yes, no, 0, 0], atol=1e-8)
    assert encoder.information_values()["gang"] == pytest.approx((30 / 40 - 20 / 60) * (yes - no))


def test_a_band_with_no_event_stays_finite():
    y, label = table(30, 20, 0, 40)
    assert np.isfinite(rc.encoder("woe").fit_transform(label[:, None], y)).all(axis=None)


@pytest.mark.parametrize("option", [{"bins": 1}, {"min_share": 5}, {"smoothing": 0}])
def test_a_bad_option_is_named(option):
    with pytest.raises(rc.RecidiaError, match=next(iter(option))):
        rc.encoder("woe", **option).fit([[0], [1]], [0, 1])
