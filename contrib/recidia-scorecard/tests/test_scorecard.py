import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import recidia as rc
from recidia.conformance import parametrize_with_checks

DRINK = ["never", "some", "often", "daily"]


@parametrize_with_checks("recidia-scorecard")
def test_conforms(check):
    check.run()


def people(rows, seed=0):
    """Simulated from a card of 2, 1, 3 and 1 points, at 0.6 log-odds each."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "priors": random.integers(6, size=rows).astype(float),
            "drink": pd.Categorical(random.choice(DRINK, rows), DRINK, ordered=True),
            "offence": random.choice(["drugs", "theft", "<b>x</b>"], rows, p=[0.6, 0.2, 0.2]),
            "age": random.uniform(18, 70, rows),
            "noise": random.normal(size=rows),
        }
    )
    X.loc[::5, "age"] = np.nan
    total = 2 * (X["priors"] > 2) + (X["drink"] >= "often") + 3 * (X["offence"] == "theft") + X["age"].isna()
    return X, (random.random(rows) < expit(0.6 * total - 2)).astype(int), total


def by_hand(card, person):
    """Reads the printed card as an officer would."""

    def holds(answer, value):
        if pd.isna(value) or answer == "missing":
            return pd.isna(value) and answer == "missing"
        if isinstance(value, float):
            ends = dict(re.findall(r"(over|up to) ([-\d.]+)", answer))
            return float(ends.get("over", "-inf")) < value <= float(ends.get("up to", "inf"))
        if value in DRINK:
            ends = answer.split(" to ")
            return DRINK.index(ends[0]) <= DRINK.index(value) <= DRINK.index(ends[-1])
        return value == answer

    lines = [
        line
        for line in card.itertuples()
        if any(holds(a, person[line.item]) for a in line.answer.split("; "))
    ]
    assert [line.item for line in lines] == list(card["item"].unique())
    return sum(line.points for line in lines)


def test_it_recovers_a_planted_card():
    X, y, total = people(30_000)
    model = rc.model("scorecard", max_points=4).fit(X, y)
    np.testing.assert_array_equal(rc.explainer("points").explain(model, X).total, total)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], expit(0.6 * total - 2), atol=0.02)


def test_the_printed_card_is_the_model():
    X, y, _ = people(3000)
    y |= np.random.default_rng(1).random(len(y)) < expit(-X["age"].fillna(50) / 6 + 5)
    model, new = rc.model("scorecard").fit(X, y), people(300, seed=2)[0]
    new.loc[:2, ["priors", "drink", "offence"]] = np.nan
    assert model.card()["answer"].str.contains(r"over .*, up to").any()
    totals = np.array([by_hand(model.card(), person) for _, person in new.iterrows()])
    np.testing.assert_allclose(model.risk_of_total(totals), model.predict_proba(new)[:, 1])
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean())


def test_it_keeps_to_its_limits():
    card = rc.model("scorecard", max_items=2, max_points=3).fit(*people(5000)[:2]).card()
    assert set(card["item"]) == {"priors", "offence"}
    assert card["points"].dtype.kind == "i" and card["points"].between(0, 3).all()


def test_an_unseen_level_scores_as_the_majority():
    X, y, _ = people(3000)
    model = rc.model("scorecard").fit(X, y)
    np.testing.assert_array_equal(*(model.predict_proba(X.assign(offence=o)) for o in ("arson", "drugs")))


def test_noise_seldom_gives_an_item():
    X, random = people(200)[0], np.random.default_rng(0)
    cards = [rc.model("scorecard").fit(X, random.integers(2, size=200)).card() for _ in range(40)]
    assert sum(card.empty for card in cards) >= 32


@pytest.mark.parametrize("option", [{"max_items": 0}, {"max_points": 2.5}, {"min_people": "ten"}])
def test_a_bad_option_is_named(option):
    with pytest.raises(rc.RecidiaError, match=next(iter(option))):
        rc.model("scorecard", **option).fit(*people(100)[:2])


def run(frame, features=None, **outcome):
    features = features or rc.Features(
        numeric=["priors", "age"], nominal=["offence"], ordinal={"drink": DRINK}
    )
    data = rc.Dataset(frame, outcome=rc.Outcome(event="y", **outcome), features=features)
    encoders, validation = ["none", "filtered_target"], rc.Validation(folds=2)
    return rc.Experiment(data, encoders, ["scorecard"], explainers=["points"], validation=validation).run()


def test_it_enters_once_and_reports_in_the_users_words():
    X, y, _ = people(2000)
    result = run(X.assign(y=y))
    assert result.metrics.query("model == 'scorecard'")["encoder"].unique().tolist() == ["none"]
    assert result.table("scorecard")["answer"].str.startswith("often to daily").any()
    risks = result.table("scorecard_risks")
    assert risks["people"].sum() == 2000 and risks.query("people < 10")["observed"].isna().all()
    assert result.table("points").eval("with_event > without_event").all()


def test_a_time_to_event_outcome_gets_a_card_for_each_horizon():
    X, _, total = people(1500)
    when = np.random.default_rng(1).exponential(40 * np.exp(-0.5 * total))
    result = run(X.assign(y=when < 30, weeks=when.clip(max=30)), time="weeks", horizons=[10, 20])
    assert {"scorecard_10", "scorecard_20", "points"} <= set(result.table_names)


def test_an_empty_card_is_said_to_be():
    X, y, _ = people(100)
    result = run(X.assign(y=y, noise=1), rc.Features(numeric=["noise"]))
    assert "empty_scorecard" in result.findings["code"].tolist()
    assert "part_failed" not in result.findings["code"].tolist()


def test_points_refuses_another_model():
    X, y, _ = people(100)
    with pytest.raises(rc.RecidiaError, match="not a Logistic"):
        rc.explainer("points").explain(rc.model("logistic").fit(X, y), X)
