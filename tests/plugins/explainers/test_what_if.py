import numpy as np
import pytest

import recidia as rc
from tests.plugins.explainers.helpers import labelled


@pytest.fixture(scope="module")
def fitted():
    X, event, timed = labelled()
    return X, rc.model("logistic").fit(X, event), rc.model("cox").fit(X, timed)


def test_each_row_is_the_groups_mean_prediction_with_the_values_set(fitted, monkeypatch):
    X, _, cox = fitted
    monkeypatch.setattr("recidia_plugins.explainers.what_if.CELLS_AT_ONCE", 1000)
    options = {"vary": {"prior": [0, 5], "drink": None}, "horizons": [4, 20], "profile": {"offence": "Theft"}}
    found = rc.explainer("what_if", group='drink >= "some" and prior < 4', **options).explain(cox, X)
    members = X[(X["drink"] >= "some") & (X["prior"] < 4)]
    assert found.columns.tolist() == ["prior", "drink", "horizon", "risk", "people"]
    assert len(found) == 2 * 3 * 2
    for row in found.itertuples():
        changed = members.assign(prior=row.prior, drink=row.drink, offence="theft")
        assert row.risk == pytest.approx(cox.predict_risk(changed, row.horizon).mean())
        assert row.people == len(members)


def test_one_profile_takes_its_values_from_the_background(fitted):
    X, logistic, _ = fitted
    found = rc.explainer("what_if").explain(logistic, X[1:2], background=X, vary="offence")
    assert found["offence"].tolist() == ["drug", "theft", "violent"]
    expected = logistic.predict_proba(X.iloc[[1, 1, 1]].assign(offence=found["offence"].to_numpy()))[:, 1]
    np.testing.assert_allclose(found["risk"], expected)
    assert found["horizon"].isna().all()


def test_by_default_the_most_important_feature_leads(fitted):
    X, logistic, _ = fitted
    assert rc.explainer("what_if").explain(logistic, X).columns[0] == "prior"


def test_a_feature_called_risk_keeps_its_own_column():
    X, y, _ = labelled()
    X = X.rename(columns={"prior": "risk"})
    found = rc.explainer("what_if", vary={"risk": [1, 3]}).explain(rc.model("logistic").fit(X, y), X)
    assert found["risk (feature)"].tolist() == [1, 3]
    assert found["risk"].between(0, 1).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"vary": "prio"}, "Did you mean 'prior'"),
        ({"vary": {"offence": ["teft"]}}, "Did you mean 'theft'"),
        ({"vary": {"prior": ["many"]}}, "holds 'many'"),
        ({"vary": ["prior", "drink", "offence"]}, "one or two"),
        ({"vary": {"prior": range(5000)}}, "2,500 settings"),
        ({"vary": "prior", "profile": {"drink": "daily"}}, "no level 'daily'"),
        ({"vary": "prior", "profile": ["drink"]}, "`profile`"),
        ({"vary": "prior", "group": "prior > 99"}, "Nobody"),
        ({"vary": "prior", "horizons": [3]}, "no horizon"),
    ],
)
def test_bad_options(fitted, options, message):
    X, logistic, _ = fitted
    with pytest.raises(rc.RecidiaError, match=message):
        rc.explainer("what_if", **options).explain(logistic, X)
