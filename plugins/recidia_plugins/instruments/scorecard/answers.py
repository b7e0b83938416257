"""An item's answers, in words that an officer can read."""

import re
from itertools import groupby, pairwise
from math import floor, inf
from typing import Self

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recidia.api import Array, Bands, Level, as_numbers
from recidia_plugins.instruments.scorecard.steps import yes_position

BLANK = "Missing"
_MOST_LISTED = 4
_NUMBER = r"\d+(?:\.\d+)?"
_RANGE = re.compile(
    rf"(?:(?P<over>over|above|more than|greater than|>)|(?P<under>under|below|less than|fewer than|<)|(?P<to>up to))?"
    rf"\s*(?P<low>-?{_NUMBER})(?:\s*(?:-|–|to)\s*(?P<high>{_NUMBER}))?(?P<plus>\+)?\s*(?P<unit>[^\W\d]*?)\s*"
    r"(?:(?:or|and) (?:(?P<up>more|older|over|above)|(?P<down>less|fewer|younger|under|below)))?",
    re.IGNORECASE,
)


@frozen
class Span:
    """The numbers that a band covers. `over` and `under` leave that end out."""

    low: float
    high: float
    over: bool = False
    under: bool = False
    unit: str = ""
    more: str = "more"

    @classmethod
    def read(cls, level: Level) -> Self | None:
        """From a level such as 3, "18-22", "48 or older" or "Greater than 2 to 3 years"."""
        if not (said := _RANGE.fullmatch(str(level).strip())):
            return None
        low, high = float(said["low"]), float(said["high"] or said["low"])
        if not said["high"]:
            low = -inf if said["under"] or said["to"] or said["down"] else low
            high = inf if said["over"] or said["plus"] or said["up"] else high
        return cls(low, high, bool(said["over"]), bool(said["under"]), said["unit"], said["up"] or "more")

    def through(self, last: Self) -> Self:
        return evolve(last, low=self.low, over=self.over, unit=max(self.unit, last.unit, key=len))

    def __str__(self) -> str:
        low, high = self._amount(self.low), self._amount(self.high)
        upper = f"{'under' if self.under else 'up to'} {high}"
        if self.low == -inf:
            return "Any" if self.high == inf else upper[0].upper() + upper[1:]
        if self.high == inf:
            return f"Over {low}" if self.over else f"{low} or {self.more}"
        if self.over:
            return f"Over {low}, {upper}"
        return high if self.low == self.high else f"{_plain(self.low)} to {'under ' * self.under}{high}"

    def _amount(self, number: float) -> str:
        unit = self.unit.removesuffix("s") if number == 1 else self.unit
        return f"{_plain(number)} {unit}".strip()


def _plain(number: float) -> str:
    return np.format_float_positional(number, trim="-")


def kind_of_numbers(values: pd.Series) -> str:
    """`flag` for 0 and 1, `count` for whole numbers from 0, `whole` for other whole numbers, and else `real`."""
    numbers = as_numbers(values)
    numbers = numbers[~np.isnan(numbers)]
    if (numbers % 1).any():
        return "real"
    return "whole" if numbers.min() else "flag" if numbers.max() == 1 else "count"


def answers(bands: Bands, points: Array, numbers: str) -> list[tuple[str, int]]:
    """An item's lines, with the blank's last. Neighbouring bands with the same points share one."""
    *known, blank = points.tolist()
    if bands.kind == "nominal":
        return [*_by_points(bands, known), (BLANK, blank)]
    runs = [list(run) for _, run in groupby(range(len(known)), known.__getitem__)]
    edges = [-inf, *bands.edges, inf]
    limits = [(edges[run[0]], edges[run[-1] + 1]) for run in runs]
    if bands.levels:
        names = [_of_scale(bands.levels, over, up_to) for over, up_to in limits]
    else:
        names = [str(_of_numbers(numbers, over, up_to)) for over, up_to in limits]
    return [*((name, known[run[0]]) for name, run in zip(names, runs, strict=True)), (BLANK, blank)]


def _of_numbers(kind: str, over: float, up_to: float) -> Span:
    if kind == "real":
        return Span(over, up_to, over=True)
    least, most = -inf if kind == "whole" else 0, 1 if kind == "flag" else inf
    return Span(least if over == -inf else floor(over) + 1, most if up_to == inf else floor(up_to))


def _of_scale(scale: list[Level], over: float, up_to: float) -> str:
    """Levels that are ranges of one unit are joined into one range. Others are listed."""
    ranks = [rank for rank in range(len(scale)) if over < rank <= up_to]
    spans = [span for level in scale if (span := Span.read(level))]
    one_unit = len({span.unit.lower().removesuffix("s") for span in spans} - {""}) <= 1
    rising = all(lower.high <= higher.low for lower, higher in pairwise(spans))
    if len(spans) == len(scale) and one_unit and rising:
        return str(spans[ranks[0]].through(spans[ranks[-1]]))
    return _either([str(scale[rank]) for rank in ranks])


def _by_points(bands: Bands, points: list[int]) -> list[tuple[str, int]]:
    *own, other = points
    lines: dict[int, list[str]] = {}
    for level, worth in zip(bands.levels, own, strict=True):
        lines.setdefault(worth, []).append(str(level))
    if yes_position(bands) is None or other not in lines:
        alike = lines.pop(other, [])
        lines[other] = [*alike, "any other"] if 0 < len(alike) < _MOST_LISTED else ["Any other"]
    return [(_either(names), worth) for worth, names in lines.items()]


def _either(names: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
