"""Kaplan-Meier curves by group, and the log-rank test between them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from recidia.arrays import Array
from recidia.audit.cases import EVERYONE, Cases, remembered
from recidia.audit.wording import time_unit
from recidia.estimators.sample import FIGURES, Z, divided
from recidia.stats.risk_sets import StepCurve, survival_curve

_MOST_CURVES = 8
_MOST_TIMES = 120
Followed = dict[str, tuple[Array, Array]]


def _columns(cases: Cases) -> Iterator[tuple[str, Followed]]:
    """Times and events in each column's largest groups."""
    data = cases.data
    if (time := data.observed.time) is None:
        return
    rows = cases.one_row_each
    columns: dict[str, dict[str, Array]] = {}
    for column, group, members in cases.groups(rows, everyone=not data.group_labels):
        if len(members) >= cases.settings.min_group:
            columns.setdefault(column, {})[group] = rows[members]
    for column, groups in (columns or {"": {EVERYONE: rows}}).items():
        largest = sorted(groups, key=lambda group: -len(groups[group]))[:_MOST_CURVES]
        yield (
            column,
            {g: (time[kept], data.observed.event[kept]) for g, kept in groups.items() if g in largest},
        )


def _tally(time: Array, event: Array, times: Array) -> tuple[Array, Array]:
    """The number at risk, and the number of events, at each of `times`."""
    happened = np.sort(time[event > 0])
    events = np.searchsorted(happened, times, side="right") - np.searchsorted(happened, times)
    return len(time) - np.searchsorted(np.sort(time), times), events


@remembered
def log_rank(cases: Cases) -> pd.DataFrame:
    rows = []
    for column, groups in _columns(cases):
        times = np.unique(np.concatenate([time[event > 0] for time, event in groups.values()]))
        at_risk, events = np.array([_tally(*group, times) for group in groups.values()], float).swapaxes(0, 1)
        total, happened = at_risk.sum(axis=0), events.sum(axis=0)
        share = at_risk / total
        weighted = share * happened * (total - happened) / np.maximum(total - 1, 1)
        covariance = (np.diag(weighted.sum(axis=1)) - weighted @ share.T)[1:, 1:]
        if len(groups) > 1 and (freedom := int(np.linalg.matrix_rank(covariance))):
            excess = (events - share * happened).sum(axis=1)[1:]
            statistic = excess @ np.linalg.pinv(covariance) @ excess
            rows.append([column, len(groups), statistic, freedom, chdtrc(freedom, statistic)])
    return pd.DataFrame(rows, columns=["column", "groups", "chi_square", "degrees_of_freedom", "p_value"])


@remembered
def kaplan_meier(cases: Cases) -> pd.DataFrame:
    """`estimate` is the share still event-free. A curve ends when fewer than `min_group` people are at risk."""
    p_values, parts = log_rank(cases).set_index("column")["p_value"], []
    for column, groups in _columns(cases):
        grid = np.unique(np.concatenate([[0], *(time for time, _ in groups.values())]))
        grid = grid if len(grid) <= _MOST_TIMES else np.linspace(0, grid[-1], _MOST_TIMES + 1)
        for group, (time, event) in groups.items():
            times = np.unique(time[event > 0])
            at_risk, events = _tally(time, event, times)
            greenwood = np.cumsum(np.append(0, events / at_risk / np.maximum(at_risk - events, 1)))
            free = survival_curve(time, event).at(grid)
            hazard = -np.log(np.maximum(free, 1e-300))
            # The interval is symmetric in log(−log S).
            power = np.exp(np.nan_to_num(divided(Z * np.sqrt(StepCurve(times, greenwood).at(grid)), hazard)))
            curve = pd.DataFrame(
                {"column": column, "group": group, "time": grid, "at_risk": _tally(time, event, grid)[0]}
                | dict(zip(FIGURES, (free, free**power, free ** (1 / power)), strict=True))
                | {"log_rank_p": p_values.get(column, np.nan), "unit": time_unit(cases.data)}
            )
            parts.append(curve[curve["at_risk"] >= cases.settings.min_group])
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
