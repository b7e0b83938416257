"""The report speaks the study's own words, and no code."""

import re
import warnings
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import recidia as rc
from recidia.api import Exhibit, RecidiaWarning, Words
from recidia.audit.spans import span
from recidia.report.content import content_of
from tests.framework.audit.helpers import cohort, study
from tests.framework.report.helpers import Page

LABELS = {"v1": "Age at release", "v2": "Sex", "v3": "LSI total", "v4": "Offence"}
CODE = re.compile(r"_|\w\([^)]*=|\w\(\)|\bv\d\b")


class Grumbler(LogisticRegression):
    def fit(self, X, y, sample_weight=None):
        warnings.warn("Raise max_iter, or try Solver(kind=2).", RecidiaWarning, stacklevel=2)
        return super().fit(X, y, sample_weight)


class Broken(LogisticRegression):
    def fit(self, X, y, sample_weight=None):
        raise ValueError("n_samples is wrong in Tree(max_depth=3)")


def raises_error(context):
    raise KeyError("no_such_column")


def coded(rows=500):
    """No name or level in it has an underscore, so any that a reader sees is ours."""
    frame, random = cohort(rows, overrated=1.5, follow_up=(40, 40)), np.random.default_rng(5)
    died = (frame["event"] == 0) & (random.random(rows) < 0.2)
    columns = {"v1": frame["x"], "v2": frame["group"], "v3": (10 * frame["risk"]).round()}
    columns |= {"v4": random.choice(["drugs", "theft", "fraud"], rows), "days": frame["time"] * 109.5}
    return pd.DataFrame(columns | {"status": frame["event"] + 2 * died, "back": frame["truth"]})


@cache
def studied(kind):
    outcome, features = rc.Outcome("back", label="rearrest"), rc.Features(numeric=["v1"], nominal=["v4"])
    score = rc.use("score", column="v3", cutoffs=[5], risk_levels={"Low": 0, "High": 5})
    options = {"models": [score]}
    if kind == "comparison":
        options = {
            "encoders": ["none", rc.use("filtered_target", window=3)],
            "models": [rc.use("naive_bayes", label="Simple"), "logistic", score, Grumbler(), Broken()],
            "metrics": ["brier", "auc", "false_positive_rate"],
        }
    elif kind == "competing":
        outcome = rc.Outcome("status", 1, "days", [365, 1095], competing=2, label="rearrest")
        options = {"models": [rc.use("cox", splines=["v1"]), rc.use("cox", ridge=5), "fine_gray"]}
    data = rc.Dataset(coded(), outcome, features, groups=["v2", ["v2", "v4"]], labels=LABELS)
    return rc.Experiment(data, validation=rc.Validation(folds=3), **options).run(jobs=1)


def words_for(frame, outcome, **options):
    data = rc.Dataset(frame, outcome, **options)
    return Words(rc.Experiment(data, models=[], validation=rc.Validation(folds=2)).run(jobs=1).evaluation)


@pytest.mark.parametrize("kind", ["comparison", "validation", "competing"])
def test_no_sentence_heading_or_figure_holds_code_or_an_unlabelled_name(kind, tmp_path):
    result = studied(kind)
    content, page = content_of(result.auditor), Page(result.report(tmp_path / "report.html"))
    parts = [part for section in content.sections for part in section.parts]
    tables = [part.table for part in parts if part.table]
    texts = [content.about, *result.verdict, *result.findings["text"], *content.method.values()]
    texts += [text for part in parts for text in (part.title, part.source, part.caption, part.alt)]
    texts += [text for table in tables for text in (*table.columns, *dict(table.blocks))]
    texts += [text for figure in page.figures for text in figure if "{" not in text]
    prose = [re.sub(r"`[^`]*`|\w+\.csv", "", text) for text in texts]
    assert [text for text in prose if CODE.search(text) or "had the event" in text.lower()] == []
    assert "is missing." not in page.text
    for table in tables:
        for cells in zip(*(row for _, rows in table.blocks for row in rows), strict=True):
            assert {cell.text for cell in cells} - {"", "–"}


def test_failures_and_warnings_keep_their_cause_in_backticks():
    findings = studied("comparison").findings.set_index("code")["text"]
    assert all(
        "`n_samples` is wrong in `Tree(max_depth=3)`" in text for text in findings[["candidate_failed"]]
    )
    assert "Grumbler: Raise `max_iter`, or try `Solver(kind=2)`." in findings[["warning"]].tolist()
    (text,) = study(cohort(100), diagnostics=[raises_error]).findings["text"]
    assert text.startswith("The diagnostic `raises_error` could not add its part: KeyError")


def test_the_verdict_has_the_studys_words_and_frames_keep_their_keys():
    result = studied("competing")
    assert "had a rearrest within three years" in result.verdict[0]
    assert set(result.table("groups")["column"]) == {"", "v2", "v2 × v4"}
    words = result.auditor.context.words
    assert {label: words.candidate(label) for label in result.table("ranking")["model"].unique()} == {
        "baseline": "Baseline",
        "cox(splines=[v1])": "Cox regression (splines Age at release)",
        "cox(ridge=5)": "Cox regression (ridge 5)",
        "fine_gray": "Fine-Gray regression",
    }


