"""What a report says and in which order, whatever kind of file it is set in."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd
from attrs import evolve, frozen

from recidia.audit.auditor import Auditor, Published
from recidia.audit.context import DiagnosticContext
from recidia.errors import RecidiaError, cause_of
from recidia.exhibits import Exhibit
from recidia.report.cells import Grid, grid
from recidia.report.views import as_it_is

if TYPE_CHECKING:
    from recidia.report.canvas import Canvas

SECTIONS = {
    "ranking": "Which model predicts best?",
    "instrument": "How does the instrument do in use?",
    "calibration": "Can the risks be taken at face value?",
    "thresholds": "What follows from flagging people?",
    "audit": "Whom does it get wrong?",
    "timing": "When do events happen?",
    "explanations": "Which features matter?",
    "comparison": "How do the models compare in detail?",
    "components": "What did each model learn?",
    "further": "What else was checked?",
    "method": "How was the study done?",
}
_HOME = {"diagnostic": "further", "explainer": "explanations"}
_MOST_ROWS_UNFOLDED = 40


@frozen(eq=False)
class Part:
    """One exhibit. `source` says whom it is about, and `notice` why something is missing. `figure` draws anew."""

    name: str
    title: str
    caption: str = ""
    alt: str = ""
    source: str = ""
    table: Grid | None = None
    folded: bool = False
    figure: "Callable[[], Canvas] | None" = None
    notice: str = ""


@frozen(eq=False)
class Section:
    id: str
    title: str
    parts: list[Part]


@frozen(eq=False)
class Content:
    """One study's report. `method` holds the paragraphs of its last section, by their headings."""

    kind: str
    title: str
    simulated: bool
    about: str
    verdict: list[str]
    findings: pd.DataFrame
    meaning: str
    sections: list[Section]
    method: dict[str, str]


def content_of(auditor: Auditor) -> Content:
    context = auditor.context
    meaning = (
        "A risk of 30% is an estimate that about 30 in 100 similar people will be recorded as having "
        f"{context.words.event}{context.words.by(context.horizon)}. It does not say what one person will do, or what "
        "causes it. Records miss some events, and they reflect who was watched, reported and arrested. The figures "
        "hold for people like these, in this place and period. No decision about a person should rest on a risk alone."
    )
    recorded = (
        ", ".join(map(context.words.column, context.data.outcome.flags)) or context.data.outcome.records
    )
    return Content(
        "Validation of a saved model" if context.evaluation.external else "Study report",
        context.settings.title,
        context.data.simulated,
        f"The event is recorded in {recorded}. " * bool(recorded) + context.evaluation.design,
        auditor.verdict,
        auditor.findings,
        meaning,
        _sections(auditor),
        dict(_method(context)),
    )


def table_of(exhibit: Exhibit, context: DiagnosticContext) -> Grid:
    """An exhibit's table as a reader gets it."""
    frame = context.words.readable(exhibit.frame)
    return grid(exhibit.view(frame) if exhibit.view else as_it_is(frame, context.data.X.columns))


def figure_of(exhibit: Exhibit, context: DiagnosticContext) -> "Canvas":
    from recidia.report.canvas import drawn  # Matplotlib is slow to import

    if exhibit.draw is None:
        raise RecidiaError(f"{exhibit.name!r} is a table with no figure.")
    try:
        return drawn(exhibit.draw, context.words.readable(exhibit.frame), context.data.simulated)
    except Exception as error:
        raise RecidiaError(f"{exhibit.name!r} could not be drawn: {cause_of(error)}") from error


def printed_tables(auditor: Auditor) -> Iterator[tuple[str, Grid]]:
    """The tables that ask to be printed after a run, with their titles."""
    for published in auditor.exhibits.values():
        if published.exhibit.printed and (part := _part(published, auditor.context)).table:
            yield ": ".join(filter(None, (part.title, part.source))), part.table


