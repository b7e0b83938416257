from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import entr, expit
from sklearn.metrics import roc_auc_score

import recidia as rc
from recidia.api import RiskLevels
from tests.plugins.instruments.helpers import ITEMS, cohort, everyone, said

FRAME = cohort()


def study(frame=FRAME, model="logistic", features=ITEMS, **settings):
    data = rc.Dataset(frame, rc.Outcome(event="arrest"), rc.Features(numeric=features))
    quick = {"encoders": ["none"], "explainers": [], "validation": rc.Validation(folds=3)}
    return rc.Experiment(data, models=[model], **(quick | settings)).run()


def test_proposed_cuts_are_the_best_that_a_search_of_all_finds():
    random = np.random.default_rng(0)
    risk, weight = random.choice(np.arange(1, 13) ** 2 / 150, 600), random.uniform(1, 3, 600)

    def loss(lowest):
        level = np.digitize(risk, lowest) - 1
        mean = np.bincount(level, weight * risk) / np.bincount(level, weight)
        return np.bincount(level, weight) @ (entr(mean) + entr(1 - mean))

    least = min(loss([0, *cuts]) for cuts in combinations(np.unique(risk)[1:], 3))
    assert loss(next(RiskLevels.proposals(risk, weight, 4, 20)).lowest) == pytest.approx(least)


@pytest.mark.parametrize("model", ["logistic", "scorecard", rc.use("score", column="total")])
@pytest.mark.parametrize("levels", [4, {"Low": 0, "Medium": 0.25, "High": 0.45}])
def test_the_studys_levels_reach_the_saved_model_and_hold_on_new_people(model, levels, tmp_path):
    result = study(model=model, risk_levels=levels)
    table = everyone(result, "risk_levels").set_index("level")
    assert len(table) == (levels if isinstance(levels, int) else 3)
    assert table["estimate"].is_monotonic_increasing and table["share"].min() >= 0.05
    result.save(tmp_path / "model.recidia")
    new = cohort(20_000, seed=1)
    scored = rc.load(tmp_path / "model.recidia").predict(new)
    assert (
        scored["risk_level"].tolist() == table.index[np.digitize(scored["risk"], table["from"]) - 1].tolist()
    )
    assert_allclose(
        new.groupby(scored["risk_level"])["truth"].mean()[table.index], table["estimate"], atol=0.06
    )


def test_an_instruments_proposed_levels_are_given_in_its_own_scores():
    table = everyone(study(model=rc.use("score", column="total"), risk_levels=3), "risk_levels")
    starts = table["from_score"].astype(int)
    assert table["people"].tolist() == np.bincount(np.digitize(FRAME["total"], starts) - 1).tolist()


def test_a_model_that_only_memorises_gets_no_five_levels():
    noise = cohort(500).assign(arrest=np.random.default_rng(5).integers(2, size=500))
    result = study(noise, rc.use("knn"), risk_levels=5)
    assert "in place of 5" in said(result, "fewer_levels")


def across(sites, rows=6000, spread=0.4):
    frame, random = cohort(rows), np.random.default_rng(1)
    site = random.integers(sites, size=rows)
    shift = np.linspace(-spread, spread, sites)[site]
    return frame.assign(site=site, arrest=random.random(rows) < expit(-2 + 0.35 * frame["total"] + shift))


def by_site(frame, model="logistic"):
    return study(frame, model, validation=rc.Validation(scheme="sites", column="site"))


def test_each_site_is_judged_and_the_range_spans_real_differences():
    frame = across(8, spread=0.6)
    result = by_site(frame, rc.use("score", column="total"))
    table, own = result.table("sites").set_index(["site", "metric"]), frame.query("site == 3")
    assert table.loc[("3", "auc"), ["people", "estimate"]].tolist() == pytest.approx(
        [len(own), roc_auc_score(own["arrest"], own["total"])]
    )
    ratios = table.xs("observed_expected", level="metric")
    pooled, each = ratios.loc["pooled"], ratios.drop("pooled")["estimate"]
    assert (
        pooled["new_low"] < each.min() < pooled["low"] < 1 < pooled["high"] < each.max() < pooled["new_high"]
    )
    assert said(result, "sites_differ") and result.figure("sites").axes


def test_sites_that_are_alike_raise_no_caution():
    assert not said(by_site(across(8, spread=0)), "sites_differ")


def test_two_sites_give_no_range_and_a_tiny_site_no_figures():
    frame = across(2, 1500)
    frame.loc[:3, "site"] = 9
    result = by_site(frame)
    assert said(result, "few_sites") and not said(result, "part_failed")
    assert result.table("sites").query("site == '9'")["estimate"].isna().all()


def test_one_site_gets_a_message_and_the_rest_of_the_report():
    result = by_site(across(1, 600))
    assert result.findings["text"].str.contains("one site").any()
    assert "sites" not in result.table_names and result.metrics["estimate"].notna().any()


def test_few_events_follows_rileys_sample_size():
    """At a rate of 0.5, 15% of the largest R² is 0.1125, so eight effects need 8 / (−0.1 ln 0.875) = 599.1 people."""
    frame = cohort(600).assign(arrest=[0, 1] * 300)
    assert "600 people" in said(study(frame[:598]), "few_events")
    assert not said(study(frame), "few_events")
