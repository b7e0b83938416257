"""What a report says and in which order, whatever kind of file it is set in."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from attrs import evolve, frozen

from recidia.audit.auditor import Auditor, Published
from recidia.audit.context import DiagnosticContext
from recidia.audit.words import joined
from recidia.errors import RecidiaError, cause_of
from recidia.exhibits import Exhibit, Finding
from recidia.report.cells import Grid, grid
from recidia.report.glossary import TERMS
from recidia.report.method import method_of
from recidia.report.views import as_it_is

if TYPE_CHECKING:
    from recidia.report.canvas import Canvas

T = TypeVar("T")
SECTIONS = {
    "sample": "Who was studied?",
    "ranking": "Which model predicts best?",
    "instrument": "How does the instrument do in use?",
    "levels": "What do the risk levels mean?",
    "calibration": "Can the risks be taken at face value?",
    "thresholds": "What follows from flagging people?",
    "audit": "Whom does it get wrong?",
    "sites": "Does it hold at other sites?",
    "timing": "When do events happen?",
    "explanations": "Which features matter?",
    "comparison": "How do the models compare in detail?",
    "components": "What did each model learn?",
    "further": "What else was checked?",
    "method": "How was the study done?",
}
# A validation has no models to choose among, or to explain.
_OF_COMPARISONS = ("ranking", "explanations", "comparison")
_HOME = {"diagnostic": "further", "explainer": "explanations"}
# The question on the first page that each topic of the verdict answers.
_QUESTIONS = {
    "people": "Who was studied?",
    "accuracy": "How well does it work?",
    "errors": "What follows from using it?",
    "instrument": "How does the instrument do?",
    "fairness": "Whom does it get wrong?",
    "advice": "What should be done next?",
}
_MOST_ROWS_UNFOLDED = 40
_MOST_FINDINGS = 60
_LONGEST_FINDING = 2_000
_LETTERS_ON_A_PAGE, _LETTERS_IN_A_BREAK = 4_200, 70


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

    def remark(self, has_image: bool) -> str:
        """What stands beneath the table, or in its place."""
        if self.table and self.table.blocks:
            return f"The whole table is in {self.name}.csv." * self.table.cut_short
        return "There is nothing to show." * (not has_image and not self.notice)


@frozen(eq=False)
class Section:
    id: str
    title: str
    parts: list[Part]


@frozen
class Answer:
    """One of the first page's questions, answered in paragraphs or as a list."""

    question: str
    paragraphs: list[str]
    listed: bool = False


@frozen(eq=False)
class Content:
    """One study's report. Its first page holds everything up to `brief`. `terms` and `method` are by heading."""

    kind: str
    title: str
    simulated: bool
    doubts: list[str]
    about: str
    brief: list[Answer]
    about_findings: str
    findings: list[Finding]
    terms: dict[str, str]
    sections: list[Section]
    method: dict[str, str]

    @property
    def parts(self) -> list[Part]:
        return [part for section in self.sections for part in section.parts]

    @property
    def scale(self) -> float:
        """By how much the first page's type must shrink, if at all, for it to stay one printed page."""
        paragraphs = [
            self.title,
            *self.doubts,
            self.about,
            *(text for a in self.brief for text in a.paragraphs),
        ]
        letters = sum(len(text) + _LETTERS_IN_A_BREAK for text in paragraphs)
        return round(min(1.0, max(0.75, math.sqrt(_LETTERS_ON_A_PAGE / letters))), 2)


def content_of(auditor: Auditor) -> Content:
    context, sections = auditor.context, _sections(auditor)
    words, shown = context.words, auditor.findings.groupby("level").head(_MOST_FINDINGS)
    kind = "Validation of an instrument" if context.is_validation else "Study report"
    calm = "The checks found nothing serious, and nothing that calls for caution."
    tables = [part.table for section in sections for part in section.parts if part.table]
    used = " ".join([*auditor.verdict, *(text for table in tables for text in table.labels())]).lower()
    return Content(
        "Validation of a saved model" if context.evaluation.external else kind,
        context.settings.title,
        context.data.simulated,
        [sentence.text for sentence in auditor.conclusions if sentence.topic == "doubt"],
        _about(context),
        brief_of(auditor),
        "More are in findings.csv."
        if len(shown) < len(auditor.findings)
        else calm * all(shown["level"] == "note"),
        [Finding(level, code, _shortened(text)) for level, code, text in shown.to_numpy()],
        {term: words.of_event(meaning) for term, meaning in TERMS.items() if term.lower() in used},
        sections,
        {name: words.of_event(text) for name, text in method_of(context)},
    )


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_FINDING else f"{text[:_LONGEST_FINDING]}…"


def _about(context: DiagnosticContext) -> str:
    """What is predicted, and by what."""
    words, outcome = context.words, context.data.outcome
    tools = [words.candidate(c.label) for c in context.instruments] if context.is_validation else []
    models = len(context.candidates) - 1
    what = joined(tools) or ("the models" if models > 1 else "a model")
    verb = "predict" if len(tools) > 1 or (models > 1 and not tools) else "predicts"
    text = f"This study tests how well {what} {verb} who will have {words.event}{words.by(context.horizon)}."
    if outcome.flags and not outcome.label:
        text += f" The event is recorded in {joined(f'“{words.column(flag)}”' for flag in outcome.flags)}."
    return text


