import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.neighbors import KNeighborsClassifier

import recidia as rc
from recidia.api import Observed, ReportContext
from tests.helpers import dataset, experiment, people
from tests.plugins.classifiers.helpers import failed_checks, risk, sample


class Column(ClassifierMixin, BaseEstimator):
    """Gives one of its input's columns as the risk."""

    def __init__(self, place=0):
        self.place = place

    def fit(self, X, y):
        return self

    def predict_proba(self, X):
        return np.column_stack([1 - X.iloc[:, self.place], X.iloc[:, self.place]])


def test_scikit_learns_checks():
    assert failed_checks(rc.model("stack", models=["logistic", "knn"], folds=2)).keys() <= {
        "check_sample_weight_equivalence_on_dense_data"  # copies fall into different inner folds
    }


def test_the_weights_recover_a_planted_mixture():
    rc.register(rc.ModelSpec("column", Column, "A column as the risk"))
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((20_000, 3)))
    y = rng.random(len(X)) < X @ [0.75, 0.25, 0]
    stack = rc.model("stack", models=[rc.use("column", place=place) for place in range(3)]).fit(X, y)
    np.testing.assert_allclose(stack.weights_, [0.75, 0.25, 0], atol=0.025)
    np.testing.assert_allclose(risk(stack, X), X @ stack.weights_)
    (exhibit,) = stack.report_items(ReportContext(X, Observed.of(y), (), 10))
    np.testing.assert_allclose(exhibit.frame["inner_brier"], X.sub(y, axis=0).pow(2).mean())


def test_a_member_that_memorises_gains_nothing_from_a_persons_other_rows():
    rc.register(rc.ModelSpec("nearest", KNeighborsClassifier, "scikit-learn's neighbours"))
    X, y, _ = sample(200, strength=0)
    person = np.repeat(np.arange(200), 4)
    stack = rc.model("stack", models=["baseline", {"name": "nearest", "n_neighbors": 1}])
    assert stack.fit(X.iloc[person], y[person]).weights_[1] > 0.9
    assert stack.fit(X.iloc[person], y[person], groups=person).weights_[1] < 0.15


def test_an_experiment_tells_the_stack_who_is_who():
    frame = people(150).assign(arrest=np.random.default_rng(1).integers(2, size=150), prior=np.arange(150.0))
    stack = rc.use("stack", models=["logistic", rc.use("knn", n_neighbors=1)])
    data = dataset(frame.loc[frame.index.repeat(4)].reset_index(drop=True))
    result = experiment(data, models=[stack]).run()
    assert result.fitted(stack.label).model.inner_brier_[1] > 0.25


def test_a_time_to_event_blend_of_both_kinds_of_member(rossi_xy):
    X, y = rossi_xy
    stack = rc.model("stack", models=["cox", "logistic"], horizons=[26, 52]).fit(X, y)
    cox, logistic = rc.model("cox").fit(X, y), rc.model("logistic", horizons=[26, 52]).fit(X, y)
    members = [model.predict_risk(X, [26, 52]) for model in (cox, logistic)]
    assert stack.weights_.sum() == pytest.approx(1)
    np.testing.assert_allclose(stack.predict_risk(X, [26, 52]), np.average(members, 0, stack.weights_))
    curves = stack.predict_risk(X, range(53))
    assert (curves[:, 0] == 0).all()
    assert (np.diff(curves) >= 0).all()
    assert stack.score(X, y) > 0.62


def test_under_censoring_the_informed_member_gets_the_weight():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=2000)})
    when, until = rng.exponential(np.exp(-X["x"])), rng.exponential(1, 2000)
    y = pd.DataFrame({"time": np.minimum(when, until), "event": when <= until})
    assert rc.model("stack", models=["baseline", "cox"]).fit(X, y).weights_[1] > 0.85


@pytest.mark.parametrize("survival", [False, True])
def test_the_default_members_beat_the_baseline_and_save_without_rows(survival, tmp_path):
    result = experiment(
        dataset(survival=survival), models=["stack"], validation=rc.Validation("holdout")
    ).run()
    assert result.failures.empty
    assert result.best == ("none", "stack")
    loaded = rc.load(result.save(tmp_path / "stack.recidia")).predict(people(20))
    fitted = result.fitted("stack")
    expected = fitted.risk(dataset().schema.prepare(people(20), fitted.columns))
    np.testing.assert_allclose(loaded.filter(regex=r"^risk(_\d+)?$"), expected)


def test_a_member_that_holds_rows_is_saved_only_on_request(tmp_path):
    result = experiment(models=[rc.use("stack", models=["logistic", "knn"])]).run()
    with pytest.raises(rc.RecidiaError, match="keep_rows"):
        result.save(tmp_path / "stack.recidia")


def test_an_instrument_can_be_a_member():
    members = ["logistic", rc.use("score", column="decile")]
    result = experiment(models=[rc.use("stack", models=members)]).run()
    fitted = result.fitted()
    assert "decile" in fitted.columns
    assert "decile" not in fitted.model.members_[0].columns_
    assert fitted.model.members_[1].slope_ > 0.2


def test_with_one_event_the_inner_folds_that_lack_it_are_passed_over():
    X = sample(20)[0]
    stack = rc.model("stack", models=["logistic", "baseline"]).fit(X, np.arange(20) == 0)
    assert risk(stack, X).mean() == pytest.approx(0.05, abs=1e-4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "logistic"}, "must list its members"),
        ({"models": []}, "must list its members"),
        ({"models": ["logistik"]}, "Did you mean 'logistic'"),
        ({"models": ["cox"]}, "has no time"),
        ({"models": [rc.use("svm", tune={"C": [1, 2]})]}, "cannot have `tune`"),
        ({"models": [rc.use("score", column="decile")]}, "lack the columns 'decile'"),
        ({"folds": 1}, "`folds`"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(rc.RecidiaError, match=message):
        rc.model("stack", **options).fit(*sample(40)[:2])
