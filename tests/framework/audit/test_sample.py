"""The table of the sample, and the model card."""

import numpy as np
import pandas as pd
import pytest

import recidia as rc
from tests.framework.audit.helpers import cohort, study


def table_of(frame, outcome=None, features=None, **options):
    data = rc.Dataset(frame, outcome or rc.Outcome("truth"), features or rc.Features(["x"]), **options)
    result = rc.Experiment(data, models=[], validation=rc.Validation(folds=2)).run(jobs=1)
    return result.table("sample").set_index(["column", "level"]).sort_index()


def test_it_agrees_with_pandas():
    frame = cohort(300, follow_up=(20, 20))
    frame.loc[:19, "x"] = np.nan
    table = table_of(frame, rc.Outcome("event", time="time", horizons=10, unit="weeks"), groups=["sex"])
    expected = frame["x"].describe()[["count", "mean", "std", "50%", "25%", "75%"]].tolist()
    columns = ["people", "mean", "sd", "median", "lower_quartile", "upper_quartile", "missing"]
    assert table.loc[("x", ""), columns].tolist() == pytest.approx([*expected, 20])
    assert table.loc["sex", "people"].to_dict() == frame["sex"].value_counts().to_dict()
    early = frame[frame["time"] < 10]["event"].value_counts()
    assert table.loc["Within ten weeks", "people"].to_dict() == {
        "Had the event": early[1],
        "Left the study earlier": early[0],
        "Followed throughout, with no event": 300 - early.sum(),
    }


def test_weights_count_as_repeated_rows_would():
    frame = cohort(200).assign(w=np.tile([1, 2, 3, 5], 50))
    table, repeated = table_of(frame, groups=["sex"], weight="w"), frame.loc[frame.index.repeat(frame["w"])]
    assert table.loc["sex", "share"].to_dict() == pytest.approx(
        repeated["sex"].value_counts(normalize=True).to_dict()
    )
    assert table.loc[("x", ""), ["people", "mean", "median"]].tolist() == pytest.approx(
        [200, repeated["x"].mean(), repeated["x"].quantile(0.5, "lower")]
    )


def test_nothing_in_it_describes_a_few_people():
    frame = cohort(200).assign(offence=["arson", *["theft"] * 119, *["drugs"] * 80], flag=0, fines=0.0)
    frame.loc[0, "flag"], frame.loc[:2, "fines"] = 1, [900, 35, 7]
    table = table_of(frame, features=rc.Features(["flag", "fines"], ["offence"]))
    assert table["people"].min() >= 10
    assert "arson" not in table.to_csv()
    assert table.loc["offence", "people"].sum() == table.loc["flag", "people"].sum() == 200
    assert pd.isna(table.loc[("fines", ""), "mean"])


def test_the_model_card_says_what_the_study_did():
    frame, data = cohort(400), {"groups": ["group"], "where": "x > -2", "labels": {"x": "Priors"}}
    result = study(frame, model=rc.use("cox", ridge=2), censored=True, data=data)
    card = result.table("model_card").set_index("topic")["text"]
    assert card["Model"] == "Cox regression (ridge 2)."
    assert card["Population"] == f"{(frame['x'] > -2).sum()} people, chosen by “Priors > -2”."
    assert card["Inputs"] == "Priors."
    assert f"{result.metrics['estimate'][0]:.3f}" in card["Validation"]
    assert "audited by group" in card["Limits"]
    assert f"recidia {rc.__version__}" in card["Versions"]


def test_a_dataset_shows_itself_with_no_row_and_no_markup():
    frame = cohort(50).rename(columns={"x": "<b>x</b>"})
    shown = rc.Dataset(frame, rc.Outcome("truth"), rc.Features(["<b>x</b>"], ["sex"]))._repr_html_()
    assert "&lt;b&gt;x" in shown
    assert "<b>" not in shown
    assert "nominal, 2 levels" in shown
    assert f"{frame['<b>x</b>'][0]:.2f}"[:-1] not in shown
