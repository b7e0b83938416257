"""Sets the content of one or more studies in a Word file that can be edited."""

import re
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from datetime import UTC, datetime
from io import BytesIO
from typing import BinaryIO

import docx
from attrs import evolve
from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.oxml.xmlchemy import BaseOxmlElement
from docx.shared import Inches, Mm, Pt, RGBColor
from docx.table import _Cell, _Row
from docx.text.paragraph import Paragraph
from docx.text.run import Run

from recidia import __version__
from recidia.report.canvas import Canvas
from recidia.report.cells import Grid
from recidia.report.content import Content, Part, rendered

Picture = tuple[BytesIO, int, int]
# What XML cannot hold. A control character is shown by its symbol, such as ␁.
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_PAGE, _MARGIN = (Mm(210), Mm(297)), Mm(18)
_ROOM = _PAGE[0] - 2 * _MARGIN, Mm(205)
_INK, _SOFT, _ACCENT = "1F2226", "565B62", "005B8F"
_ROWS_KEPT_TOGETHER = 10
_ROWS_ON_A_PAGE = 50
_SMALLEST_TYPE = 5.5
_LETTER = 1.9  # in millimetres, in the widest font that is likely to stand in for Arial
# By name: the size in points, the colour, whether it is bold, and the space before and after.
_STYLES = {
    "Normal": (10, _INK, False, 0, 4),
    "Title": (18, _INK, True, 0, 8),
    "Subtitle": (9, _ACCENT, True, 0, 2),
    "Heading 1": (14, _INK, True, 12, 3),
    "Heading 2": (11, _ACCENT, True, 8, 2),
    "Caption": (9, _SOFT, False, 0, 5),
    "List Bullet": (10, _INK, False, 0, 2),
    "Warning": (10, "B03A00", True, 0, 5),
    "Table Text": (8, _INK, False, 1.5, 1.5),
    "Table Number": (8, _INK, False, 1.5, 1.5),
}
_RULES = (
    '<w:tblBorders {}><w:bottom w:val="single" w:sz="4" w:color="9A9DA1"/>'
    '<w:insideH w:val="single" w:sz="2" w:color="DCDEE1"/></w:tblBorders>'
)
_PADDING = '<w:tblCellMar {}><w:left w:w="60" w:type="dxa"/><w:right w:w="60" w:type="dxa"/></w:tblCellMar>'


def write_word(contents: Sequence[Content], file: BinaryIO) -> None:
    document = _blank(contents[0].title if len(contents) == 1 else "Recidia studies")
    writer = _Writer(document)
    for number, content in enumerate(contents):
        writer.study(content, on_new_page=number > 0)
    document.save(file)


def _writable(text: str) -> str:
    return _UNWRITABLE.sub(lambda found: chr(0x2400 + ord(found[0])) if found[0] < " " else "\ufffd", text)


def _length(grid: Grid) -> int:
    return sum(len(rows) for _, rows in grid.blocks)


def _element(xml: str) -> BaseOxmlElement:
    return parse_xml(xml.format(nsdecls("w")))


def _blank(title: str) -> Document:
    document = docx.Document()
    about, (section,) = document.core_properties, document.sections
    about.title, about.author, about.comments, about.language = _writable(title)[:255], "", "", "en-GB"
    about.created = about.modified = datetime.now(UTC)
    section.page_width, section.page_height = _PAGE
    section.left_margin = section.right_margin = section.top_margin = section.bottom_margin = _MARGIN
    section.footer_distance = Mm(8)
    for name, (size, colour, bold, before, after) in _STYLES.items():
        styles = document.styles
        style = styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        # The template's theme fonts would win over a named one.
        for of_theme in style.element.xpath(".//w:rFonts | .//w:pBdr | .//w:contextualSpacing"):
            of_theme.getparent().remove(of_theme)
        style.font.name, style.font.size, style.font.bold, style.font.italic = "Arial", Pt(size), bold, False
        style.font.color.rgb = RGBColor.from_string(colour)
        spacing = style.paragraph_format
        spacing.space_before, spacing.space_after, spacing.line_spacing = Pt(before), Pt(after), 1.05
    document.styles["Table Number"].paragraph_format.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    document.styles["Caption"].paragraph_format.keep_with_next = True
    footer = section.footer.paragraphs[0]
    footer.text, footer.style = f"Made with Recidia {__version__}. Page ", document.styles["Table Number"]
    footer._p.append(_element('<w:fldSimple {} w:instr="PAGE"><w:r><w:t>1</w:t></w:r></w:fldSimple>'))
    return document


