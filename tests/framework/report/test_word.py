"""The Word file holds what the page holds, as headings, tables and pictures that can be edited."""

import docx
import pandas as pd
import pytest

import recidia as rc
from recidia.api import Exhibit
from recidia.report.content import content_of
from tests.framework.audit.helpers import cohort, study
from tests.framework.report.helpers import MARKUP, TITLE, Page


def test_it_has_the_pages_headings_sentences_tables_and_figures(result, report, tmp_path):
    document, page = docx.Document(result.report(tmp_path / "report.docx")), Page(report)
    content, by_style = content_of(result.auditor), {}
    for paragraph in document.paragraphs:
        by_style.setdefault(paragraph.style.name, []).append(paragraph.text)
    assert by_style["Title"] == [TITLE]
    assert {section.title for section in content.sections} <= set(by_style["Heading 1"])
    text = " ".join(paragraph.text for paragraph in document.paragraphs)
    assert all(
        line in text
        for sentence in [*result.verdict, *result.findings["text"]]
        for line in sentence.splitlines()
    )
    described = [shape._inline.docPr.get("descr") for shape in document.inline_shapes]
    assert described == [image["alt"] for image in page.all("img")]
    assert len(document.tables) == len(page.all("table"))
    assert all(table.rows[0]._tr.xpath("w:trPr/w:tblHeader") for table in document.tables)
    assert not any(table.rows[1]._tr.xpath("w:trPr/w:tblHeader") for table in document.tables)
    ranking = next(table for table in document.tables if table.cell(0, 0).text == "Rank")
    assert ranking.cell(1, 2).text.startswith(f"{result.table('ranking')['estimate'][0]:.3f}")
    assert any(MARKUP in cell.text for cell in document.tables[0].column_cells(0))


def test_control_characters_and_a_failed_figure_cost_nothing_else(tmp_path):
    odd = "a\x00b\x1b<w:t>&\uffff"

    def own(context):
        frame = pd.DataFrame({odd: [odd]})
        yield Exhibit("drawn", odd, frame, odd, lambda frame, figure: figure.subplots().set_title(odd), odd)
        yield Exhibit("undrawn", "T", frame, draw=lambda frame, _: frame["absent"])

    result = study(cohort(100), diagnostics=[own], title=odd * 40)
    document, shown = docx.Document(result.report(tmp_path / "report.DOCX")), "a␀b␛<w:t>&\ufffd"
    assert document.paragraphs[1].text == shown * 40
    assert [cell.text for cell in document.tables[-1].column_cells(0)][1] == shown
    assert len(document.inline_shapes) == 1
    assert any("This figure is missing" in paragraph.text for paragraph in document.paragraphs)


def test_a_table_of_several_pages_goes_to_the_appendix(tmp_path):
    def own(context):
        yield Exhibit("long", "Long", pd.DataFrame({"long": range(60)}))
        yield Exhibit("short", "Short", pd.DataFrame({"short": range(3)}))

    document = docx.Document(study(cohort(100), diagnostics=[own]).report(tmp_path / "report.docx"))
    assert [len(table.rows) for table in document.tables[-2:]] == [4, 61]
    assert any("in the appendix" in paragraph.text for paragraph in document.paragraphs)


@pytest.mark.parametrize("name", ["report.pdf", "report.doc"])
def test_another_format_is_refused(result, tmp_path, name):
    with pytest.raises(rc.RecidiaError, match=r"\.html or \.docx"):
        result.report(tmp_path / name)
    assert not list(tmp_path.iterdir())
