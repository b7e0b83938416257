import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import recidia as rc
from recidia.api import percent

DRINK = ["never", "some", "often", "daily"]
FORMAT_1 = Path(__file__).parent / "format1"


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


def holds(answer, value):
    """Reads an answer as an officer would."""
    if pd.isna(value) or answer == "Missing":
        return pd.isna(value) and answer == "Missing"
    if isinstance(value, str):
        return value in re.split(", | or ", answer)
    numbers = [float(number) for number in re.findall(r"-?[\d.]+", answer)]
    if answer.startswith("Up to"):
        return value <= numbers[0]
    if answer.startswith("Over"):
        return numbers[0] < value <= [*numbers, np.inf][1]
    return numbers[0] <= value <= (np.inf if answer.endswith("or more") else numbers[-1])


def answers_of(card, person):
    """The one line of each item that holds for a person."""
    lines = [line for line in card.itertuples() if holds(line.answer, person[line.item])]
    assert [line.item for line in lines] == list(card["item"].unique())
    return lines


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
    assert model.card()["answer"].str.contains(r"Over .*, up to").any()
    totals = np.array(
        [sum(line.points for line in answers_of(model.card(), person)) for _, person in new.iterrows()]
    )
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


@pytest.mark.parametrize(
    "option",
    [
        {"max_items": 0},
        {"max_points": 2.5},
        {"min_people": "ten"},
        {"blanks": "lowest"},
        {"signs": ["priors"]},
        {"signs": {"prior": "+"}},
        {"signs": {"priors": "up"}},
        {"signs": {"offence": "+"}},
    ],
)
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
    assert result.table("scorecard")["answer"].eq("often or daily").any()
    risks = result.table("scorecard_risks")
    assert risks["people"].sum() == 2000 and risks.query("people < 10")["observed"].isna().all()
    assert result.table("points").eval("with_event > without_event").all()


@pytest.mark.parametrize("competing", [False, True])
def test_one_card_gives_the_true_risk_at_every_horizon(competing):
    """Theft cases are followed for less time, and deaths compete."""
    X, _, total = people(20_000)
    random, hazard, rival = np.random.default_rng(1), np.exp(0.4 * total.to_numpy()) / 120, 0.02 * competing
    ends = [random.uniform(0, np.where(X["offence"] == "theft", 45, 150))]
    ends += [random.exponential(1 / hazard), random.exponential(1 / max(rival, 1e-12), len(X))]
    y = pd.DataFrame({"time": np.ceil(np.min(ends, axis=0)), "event": np.argmin(ends, axis=0)})
    model = rc.model("scorecard", max_points=3, horizons=[10, 30]).fit(X, y)
    np.testing.assert_array_equal(model.total(X), total)
    truth = (hazard / (hazard + rival))[:, None] * -np.expm1(-np.outer(hazard + rival, [10, 30]))
    errors = pd.DataFrame(model.predict_risk(X, [10, 30]) - truth).groupby(X["offence"]).mean()
    assert errors.abs().max().max() < 0.03


def test_a_time_to_event_study_reports_one_card():
    X, _, total = people(1500)
    when = np.random.default_rng(1).exponential(40 * np.exp(-0.5 * total))
    result = run(X.assign(y=when < 30, weeks=when.clip(max=30)), time="weeks", horizons=[10, 20])
    assert {"scorecard", "points"} <= set(result.table_names)
    assert set(result.table("scorecard_risks")["horizon"]) == {10, 20}


@pytest.mark.parametrize(("sign", "direction"), [("+", 1), ("-", -1)])
def test_signs_hold_against_a_u_shaped_link(sign, direction):
    X, random = people(4000)[0].assign(flag=["Yes", "No"] * 2000), np.random.default_rng(3)
    y = random.random(4000) < expit(0.4 * (X["priors"] - 2.5) ** 2 + (X["flag"] == "Yes") - 1.5)
    grid = X[:1].loc[[0] * 6].assign(priors=range(6))
    assert np.ptp(np.sign(np.diff(rc.model("scorecard").fit(X, y).total(grid)))) == 2
    model = rc.model("scorecard", signs={"priors": sign, "flag": sign}).fit(X, y)
    steps = direction * np.diff(model.total(grid))
    assert steps.min() == 0 < steps.max()
    assert ("flag" in set(model.card()["item"])) == (sign == "+")


