"""Sets one or more studies on a standalone page."""

from collections.abc import Iterator, Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attrs import define
from jinja2 import Environment, PackageLoader, StrictUndefined

from recidia import __version__
from recidia.audit.cases import Cases
from recidia.audit.contributed import Contributed
from recidia.audit.wording import by_horizon, in_prose
from recidia.errors import RecidiaError, cause_of
from recidia.files import write_text
from recidia.report import views
from recidia.report.cells import Grid, grid
from recidia.report.images import Image, embedded
from recidia.report.layouts import LAYOUTS, SECTIONS

if TYPE_CHECKING:
    from recidia.result import Result

# With the findings and the page's own text, this keeps the file under 5 MB.
_ROOM_FOR_EXHIBITS = 4_300_000
_MOST_FINDINGS = 60
_MOST_ROWS_UNFOLDED = 40


@define
class Part:
    """One exhibit on the page. `notice` stands where something could not be shown."""

    name: str
    title: str
    caption: str
    alt: str = ""
    source: str = ""
    image: Image | None = None
    table: Grid | None = None
    table_folded: bool = False
    notice: str = ""
    html: str = ""


def write_report(results: Sequence["Result"], path: str | PathLike[str]) -> Path:
    """Write one HTML file that holds each study with its own verdict, and needs no network."""
    if not results:
        raise RecidiaError("A report needs at least one result.")
    studies = [_study(result, _ROOM_FOR_EXHIBITS // len(results)) for result in results]
    return write_text(path, _render("page.html", studies=studies, version=__version__))


def summary(result: "Result") -> str:
    """The verdict and the ranking, for a notebook."""
    table = grid(views.ranking(result.table("ranking")))
    return _render(
        "summary.html", title=result.evaluation.settings.title, verdict=result.verdict, table=table
    )


@cache
def _templates() -> Environment:
    loader = PackageLoader("recidia.report")
    return Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )


def _render(template: str, **values: Any) -> str:
    return _templates().get_template(template).render(**values)


def words(cases: Cases) -> dict[str, Any]:
    """What captions and templates say about this study."""
    measure, least = cases.headline[0], cases.settings.min_group
    return {
        "by": by_horizon(cases.data, cases.horizon),
        "metric": in_prose(measure.metric.name),
        "better": "higher" if measure.metric.spec.higher_is_better else "lower",
        "threshold": cases.settings.threshold.describe(),
        "leader": cases.called(cases.leader.label),
        "with_features": (cases.evaluation.best_with_features or cases.leader).label,
        "tails": f"A curve ends when fewer than {least} people remain." if least > 1 else "",
        "first_rows": "" if cases.data.persons is None else " Each person counts once, by their first row.",
        "dots": "Dots grow with the number of people."
        if least == 1
        else "Thinly peopled areas are left blank.",
    }


def _study(result: "Result", room: int) -> dict[str, Any]:
    sections = {section.id: list[Part]() for section in SECTIONS}
    for section, part in _parts(result):
        if (size := len(part.html.encode())) > room:
            notice = f"Left out to keep the file small. In Python, see result.table({part.name!r})."
            part = _rendered(Part(part.name, part.title, "", source=part.source, notice=notice))
        else:
            room -= size
        sections[section].append(part)
    sections["explanations"].sort(key=lambda part: not part.source)
    sections["instrument"].sort(key=lambda part: not part.source)
    findings = result.findings
    return {
        "evaluation": result.evaluation,
        "words": words(result.cases),
        "verdict": result.verdict,
        "findings": findings.groupby("level").head(_MOST_FINDINGS).to_dict("records"),
        "more_findings": bool((findings["level"].value_counts() > _MOST_FINDINGS).any()),
        "sections": [(section, sections[section.id]) for section in SECTIONS if sections[section.id]],
    }


def _parts(result: "Result") -> list[tuple[str, Part]]:
    """By section, drawn once for each study. The core's come first, so that no plugin can crowd them out."""
    memory = result.cases.memory
    if _parts not in memory:
        memory[_parts] = [*_own_parts(result), *_contributed_parts(result)]
    return list(memory[_parts])


def _own_parts(result: "Result") -> Iterator[tuple[str, Part]]:
    names, said = result.table_names, words(result.cases)
    for section in SECTIONS:
        for name in section.names:
            if name in names and not (frame := result.table(name)).empty:
                layout = LAYOUTS[name]
                view = layout.view(frame) if layout.view else frame[:0]
                part = Part(name, layout.title, layout.caption.format_map(said), layout.alt)
                part.table, part.table_folded = grid(view), len(view) > layout.most_open
                yield section.id, _rendered(_with_figure(part, result) if layout.draw else part)


def _contributed_parts(result: "Result") -> Iterator[tuple[str, Part]]:
    """An encoder that is listed with several options is shown once, with its best."""
    encoders: dict[str, str] = {}
    for name, contributed in result.contributed.items():
        exhibit, source = contributed.exhibit, contributed.origin.source
        if (
            source.spec.kind == "encoder"
            and encoders.setdefault(source.spec.name, source.label) != source.label
        ):
            continue
        section, about = _place(contributed)
        is_figure, is_long = exhibit.draw is not None, len(exhibit.frame) > _MOST_ROWS_UNFOLDED
        part = Part(name, exhibit.title, exhibit.caption, exhibit.alt or exhibit.title, about)
        part.table_folded = (is_figure and not exhibit.printed) or is_long
        try:
            if exhibit.printed or not (is_figure and is_long):
                part.table = grid(views.contributed(exhibit.frame, result.evaluation.data.X))
        except Exception as error:  # a plugin's frame may hold anything
            part.notice = f"This table is missing. {cause_of(error)}"
        yield section, _rendered(_with_figure(part, result) if is_figure else part)


def _place(contributed: Contributed) -> tuple[str, str]:
    """Its section, and whom it is about."""
    source, candidate = contributed.origin.source, contributed.origin.candidate
    if source.spec.kind == "explainer":
        return "explanations", candidate.label
    section = "instrument" if "instrument" in source.spec.provides else "components"
    return section, source.label if source.spec.kind == "encoder" else candidate.label


def _with_figure(part: Part, result: "Result") -> Part:
    try:
        part.image = embedded(result.figure(part.name))
    except (Exception, SystemExit) as error:  # a drawing costs only itself
        part.notice, part.table_folded = f"This figure is missing. {cause_of(error)}", False
    return part


def _rendered(part: Part) -> Part:
    part.html = _render("part.html", part=part)
    return part
