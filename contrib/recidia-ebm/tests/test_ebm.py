import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import recidia as rc
from recidia.api import Observed, ReportContext, Training
from recidia.conformance import parametrize_with_checks


@parametrize_with_checks("recidia-ebm")
def test_conforms(check):
    check.run()


def people(rows, seed=0):
    """Simulated: a U-shape, a nominal effect, and gaps."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "item": random.integers(1, 10, rows).astype(float),
            "offence": random.choice(["drugs", "theft", "$5-$10"], rows),
            "age": random.uniform(18, 70, rows),
        }
    )
    log_odds = 0.15 * (X["item"] - 5) ** 2 + (X["offence"] == "theft") - 1.5
    X.loc[::9, "age"] = np.nan
    return X, (random.random(rows) < expit(log_odds)).to_numpy(int)


@pytest.mark.parametrize("interactions", [0, 2])
def test_the_tables_predict_as_interpret_does(interactions):
    X, y = people(400)
    model = rc.model("ebm", interactions=interactions, outer_bags=2, random_state=0).fit(X, y)
    theirs = model.booster(Training(model.matrix(X), Observed(y)))
    new = people(300, seed=1)[0]
    new.loc[:3, "item"], new.loc[2:5, "offence"], new.loc[7, "offence"] = np.nan, "arson", None
    assert len(model.tables_) == 3 + interactions
    assert (model.exact_form() is None) == bool(interactions)
    expected = theirs.predict_proba(model.with_gaps(model.matrix(new)))
    np.testing.assert_allclose(model.predict_proba(new), expected, atol=1e-12)


def test_the_shape_plot_shows_the_planted_shape():
    X, y = people(8000)
    model = rc.model("ebm", outer_bags=2, random_state=0).fit(X, y)
    shapes, terms = model.report_items(ReportContext(X, Observed(y), (), 10))
    assert terms.frame["term"].tolist() == ["item", "offence", "age"]
    item = shapes.frame.query("feature == 'item'")
    assert item["value"].tolist() == list("123456789")
    np.testing.assert_allclose(item["log_odds"], 0.15 * (np.arange(1, 10) - 5) ** 2 - 1, atol=0.25)


def test_a_persons_rows_stay_on_one_side_of_early_stopping():
    """With each row five times, stopping on a person's own copies would learn the noise."""
    random = np.random.default_rng(0)
    X, y = pd.DataFrame(random.normal(size=(150, 5))), random.integers(2, size=150)
    rows = np.arange(150).repeat(5)
    model = rc.model("ebm", outer_bags=2, random_state=0)
    together, apart = (
        model.fit(X.iloc[rows], y[rows], groups=g).predict_proba(X).std() for g in (rows, None)
    )
    assert together < 0.7 * apart


def test_a_bad_option_is_named():
    with pytest.raises(rc.RecidiaError, match="max_bins"):
        rc.model("ebm", max_bins=1).fit(*people(50))