@pytest.mark.parametrize("blank_in_training", [0, 3, 900])
def test_a_blank_never_lowers_a_score_unless_the_study_asks(blank_in_training):
    X, y, _ = people(4000)
    X.loc[np.flatnonzero(y == 0)[:blank_in_training], ["priors", "offence"]] = np.nan
    model, learned = (rc.model("scorecard", **option).fit(X, y) for option in ({}, {"blanks": "learned"}))
    assert {"priors", "offence"} <= set(model.card()["item"])
    for name in X:
        assert (model.total(X.assign(**{name: np.nan})) >= model.total(X)).all()
    assert (learned.total(X.assign(offence=np.nan)) < learned.total(X)).any()


@pytest.mark.parametrize(
    ("scale", "first_high", "expected"),
    [
        (
            ["Less than 1 year", "1-2 years", "Greater than 2 to 3 years", "More than 3 years"],
            2,
            ["Up to 2 years", "Over 2 years"],
        ),
        (
            ["Less than 1 year", "1-2 years", "Greater than 2 to 3 years", "More than 3 years"],
            1,
            ["Under 1 year", "1 year or more"],
        ),
        (["18-22", "23-27", "28-47", "48 or older"], 2, ["18 to 27", "28 or older"]),
        (["0", "1", "2", "3+"], 2, ["0 to 1", "2 or more"]),
        ([1, 2, 3, 4, 5], 3, ["1 to 3", "4 to 5"]),
        (["1 week", "2 weeks", "3 months", "4 years"], 2, ["1 week or 2 weeks", "3 months or 4 years"]),
        (["none", "mild to fair", "bad", "worst"], 1, ["none", "mild to fair, bad or worst"]),
    ],
)
def test_answers_are_readable(scale, first_high, expected):
    rank = np.arange(400) % len(scale)
    y = (rank >= first_high) ^ (np.arange(400) < 80)
    X = pd.DataFrame({"item": pd.Categorical.from_codes(rank, scale, ordered=True)})
    assert rc.model("scorecard").fit(X, y).card()["answer"].tolist() == [
        *expected,
        "Missing",
    ]


def test_a_saved_card_needs_only_its_items_and_gives_its_points(tmp_path):
    X, y, _ = people(2000)
    features = rc.Features(numeric=["noise", "priors"], nominal=["offence"])
    result = run(X.assign(y=y), features)
    result.save(tmp_path / "card.recidia")
    scored, card = rc.load(tmp_path / "card.recidia").predict(X[["priors", "offence"]]), result.fitted().model
    np.testing.assert_array_equal(scored["points"], card.total(X))
    np.testing.assert_allclose(scored["risk"], card.predict_proba(X)[:, 1])


def test_the_form_of_an_updated_card_has_its_new_risks_and_no_old_rates(tmp_path):
    X, y, _ = people(1500)
    data = rc.Dataset(
        X.assign(y=y), rc.Outcome(event="y"), rc.Features(numeric=["priors"], nominal=["offence"])
    )
    settings = {"explainers": [], "risk_levels": 3, "validation": rc.Validation(folds=2)}
    rc.Experiment(data, models=["scorecard"], **settings).run().save(tmp_path / "card.recidia")
    later, outcome, _ = people(1500, seed=1)
    updated = rc.load(tmp_path / "card.recidia").update(later.assign(y=outcome * (later.index % 2)))
    page = updated.form(tmp_path / "form.html").read_text(encoding="utf-8")
    for person in updated.predict(later[:20]).itertuples():
        assert json.dumps([person.points, [percent(person.risk)], person.risk_level, ""]) in page
    assert "Rate in that level" not in page


@pytest.mark.filterwarnings("ignore::recidia.RecidiaWarning")
@pytest.mark.parametrize("name", ["binary", "survival", "short"])
def test_a_card_that_the_separate_package_saved_gives_the_same_risks(name):
    expected = pd.read_csv(FORMAT_1 / f"{name}.csv").drop(columns="id")
    scored = rc.load(FORMAT_1 / f"{name}.recidia").predict(FORMAT_1 / "simulated-people.csv")
    np.testing.assert_allclose(scored[expected.columns], expected, rtol=0, atol=1e-12)


def test_an_empty_card_is_said_to_be():
    X, y, _ = people(100)
    result = run(X.assign(y=y, noise=1), rc.Features(numeric=["noise"]))
    assert "empty_scorecard" in result.findings["code"].tolist()
    assert "part_failed" not in result.findings["code"].tolist()


def test_points_refuses_another_model():
    X, y, _ = people(100)
    with pytest.raises(rc.RecidiaError, match="not a Logistic"):
        rc.explainer("points").explain(rc.model("logistic").fit(X, y), X)
