"""Strata, interactions and splines: in studies, saved, explained, and with bad input."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import recidia as rc
from recidia.api import Observed, ReportContext
from tests.framework.saving.built_ins import FORMAT_1
from tests.plugins.survival.helpers import cohort, mgus, outcome

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def records(rows=900, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "race": rng.choice(["Asian", "Black", "White"], rows),
            "sex": rng.choice(["female", "male"], rows, p=[0.3, 0.7]),
            "score": rng.integers(0, 10, rows),
            "age": np.where(rng.random(rows) < 0.03, np.nan, rng.integers(18, 70, rows)),
            "county": rng.choice(["east", "north", "west"], rows),
        }
    )
    log_hazard = 0.1 * X["score"] * (X["race"] == "Black") + ((X["age"].fillna(44) - 40) / 25) ** 2
    until = rng.weibull(np.where(X["county"] == "east", 0.6, 1.5)) * 600 * np.exp(-log_hazard)
    return X, outcome(np.ceil(until).clip(1, 730), until < 730)


def fit(name, X, y, **options):
    return rc.model(name, **options).fit(X, (y["time"] < 365) * 1 if name == "logistic" else y)


def exhibits(model, X, y):
    items = model.report_items(ReportContext(X, Observed.of(y), (365.0,), 10))
    return {item.name: item for item in items if hasattr(item, "frame")}


@pytest.mark.parametrize("encoder", ["none", "one_hot", "filtered_target"])
def test_options_name_the_users_columns_behind_an_encoder_and_are_saved(encoder, tmp_path):
    X, y = records()
    options = {"strata": ["county"], "interactions": [["race", "score"]], "splines": ["age"]}
    data = rc.Dataset(
        X.join(y),
        rc.Outcome(event="event", time="time", horizons=[365]),
        rc.Features(nominal=["race", "sex"], numeric=["score", "age"]),
    )
    result = rc.Experiment(
        data,
        models=[{"name": "cox", **options}],
        encoders=[encoder],
        explainers=[],
        validation=rc.Validation(folds=2, repeats=1),
    ).run()
    alone = fit("cox", X, y, **options)
    ratios = result.table("hazard_ratios").set_index("term")
    assert ratios.filter(like=":score", axis=0).shape[0] == 2
    assert_allclose(ratios.loc["age", "ratio"], alone.summary().loc["age", "ratio"], rtol=1e-6)
    result.save(tmp_path / "model.recidia")
    risks = rc.load(tmp_path / "model.recidia").predict(X).filter(like="risk_365")
    assert_allclose(risks, alone.predict_risk(X, 365), atol=1e-6)


@pytest.mark.parametrize(
    ("options", "exact"),
    [
        ({"splines": ["age"], "strata": ["county"]}, True),
        ({"interactions": [["race", "score"]]}, False),
        ({"strata": ["county", "sex"]}, False),
    ],
)
def test_shapley_values_are_those_of_the_score(options, exact):
    X, y = records()
    model, shap = fit("cox", X, y, **options), rc.explainer("shap", permutations=400)
    ours, sampled = shap.explain(model, X[:4], X[4:24]), shap.explain(model.predict, X[:4], X[4:24])
    assert (model.exact_form() is not None) == exact
    assert_allclose(ours.values, sampled.values, atol=1e-9)


def test_the_score_ranks_people_across_strata():
    X, y = cohort(2000, lambda X: 1.5 * (X[:, 0] > 0))
    X["x0"] = X["x0"] > 0
    score = rc.model("cox", strata=["x0"]).fit(X, y).predict(X)
    assert score[X["x0"]].mean() - score[~X["x0"]].mean() == pytest.approx(1.3, abs=0.3)


def test_a_stratum_that_was_followed_briefly_goes_on_like_the_others():
    X, y = cohort(4000, lambda X: 0 * X[:, 0])
    late = X["x0"] > 0
    y = outcome(y["time"].mask(late, y["time"].clip(upper=0.3)), y["event"] * ~(late & (y["time"] > 0.3)))
    model = rc.model("cox", strata=["late"]).fit(X[["x1"]].assign(late=late), y)
    risks = model.predict_risk(pd.DataFrame({"x1": 0, "late": [True, False, None]}), 1)
    assert_allclose(risks, 1 - np.exp(-1), atol=0.03)


def test_a_stratum_may_have_its_own_slope():
    X, y = records()
    model = fit("cox", X[["sex", "score"]], y, strata=["sex"], interactions=[["sex", "score"]])
    slopes = [
        fit("cox", X.loc[X["sex"] == sex, ["score"]], y[X["sex"] == sex]).coef_[0]
        for sex in ("female", "male")
    ]
    assert model.summary().index.tolist() == ["score", "sex=male:score"]
    assert_allclose(np.cumsum(model.coef_), slopes)


def test_an_unseen_stratum_and_one_with_no_events_are_refused():
    X, y = records()
    with pytest.raises(rc.RecidiaError, match=r"Rows 0, 1, .* 'county=south', which the training rows lack"):
        fit("cox", X, y, strata=["county"]).predict(X.assign(county="south"))
    with pytest.raises(rc.RecidiaError, match=r"no events in the stratum 'county=west', so"):
        fit("cox", X, y.assign(event=y["event"] * (X["county"] != "west")), strata=["county"])


def test_a_study_that_fails_on_one_persons_stratum_does_not_name_it():
    X, y = records(300)
    X.loc[y.index[y["event"] == 0][0], "county"] = "Isle"
    data = rc.Dataset(
        X.join(y), rc.Outcome(event="event", time="time", horizons=[365]), rc.Features(numeric=["score"])
    )
    models = [{"name": "cox", "strata": ["county"]}, "logistic"]
    result = rc.Experiment(
        data, models=models, explainers=[], validation=rc.Validation(folds=2, repeats=1)
    ).run()
    published = result.table("failures").to_csv() + result.table("findings").to_csv()
    assert "stratum" in published and "Isle" not in published


def test_a_stratum_may_lack_a_competing_cause():
    X, y = mgus()
    y.loc[X["male"] & (y["event"] == 2), "event"] = 0
    deaths = rc.model("cox", strata=["male"]).fit(X, y).predict_incidence(X, 120)[1, :, 0]
    assert deaths[X["male"]].max() == 0 < deaths[~X["male"]].min()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strata": "county"}, "`strata` must be a list"),
        ({"strata": ["conty"]}, "Did you mean 'county'"),
        ({"interactions": ["race", "score"]}, "list of lists"),
        ({"interactions": [["race", "race"]]}, "different columns"),
        ({"splines": ["race"]}, "holds levels"),
        ({"splines": ["flag"]}, "too few for a spline"),
        ({"splines": {"age": 2}}, "from 3 to 10"),
        ({"splines": {"age": [20, 20, 30]}}, "three or more different"),
    ],
)
def test_bad_options_are_refused(options, message):
    X, y = records(200)
    with pytest.raises(rc.RecidiaError, match=message):
        fit("cox", X.assign(flag=X["score"] % 2), y, **options)


@pytest.mark.parametrize(("name", "options"), [("cox", {"ridge": 30}), ("logistic", {"C": 0.05})])
def test_a_penalised_interaction_does_not_depend_on_where_zero_lies(name, options):
    X, y = records()
    X = X[["race", "score"]]
    fits = [
        fit(name, X.assign(score=X["score"] + shift), y, interactions=[["race", "score"]], **options)
        for shift in (0, 2000)
    ]
    assert_allclose(*(model.summary()[-2:] for model in fits), atol=1e-6)
    assert fits[0].summary().loc["race=Black:score", "p"] < 0.05


@pytest.mark.parametrize(
    ("name", "options"), [("cox", {}), ("cox", {"ridge": "auto"}), ("aft", {}), ("logistic", {})]
)
def test_a_blank_that_coincides_with_a_group_leaves_both_without_a_ratio(name, options):
    X, y = records()
    X["gang"] = (X.index % 4 == 0) * np.where(X["sex"] == "female", np.nan, 1)
    with pytest.warns(rc.RecidiaWarning, match="'sex', 'gang' cannot be told apart"):
        model = fit(name, X, y, **options)
        assert np.isnan(model.summary().loc["sex=male", "ratio"])
    table = next(iter(exhibits(model, X, y).values())).frame.set_index("term")
    assert table.index[table.filter(like="ratio").iloc[:, 0].isna()].tolist() == ["sex=male", "gang=missing"]
    assert model.joint_tests()["df"].loc[["sex", "gang"]].tolist() == [0, 1]


def test_a_warning_names_no_level():
    X, y = records()
    X.loc[y.index[y["event"] == 0][0], "race"] = "Samoan"
    with pytest.warns(rc.RecidiaWarning, match="effect of 'race' cannot") as caught:
        fit("cox", X, y)
    assert not any("Samoan" in str(warning.message) for warning in caught)


@pytest.mark.filterwarnings("ignore::recidia.RecidiaWarning")
def test_tables_show_the_reference_level_and_the_smallest_side_of_each_ratio():
    X, y = records()
    X.loc[:2, "race"], X.loc[3:30, "race"] = "Samoan", None
    X.loc[X.index[X["race"] == "White"][4:], "sex"] = "male"
    table = exhibits(fit("cox", X, y, interactions=[["race", "sex"]]), X, y)["hazard_ratios"]
    frame = table.frame.set_index("term")
    assert frame.loc[["race=Black", "sex=male", "score"], "reference"].tolist() == ["Asian", "female", ""]
    white_women = ((X["race"] == "White") & (X["sex"] == "female")).sum()
    assert frame.loc[["race=Samoan", "race=White:sex=male"], table.people].tolist() == [3, white_women]
    figure = Figure()
    table.draw(table.frame, figure)
    assert "race=Black (against Asian)" in [label.get_text() for label in figure.axes[0].get_yticklabels()]


def test_a_splines_curve_is_the_true_one():
    X, y = cohort(4000, lambda X: np.square(X[:, 0]) / 3)
    curve = exhibits(fit("cox", X, y, splines=["x0"]), X, y)["spline_ratios"].frame
    assert_allclose(np.log(curve["estimate"]), np.square(curve["value"]) / 3, atol=0.1)


def test_each_ratio_says_which_kind_it_is():
    X, y = mgus()
    cox, fine_gray = (exhibits(fit(name, X, y), X, y) for name in ("cox", "fine_gray"))
    tables = [cox["hazard_ratios"], cox["hazard_ratios_cause_2"], fine_gray["subdistribution_ratios"]]
    assert [table.frame["kind"][0] for table in tables] == [
        "cause-specific",
        "cause-specific",
        "subdistribution",
    ]
    ages = [table.frame["ratio"][0] for table in tables]
    assert_allclose(np.log(ages), [0.016352, 0.0652, -0.016897], atol=1e-6)


def test_imputed_outcomes_add_no_certainty():
    X, y = records(600)
    X, known = X[["score"]], X.index % 2 == 0
    alone = rc.model("logistic").fit(X[known], y["time"][known] < 200)
    chance = np.where(known, y["time"] < 200, alone.predict_proba(X)[:, 1])
    rows, label = np.nonzero(weights := np.column_stack([1 - chance, chance]))
    pairs = Observed(label, weight=weights[rows, label], person=rows, imputed=True)
    assert_allclose(
        rc.model("logistic").fit(X.iloc[rows], pairs).summary()["sd"], alone.summary()["sd"], rtol=0.05
    )


def test_a_logistic_model_of_format_1_keeps_its_intervals_and_refuses_joint_tests():
    model = rc.load(FORMAT_1 / "logistic-binary.recidia").predictor.model
    assert_allclose(model.summary().loc["prior", ["estimate", "sd"]], [1.068449, 0.161416], atol=1e-6)
    with pytest.raises(rc.RecidiaError, match="Fit it again"):
        model.joint_tests()