class _Writer:
    def __init__(self, document: Document) -> None:
        self._document = document
        # python-docx searches all styles for each paragraph that is given one by name.
        self._style_ids = {name: document.styles[name].style_id for name in _STYLES}

    def study(self, content: Content, on_new_page: bool) -> None:
        kicker = self._say(content.kind + " (simulated data)" * content.simulated, "Subtitle")
        kicker.paragraph_format.page_break_before = on_new_page
        self._say(content.title, "Title")
        for sentence in content.doubts:
            self._say(sentence, "Warning")
        self._say(content.about)
        self._say("In brief", "Heading 1")
        for answer in content.brief:
            self._say(answer.question, "Heading 2")
            for text in answer.paragraphs:
                for run in self._say(text, "List Bullet" if answer.listed else "Normal").runs:
                    run.font.size = Pt(round(19 * content.scale) / 2)
        self._say("Findings", "Heading 1").paragraph_format.page_break_before = True
        if content.about_findings:
            self._say(content.about_findings)
        self._entries((finding.level.capitalize(), finding.text) for finding in content.findings)
        self._glossary("Terms", content.terms, "Heading 1")
        folded = []
        for section in content.sections:
            self._say(section.title, "Heading 1")
            for part, picture in (rendered(part, _picture) for part in section.parts):
                self._introduce(part, picture)
                if part.folded and part.table and (picture or _length(part.table) > _ROWS_ON_A_PAGE):
                    folded.append(part)
                    if not picture:
                        self._say("This table is long, so it is in the appendix.", "Table Text")
                else:
                    self._numbers(part, bool(picture))
        self._glossary("Method and assumptions", content.method, "Heading 2")
        if folded:
            self._say(
                "Appendix: the numbers behind the figures", "Heading 1"
            ).paragraph_format.page_break_before = True
        for part in folded:
            self._introduce(evolve(part, caption=""), None)
            self._numbers(part, True)

    def _say(self, text: str, style: str = "Normal", paragraph: Paragraph | None = None) -> Paragraph:
        paragraph = self._document.add_paragraph() if paragraph is None else paragraph
        paragraph._p.style = self._style_ids[style]
        if text:
            paragraph.add_run(_writable(text))
        return paragraph

    def _entries(self, entries: Iterable[tuple[str, str]]) -> None:
        for name, text in entries:
            paragraph, (first, *others) = self._say(f"{name}. "), text.split("\n")
            paragraph.runs[0].bold = True
            paragraph.add_run(_writable(first))
            for line in others:
                self._say(line, "List Bullet")

    def _glossary(self, title: str, entries: Mapping[str, str], style: str) -> None:
        if entries:
            self._say(title, style)
            self._entries(entries.items())

    def _introduce(self, part: Part, picture: Picture | None) -> None:
        self._say(part.title + f" ({part.source})" * bool(part.source), "Heading 2")
        for text in filter(None, (part.caption, part.notice)):
            self._say(text, "Caption")
        if picture:
            shape = self._say("").add_run().add_picture(*picture)
            shape._inline.docPr.set("descr", _writable(part.alt))

    def _numbers(self, part: Part, has_picture: bool) -> None:
        if part.table and part.table.blocks:
            self._table(part.table)
        if remark := part.remark(has_picture):
            self._say(remark, "Table Text")

    def _table(self, grid: Grid) -> None:
        table = self._document.add_table(1, len(grid.columns))
        table.autofit = False
        table._tbl.tblPr.find("{*}tblLayout").addprevious(_element(_RULES))
        table._tbl.tblPr.find("{*}tblLayout").addnext(_element(_PADDING))
        (header,) = table.rows
        widths, squeeze = _widths(grid)
        for column, cell, width in zip(table.columns, header.cells, widths, strict=True):
            column.width = cell.width = Mm(width)
        header._tr.get_or_add_trPr().append(_element("<w:cantSplit {}/>"))
        blank, left = deepcopy(header._tr), _length(grid)
        header._tr.get_or_add_trPr().append(_element("<w:tblHeader {}/>"))
        together, styles = (
            left <= _ROWS_KEPT_TOGETHER,
            ["Table Number" if n else "Table Text" for n in grid.numeric],
        )

        def new_row() -> tuple[_Cell, ...]:
            table._tbl.append(row := deepcopy(blank))
            return _Row(row, table).cells

        def head(cell: _Cell, text: str, style: str) -> None:
            paragraph = self._say("", style, cell.paragraphs[0])
            paragraph.add_run(_writable(text)).bold = paragraph.paragraph_format.keep_with_next = True

        for cell, name, style in zip(header.cells, grid.columns, styles, strict=False):
            head(cell, name, style)
            cell._tc.get_or_add_tcPr().append(_element('<w:shd {} w:val="clear" w:fill="F3F6F9"/>'))
        for heading, rows in grid.blocks:
            if heading:
                cells = new_row()
                head(cells[0].merge(cells[-1]), heading, "Table Text")
            for row in rows:
                left -= 1
                for cell, value, style in zip(new_row(), row, styles, strict=False):
                    paragraph = self._say(value.text, style, cell.paragraphs[0])
                    if value.interval:
                        paragraph.add_run(f"\n{_writable(value.interval)}").font.size = Pt(6.5)
                    if together and left:
                        paragraph.paragraph_format.keep_with_next = True
        for run in (Run(element, table) for element in table._tbl.xpath(".//w:r") if squeeze < 1):
            size = (run.font.size or Pt(_STYLES["Table Text"][0])).pt
            run.font.size = Pt(max(int(2 * size * squeeze) / 2, _SMALLEST_TYPE))