def brief_of(auditor: Auditor) -> list[Answer]:
    """The verdict, sorted under the questions that a board would ask."""
    said: dict[str, list[str]] = {question: [] for question in _QUESTIONS.values()}
    for sentence in auditor.conclusions:
        topic = (
            "accuracy"
            if sentence.topic == "instrument" and auditor.context.selected.is_instrument
            else sentence.topic
        )
        if topic != "doubt":
            said.setdefault(_QUESTIONS.get(topic, "What else was found?"), []).append(sentence.text)
    words, advice = auditor.context.words, said.pop(_QUESTIONS["advice"])
    meaning = (
        "A risk of 30% is an estimate that about 30 in 100 similar people will be recorded as having "
        f"{words.event}{words.by(auditor.context.horizon)}. It does not say what one person will do, or what "
        "causes it. Records miss some events, and they reflect who was watched, reported and arrested. "
        "No decision about a person should rest on a risk alone."
    )
    answers = [
        *(
            Answer(question, [line for text in texts for line in text.splitlines()])
            if question in (_QUESTIONS["errors"], _QUESTIONS["fairness"])
            else Answer(question, [" ".join(texts)] * bool(texts))
            for question, texts in said.items()
        ),
        Answer(_QUESTIONS["advice"], advice, listed=True),
        Answer("What does a risk mean?", [meaning]),
    ]
    return [answer for answer in answers if answer.paragraphs]


def table_of(exhibit: Exhibit, context: DiagnosticContext) -> Grid:
    """An exhibit's table as a reader gets it."""
    words = context.words
    frame = words.readable(exhibit.frame)
    table = grid(exhibit.view(frame) if exhibit.view else as_it_is(frame, words, context.data.X.columns))
    return table._replace(columns=list(map(words.of_event, table.columns)))


def figure_of(exhibit: Exhibit, context: DiagnosticContext, in_report: bool = False) -> "Canvas":
    """In a report it has the house style, and elsewhere the user's."""
    from recidia.report.canvas import drawn  # Matplotlib is slow to import

    if exhibit.draw is None:
        raise RecidiaError(f"{exhibit.name!r} is a table with no figure.")
    try:
        frame = context.words.readable(exhibit.frame)
        return drawn(exhibit.draw, frame, context.data.simulated, in_report, context.words.axis_label)
    except Exception as error:
        raise RecidiaError(f"{exhibit.name!r} could not be drawn: {cause_of(error)}") from error


def rendered(part: Part, render: "Callable[[Canvas], T]") -> tuple[Part, T | None]:
    """A part with its figure. A drawing that fails costs only itself, and the part says why."""
    try:
        return part, render(part.figure()) if part.figure else None
    except (Exception, SystemExit) as error:
        return evolve(part, notice=f"This figure is missing. {cause_of(error)}", folded=False), None


def printed_tables(auditor: Auditor) -> Iterator[tuple[str, Grid]]:
    """The tables that ask to be printed after a run, with their titles."""
    for published in auditor.exhibits.values():
        if published.exhibit.printed and (part := _part(published, auditor.context)).table:
            yield ": ".join(filter(None, (part.title, part.source))), part.table


def _sections(auditor: Auditor) -> list[Section]:
    """In each, the components' exhibits come first, then the diagnostics', and then the record of the run."""
    parts: dict[str, list[Part]] = {section: [] for section in SECTIONS}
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
        if not (auditor.context.is_validation and exhibit.section in _OF_COMPARISONS):
            parts.setdefault(exhibit.section or home, []).append(_part(published, auditor.context))
    parts["method"] = parts.pop("method")
    return [
        Section(name if name in SECTIONS else f"section-{number}", SECTIONS.get(name, name), own)
        for number, (name, own) in enumerate(parts.items())
        if own or name == "method"
    ]


def _part(published: Published, context: DiagnosticContext) -> Part:
    exhibit, origin, source, words = published.exhibit, published.origin, "", context.words
    if origin is not None and origin.candidate is not None:
        about = origin.source if origin.source.spec.kind == "encoder" else origin.candidate
        source = words.candidate(about.label)
    elif context.set_aside and "horizon" in exhibit.frame:
        whom = "Observed figures leave out the people who could not be followed to the horizon: see the findings."
        exhibit = evolve(exhibit, caption=f"{exhibit.caption} {whom}")
    figure = partial(figure_of, exhibit, context, in_report=True) if exhibit.draw else None
    unarranged, long = exhibit.view is None, len(exhibit.frame) > _MOST_ROWS_UNFOLDED
    behind_figure = figure is not None and not exhibit.printed
    folded = unarranged and (long or behind_figure) if exhibit.folded is None else exhibit.folded
    texts = map(words.reworded, (exhibit.title, exhibit.caption, exhibit.alt or exhibit.title))
    title, caption, alt = texts
    part = Part(exhibit.name, title, caption, alt, source, None, folded, figure)
    try:
        return (
            part if unarranged and long and behind_figure else evolve(part, table=table_of(exhibit, context))
        )
    except Exception as error:  # a plugin's frame may hold anything
        return evolve(part, notice=f"This table is missing. {cause_of(error)}")
