"""A simulated agency's case records, with effects that an analysis should find again. Nobody in them is real."""

from collections import defaultdict
from math import exp

import numpy as np
import pandas as pd
from attrs import define, field

# The log hazard ratios of a new offence, for each day at liberty. Sex and district have no effect.
EFFECTS = {"priors": 0.08, "recent_violence": 0.40, "age": -0.03, "score": 0.10}
RECENT = 730  # days, for `recent_violence`
MEAN_LAG = 150  # days from an offence to its conviction
_BASE_HAZARD, _RECALL_HAZARD, _DEATH_HAZARD = 4e-4, 3e-4, 3e-5  # a day
_FIRST_DAY, _LAST_DAY = 15_706, 20_088  # 2013 to 2024, in days since 1970
_OFFENCES = ("assault", "burglary", "drugs", "driving", "theft")
_COLUMNS = {
    "releases": ["person", "released", "born", "sex", "district"],
    "charges": ["person", "offence_date", "conviction_date", "offence", "violent", "fine"],
    "custody": ["person", "admitted", "left"],
    "assessments": ["person", "assessed", "score"],
    "deaths": ["person", "died"],
}
_RECORDED = {
    "releases": "released",
    "charges": "conviction_date",
    "custody": "admitted",
    "assessments": "assessed",
    "deaths": "died",
}
_DATES = {*_RECORDED.values(), "born", "offence_date", "left"}


def agency_tables(
    people: int = 3000, seed: int = 0, extracted: str = "2020-12-31"
) -> dict[str, pd.DataFrame]:
    """Simulated `releases`, `charges`, `custody`, `assessments` and `deaths`, as they stood on one day.

    People are first released between 2013 and 2024, and some again. A charge enters the table when it is
    convicted, five months after the offence on average. Nobody offends in custody. The same `people` and
    `seed` give the same lives, so a later day `extracted` shows what became of them.

    Examples
    --------
    >>> from recidia.data.agency import agency_tables
    >>> list(agency_tables(people=20)["custody"])
    ['person', 'admitted', 'left']
    """
    world, today = _World(np.random.default_rng(seed)), pd.Timestamp(extracted)
    for number in range(people):
        world.live(f"P{number + 1:05}")
    tables: dict[str, pd.DataFrame] = {}
    for name, columns in _COLUMNS.items():
        frame = pd.DataFrame(world.rows[name], columns=columns)
        frame = frame.assign(**{date: pd.to_datetime(frame[date], unit="D") for date in _DATES & {*columns}})
        frame = frame[frame[_RECORDED[name]] <= today].sort_values(_RECORDED[name], kind="stable")
        released = tables.get("releases", frame)["person"]
        tables[name] = frame[frame["person"].isin(released)].reset_index(drop=True)
    tables["custody"]["left"] = tables["custody"]["left"].where(tables["custody"]["left"] <= today)
    return tables


@define
class _World:
    random: np.random.Generator
    rows: defaultdict[str, list[tuple[object, ...]]] = field(factory=lambda: defaultdict(list))
    # The person whose life is being drawn, and each of their charges as (day, day convicted, violent).
    person: str = ""
    charges: list[tuple[int, int, bool]] = field(factory=list)
    death: int = 0

    def live(self, person: str) -> None:
        random = self.random
        released = int(random.integers(_FIRST_DAY, _LAST_DAY))
        born = released - int((19 + random.gamma(2.2, 6)) * 365.25)
        self.person, self.charges, self.death = person, [], released + self._wait(_DEATH_HAZARD)
        traits = (born, "F" if random.random() < 0.15 else "M", ("East", "North", "West")[random.integers(3)])
        admitted = released - self._sentence()
        for _ in range(random.negative_binomial(2, 0.4)):
            self._charge(max(born + 14 * 365, admitted - self._wait(1 / 1200)))
        self._charge(admitted - 60, convicted=admitted)
        self._add("custody", admitted, released)
        while released <= _LAST_DAY:
            self._add("releases", released, *traits)
            released = self._at_liberty(released, self._hazard(released, born))
        if self.death <= _LAST_DAY:
            self._add("deaths", self.death)

    def _hazard(self, released: int, born: int) -> float:
        known = [(day, violent) for day, convicted, violent in self.charges if convicted <= released]
        features = {
            "priors": len(known),
            "recent_violence": sum(violent and day > released - RECENT for day, violent in known),
            "age": (released - born) // 365.25 - 30,
            "score": int(np.clip(self.random.normal(4 + len(known) / 4, 2), 1, 10)),
        }
        self._add("assessments", released - int(self.random.integers(20)), features["score"])
        return _BASE_HAZARD * exp(sum(EFFECTS[name] * value for name, value in features.items()) - 0.5)

    def _at_liberty(self, day: int, hazard: float) -> int:
        """Live on until the next prison sentence, and give the day of release from it, or one past the last."""
        while True:
            offence, recall = day + self._wait(hazard), day + self._wait(_RECALL_HAZARD)
            if min(offence, recall) > min(self.death, _LAST_DAY):
                return _LAST_DAY + 1
            if recall < offence:
                day = min(recall + 14 + self._wait(1 / 45), self.death)
                self._add("custody", recall, day)
                continue
            day, convicted = offence, self._charge(offence)
            # Officers score people higher once they have reoffended, which would leak the outcome.
            self._add("assessments", day + 1, int(self.random.integers(7, 11)))
            if self.random.random() < 0.3 and (released := convicted + self._sentence()) < self.death:
                self._add("custody", convicted, released)
                return released

    def _charge(self, day: int, convicted: int | None = None) -> int:
        convicted = convicted or day + 1 + int(self.random.gamma(2, MEAN_LAG / 2))
        offence = _OFFENCES[self.random.integers(len(_OFFENCES))]
        fine = 50 * int(self.random.integers(1, 12)) if offence in ("driving", "theft") else 0
        self.charges.append((day, convicted, offence == "assault"))
        self._add("charges", day, convicted, offence, int(offence == "assault"), fine)
        return convicted

    def _add(self, table: str, *values: object) -> None:
        self.rows[table].append((self.person, *values))

    def _wait(self, hazard: float) -> int:
        return 1 + int(self.random.exponential(1 / hazard))

    def _sentence(self) -> int:
        return 30 + self._wait(1 / 200)
