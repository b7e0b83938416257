from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from attrs import evolve
from matplotlib import rc_context
from matplotlib.figure import Figure
from sklearn.tree import DecisionTreeClassifier

import recidia as rc
from recidia.api import Exhibit
from recidia.data.simulate import treatment_cohort
from recidia.evaluation.contributions import evidence_of, from_explainers
from tests.helpers import dataset, experiment, people


def items(data=None, explainers=None, **options):
    result = experiment(data, explainers=explainers, **options).run()
    found = from_explainers(result.evaluation, result.fits)
    if failures := [part.failure for part in found if part.failure]:
        return {"failure": failures[0]}
    return {
        item.name if isinstance(item, Exhibit) else item.code: item for part in found for item in part.items
    }


def drawn_text(exhibit):
    figure, file = Figure(), BytesIO()
    exhibit.draw(exhibit.frame, figure)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(file, format="svg")
    return file.getvalue().decode()


@pytest.fixture(scope="module")
def paper_one():
    kept = [
        "self_substance_use",
        "self_contact",
        "partner_substance_use",
        "self_sleep",
        "age",
        "site",
        "employed",
    ]
    scales = {name: range(1, 10 if name.startswith("self") else 6) for name in kept[:4]}
    features = rc.Features(numeric=["age"], nominal=["site", "employed"], ordinal=scales)
    data = rc.Dataset(treatment_cohort(900), outcome=rc.Outcome("reassault"), features=features)
    return items(data, encoders=["filtered_target"])


def test_figure_one_marks_the_bent_links_that_encoding_lifts(paper_one):
    features = paper_one["shap"].frame.drop_duplicates(["stage", "feature"]).set_index(["stage", "feature"])
    before, after = features.loc["before encoding"], features.loc["after encoding"]
    assert set(after.index[:2]) == {"self_substance_use", "self_contact"}
    assert (after["rise"] == (before["rank"] - after["rank"])[after.index]).all()
    assert (
        after.loc["self_contact", "encoded"]
        and not after.loc["age", "encoded"]
        and not before["encoded"].any()
    )
    assert drawn_text(paper_one["shap"]).count("↑") == (after["rise"] > 0).sum() > 0


def test_table_one_gives_type_rank_and_linearity(paper_one):
    table = paper_one["features"].frame.set_index("feature")
    assert table["rank"].tolist() == list(range(1, 8))
    described = (table["type"] + " " + table["linearity"]).str.strip()
    assert described["self_contact"] == described["self_substance_use"] == "ordinal non-linear"
    assert described[["age", "site", "employed"]].tolist() == ["numeric linear", "nominal", "binary"]


def test_the_other_two_agree_on_what_matters(paper_one):
    leading = paper_one["features"].frame["feature"][:2].tolist()
    assert paper_one["what_if"].frame.columns[:2].tolist() == leading
    assert all(name in drawn_text(paper_one["what_if"]) for name in leading)
    importance = paper_one["permutation"].frame.set_index("feature")
    assert (importance.loc[leading, "low"] > 0).all()
    assert importance.loc["self_sleep", "low"] < 0


@pytest.mark.parametrize(("min_group", "rows"), [(1, 4 * 240), (25, None)])
def test_people_are_dots_only_where_min_group_is_one(min_group, rows):
    frame = items(explainers=["shap"], min_group=min_group)["shap"].frame
    assert frame["people"].min() >= min_group
    assert rows in (None, len(frame))


def test_a_model_that_memorises_noise_shows_no_importance():
    frame = people().assign(prior=np.random.default_rng(1).normal(size=240), arrest=np.arange(240) % 2)
    found = items(dataset(frame), ["permutation"], models=[DecisionTreeClassifier()])["permutation"].frame
    assert (found["low"] < 0).all()


def test_only_the_splits_that_are_needed_are_fitted():
    result = experiment(dataset(people(3000)), validation=rc.Validation(folds=5)).run()
    evidence, drawn = evidence_of(result.evaluation, result.fits, result.evaluation.best), []
    counted = evolve(evidence, held_out=lambda: (drawn.append(s) or s for s in evidence.held_out()))
    rc.explainer("permutation").report_items(counted)
    assert len(drawn) == 1


@pytest.mark.parametrize("model", ["cox", "logistic", "knn"])
def test_survival_studies_get_every_exhibit_and_users_text_stays_text(model):
    frame = people().rename(columns={"prior": r"$\p$rior"}).replace({"offence": {"drug": r"$5-\x$10"}})
    features = rc.Features(numeric=[r"$\p$rior"], nominal=["offence"])
    data = rc.Dataset(frame, outcome=rc.Outcome("arrest", time="weeks", horizons=[8, 20]), features=features)
    found = items(data, models=[model])
    assert list(found) == ["shap", "features", "permutation", "what_if"]
    assert set(found["what_if"].frame["horizon"]) == {8, 20}
    assert ("sampled" in found["shap"].caption) == (model == "knn")
    for name in ("shap", "permutation", "what_if"):
        assert r"$\p$rior" in drawn_text(found[name])


def test_what_if_takes_its_options_from_a_study_and_refuses_a_small_group():
    chosen = {
        "name": "what_if",
        "vary": {"offence": ["drug", "theft"]},
        "horizons": [5],
        "group": "prior == 0",
    }
    found = items(dataset(survival=True), [chosen], models=["cox"])["what_if"]
    assert found.frame[["offence", "horizon"]].to_numpy().tolist() == [["drug", 5], ["theft", 5]]
    assert set(found.frame["people"]) == {(people()["prior"] == 0).sum()}
    assert "theft" in drawn_text(found)
    refused = items(dataset(survival=True), [chosen | {"group": "prior > 5"}], models=["cox"])
    assert "min_group" in refused["failure"]


def test_the_same_study_gives_the_same_numbers():
    first, second = (items(models=["knn"]) for _ in range(2))
    for name in first:
        pd.testing.assert_frame_equal(first[name].frame, second[name].frame)
