"""Works out from the data what a study must say about its outcome and its rows."""

import numpy as np
from attrs import define, evolve, field

from recidia.arrays import Level
from recidia.cohort import names
from recidia.cohort.events import NO, YES, plain_meaning
from recidia.cohort.followed import Outcomes
from recidia.cohort.layouts import count_column, entry_column, slice_layout
from recidia.cohort.outcomes import read_outcomes
from recidia.cohort.periods import still_at_risk
from recidia.cohort.persons import person_codes
from recidia.cohort.schema import Schema
from recidia.cohort.settings import Features, Options, Outcome
from recidia.cohort.source import Log, Source
from recidia.drafting.guessing import WEIGHT
from recidia.io.table import Table
from recidia.levels import level_key

_NOTHING_HAPPENED = r"^(0|none|no|censored|no (event|arrest|recidivism)|(event|arrest) free|alive)$"
_COMPETES = r"\b(died|dead|death|deceased|deport\w*|emigrat\w*|recall\w*|revo[ck]\w*|technical|competing)\b"
RELEASE = r"\b(releas\w*|discharg\w*|start|from|begin|index|baseline)\b"
_MOST_STRATA = 20
_MOST_CODES = 6


@define
class Design:
    """A study's outcome and options so far, and by key, why each that was inferred is there."""

    table: Table
    outcome: Outcome
    options: Options
    remarks: dict[str, str] = field(factory=dict)

    def infer(self) -> None:
        """Add what the data show. If the outcome cannot be read, what was found until then stays."""
        if self.outcome.records:
            self._weight()
            return
        self._start()
        if len(self.outcome.flags) == 1:
            self._direction()
            self._causes()
        self._weight()
        source = Source(self.table, Schema(self.outcome, Features(), self.options))
        outcomes = read_outcomes(source, np.arange(len(self.table)), Log())
        if self.options.id:
            outcomes = outcomes.of_people(person_codes(self.table.text(self.options.id).iloc[outcomes.rows]))
        self._slices(source, outcomes)
        if outcomes.observed.person is None and (name := count_column(source)):
            self.options = evolve(self.options, count=name)
            self.remarks["count"] = "each row stands for this many people; false if each is one"
        if where := still_at_risk(source, outcomes.rows, outcomes.observed.event):
            self.options = evolve(self.options, where=where)

    def _start(self) -> None:
        if self.outcome.time is None or not self.table.column(self.outcome.time).is_dates():
            return
        for name in self._others(RELEASE):
            if self.table.column(name).is_dates():
                self.outcome = evolve(self.outcome, start=name)
                self.remarks["start"] = "check: the date from which time is counted"
                return

    def _direction(self) -> None:
        """Some files call a flag `cens` although 1 is the event. Those followed longest show which."""
        name = self.outcome.flags[0]
        if self.outcome.positive or not names.suggests(names.CENSORED, name):
            return
        flag = self.table.column(name)
        levels = {plain_meaning(level_key(level)): level for level in flag.levels()}
        if levels.keys() != {NO, YES}:
            return
        among_longest = np.nan
        if self.outcome.time and not self.outcome.start:
            time = self.table.column(self.outcome.time).loose_numbers()
            longest = time >= np.nanquantile(time, 0.9)
            among_longest = flag.holds([levels[YES]])[longest].mean() if longest.sum() >= 10 else np.nan
        if among_longest < flag.holds([levels[YES]]).mean() / 2:
            self.outcome = evolve(self.outcome, positive=levels[YES])
            self.remarks["positive"] = (
                "check: despite its name, those followed longest seldom have this value"
            )
        elif among_longest > 0.9 or name.casefold() != "cens":
            self.outcome = evolve(self.outcome, positive=levels[NO])
            self.remarks["positive"] = "check: by its name, the flag marks those without the event"

    def _causes(self) -> None:
        """A status such as 0, 1 and 2, or such as None, Rearrested and Died."""
        outcome, status = self.outcome, self.table.column(self.outcome.flags[0])
        if outcome.time in (None, outcome.event) or status.is_dates() or len(levels := status.levels()) < 3:
            return
        is_coded = len(levels) <= _MOST_CODES and levels == list(range(len(levels)))
        nothing = [level for level in levels if names.suggests(_NOTHING_HAPPENED, str(level))]
        rest = [level for level in levels if level not in nothing]
        events: list[Level] = list(outcome.positive) or (
            rest[:1] if is_coded else [level for level in rest if not names.suggests(_COMPETES, str(level))]
        )
        others = [level for level in rest if status.key(level) not in map(status.key, events)]
        is_clear = is_coded or all(names.suggests(_COMPETES, str(level)) for level in others)
        if nothing and others and is_clear and (outcome.positive or len(events) == 1):
            self.outcome = evolve(outcome, positive=events, negative=nothing, competing=others)
            self.remarks["competing"] = (
                "check: these rule the event out, as a death does; if they are events too, move them to `positive`"
            )

    def _weight(self) -> None:
        for name in self._others(WEIGHT):
            weights = self.table.column(name).loose_numbers()
            # A plain "weight" may be a body's or a drug's, unless it has a few values or is scaled to 1.
            is_plain = name.casefold() in ("weight", "wt", "w")
            by_stratum = len(np.unique(weights)) <= min(_MOST_STRATA, len(weights) / 20)
            if (weights > 0).all() and (not is_plain or by_stratum or abs(weights.mean() - 1) < 0.01):
                self.options = evolve(self.options, weight=name)
                self.remarks["weight"] = "check: by its name, this column holds sampling weights"
                return

    def _slices(self, source: Source, outcomes: Outcomes) -> None:
        if found := slice_layout(source, outcomes):
            self.outcome = evolve(self.outcome, time=found.time, entry=found.entry, intervals=True)
            self.options = evolve(self.options, id=found.id)
            self.remarks["intervals"] = f"a person's rows are slices of one follow-up, as {found.reason}"
        elif not self.outcome.start and (name := entry_column(source, outcomes)):
            intervals = None if outcomes.observed.person is None else False
            self.outcome = evolve(self.outcome, entry=name, intervals=intervals)
            self.remarks["entry"] = "check: when each row came under observation, on the clock of `time`"
            self.remarks["intervals"] = "a person's rows are separate follow-ups"

    def _others(self, pattern: str) -> list[str]:
        own = set(map(self.table.spelling, self.outcome.columns))
        return [name for name in self.table.names if name not in own and names.suggests(pattern, name)]
