"""Figures show their table's numbers, save in each format, and leave Matplotlib as they found it."""

from itertools import pairwise

import matplotlib.style
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import same_color

import recidia as rc
from recidia.api import forest_plot
from recidia.report.canvas import drawn
from recidia.report.cells import estimate_cell, grid, range_cells
from recidia.report.content import figure_of
from recidia.report.images import embedded
from tests.framework.report.helpers import DOLLARS, svg_text
from tests.helpers import people


@pytest.mark.parametrize(("suffix", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG")])
def test_a_figure_saves(result, tmp_path, suffix, start):
    settings = dict(matplotlib.rcParams)
    result.figure("kaplan_meier").savefig(path := tmp_path / f"figure.{suffix}")
    assert path.read_bytes().startswith(start)
    assert suffix != "svg" or DOLLARS in svg_text(path.read_bytes())
    assert dict(matplotlib.rcParams) == settings


@pytest.mark.parametrize(("name", "label"), [("ranking", "candidate"), ("feature_sets", "features")])
def test_each_dot_and_interval_stands_beside_its_own_label(result, name, label):
    table, panels = result.table(name), result.figure(name).axes
    labels = [text.get_text().replace("\n", " ").lstrip("\u200b") for text in panels[0].get_yticklabels()]
    for axes, (_, rows) in zip(panels, table.groupby("metric", sort=False), strict=True):
        dots, _, (bars,) = axes.containers[0]
        beside = [labels[np.abs(panels[0].get_yticks() - y).argmin()] for y in dots.get_ydata()]
        assert beside == rows[label].map(result.auditor.context.words.candidate).tolist()
        assert list(dots.get_xdata()) == rows["estimate"].tolist()
        assert np.array(bars.get_segments())[..., 0] == pytest.approx(rows[["low", "high"]].to_numpy())


def test_the_window_figure_runs_from_no_encoding_to_the_widest_window(result):
    aucs = result.metrics.query("model == 'logistic' and metric == 'auc' and horizon == 20")
    order = ["none", "filtered_target(window=1)", "filtered_target(window=3)"]
    axes = result.figure("windows").axes[0]
    assert list(axes.containers[0][0].get_ydata()) == aucs.set_index("encoder")["estimate"][order].tolist()


def test_training_figures_stand_beside_test_figures(result):
    table = result.table("train_test").query("candidate == 'logistic'").set_index("part")
    splits = result.split_metrics.query(
        "encoder == 'none' and model == 'logistic' and metric == 'auc' and horizon == 20"
    )
    for part, values in splits.groupby("part")["value"]:
        expected = [values.mean(), *np.quantile(values, [0.025, 0.975])]
        assert table.loc[part, ["estimate", "low", "high"]].tolist() == pytest.approx(expected)


def test_the_informants_are_the_matching_pair_and_events_lie_higher(result):
    raw = result.table("informants").query("view == 'raw'")
    assert set(raw["pair"]) == {"prior and partner"}
    centre = {
        outcome: np.average(rows["x"], weights=rows["density"]) for outcome, rows in raw.groupby("outcome")
    }
    assert centre["event"] > centre["no event"] + 0.5


def test_a_label_with_an_underscore_or_a_control_character_is_drawn():
    def draw(frame, figure):
        figure.subplots().plot([0, 1], label=frame["name"][0])
        figure.legend()

    canvas = drawn(draw, pd.DataFrame({"name": ["_a\x01b"]}), simulated=False)
    assert "\u200b_a b" in svg_text(canvas.svg())
    assert canvas.svg() == canvas.svg()


def test_a_cloud_of_dots_is_embedded_small():
    cloud = pd.DataFrame(np.random.default_rng(0).normal(size=(20_000, 2)))
    canvas = drawn(
        lambda frame, figure: figure.subplots().scatter(frame[0], frame[1], 4), cloud, simulated=False
    )
    assert len(embedded(canvas).source) < 500_000


def test_cells_keep_signs_sizes_and_blanks():
    cell = estimate_cell("recall", -0.0512, -0.1, -0.0001, digits=3, gap=True)
    assert (cell.text, cell.interval) == ("−5.1", "−10.0 to 0.0")
    table = grid(pd.DataFrame({"n": [1200, 3], "x": [0.01234, np.nan], "p": [1e-9, 0.5]}))
    assert [[cell.text for cell in row] for row in table.blocks[0][1]] == [
        ["1,200", "0.0123", "< 0.001"],
        ["3", "–", "0.500"],
    ]


def test_a_narrow_range_stays_legible_beside_a_vast_one():
    cells = range_cells(pd.Series([0.9512, 0.004, 2, np.nan]), pd.Series([1.0149, 25405.1, np.inf, 1]))
    assert [cell.text for cell in cells] == ["0.951 to 1.015", "0.004 to 25,405", "2.00 to inf", "–"]


@pytest.mark.parametrize(
    ("low", "high"), [(1.2, 1.3), (0.97, 0.99), (0.4, 0.8), (3, 900), (0, np.inf), (0.02, 7)]
)
def test_a_forest_plot_of_ratios_has_ticks_on_both_sides_of_1_and_whole_labels(low, high):
    label = "Number of earlier convictions for a violent offence against a partner = three or more"
    frame = pd.DataFrame({"term": [label], "estimate": min(high, low + 0.01), "low": low, "high": high})
    canvas = drawn(lambda rows, figure: forest_plot(figure, rows, "term", ratio=True), frame, simulated=False)
    canvas.canvas.draw()
    (axes,) = canvas.axes
    assert axes.get_xlim()[0] < min(axes.get_xticks()) < 1 < max(axes.get_xticks()) < axes.get_xlim()[1]
    boxes = [text.get_window_extent() for text in axes.get_xticklabels()]
    assert not any(left.overlaps(right) for left, right in pairwise(boxes))
    (text,) = axes.get_yticklabels()
    assert text.get_text().replace("\n", " ") == label
    assert text.get_window_extent().x0 >= 0


def test_a_figure_follows_the_users_style_and_a_report_does_not(result):
    with matplotlib.style.context(["dark_background", {"font.size": 14, "font.family": "serif"}]):
        figure, first = result.figure("roc"), matplotlib.rcParams["axes.prop_cycle"].by_key()["color"][0]
        in_report = figure_of(result.auditor.exhibit("roc"), result.auditor.context, in_report=True).svg()
    (axes,) = figure.axes
    assert same_color(figure.get_facecolor(), "black")
    assert same_color([axes.xaxis.label.get_color(), axes.get_xticklabels()[0].get_color()], ["white"] * 2)
    assert (axes.xaxis.label.get_size(), axes.xaxis.label.get_family()) == (14, ["serif"])
    assert same_color(axes.lines[0].get_color(), first)
    assert in_report == result.figure("roc").svg()


def test_no_label_is_cut_off_however_long():
    long = "Number of earlier convictions for any offence, including juvenile adjudications"
    frame = people(400).replace(
        {"offence": {"drug": "Possession of a controlled drug with intent to supply"}}
    )
    outcome = rc.Outcome(
        "arrest", time="weeks", horizons=20, label="reconviction for a violent or sexual offence"
    )
    labels = {"prior": long, "offence": f"Most serious offence. {long}"}
    data = rc.Dataset(frame, outcome, rc.Features(["prior"], ["offence"]), groups=["offence"], labels=labels)
    models, options = (
        [rc.use("cox", label=long), "aft"],
        {"validation": rc.Validation(folds=2), "risk_levels": 3},
    )
    result = rc.Experiment(data, ["filtered_target"], models, **options).run(jobs=1)
    for name in result.figure_names:
        figure = result.figure(name)
        texts = svg_text(figure.svg())
        drawn_area, page = figure.get_tightbbox(), figure.bbox_inches.padded(0.02)
        assert page.contains(*drawn_area.p0), name
        assert page.contains(*drawn_area.p1), name
        assert not any(text.endswith("…") for text in texts), name
