"""By default the tables and the page are safe to pass on."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recidia as rc
from recidia.api import Exhibit, Finding, Groups
from recidia.audit.privacy import Exit
from tests.framework.audit.helpers import cohort, figures, study, texts
from tests.framework.report.helpers import OUTLIER, RARE, Page

NO_RATES = {"horizon", "people", "rows", "rank", "importance", "height", "rise", "in_reference"}


def test_no_id_and_no_persons_value_is_shown(result, report):
    page = Page(report)
    shown = {name: table.to_csv() for name, table in result.tables().items()}
    shown |= {"page": page.text, "figures": str(page.figures), "notebook": result._repr_html_()}
    assert "person-00001" in result.predictions.to_csv()
    assert [name for name, text in shown.items() if "person-" in text or str(OUTLIER) in text] == []


def test_no_table_gives_a_rate_for_a_few_people(result):
    checked = set()
    for name, table in result.tables().items():
        few = table.select_dtypes("object").map(lambda cell: RARE in str(cell)).any(axis=1)
        few |= table.get("people", table.get("at_risk", pd.Series(10, table.index))) < 10
        rates = table[few].select_dtypes("number").drop(columns=NO_RATES, errors="ignore")
        assert rates.isna().all(axis=None), name
        checked |= {name} if few.any() else set()
    assert checked == {"subgroups"}  # the study itself names them there


def test_bins_and_densities_stand_for_dots(result):
    assert result.table("informants")["people"].isna().all()
    for name in ("shap", "calibration", "risk_bands"):
        assert result.table(name)["people"].min() >= 10


@pytest.mark.parametrize(("min_group", "withheld"), [(10, True), (1, False)])
def test_a_rate_rests_on_its_own_denominator(min_group, withheld):
    frame = cohort()
    frame = frame.drop(frame.query("group == 'b' and truth == 1").index[9:])
    found = figures(study(frame, min_group=min_group), group="b")["estimate"]
    assert found[["recall", "auc"]].isna().tolist() == [withheld] * 2
    assert found[["false_positive_rate", "brier"]].notna().all()


def test_people_count_and_not_their_rows():
    frame = cohort().reset_index(names="id")
    frame.loc[frame["group"] == "b", "id"] = frame["id"] % 9 - 9
    result = study(
        frame, data={"groups": ["group"], "id": "id"}, validation=rc.Validation(folds=3, repeats=2)
    )
    assert figures(result, group="b")["estimate"].isna().all()


def test_precision_among_a_few_flagged_is_withheld_everywhere():
    frame = cohort()
    result = study(frame, threshold=frame["risk"].nlargest(6).min(), metrics=["brier", "precision"])
    for name in ("metrics", "train_metrics", "all_metrics", "groups"):
        assert result.table(name).query("metric == 'precision'")["estimate"].isna().all(), name


def test_steps_of_a_curve_hold_min_group_people():
    frame = cohort(200)
    roc = study(frame, min_group=25).table("roc")
    flagged = roc["estimate"] * frame["truth"].sum() + roc["false_positive_rate"] * (1 - frame["truth"]).sum()
    assert flagged.diff().min().round() >= 25


def test_a_cohort_under_min_group_gets_no_figure_and_no_judgement():
    result = study(cohort(60), models=["logistic", rc.use("score", column="risk")], min_group=100)
    assert result.verdict == [
        "Fewer than 100 tested people have a known outcome, so the figures are withheld."
    ]
    assert "no_better_than_baseline" not in set(result.findings["code"])
    assert [
        name for name, table in result.tables().items() if pd.notna(table.get("estimate", [])).any()
    ] == []


def fewest_singled_out(sets, below=10):
    """By brute force: the fewest people, if under `below`, that any sum or difference of the masks describes."""
    cells, people = np.unique(np.array(sets, dtype=float), axis=1, return_counts=True)
    rank, small = np.linalg.matrix_rank(cells), np.flatnonzero(people < below)
    for size in range(1, min(len(small), below - 1) + 1):
        for chosen in map(list, combinations(small, size)):
            if (
                people[chosen].sum() < below
                and np.linalg.matrix_rank(np.delete(cells, chosen, axis=1)) < rank
            ):
                return people[chosen].sum()
    return None


def masks(groups, rows):
    return [np.isin(np.arange(rows), group.members) for group in groups]


@settings(max_examples=80, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([0, 1, 2, 4, 7, 9, 10, 12, 30, 80]), min_size=12, max_size=12), st.booleans())
def test_no_sum_or_difference_of_groups_singles_out_a_few_people(sizes, crossed):
    cell = np.repeat(np.arange(12), np.add(sizes, [40] + [0] * 11))
    labels = {"race": cell // 4, "sex": cell % 2, "site": cell // 2 % 2} | (
        {"race × sex": cell // 4 * 2 + cell % 2} if crossed else {}
    )
    groups = Groups.of(
        {name: pd.Categorical(codes) for name, codes in labels.items()}, np.arange(len(cell)), 10
    )
    assert fewest_singled_out(masks(groups, len(cell))) is None
    for column in labels:
        assert sum(len(group.members) for group in groups if group.column == column) == len(cell)
    plain = [codes == code for codes in labels.values() for code in np.unique(codes)]
    if fewest_singled_out(plain) is None:
        assert all(group.pooled == 1 for group in groups)


def with_lone_people(seed):
    """The last rows are alone in a race, a cell of race and sex, an offence and the top of the score."""
    random, frame = np.random.default_rng(seed), cohort(500, seed, follow_up=(np.inf, np.inf))
    frame["race"] = random.choice(["black", "white", "asian"], len(frame), p=[0.45, 0.47, 0.08])
    frame["offence"] = random.choice(["drugs", "theft", "assault"], len(frame))
    frame["total"] = np.ceil(6 * frame["risk"].rank(pct=True))
    frame.loc[frame["race"] == "asian", "sex"] = "m"
    for column, value in (
        ("race", "samoan"),
        ("offence", random.choice(["arson", "treason"])),
        ("total", 33),
    ):
        frame.loc[random.choice(len(frame), random.integers(1, 5), replace=False), column] = value
    frame.loc[frame.index[frame["race"] == "asian"][: random.integers(1, 4)], "sex"] = "f"
    return frame


@pytest.mark.parametrize("seed", range(4))
def test_planted_lone_people_are_in_no_figure_and_no_difference_of_figures(seed):
    frame = with_lone_people(seed)
    features = rc.Features(numeric=["x"], nominal=["offence", "race"])
    data = rc.Dataset(
        frame,
        rc.Outcome("event", time="time", horizons=[10]),
        features,
        groups=["race", "sex", ["race", "sex"]],
    )
    conditions = ["race != 'samoan'", "total > 6", "total <= 6", "x > 0"]
    result = rc.Experiment(
        data,
        ["none", "filtered_target"],
        ["cox", "logistic", rc.use("score", column="total", cutoffs=[4, 6, 7])],
        ["brier"],
        [],
        rc.Validation(folds=3),
        subgroups=conditions,
    ).run(jobs=1)
    tables, event = result.tables(), frame["truth"].to_numpy(bool)
    assert not texts(result, "part_failed")
    for name, table in tables.items():
        text = table.drop(columns="subgroup", errors="ignore").to_csv()
        assert not any(word in text for word in ("samoan", "arson", "treason")), name

    groups = list(result.auditor.context.groups())
    members = dict(zip([group[:2] for group in groups], masks(groups, len(frame)), strict=True))

    def published(table, metric):
        rows = table[(table["metric"] == metric) & table["estimate"].notna()]
        return [members[key] for key in zip(rows["column"], rows["group"], strict=True)], rows[
            "estimate"
        ].tolist()

    sets, rates = published(tables["groups"], "observed_rate")
    assert rates == pytest.approx([event[mask].mean() for mask in sets])
    shown = tables["subgroups"].dropna(subset="observed")["subgroup"].tolist()
    assert shown == ["everyone", "x > 0"]
    assert fewest_singled_out([*sets, frame["x"] > 0]) is None
    for cutoff, table in tables["cutoff_rates"].groupby("cutoff"):
        flagged = (frame["total"] >= int(cutoff[0])).to_numpy()
        for metric, among in (("recall", event), ("false_positive_rate", ~event), ("precision", flagged)):
            sets, _ = published(table, metric)
            assert any(flagged[mask].any() for mask in sets) == (cutoff != "7 or more")
            assert not sets or fewest_singled_out([mask[among] for mask in sets]) is None

    for key, curve in tables["kaplan_meier"].groupby(["column", "group"]):
        steps = (-curve["estimate"].diff() * members[key].sum()).round().dropna()
        assert ((steps == 0) | (steps >= 10)).all()
    for name, keys in (("score_rates", "horizon"), ("encoding_map", "column"), ("risk_bands", "candidate")):
        rate = next(column for column in ("observed", "encoding", "estimate") if column in tables[name])
        for _, rows in tables[name].dropna(subset=rate).groupby(keys):
            rest = len(frame) - rows["people"].sum()
            assert rows["people"].min() >= 10
            assert rest == 0 or rest >= 10, name


def test_a_gap_is_found_though_its_figures_are_withheld():
    frame = cohort(3000)
    frame.loc[frame.index[frame["group"] == "b"][4:], "risk"] *= 0.3
    result = study(frame, threshold=0.31)
    assert figures(result, group="b")["estimate"][["recall", "precision", "false_positive_rate"]].isna().all()
    assert (
        "It misses more of the group “b” (group), compared with “a” (the figures are withheld)"
        in texts(result, "group_gap")[0]
    )


def test_a_released_plugins_terms_and_warnings_are_made_safe_unasked():
    terms = [
        "x",
        "flag",
        "offence=theft",
        "offence=arson",
        "latency:offence=arson",
        "offence=theft:sex=f",
        "x=missing",
    ]

    def items(context):
        yield Exhibit("terms", "T", pd.DataFrame({"ratio": 2.0}, pd.Index(terms, name="term")))
        yield Exhibit("sets", "T", pd.DataFrame({"terms": ["x, offence=arson, offence=theft"]}))
        yield Finding(
            "note", "own", "Neither 'offence=arson' nor 'offence=arson:x' nor 'offence=theft' was fitted."
        )

    frame = cohort().assign(offence="drugs", flag=0)
    frame.loc[(frame["sex"] == "m") & (frame["x"] > 0), "offence"] = "theft"
    frame.loc[frame.index[frame["sex"] == "f"][:3], "offence"] = ["theft", "theft", "arson"]
    frame.loc[:1, ["flag", "x"]] = 1, np.nan
    data = rc.Dataset(
        frame, rc.Outcome("truth"), rc.Features(numeric=["x", "flag"], nominal=["offence", "sex"])
    )
    result = rc.Experiment(
        data, models=[], explainers=[], diagnostics=[rc.DiagnosticSpec("own", items, "")]
    ).run()
    assert result.table("terms")["term"].tolist() == ["x", "offence=theft"]
    assert result.table("sets")["terms"][0] == "x, offence=(rare), offence=theft"
    assert texts(result, "own") == [
        "Neither a rare level of 'offence' nor 'offence=(rare):x' nor 'offence=theft' was fitted."
    ]


def test_heavy_weights_do_not_make_a_few_people_many():
    frame = cohort().assign(w=1.0)
    frame.loc[:2, ["group", "w"]] = "c", 500.0
    groups = study(frame, data={"groups": ["group"], "weight": "w"}).table("groups")
    assert groups.drop_duplicates("group")["people"].min() > 200


def test_a_validation_does_not_publish_the_lone_level_of_the_first_study(tmp_path):
    frame = with_lone_people(0)
    data = rc.Dataset(frame, rc.Outcome("truth"), rc.Features(numeric=["x"], nominal=["race"]))
    path = rc.Experiment(data, ["none"], ["logistic"], ["brier"], []).run(jobs=1).save(tmp_path / "m.recidia")
    later = rc.load(path).validate(with_lone_people(1).query("race != 'samoan'"))
    assert "race=white" in later.table("odds_ratios").to_csv()
    assert [name for name, table in later.tables().items() if "samoan" in table.to_csv()] == []


def test_a_rare_level_of_a_column_that_is_no_feature_is_not_named():
    model = rc.use("logistic", interactions=[["race", "x"]])
    evaluation = study(with_lone_people(0), model=model).evaluation
    way_out = Exit(evaluation.data, 10, evaluation.results)
    terms = Exhibit("terms", "T", pd.DataFrame({"term": ["race=white:x", "race=samoan:x"]}))
    assert way_out.exhibit(terms).frame["term"].tolist() == ["race=white:x"]
    assert "samoan" not in way_out.text("The stratum 'race=samoan' has no events.")