def _sections(auditor: Auditor) -> list[Section]:
    """In each, the components' exhibits come first, then the diagnostics', and then the record of the run."""
    parts: dict[str, list[Part]] = {section: [] for section in SECTIONS if section != "method"}
    encoders: dict[str, str] = {}
    for published in sorted(
        auditor.exhibits.values(), key=lambda p: (not p.origin, not (p.origin and p.origin.candidate))
    ):
        exhibit, origin = published.exhibit, published.origin
        if not exhibit.in_report or (origin is None and exhibit.frame.empty):
            continue
        home = "further"
        if origin is not None:
            spec, label = origin.source.spec, origin.source.label
            # An encoder that is listed with several options is shown once, with its best.
            if spec.kind == "encoder" and encoders.setdefault(spec.name, label) != label:
                continue
            home = _HOME.get(spec.kind) or next(
                (name for name in spec.provides if name in SECTIONS), "components"
            )
        parts.setdefault(exhibit.section or home, []).append(_part(published, auditor.context))
    parts["method"] = parts.pop("method")
    return [
        Section(name if name in SECTIONS else f"section-{number}", SECTIONS.get(name, name), own)
        for number, (name, own) in enumerate(parts.items())
        if own
    ]


def _part(published: Published, context: DiagnosticContext) -> Part:
    exhibit, origin, source = published.exhibit, published.origin, ""
    if origin is not None and origin.candidate is not None:
        about = origin.source if origin.source.spec.kind == "encoder" else origin.candidate
        source = context.words.candidate(about.label)
    elif context.set_aside and "horizon" in exhibit.frame:
        whom = "Observed figures leave out the people who could not be followed to the horizon: see the findings."
        exhibit = evolve(exhibit, caption=f"{exhibit.caption} {whom}")
    figure = partial(figure_of, exhibit, context) if exhibit.draw else None
    unarranged, long = exhibit.view is None, len(exhibit.frame) > _MOST_ROWS_UNFOLDED
    behind_figure = figure is not None and not exhibit.printed
    folded = unarranged and (long or behind_figure) if exhibit.folded is None else exhibit.folded
    part = Part(
        exhibit.name,
        exhibit.title,
        exhibit.caption,
        exhibit.alt or exhibit.title,
        source,
        None,
        folded,
        figure,
    )
    try:
        return (
            part if unarranged and long and behind_figure else evolve(part, table=table_of(exhibit, context))
        )
    except Exception as error:  # a plugin's frame may hold anything
        return evolve(part, notice=f"This table is missing. {cause_of(error)}")


def _method(context: DiagnosticContext) -> Iterator[tuple[str, str]]:
    evaluation, settings, least = context.evaluation, context.settings, context.min_group
    fitting = (
        f"Encoding, imputing, tuning and thresholds used training rows only. The seed was {settings.seed}."
    )
    as_saved = "The threshold and the baseline's risk are those of the original study."
    yield "Testing", f"{evaluation.design} {as_saved if evaluation.external else fitting}"
    yield "Features", (", ".join(map(context.words.column, context.data.X.columns)) or "None") + "."
    yield "Flagging", f"A person is flagged at {settings.threshold.describe()}."
    over_splits = (
        f"The ranking gives means over the {len(evaluation.splits)} splits. The audit pools all test predictions, so "
        "its figures can differ slightly. "
    ) * (len(evaluation.splits) > 1)
    yield (
        "Intervals",
        f"Bars, shading and ranges are 95% intervals, unless a caption says otherwise. {over_splits}The audit's "
        "intervals reflect which people happened to be tested, with the fitted models taken as given.",
    )
    if context.data.horizons:
        yield (
            "Censoring",
            "People whose follow-up ended before a horizon are neither dropped nor counted as free of the event. "
            "Inverse probability of censoring weights let similar people who were followed for longer stand in for "
            "them. This assumes that, among people who are alike in the study's columns, those who left were no more "
            "and no less likely to have the event than those who stayed. The data cannot confirm this assumption.",
        )
    withheld = (
        f"The report holds no ids and no person's row. Groups of fewer than {least} people are pooled with others. A "
        f"dash stands for a figure that is undefined, or that is withheld because it would describe fewer than {least} "
        "people, by itself or when subtracted from another."
    )
    yield (
        "Privacy",
        withheld if least > 1 else "Nothing is withheld, so a figure or a dot may describe one person.",
    )
