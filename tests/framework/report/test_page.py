"""The page: what is on it, what a plugin's failure costs, and how it opens in a browser."""

import shutil
import sys

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import recidia as rc
from recidia.api import Exhibit, Finding
from recidia.report import page as page_module
from recidia.report.content import SECTIONS
from recidia.report.writing import write_report
from tests.framework.audit.helpers import cohort, study, texts
from tests.framework.report.helpers import DOLLARS, FORMULA, MARKUP, TITLE, Page


@pytest.mark.skipif(not shutil.which("chromium"), reason="Needs chromium on the PATH, which .ci/run installs")
def test_a_browser_shows_every_section_with_no_error_and_no_request(report):
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        complaints, requests = [], []
        for event in ("console", "pageerror", "dialog"):
            tab.on(event, lambda complaint: complaints.append(complaint))
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(report.as_uri())
        for heading in tab.locator(".chapter > details:not([open]) > summary").element_handles():
            heading.click()
        for section in ("verdict", "findings", "terms", *(SECTIONS.keys() - {"further", "levels", "sites"})):
            assert tab.locator(f"#{section} :is(p, li, td, dd)").first.is_visible(), section
        widths = tab.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert len(widths) > 12
        assert all(widths)
        assert tab.locator("h1").inner_text() == TITLE
        tab.set_viewport_size({"width": 360, "height": 740})
        assert tab.evaluate("document.documentElement.scrollWidth") == 360
        tab.reload()
        tab.emulate_media(media="print")
        assert tab.locator("#method dl").is_visible()
        assert complaints == []
        assert {url for url in requests if not url.startswith("data:")} == {report.as_uri()}


def test_every_figure_is_drawn_and_described(result, report):
    page = Page(report)
    assert not texts(result, "part_failed")
    assert "is missing." not in page.text
    assert len(page.all("img")) == len(set(page.parts) & set(result.figure_names))
    assert all(len(image["alt"]) > 30 for image in page.all("img"))
    assert {"shap", "features", "encoders", "windows", "informants", "encoding", "feature_gain"} <= set(
        page.parts
    )
    assert {"kaplan_meier", "what_if", "subgroups", "train_test", "cohort", "score_rates"} <= set(page.parts)


def test_users_text_stays_text(result, report):
    page = Page(report)
    assert not page.all("script")
    assert not page.all("b")
    curves = next(figure for figure in page.figures if "Still without the event" in figure)
    for text in (MARKUP, DOLLARS, FORMULA):
        assert f"offence: {text}" in page.text
        assert any(text in label for label in curves)
    assert "<script>" not in result._repr_html_()


def test_the_page_says_how_the_cohort_came_about(report):
    text = Page(report).text
    assert "Rows read500" in text
    assert "Left out by where1A condition on id" in text
    assert "Values missing, and so imputed22prior" in text


def explainer(name, items):
    class Explainer:
        def report_items(self, evidence):
            return items()

    rc.register(rc.ExplainerSpec(name=name, target=Explainer, summary=name))
    return name


def test_a_failing_explainer_costs_only_its_own_part(tmp_path):
    table = pd.DataFrame({"level": ["a", "b"], "people": [50, 3], "rate": [0.125, 0.875]})
    explainers = [
        explainer("raises", lambda: 1 / 0),
        explainer("exits", lambda: sys.exit(3)),
        explainer("miscounts", lambda: [Exhibit("miscounted", "T", table, people="absent")]),
        explainer(
            "cannot_draw", lambda: [Exhibit("undrawn", "T", table[:1], draw=lambda frame, _: frame["absent"])]
        ),
        explainer(
            "odd", lambda: [Exhibit("odd", "T", pd.DataFrame([[{}, [1, 2], 1j]], columns=[0, 0, ("a", 1)]))]
        ),
        explainer(
            "works",
            lambda: [
                Exhibit("../metrics", "Sound", table, people="people", rates=("rate",)),
                Finding("serious", "own", "A plugin's warning."),
            ],
        ),
    ]
    result = study(cohort(), model="logistic", explainers=explainers)
    page = Page(result.report(tmp_path / "report.html"))
    assert len(texts(result, "part_failed")) == 3
    assert page.text.count("This figure is missing") == 1
    assert {"ranking", "calibration", "groups", "undrawn", "odd", "works_.._metrics"} <= set(page.parts)
    assert result.table("works_.._metrics")["rate"].isna().tolist() == [False, True]
    assert "0.875" not in page.text
    assert result.findings["text"][0] == "A plugin's warning."


def test_what_would_make_the_file_too_large_is_left_out(result, report, tmp_path, monkeypatch):
    monkeypatch.setattr(page_module, "_ROOM_FOR_EXHIBITS", 200_000)
    small = result.report(tmp_path / "small.html")
    assert small.stat().st_size < 240_000 < report.stat().st_size
    assert Page(small).parts == Page(report).parts
    assert "Left out to keep the file small" in Page(small).text


def test_several_studies_share_a_page_and_a_baseline_alone_has_one(result, tmp_path):
    alone = study(cohort(40), models=[], data={"simulated": True})
    page = Page(write_report([result, alone], tmp_path / "both.html"))
    ids = [attributes["id"] for _, attributes in page.elements if "id" in attributes]
    assert len(ids) == len(set(ids))
    assert {"study-1-verdict", "study-2-verdict"} <= set(ids)
    assert "There is no model to judge" in page.text
    assert "is missing." not in page.text
    assert "Simulated data" in page.figures[-1]
    with pytest.raises(rc.RecidiaError, match="at least one"):
        write_report([], tmp_path / "none.html")


def test_a_name_that_promises_another_format_is_refused(tmp_path):
    with pytest.raises(rc.RecidiaError, match=r"\.html"):
        study(cohort(60)).report(tmp_path / "report.pdf")
    assert not list(tmp_path.iterdir())
