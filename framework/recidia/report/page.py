"""Sets the content of one or more studies on a standalone HTML page."""

from collections.abc import Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Protocol
from weakref import WeakKeyDictionary

from attrs import evolve
from jinja2 import Environment, PackageLoader, StrictUndefined

from recidia import __version__
from recidia.audit.auditor import Auditor
from recidia.errors import RecidiaError, cause_of
from recidia.files import write_text
from recidia.report.content import Part, content_of, table_of
from recidia.report.images import embedded

# With the findings and the page's own text, this keeps the file under 5 MB.
_ROOM_FOR_EXHIBITS = 4_300_000
_MOST_FINDINGS = 60
# Drawing is slow, and a study may stand on several pages.
_drawn: WeakKeyDictionary[Auditor, dict[str, str]] = WeakKeyDictionary()


class Audited(Protocol):
    @property
    def auditor(self) -> Auditor: ...


def write_report(results: Sequence[Audited], path: str | PathLike[str]) -> Path:
    """Write one HTML file that holds each study with its own verdict, and needs no network."""
    if not results:
        raise RecidiaError("A report needs at least one result.")
    if (suffix := Path(path).suffix).lower() not in ("", ".html", ".htm"):
        raise RecidiaError(f"A report cannot be written as {suffix}. Give a name that ends in .html.")
    studies = [_study(result.auditor, _ROOM_FOR_EXHIBITS // len(results)) for result in results]
    return write_text(path, _render("page.html", studies=studies, version=__version__))


def summary(auditor: Auditor) -> str:
    """The verdict and the ranking, for a notebook."""
    context = auditor.context
    table = table_of(auditor.exhibit("ranking"), context)
    return _render("summary.html", title=context.settings.title, verdict=auditor.verdict, table=table)


def _study(auditor: Auditor, room: int) -> dict[str, object]:
    content, drawn, html = content_of(auditor), _drawn.setdefault(auditor, {}), {}
    # The diagnostics get room first, so that no component can crowd them out.
    for part in sorted(
        (part for section in content.sections for part in section.parts), key=lambda p: bool(p.source)
    ):
        html[part.name] = drawn[part.name] = drawn.get(part.name) or _part(part)
        if (size := len(html[part.name].encode())) > room:
            notice = f"Left out to keep the file small. In Python, see result.table({part.name!r})."
            html[part.name] = _part(Part(part.name, part.title, source=part.source, notice=notice))
        else:
            room -= size
    findings = content.findings.groupby("level").head(_MOST_FINDINGS)
    return {"content": content, "html": html, "findings": findings.to_dict("records")}


def _part(part: Part) -> str:
    try:
        image = embedded(part.figure()) if part.figure else None
    except (Exception, SystemExit) as error:  # a drawing costs only itself
        image, part = None, evolve(part, notice=f"This figure is missing. {cause_of(error)}", folded=False)
    return _render("part.html", part=part, image=image)


@cache
def _templates() -> Environment:
    loader = PackageLoader("recidia.report")
    return Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )


def _render(template: str, **values: object) -> str:
    return _templates().get_template(template).render(**values)
