import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter
from lifelines.utils import concordance_index
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

import recidia as rc
from recidia_plugins.instruments.diagnostics.score_rates import far_out
from tests.plugins.instruments.helpers import ITEMS, LEVELS, cohort, everyone, said, validation

NORMS = {"Low": 0.25, "Medium": 0.5, "High": 0.8}
FRAME = cohort()


@pytest.fixture(scope="module")
def result():
    return validation(FRAME, risk_levels=LEVELS, norms=NORMS, items=ITEMS)


def test_every_part_is_made_and_drawn(result, tmp_path):
    result.report(tmp_path / "report.html")
    assert not said(result, "part_failed")
    assert {"discrimination", "score_rates", "risk_levels", "norms", "predictive_bias", "items"} <= set(
        result.table_names
    )


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize("options", [{}, {"risk_levels": LEVELS}])
def test_no_seed_or_number_of_folds_changes_a_validation(timed, options):
    frame = cohort(400, intercept=0.6)
    first, second = (
        validation(frame, timed, {"seed": seed, "validation": rc.Validation(folds=folds)}, **options)
        for seed, folds in ((0, 2), (7, 5))
    )
    for table in ("discrimination", "predictive_bias", *["cutoff_rates", "risk_levels"] * bool(options)):
        pd.testing.assert_frame_equal(first.table(table), second.table(table))
    assert first.verdict == second.verdict


def test_discrimination_is_that_of_the_raw_scores_in_each_group():
    table = (
        validation(FRAME, timed=True).table("discrimination").groupby(["group", "metric"])["estimate"].last()
    )
    own = FRAME.query("group == 'B'")
    assert table["B", "concordance"] == pytest.approx(
        concordance_index(own["weeks"], -own["total"], own["seen"])
    )
    assert table["B", "auc"] == pytest.approx(roc_auc_score(own["arrest"], own["total"]), abs=0.015)


def test_the_norm_table(result):
    level = pd.cut(FRAME["total"], [0, 3, 6, 9], right=False, labels=list(LEVELS))
    rate, share = (
        FRAME.groupby(level, observed=True)["arrest"].mean(),
        level.value_counts(normalize=True, sort=False),
    )
    table = everyone(result, "risk_levels")
    assert table[["level", "from"]].to_numpy().tolist() == [list(pair) for pair in LEVELS.items()]
    expected = [rate, share, 100 * (share.cumsum() - share / 2), rate / rate["Medium"]]
    assert_allclose(table[["estimate", "share", "percentile", "risk_ratio"]].T, expected)
    in_b = result.table("risk_levels").query("group == 'B' and level == 'High'")
    assert in_b["estimate"].item() == pytest.approx(
        FRAME.query("group == 'B' and total >= 6")["arrest"].mean()
    )


def test_expected_over_observed_takes_the_observed_rates_own_interval(result):
    table, high = everyone(result, "norms").set_index("level"), FRAME.query("total >= 6")["arrest"]
    low, up = binomtest(high.sum(), len(high)).proportion_ci(method="wilson")
    assert_allclose(
        table.loc["High", ["estimate", "low", "high"]].tolist(), 0.8 / np.array([high.mean(), up, low])
    )
    stated = np.array(list(NORMS.values()))[np.digitize(FRAME["total"], [3, 6])]
    assert table.loc["all", "estimate"] == pytest.approx(stated.mean() / FRAME["arrest"].mean())
    assert "too high" in said(result, "miscalibrated")


def test_norms_hold_at_their_own_horizon_under_censoring():
    norms = {str(total): 1 - (1 - expit(-2 + 0.35 * total)) ** 0.5 for total in range(9)}
    result = validation(cohort(8000), timed=True, norms=norms, horizon=26)
    total = everyone(result, "norms").query("level == 'all'").iloc[0]
    assert total["horizon"] == 26 and total["low"] < 1 < total["high"] < 1.15
    assert not said(result, "miscalibrated")


def test_calibration_is_not_claimed_without_norms():
    result = validation(FRAME)
    assert "norms" not in result.table_names
    assert any("No norms were given" in sentence for sentence in result.verdict)


def test_given_probabilities_are_tested_as_they_are():
    table = everyone(validation(FRAME.assign(p=FRAME["truth"] / 2), column="p", recalibrate=False), "norms")
    assert table["estimate"].iloc[-1] == pytest.approx(FRAME["truth"].mean() / 2 / FRAME["arrest"].mean())


def test_sampling_weights_give_the_populations_figures(result):
    sample = pd.concat(
        [FRAME.query("arrest == 1").assign(w=0.5)] * 2 + [FRAME.query("arrest == 0").assign(w=1.0)]
    )
    weighted = validation(
        sample.reset_index(drop=True), data={"weight": "w"}, risk_levels=LEVELS, norms=NORMS, items=ITEMS
    )
    for table in ("discrimination", "risk_levels", "norms", "predictive_bias", "items"):
        assert_allclose(
            weighted.table(table)["estimate"], result.table(table)["estimate"], atol=1e-3, err_msg=table
        )


def test_the_item_analysis_names_an_item_that_runs_backwards():
    frame = FRAME.assign(item0=1 - FRAME["item0"], item1=FRAME["item1"].map({0: "No", 1: "Yes"}))
    result = validation(frame, items=ITEMS)
    table = result.table("items").set_index(["item", "metric"])["estimate"]
    assert table["item1", "auc"] == pytest.approx(roc_auc_score(FRAME["arrest"], FRAME["item1"]))
    assert table["item0", "item_total"] < 0 < table["all", "alpha"] < table["item0", "alpha_without"]
    assert "item0" in said(result, "item_backwards")


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize(
    ("planted", "words"), [({"intercept": -0.6}, "overstates"), ({"slope": 0.25}, "faster")]
)
def test_planted_bias_is_found(planted, words, timed):
    assert words in said(validation(cohort(**planted), timed), "predictive_bias")


