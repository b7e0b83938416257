"""Which stratum each row is in, and each stratum's baseline hazard."""

from typing import Self

import numpy as np
import pandas as pd
from attrs import frozen

from recidia.api import MISSING, Array, Level, RecidiaError, StepCurve, column_kind, level_codes, listed
from recidia_plugins.regression.risk_sets import RiskSets

# A message can end up in a report, where it must not tell the outcome of a few people.
_FEWEST_NAMED = 10


@frozen(eq=False)
class Strata:
    """`levels` lists each column's. A row of `keys` is one stratum's position in each list, or `MISSING`."""

    levels: dict[str, list[Level]]
    keys: Array

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Self:
        """A stratum for each combination of values in `frame`. A blank is a value."""
        levels = {str(name): column_kind(values.astype("category"))[1] for name, values in frame.items()}
        return cls(levels, np.array(_positions(frame, levels).unique().sort_values().tolist()))

    def codes(self, frame: pd.DataFrame) -> Array:
        """Each row's stratum, or `MISSING` where a blank leaves that unknown."""
        positions = _positions(frame, self.levels)
        codes = np.asarray(pd.MultiIndex.from_arrays(list(self.keys.T)).get_indexer(positions))
        unseen = (codes < 0) & (positions.to_frame().to_numpy() != MISSING).all(axis=1)
        if unseen.any():
            raise RecidiaError(
                f"Rows {listed(frame.index[unseen])} are in {self._described(frame[unseen])}, which the training rows "
                "lack, so there is no baseline hazard for them. Correct the value, merge it with another by "
                "`recode`, or make the column a feature instead of one of the `strata`."
            )
        return codes

    def require_events(self, frame: pd.DataFrame, event: Array) -> None:
        codes = self.codes(frame)
        if (idle := np.bincount(codes, event)[codes] == 0).any():
            named = np.bincount(codes)[codes[idle]].min() >= _FEWEST_NAMED
            which = self._described(frame[idle]) if named else f"a small stratum of {listed(self.levels)}"
            raise RecidiaError(
                f"There are no events in {which}, so its baseline hazard would be 0. Merge it with another by "
                "`recode`, or leave its rows out, which changes no ratio."
            )

    def _described(self, frame: pd.DataFrame) -> str:
        """The strata of these rows, for a message."""
        keys = frame[list(self.levels)].drop_duplicates().astype(object).to_numpy(na_value="missing")
        names = [
            ", ".join(f"{name}={value}" for name, value in zip(self.levels, key, strict=True)) for key in keys
        ]
        return f"the {'stratum' if len(names) == 1 else 'strata'} {listed(names)}"


@frozen(eq=False)
class Baselines:
    """The strata's cumulative hazards at a score of 0, end to end, as in `RiskSets`.

    `ends` is each stratum's longest follow-up, and `levels` its log-hazard against the others, averaged over that.
    """

    times: Array
    hazard: Array
    bounds: Array
    ends: Array
    levels: Array

    @classmethod
    def of(cls, sets: RiskSets, pooled: RiskSets, stratum: Array, score: Array) -> Self:
        """`sets` has the strata, and `pooled` has none."""
        ends, observed = np.zeros(len(sets.bounds) - 1), sets.observed
        np.maximum.at(ends, stratum, observed.times)
        # Half an event on both sides keeps the level finite where a stratum lacks a competing cause.
        half = sets.event_weight.mean() / 2
        events, expected = (
            np.bincount(stratum, counts) + half
            for counts in (observed.weights * observed.event, pooled.sweep(score).expected)
        )
        levels = np.log(events / expected)
        levels -= np.average(levels[stratum], weights=observed.weights)
        return cls(sets.times, sets.baseline_hazard(score), sets.bounds, ends, levels)

    def at(self, stratum: Array, horizons: Array, pooled: StepCurve) -> Array:
        """(rows, horizons), for a score that includes the stratum's level.

        Past a stratum's own follow-up, and for a row of unknown stratum, it rises as the `pooled` hazard does.
        """
        present, place = np.unique(stratum, return_inverse=True)
        hazard = np.tile(pooled.at(horizons), (len(present), 1))
        for row, code in zip(hazard, present, strict=True):
            if code != MISSING:
                start, stop = self.bounds[code : code + 2]
                own = StepCurve(self.times[start + 1 : stop], self.hazard[start:stop]).at(horizons)
                row[:] = own * np.exp(-self.levels[code]) + np.maximum(row - pooled.at(self.ends[code]), 0)
        return np.asarray(hazard[place])


def _positions(frame: pd.DataFrame, levels: dict[str, list[Level]]) -> pd.MultiIndex:
    return pd.MultiIndex.from_arrays([level_codes(frame[name], known) for name, known in levels.items()])
