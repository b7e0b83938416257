"""Runs a study's diagnostics as their tables are asked for, and assembles its findings and verdict."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, count

import pandas as pd
from attrs import evolve, frozen

from recidia.audit import record
from recidia.audit.context import DiagnosticContext
from recidia.errors import RecidiaError, cause_of, suggest
from recidia.evaluation.candidates import Candidate
from recidia.evaluation.choices import Choice
from recidia.evaluation.contributions import Contribution, contribution, from_components, from_explainers
from recidia.evaluation.evaluation import Evaluation
from recidia.evaluation.fits import Fits
from recidia.exhibits import TOPICS, Conclusion, Exhibit, Finding, Item
from recidia.specs import DiagnosticSpec, Use

_LEVELS = ("serious", "caution", "note")
# A run's folder uses these names too.
_RESERVED = ("", "findings", "predictions", "split_metrics", *record.TABLES)
_LONGEST_NAME = 80


@frozen(eq=False)
class Published:
    """An exhibit that has passed the exit, and the component that it came from, if any."""

    exhibit: Exhibit
    origin: Contribution | None = None


class Auditor:
    """Each diagnostic runs at most once, and one that fails costs its own part only."""

    def __init__(self, evaluation: Evaluation, fits: Fits, notes: Iterable[Finding] = ()) -> None:
        self.context = DiagnosticContext(evaluation, fits, self._table, self._found_by_speakers)
        self._notes, self._listed = tuple(notes), evaluation.settings.diagnostics
        self._speakers = [choice for choice in self._listed if "verdict" in choice.spec.provides]
        self._ran: dict[Choice, Contribution | None] = {}
        self._recorded: dict[str, Exhibit] = {}
        self._of_components: dict[tuple[Candidate, ...], list[Contribution]] = {}

    def share_fits_with(self, other: "Auditor") -> None:
        """For the same study at another threshold, so that no explainer or variant is fitted twice."""
        self._of_components, self.context.varied = other._of_components, other.context.varied

    def exhibit(self, name: str) -> Exhibit:
        """By name. Only the diagnostic that declares it is run, whether or not the study lists it."""
        if name in record.TABLES or name in self._owners:
            if (found := self._declared(name)) is None:
                raise RecidiaError(
                    f"There is no table {name!r}. It does not apply to this study: see `table_names`."
                )
            return found
        if name not in self.exhibits:
            raise RecidiaError(f"There is no table or figure {name!r}. {suggest(name, self.exhibits)}")
        return self.exhibits[name].exhibit

    @cached_property
    def exhibits(self) -> dict[str, Published]:
        """All of the study's, by a name fit for a file. A name that is taken gets its component's before it.

        Models that share a name all do, so that the ranking cannot change whose table a name means.
        """
        found = {name: Published(self.exhibit(name)) for name in record.TABLES}
        if self.context.data.definitions.empty:
            found.pop("definitions", None)
        made = [(item, c) for c in self._contributions for item in c.items if isinstance(item, Exhibit)]
        uses = Counter(_plain(item.name) for item, origin in made if origin.source.spec.kind == "model")
        taken = {*_RESERVED, *(name for name, models in uses.items() if models > 1)}
        for item, origin in made:
            own = _plain(f"{origin.source.label}_{item.name}")
            options = chain((_plain(item.name), own), (f"{own}_{n}" for n in count(2)))
            free = (name for name in options if name not in found and name not in taken)
            name = next(name for name in free if self._owners.get(name, origin.source) is origin.source)
            found[name] = Published(evolve(item, name=name), origin)
        return found

    @cached_property
    def findings(self) -> pd.DataFrame:
        """level, code, text: the most serious first, and among those any that put the whole study in doubt."""
        doubting = [c for c in self._contributions if any(s.topic == "doubt" for s in _conclusions(c))]
        others = [c for c in self._contributions if c not in doubting]
        found = [*_findings(doubting), *self._given, *_findings(others), *record.run_findings(self.context)]
        distinct = {self._worded(finding.text): finding for finding in found}
        rows = [(finding.level, finding.code, text) for text, finding in distinct.items()]
        return pd.DataFrame(
            sorted(rows, key=lambda row: _place(row[0], _LEVELS)), columns=["level", "code", "text"]
        )

    @cached_property
    def conclusions(self) -> list[Conclusion]:
        """By topic. It runs only the diagnostics that provide `"verdict"`, and no explainer."""
        said = [sentence for choice in self._speakers for sentence in _conclusions(self._run(choice))]
        doubts = [sentence for sentence in said if sentence.topic == "doubt"]
        rest = sorted((s for s in said if s.topic != "doubt"), key=lambda s: _place(s.topic, TOPICS))
        if not doubts and any(finding.level == "serious" for finding in self._given):
            doubts = [
                Conclusion("doubt", "Read the serious findings first, as they put these figures in doubt.")
            ]
        if self.context.too_few:
            least = self.context.min_group
            text = f"Fewer than {least} tested people have a known outcome, so the figures are withheld."
            rest = [Conclusion("people", text)]
        simulated = [Conclusion("doubt", "The data are simulated, so these figures describe no real people.")]
        return [
            evolve(sentence, text=self.context.words.reworded(sentence.text))
            for sentence in [*simulated * self.context.data.simulated, *doubts, *rest]
        ]

    @property
    def verdict(self) -> list[str]:
        return [sentence.text for sentence in self.conclusions]

    @property
    def doubts(self) -> list[Finding]:
        """The findings of the diagnostics that provide `"doubt"`, which a saved model keeps."""
        return _findings(self._run(choice) for choice in self._listed if "doubt" in choice.spec.provides)

    def _worded(self, text: str) -> str:
        return self.context.words.reworded(self.context.exit.text(text), to_change=True)

    def _found_by_speakers(self) -> list[Finding]:
        others = [choice for choice in self._speakers if choice not in self._ran or self._ran[choice]]
        return [*self._given, *_findings(map(self._run, others))]

    @property
    def _given(self) -> list[Finding]:
        return [*self.context.data.findings, *self._notes, *self.context.evaluation.findings]

    @cached_property
    def _contributions(self) -> list[Contribution]:
        evaluation, fits = self.context.evaluation, self.context.fits
        diagnostics = [self._run(choice) for choice in self._listed]
        if (order := (evaluation.selected, *evaluation.ranked)) not in self._of_components:
            self._of_components[order] = [
                *from_explainers(evaluation, fits),
                *from_components(evaluation, fits),
            ]
        return [*diagnostics, *map(self._passed, self._of_components[order])]

    @cached_property
    def _owners(self) -> dict[str, Choice]:
        """The diagnostic that each declared name means. Other diagnostics rely on the defaults' tables."""
        offered = [
            Choice(spec.name, spec, Use(spec.name)) for spec in self.context.settings.offered_diagnostics
        ]
        owners: dict[str, Choice] = {}
        for choice in sorted([*self._listed, *offered], key=lambda choice: not choice.spec.default_for):
            for name in choice.spec.tables if isinstance(choice.spec, DiagnosticSpec) else ():
                owners.setdefault(name, choice)
        return owners

    def _declared(self, name: str) -> Exhibit | None:
        if name in record.TABLES:
            if name not in self._recorded:
                self._recorded[name] = self.context.exit.exhibit(record.TABLES[name](self.context))
            return self._recorded[name]
        items = self._run(self._owners[name]).items
        found = next((item for item in items if isinstance(item, Exhibit) and item.name == name), None)
        for failure in (item for item in items if isinstance(item, Finding) and item.code == "part_failed"):
            if found is None:
                raise RecidiaError(f"There is no table {name!r}. {failure.text}")
        return found

    def _table(self, name: str) -> pd.DataFrame:
        if name not in record.TABLES and name not in self._owners:
            known = suggest(name, [*record.TABLES, *self._owners])
            raise RecidiaError(f"No diagnostic declares the table {name!r} in its `tables`. {known}")
        return pd.DataFrame() if (found := self._declared(name)) is None else found.frame.copy()

    def _run(self, choice: Choice) -> Contribution:
        if choice not in self._ran:
            self._ran[choice] = None
            try:
                self._ran[choice] = self._passed(contribution(choice, None, lambda: self._items(choice)))
            except KeyboardInterrupt:
                del self._ran[choice]
                raise
        if (made := self._ran[choice]) is None:
            raise RecidiaError(
                f"The diagnostic {choice.label} asks, through others or directly, for its own table."
            )
        return made

    def _items(self, choice: Choice) -> Iterator[Item]:
        if self.context.data.observed.kind not in choice.spec.outcomes:
            return
        for item in choice.spec.load()(self.context, **choice.use.options):
            if isinstance(item, Conclusion) and "verdict" not in choice.spec.provides:
                raise RecidiaError('To add to the verdict, give its spec provides="verdict".')
            if not (isinstance(item, Exhibit) and item.in_report and not len(item.frame)):
                yield item

    def _passed(self, made: Contribution) -> Contribution:
        """An exhibit that cannot be made safe becomes a finding."""

        def passed(item: Item) -> Item:
            try:
                return self.context.exit(item)
            except Exception as error:
                what = f"The table `{item.name}`" if isinstance(item, Exhibit) else "A finding"
                cause = self.context.words.cited(cause_of(error))
                return Finding(
                    "caution", "part_failed", f"{what} of `{made.source.spec.name}` is left out: {cause}"
                )

        return evolve(made, items=list(map(passed, [*made.items, *record.part_findings(self.context, made)])))


def _conclusions(made: Contribution) -> list[Conclusion]:
    return [item for item in made.items if isinstance(item, Conclusion)]


def _findings(contributions: Iterable[Contribution]) -> list[Finding]:
    return [item for made in contributions for item in made.items if isinstance(item, Finding)]


def _place(name: str, order: tuple[str, ...]) -> int:
    return order.index(name) if name in order else len(order)


def _plain(name: str) -> str:
    return re.sub(r"(?:[^\w.-]|_)+", "_", str(name).lower())[:_LONGEST_NAME].strip("._-")