def _widths(grid: Grid) -> tuple[list[float], float]:
    """In millimetres, and the factor by which they were squeezed to fit the page.

    Every column holds its longest word, and columns of text share what room is left.
    """
    least, wanted = [], []
    for place, name in enumerate(grid.columns):
        cells = [row[place] for _, rows in grid.blocks for row in rows]
        texts = [cell.text for cell in cells]
        unbroken = [*re.split("[ -]", name), *(texts if grid.numeric[place] else " ".join(texts).split())]
        letters = max(1, *map(len, unbroken), *(0.75 * len(cell.interval) for cell in cells))
        least.append(2.6 + _LETTER * min(letters + 0.5, 24))
        wanted.append(max(least[-1], 4 + _LETTER * min(max(len(name), *map(len, texts)), 90)))
    room = _ROOM[0] / Mm(1)
    spare = min(1, max(room - sum(least), 0) / max(sum(wanted) - sum(least), 1))
    widths = [low + spare * (high - low) for low, high in zip(least, wanted, strict=True)]
    squeeze = min(1, room / sum(widths))
    return [width * squeeze for width in widths], squeeze


def _picture(canvas: Canvas) -> Picture:
    png, (width, height) = BytesIO(canvas.png()), map(Inches, canvas.get_size_inches())
    scale = min(0.9, _ROOM[0] / width, _ROOM[1] / height)
    return png, round(scale * width), round(scale * height)
