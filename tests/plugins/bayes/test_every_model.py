"""What the Bayesian models have in common: units, bands, and awkward input."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import recidia as rc
from tests.plugins.bayes.helpers import SAMPLED, cure_cohort, fit, risks
from tests.plugins.survival.helpers import cohort, linear, outcome, t8

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::FutureWarning")
every_model = pytest.mark.parametrize("name", [*SAMPLED, "cox_bma"])
with_curves = pytest.mark.parametrize("name", ["bayes_cox", "bayes_cure", "cox_bma"])


@pytest.fixture
def xy():
    return cure_cohort(0, rows=300)[:2]


def rows_of(summary, column):
    return summary[summary.index.str.split(":").str[-1] == column]


@every_model
def test_units_and_row_order_change_no_prediction(name, xy):
    X, y = xy
    other = X.assign(age=X["age"] * 3650 + 20_000, prior=X["prior"] * 1e-6)
    model, changed = fit(name, X, y), fit(name, other[::-1], y.assign(time=y["time"] * 365)[::-1])
    # Rounding may set the chains on other paths, which leaves the Monte Carlo error.
    assert_allclose(risks(changed, other, 730), risks(model, X, 2), atol=1e-9 if name == "cox_bma" else 0.012)
    per_day, per_decade = rows_of(changed.summary(), "age"), rows_of(model.summary(), "age")
    assert_allclose(per_day["estimate"] * 3650, per_decade["estimate"], atol=0.015)


@with_curves
def test_curves_rise_from_nothing_inside_their_bands(name, xy):
    X, y = xy
    model, times = fit(name, X, y), [0, 0.5, 2, 10]
    risk, (low, high) = model.predict_risk(X, times), model.predict_interval(X, times)
    assert (risk[:, 0] == 0).all() and (np.diff(risk) > 0).all() and high.max() <= 1
    assert (low < risk)[:, 1:].all() and (risk < high)[:, 1:].all()
    assert (model.predict_interval(X, times, level=0.5)[1] < high)[:, 1:].all()
    assert np.corrcoef(model.predict(X), risk[:, 1])[0, 1] > 0.9
    assert model.predict_risk(X[:0], times).shape == (0, 4)

    person, group = model.risk_curve(X[:1], times), model.risk_curve(X, times)
    assert_allclose(person[["risk", "low", "high"]].T, [risk[0], low[0], high[0]])
    assert_allclose(group["risk"], risk.mean(axis=0))
    # The errors of a group's members partly cancel.
    assert (group["high"] - group["low"] < (high - low).mean(axis=0))[1:].all()
    assert model.risk_curve(X)["time"].iloc[[0, -1]].tolist() == [0, y["time"].max()]
    with pytest.raises(rc.RecidiaError, match="no rows"):
        model.risk_curve(X[:0])
    with pytest.raises(rc.RecidiaError, match="`level`"):
        model.predict_interval(X, 2, level=95)


def test_logistic_risks_never_fall_with_the_horizon(xy):
    X, y = xy
    horizons = [1, 1.01, 4]
    model = fit("bayes_logistic", X, y, horizons=horizons)
    risk, (low, high) = model.predict_risk(X, horizons), model.predict_interval(X, horizons)
    assert (np.diff(risk) >= 0).all() and (low < risk).all() and (risk < high).all()
    assert not model.summary(horizon=1).equals(model.summary(horizon=4))
    with pytest.raises(rc.RecidiaError, match="horizons"):
        model.predict_risk(X, 2)


@pytest.mark.parametrize("name", SAMPLED)
def test_arviz_reads_the_posterior(name, xy):
    import arviz

    model = fit(name, *xy)
    data, summary = model.to_arviz(), model.summary()
    assert data.posterior["term"].values.tolist() == summary.index.tolist()
    assert_allclose(data.posterior["coefficient"].mean(["chain", "draw"]), summary["estimate"])
    assert_allclose(arviz.ess(data)["coefficient"], summary["ess"], rtol=0.02)


def test_logistic_loo_costs_about_one_for_each_parameter(xy):
    X, y = xy
    found = fit("bayes_logistic", X, y).loo(X, y["event"])
    assert (found.p_loo if hasattr(found, "p_loo") else found.p) == pytest.approx(4, abs=0.8)


@every_model
@pytest.mark.parametrize("extra", [lambda X: 0.1, lambda X: X["prior"], lambda X: 1 - X["flag"]])
@pytest.mark.filterwarnings("ignore:Some terms of")
def test_a_constant_or_copied_column_is_left_out_by_name(name, extra, xy):
    X, y = xy
    with pytest.warns(rc.RecidiaWarning, match="Left out of the regression: 'extra'"):
        model = fit(name, X.assign(extra=extra), y)
    left_out = rows_of(model.summary(), "extra")
    assert len(left_out) and (left_out["estimate"] == 0).all() and left_out["sd"].isna().all()
    assert_allclose(risks(model, X.assign(extra=7), 2), risks(fit(name, X, y), X, 2), atol=0.012)


@every_model
def test_a_total_of_other_columns_is_left_out_by_name(name, xy):
    X, y = xy
    with pytest.warns(rc.RecidiaWarning) as caught:
        summary = fit(name, X.assign(total=X["prior"] + X["flag"]), y).summary()
    assert "Left out of the regression: 'total'" in str(caught[0].message)
    assert rows_of(summary, "prior")["ratio"].isna().all() and rows_of(summary, "age")["ratio"].notna().all()
    assert (rows_of(summary, "prior")["sd"] < 0.2).all()


def test_with_more_terms_than_people_only_copies_are_left_out():
    X, y = cohort(20, linear, columns=25)
    with pytest.warns(rc.RecidiaWarning, match="Left out of the regression: 'copy'"):
        summary = fit("bayes_logistic", X.assign(copy=X["x0"]), y).summary()
    assert summary["sd"].drop("copy").between(0.3, 3).all()


@every_model
@pytest.mark.parametrize("flagged", [1, 30])
def test_a_subgroup_without_events_gets_a_finite_effect_and_a_warning(name, flagged, xy):
    X, y = xy
    X["rare"] = X.index.isin(X.index[y["event"] == 0][:flagged])
    with pytest.warns(rc.RecidiaWarning, match="effect of 'rare' cannot be estimated"):
        model = fit(name, X, y)
    found = rows_of(model.summary(), "rare").iloc[0]
    assert -6 < found["estimate"] < 0 and 0.3 < found["sd"] < 3
    assert 0 < risks(model, X, 2).min() < risks(model, X, 2).max() < 1


@every_model
def test_complete_separation_gives_finite_risks_and_a_warning(name, xy):
    X, y = xy
    X["leak"] = y["event"]
    with pytest.warns(rc.RecidiaWarning) as caught:
        model = fit(name, X, y)
    assert any("leak' cannot be estimated" in str(warning.message) for warning in caught)
    assert 3 < rows_of(model.summary(), "leak")["estimate"].iloc[0] < 15
    assert 0 < risks(model, X, 1).min() < 0.05 < risks(model, X, 1).max() < 1


@every_model
@pytest.mark.filterwarnings("ignore::recidia.RecidiaWarning")
@pytest.mark.parametrize("columns", [[], ["same"]])
def test_no_information_gives_the_base_rate(name, columns, xy):
    X, y = xy[0].assign(same=0.1)[columns], xy[1]
    model = fit(name, X, y)
    assert_allclose(
        risks(model, X, 2),
        y.eval("event > 0 and time <= 2").mean() if name != "bayes_logistic" else y["event"].mean(),
        atol=0.02,
    )
    assert (rows_of(model.summary(), "same")["estimate"] == 0).all()


@with_curves
def test_an_event_on_day_zero_counts_at_half_the_next_time(name, xy):
    X, y = xy
    first = y.index[y["event"] == 1][:10]
    y.loc[first, "time"] = 0
    moved = y.replace({"time": {0: y["time"].drop(first).min() / 2}})
    assert_array_equal(
        fit(name, X, y).predict_risk(X, [0.1, 2]), fit(name, X, moved).predict_risk(X, [0.1, 2])
    )
    with pytest.raises(rc.RecidiaError, match="Every time is 0"):
        fit(name, X, y.assign(time=0))


@with_curves
@pytest.mark.filterwarnings("ignore::recidia.RecidiaWarning")
def test_eight_people_with_tied_times(name):
    X, y = t8()
    options = {"times": "periods"} if name == "bayes_cure" else {}
    assert_allclose(
        fit(name, X, y, **options).predict_risk(X, [10, 20, 30]).mean(axis=0),
        [3 / 8, 5 / 8, 6 / 8],
        atol=0.13,
    )


@pytest.mark.parametrize("name", ["bayes_cox", "cox_bma"])
def test_events_that_all_share_one_time(name):
    X, y = pd.DataFrame({"x": np.arange(200) % 7}), outcome(np.ones(200), np.arange(200) < 60)
    assert fit(name, X, y).predict_risk(X, 1).mean() == pytest.approx(0.3, abs=0.02)


@every_model
@pytest.mark.filterwarnings("ignore::recidia.RecidiaWarning")
def test_one_wild_value_leaves_the_other_risks_sound(name, xy):
    X, y = xy
    clean = risks(fit(name, X.drop(columns="age"), y), X, 2)
    X.loc[0, "age"] = 99_999
    assert np.abs(risks(fit(name, X, y), X, 2) - clean)[1:].mean() < 0.08


@pytest.mark.parametrize("name", ["bayes_cox", "cox_bma"])
def test_proportional_hazards_stop_at_the_follow_up_and_add_up(name, rossi_xy):
    X, y = rossi_xy
    model = fit(name, X, y)
    with pytest.raises(rc.RecidiaError, match="520 lies past the longest follow-up, 52"):
        model.predict_risk(X, 520)
    form = model.exact_form()
    assert_allclose(form.intercept + form.terms(model.matrix(X)).sum(axis=1), model.predict(X), atol=1e-12)


@pytest.mark.parametrize(
    ("name", "option", "value", "hint"),
    [
        ("bayes_logistic", "draws", 0, ""),
        ("bayes_logistic", "chains", 1.5, ""),
        ("bayes_logistic", "n_jobs", 0, ""),
        ("bayes_logistic", "prior_sd", 0, ""),
        ("bayes_logistic", "intercept_sd", "wide", ""),
        ("bayes_logistic", "max_minutes", -1, ""),
        ("bayes_logistic", "priors", [0, 1], "by term"),
        ("bayes_logistic", "priors", {"ages": [0, 1]}, "'age'"),
        ("bayes_cox", "priors", {"age": [0, 0]}, "sd above 0"),
        ("bayes_cox", "intervals", 0, ""),
        ("bayes_cox", "baseline_weight", 0, ""),
        ("bayes_cure", "family", "weibul", "weibull"),
        ("bayes_cure", "latency", "gamma", "`family`"),
        ("bayes_cure", "incidence", ["priors"], "'prior'"),
        ("bayes_cure", "base", 1, ""),
        ("bayes_cure", "times", "days", ""),
        ("cox_bma", "window", 0.5, ""),
        ("cox_bma", "inclusion_prior", 1, ""),
    ],
)
def test_a_bad_option_is_refused_by_name(name, option, value, hint, xy):
    with pytest.raises(rc.RecidiaError, match=f"`{option}`.*{hint}"):
        fit(name, *xy, **{option: value})