def test_candidates_are_named_by_their_label_their_column_and_an_encoder_that_matters():
    names = set(
        map(
            studied("comparison").auditor.context.words.candidate,
            studied("comparison").table("ranking")["candidate"],
        )
    )
    assert {"Simple", "Simple with filtered target encoding", "LSI total", "Logistic regression"} <= names


@pytest.mark.parametrize("encoders", [["adaptive_target"], ["adaptive_target", "none"]])
def test_an_encoder_that_changed_nothing_is_not_named(encoders):
    result = study(cohort(200), model="logistic", encoders=encoders)
    said = " ".join([*result.verdict, *result.findings["text"], *result.table("model_card")["text"]])
    assert "Logistic regression" in said
    assert "adaptive" not in said.lower()


def test_a_files_variable_labels_are_used_and_shared_ones_are_told_apart(tmp_path):
    labels = {"v1": "Score", "v3": "Score", "v2": "Sex", "days": "Months to return"}
    coded(60).to_stata(path := tmp_path / "people.dta", variable_labels=labels)
    words = words_for(path, rc.Outcome("back"), features=rc.Features(["v1", "v3"]), groups=["v2"])
    assert [words.column(name) for name in ("v1", "v3", "v2 × v4")] == [
        "Score (v1)",
        "Score (v3)",
        "Sex × v4",
    ]
    assert words.term("v2=b:v1'") == "Sex = b:Score (v1)'"
    assert words.reworded("Remove 'v2'.", to_change=True) == "Remove “Sex” (`v2`)."


@pytest.mark.parametrize(
    ("label", "event"),
    [
        ("rearrest", "a rearrest"),
        ("arrest for violence", "an arrest for violence"),
        ("any new charge", "any new charge"),
        ("violent recidivism", "violent recidivism"),
        ("returned to prison", "the outcome “returned to prison”"),
    ],
)
def test_an_outcomes_label_fits_its_sentence(label, event):
    assert words_for(coded(60), rc.Outcome("back", label=label)).event == event


@pytest.mark.parametrize(
    ("column", "unit", "words"),
    [
        ("WeeksFree", None, "eight weeks"),
        ("weekday", None, "eight time units"),
        ("weeks", "months", "eight months"),
    ],
)
def test_a_horizon_has_its_unit(column, unit, words):
    frame = cohort(60).rename(columns={"time": column})
    assert (
        words_for(frame, rc.Outcome("event", time=column, horizons=8, unit=unit)).by(8) == f" within {words}"
    )


def test_only_whole_years_become_years():
    days = [span(length, "day") for length in (360, 365, 366, 731, 1096, 1100, 1826)]
    assert days == [
        "360 days",
        "one year",
        "one year",
        "two years",
        "three years",
        "1,100 days",
        "five years",
    ]
    assert [span(length, "month") for length in (18, 24, 1.5)] == ["18 months", "two years", "1.5 months"]


def test_a_plugins_exhibit_gets_the_studys_words(tmp_path):
    def draw(frame, figure):
        figure.subplots().set(xlabel="v2", ylabel="Had the event")

    def own(context):
        frame = pd.DataFrame({"feature": ["v1"], "Had the event": [3], "nothing": [np.nan]})
        return [Exhibit("own", "By 'v2'", frame, "Who had the event by time 730.", draw)]

    outcome = rc.Outcome("status", 1, "days", 730, competing=2, label="rearrest")
    data = rc.Dataset(coded(100), outcome, rc.Features(["v1"]), labels=LABELS)
    page = Page(rc.Experiment(data, models=[], diagnostics=[own]).run(jobs=1).report(tmp_path / "r.html"))
    for text in (
        "By “Sex”",
        "Who had a rearrest within two years.",
        "FeatureHad a rearrest\n",
        "Age at release3",
    ):
        assert text in page.text
    assert {"Sex", "Had a rearrest"} <= set(page.figures[0])


def test_a_validation_has_no_ranking_winner_or_explanations():
    content = content_of(studied("validation").auditor)
    names = {part.name for section in content.sections for part in section.parts}
    assert content.kind == "Validation of an instrument"
    assert {"sample", "discrimination", "risk_levels", "cutoff_rates", "model_card"} <= names
    assert not names & {"ranking", "winner", "train_test", "all_metrics", "shap", "calibration"}
    assert content.about == "This study tests how well LSI total predicts who will have a rearrest."


def test_the_first_page_answers_a_boards_questions():
    brief = {
        answer.question: " ".join(answer.paragraphs)
        for answer in content_of(studied("validation").auditor).brief
    }
    assert "500 people" in brief["Who was studied?"]
    assert "better than chance" in brief["How well does it work?"]
    assert "wrongly flags more of the group “b” (Sex)" in brief["Whom does it get wrong?"]
    assert "differences between groups" in brief["What should be done next?"]


def test_the_advice_is_to_stop_where_a_tool_is_useless_or_in_doubt():
    frame = cohort(300).assign(noise=np.random.default_rng(1).normal(size=300))
    assert study(frame, model="logistic", features=["noise"]).verdict[-1].startswith("Do not use it")
    leaky = study(frame.assign(later=frame["truth"]), model="logistic", features=["later"])
    assert leaky.verdict[-1].startswith("Resolve the serious findings")
