import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import expit
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import recidia as rc
from recidia.api import Observed, ReportContext, origins
from tests.benchmarks.classifier_data import planted

TARGET = ["filtered_target", "adaptive_target"]
ENCODERS = ["none", "one_hot", *TARGET]


def two_labels(y):
    return y if y is None else np.isin(np.asarray(y), np.asarray(y)[:1])


class AnyLabels:
    """The checks pass labels such as 0, 1, 2, which a target encoder refuses, as it cannot tell the event."""

    def fit(self, X, y, sample_weight=None):
        return super().fit(X, two_labels(y), sample_weight)

    def fit_transform(self, X, y, sample_weight=None):
        return super().fit_transform(X, two_labels(y), sample_weight)


class Filtered(AnyLabels, type(rc.encoder("filtered_target"))):
    pass


class Adaptive(AnyLabels, type(rc.encoder("adaptive_target"))):
    pass


@pytest.mark.parametrize(
    "encoder", [rc.encoder("none"), rc.encoder("one_hot"), Filtered(), Adaptive()], ids=str
)
def test_scikit_learns_checks(encoder):
    results = check_estimator(encoder, on_fail=None, on_skip=None)
    assert len(results) > 40
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_grid_search_over_the_window():
    X, y = planted(200, np.random.default_rng(0))
    pipeline = make_pipeline(rc.encoder("filtered_target"), rc.model("logistic"))
    search = GridSearchCV(pipeline, {"filteredtarget__window": [3, 17]}, scoring="roc_auc", cv=3).fit(X, y)
    assert search.best_params_ == {"filteredtarget__window": 3}  # a window of the whole scale irons a U out


def test_one_hot_expands_ordinal_columns_and_none_ranks_them():
    X, levels = pd.DataFrame({"x": [30, 10, 20]}), {"x": [10, 20, 30]}
    assert rc.encoder("none", levels=levels).fit_transform(X)["x"].tolist() == [2, 0, 1]
    assert rc.encoder("one_hot", levels=levels).fit_transform(X).idxmax(axis=1).tolist() == [
        "x=30",
        "x=10",
        "x=20",
    ]


@pytest.mark.parametrize("name", ENCODERS)
def test_levels_in_other_spellings_and_columns_in_another_order(name):
    X = pd.DataFrame(
        {"item": [1, 2, 3, 1, 3, 3], "drink": ["Often", "Never", "Some"] * 2}, index=list("uvwxyz")
    )
    encoder = rc.encoder(name, levels={"item": [1, 2, 3]})
    expected = encoder.fit_transform(X, [1, 0, 0, 1, 1, 0])
    respelled = pd.DataFrame(
        {"extra": 0, "drink": X["drink"].str.lower() + " ", "item": ["1", 2.0, "3.0", 1, 3, 3]}
    )
    pd.testing.assert_frame_equal(encoder.transform(respelled), expected)
    assert expected.index.equals(X.index)
    assert list(dict.fromkeys(origins(expected)[0])) == ["item", "drink"]
    with pytest.raises(rc.RecidiaError, match="'item' holds 4, off its scale"):
        encoder.transform(X.assign(item=4))


@pytest.mark.parametrize("name", ENCODERS)
def test_every_spelling_of_missing_is_one(name):
    X = pd.DataFrame(
        {"level": ["a", "b", "a", None, np.nan, pd.NA], "number": [1.5, 2, 3, None, np.nan, pd.NA]}
    )
    encoded = rc.encoder(name).fit_transform(X, [0, 1, 1, 0, 1, 0]).to_numpy()
    assert len(encoded) == 6
    assert (encoded[3:] == encoded[3]).all()


@pytest.mark.parametrize("name", ENCODERS)
def test_different_indexes_are_refused(name):
    with pytest.raises(rc.RecidiaError, match="different indexes"):
        rc.encoder(name).fit(pd.DataFrame({"x": [1, 2]}), pd.Series([0, 1], index=[1, 0]))


@pytest.mark.parametrize("name", TARGET)
@pytest.mark.parametrize("y", [[1, 2, 1], ["rearrested", "stayed clean", "rearrested"], [0, 1, 9]])
def test_an_unclear_outcome_is_refused(name, y):
    with pytest.raises(rc.RecidiaError, match="not clear which is the event"):
        rc.encoder(name).fit(pd.DataFrame({"x": [1, 2, 3]}), y)