def test_curved_log_odds_are_not_called_bias():
    random = np.random.default_rng(0)
    in_b = random.random(20_000) < 0.4
    total = random.poisson(random.gamma(1.5, np.where(in_b, 5, 2)))
    arrest = random.random(len(total)) < expit(1.1 * np.log1p(total) - 2.5)
    result = validation(pd.DataFrame({"total": total, "arrest": arrest, "group": in_b}))
    assert result.table("predictive_bias").query("term == 'slope'")["p_value"].item() < 1e-6
    assert not said(result, "predictive_bias")


def test_rates_at_each_score_are_kaplan_meiers():
    table, own = validation(FRAME, timed=True).table("score_rates"), FRAME.query("total == 4")
    expected = 1 - KaplanMeierFitter().fit(own["weeks"], own["seen"]).predict([26, 52])
    assert_allclose(table.query("score == '4'")["observed"], expected)


def test_a_score_of_minus_zero_is_zero():
    table = validation(FRAME.assign(total=-(FRAME["total"] - 4.0))).table("score_rates")
    assert "0" in set(table["score"])


def test_rare_high_scores_are_pooled():
    frame = FRAME.copy()
    frame.loc[:11, "total"] = [9, 9, 9, 9, 10, 10, 10, 11, 11, 12, 13, 14]
    top = validation(frame).table("score_rates").iloc[-1]
    assert top[["score", "people"]].tolist() == ["9 or more", 12]
    assert top["observed"] == pytest.approx(frame["arrest"][:12].mean())


def test_a_fine_score_is_shown_in_tenths():
    table = validation(FRAME.assign(total=np.linspace(0, 1, 3000))).table("score_rates")
    assert table["people"].tolist() == [300] * 10


def test_a_thin_cell_cannot_be_found_by_subtraction():
    few_high = FRAME.drop(FRAME.query("group == 'B' and total >= 6").index[3:])
    table = validation(few_high, risk_levels=LEVELS).table("risk_levels")
    blank = table.pivot(index="group", columns="level", values="estimate").isna()
    assert blank.loc[["A", "B"], "High"].all() and not blank.loc["everyone"].any()
    assert blank.loc["A"].equals(blank.loc["B"]) and blank.loc["B"].sum() == 2


@pytest.mark.parametrize(
    ("extra", "found"), [([99] * 300, [99]), ([-9, 999], [-9, 999]), ([9, 10, 12, 15], [])]
)
def test_far_out_scores(extra, found):
    assert far_out(np.append(FRAME["total"], extra).astype(float)).tolist() == found


def changed(**columns):
    return FRAME.assign(**{name: FRAME[name].mask(*change) for name, change in columns.items()})


@pytest.mark.parametrize(
    ("frame", "options", "code", "words"),
    [
        (FRAME, {"norms": {str(total): 0.3 for total in range(8)}}, "norms_incomplete", "score 8"),
        (FRAME, {"risk_levels": LEVELS, "norms": {"Low": 0.1, "High": 0.5}}, "norms_incomplete", "Medium"),
        (FRAME, {"norms": {"Low": 0.1}}, "bad_norms", "must be numbers or the names"),
        (FRAME, {"risk_levels": LEVELS, "norms": {"Low": 10}}, "bad_norms", "at most 1"),
        (FRAME, {"risk_levels": {"Low": 0, "Medium": 6, "High": 3}}, "bad_risk_levels", "do not rise"),
        (FRAME, {"risk_levels": {"Low": 1, "High": 5}}, "bad_risk_levels", "below 1"),
        (FRAME, {"risk_levels": 3}, "bad_risk_levels", "top of the study"),
        (FRAME, {"risk_levels": LEVELS | {"Extreme": 20}}, "small_level", "High and Extreme"),
        (FRAME, {"items": ["item0", "itme1"]}, "bad_items", "itme1"),
        (FRAME, {"items": ["item0", "group"]}, "bad_items", "holds words"),
        (
            changed(arrest=(FRAME["total"] < 3, 0)),
            {"risk_levels": LEVELS, "norms": NORMS},
            "level_without_events",
            "Low",
        ),
        (
            changed(arrest=(FRAME["item0"] * FRAME["total"] >= 6, 0)),
            {"risk_levels": LEVELS},
            "levels_not_rising",
            "High",
        ),
        (changed(group=(FRAME.index < 14, "C")), {}, "bias_untested", "'C' cannot be tested for slope"),
        (changed(total=(FRAME.index < 4, 99)), {}, "far_out_scores", "holds 99"),
        (changed(total=(FRAME.index < 1, 37)), {}, "far_out_scores", "holds about 40"),
        (changed(total=(FRAME.index < 40,)), {}, "blank_scores", "40 rows"),
        (changed(total=(FRAME.index < 2400,)), {}, "mostly_missing", "only 20%"),
        (FRAME.assign(total=-FRAME["total"]), {}, "runs_backwards", "`levels`"),
        (FRAME.assign(total=FRAME.index % 5), {}, "no_better_than_baseline", "chance"),
    ],
)
def test_bad_input_gets_a_clear_message_and_the_rest_of_the_report(frame, options, code, words):
    result = validation(frame, **options)
    assert words in said(result, code)
    assert not said(result, "part_failed") + said(result, "candidate_failed")
    assert everyone(result, "discrimination")["estimate"].notna().all()