def cross_validated_auc(seed, strength, features, encoders, model="logistic"):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"x": rng.normal(size=400), "item": rng.integers(5, size=400), "county": rng.integers(100, size=400)}
    )
    frame["y"] = rng.random(400) < expit(strength * (frame["x"] + 0.3 * frame["item"]) - 1)
    listed = rc.Features(
        numeric=["x"],
        nominal=features.get("nominal", []),
        ordinal={"item": range(5), **features.get("ordinal", {})},
    )
    data = rc.Dataset(frame, rc.Outcome(event="y"), listed)
    result = rc.Experiment(data, encoders, [model], ["auc"], [], rc.Validation(folds=4), rank_by="auc").run()
    return result.metrics.query("model != 'baseline'").set_index("encoder")["estimate"]


HUNDRED_LEVELS = [{"nominal": ["county"]}, {"ordinal": {"county": range(100)}}]


@pytest.mark.parametrize("features", HUNDRED_LEVELS, ids=["nominal", "ordinal"])
def test_pure_noise_with_a_hundred_levels_scores_as_chance(features):
    aucs = pd.concat([cross_validated_auc(seed, 0, features, ENCODERS) for seed in range(4)], axis=1)
    assert sorted(aucs.index) == sorted(ENCODERS)
    np.testing.assert_allclose(aucs.mean(axis=1), 0.5, atol=0.04)


@pytest.mark.parametrize("model", ["logistic", "xgboost"])
@pytest.mark.parametrize("features", HUNDRED_LEVELS, ids=["nominal", "ordinal"])
def test_a_hundred_levels_of_noise_cost_little(features, model):
    costs = [
        cross_validated_auc(seed, 1, {}, TARGET, model)
        - cross_validated_auc(seed, 1, features, TARGET, model)
        for seed in range(2)
    ]
    assert np.mean(costs, axis=0).max() < 0.02


@pytest.mark.parametrize("name", TARGET)
def test_cross_fitting_keeps_a_persons_rows_together(name):
    person = np.repeat(np.arange(150), 4)
    X, y = (
        pd.DataFrame({"address": person.astype(str)}),
        np.random.default_rng(0).integers(2, size=150)[person],
    )
    assert rc.metric("auc")(y, rc.encoder(name).fit_transform(X, y)["address"]) > 0.95
    np.testing.assert_allclose(rc.encoder(name).fit_transform(X, y, groups=person)["address"], y.mean())


@pytest.mark.parametrize("name", TARGET)
def test_thin_levels_are_shrunk_nearly_as_well_as_with_the_true_prior(name):
    rng = np.random.default_rng(0)
    truth, level = rng.beta(3, 7, 200), rng.integers(200, size=2000)
    X, y = pd.DataFrame({"x": level.astype(str)}), rng.random(2000) < truth[level]
    best = ((np.bincount(level, y) + 3) / (np.bincount(level) + 10))[level]
    np.testing.assert_allclose(rc.encoder(name).fit(X, y).transform(X)["x"], best, atol=0.06)


@pytest.mark.parametrize("name", TARGET)
def test_the_report_gets_the_map_and_its_figure(name):
    X, y = planted(300, np.random.default_rng(0))
    X["court"] = ["rare court", *(f"court {row % 40 // 4 if row < 200 else row % 40}" for row in range(299))]
    context = ReportContext(X, Observed.of(y), (), min_group=10)
    table, figure = rc.encoder(name).fit(X, y).report_items(context)
    first = table.frame.query("column == 'item0'")
    assert first["people"].tolist() == X["item0"].value_counts(sort=False).tolist()
    assert first["positives"].tolist() == pd.Series(y).groupby(X["item0"], observed=True).sum().tolist()
    assert "rare court" not in table.frame["level"].tolist()
    assert {"item0", "item1", "item2"} < set(figure.frame["column"])
    density = figure.frame.query("column == 'item0' and panel == 'density'")
    assert np.trapezoid(density["with_event"], density["encoding"]) == pytest.approx(1, abs=0.02)
    figure.draw(figure.frame, canvas := Figure())
    assert len(canvas.axes) == 15
