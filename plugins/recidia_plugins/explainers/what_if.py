"""The `what_if` explainer."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

import recidia
from recidia.api import (
    UNKNOWN,
    Array,
    Columns,
    Evidence,
    Exhibit,
    Finding,
    Level,
    RecidiaError,
    as_numbers,
    column_kind,
    horizon_names,
    level_codes,
    listed,
    suggest,
    wrapped,
)
from recidia_plugins.explainers.attribution import cohort_values
from recidia_plugins.explainers.cost import BUDGET, prediction_cost
from recidia_plugins.explainers.model_view import CELLS_AT_ONCE, ModelView, some_rows
from recidia_plugins.explainers.shapley import Shapley

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Vary = str | Sequence[str] | Mapping[str, object]
# How many values are chosen for the feature along the axis, and for the one that has a line for each.
_CHOSEN = (12, 4)
_MOST_SETTINGS = 2_500
_MOST_PEOPLE = 2_000
_RESERVED = ("horizon", "risk", "people")


class WhatIf(BaseEstimator):  # type: ignore[misc]
    """The mean predicted risk of some people when one or two of their features are set to other values.

    Parameters
    ----------
    vary
        One or two features, as names or as `{name: values}`. Without values, they span the data. By default, the
        two with the largest Shapley values.
    horizons
        For a time-to-event model: the times at which risk is read. By default the model's own.
    profile
        `{feature: value}`, set for everyone. The other features keep each person's own values.
    group
        A condition on the features, such as `"age < 25"`, that picks the people.

    Examples
    --------
    >>> X = pd.DataFrame({"priors": [0, 1, 2, 3, 4, 5, 6, 7]})
    >>> model = recidia.model("logistic").fit(X, [0, 0, 0, 1, 0, 1, 1, 1])
    >>> WhatIf(vary={"priors": [0, 7]}).explain(model, X)["risk"].is_monotonic_increasing
    True
    """

    def __init__(
        self,
        vary: Vary | None = None,
        horizons: Sequence[float] | None = None,
        profile: Mapping[str, Level] | None = None,
        group: str | None = None,
    ) -> None:
        self.vary = vary
        self.horizons = horizons
        self.profile = profile
        self.group = group

    def explain(
        self,
        model: object,
        X: Columns,
        background: Columns | None = None,
        *,
        vary: Vary | None = None,
        horizons: Sequence[float] | None = None,
    ) -> pd.DataFrame:
        """The varied features, `horizon`, `risk` and `people`, with a row for each setting and horizon.

        `X` is a group, or one row for a profile. The values to try come from `background`, if given, or from `X`.
        """
        view = ModelView.of(model, X)
        people = view.frame(X)
        cohort = people if background is None else view.frame(background, "The background")
        times = view.times(self.horizons if horizons is None else horizons)
        vary = self.vary if vary is None else vary
        if vary is None:
            sample = cohort.iloc[some_rows(len(cohort), 30, 0)]
            sizes = Shapley(permutations=1).contributions(model, sample, sample.iloc[:10]).abs().mean()
            vary = self._leading(sizes.sort_values(ascending=False, kind="stable").index)
        known = pd.concat([people, cohort], ignore_index=True)
        return self._risks(view, people.iloc[self._members(people)], _grid(vary, cohort, known), known, times)

    def report_items(self, evidence: Evidence) -> list[Exhibit | Finding]:
        view = ModelView.of(evidence.predictor, evidence.X)
        cohort, times = view.frame(evidence.X), view.times(self.horizons)
        vary = self.vary
        if vary is None:
            vary = self._leading(cohort_values(evidence.predictor, evidence).importance.index)
        grid, members = _grid(vary, cohort, cohort, evidence.min_group), self._members(cohort)
        persons = members if evidence.observed.person is None else evidence.observed.person[members]
        if len(np.unique(persons)) < evidence.min_group:
            raise RecidiaError(f"Its group has under {evidence.min_group} people, the `min_group`. Widen it.")
        cost = prediction_cost(view, len(cohort)) * np.prod([len(values) for values in grid.values()])
        most = max(min(BUDGET / 2 / cost, _MOST_PEOPLE), evidence.min_group, 10)
        people = members[some_rows(len(members), most, evidence.seed)]
        frame = self._risks(view, cohort.iloc[people], grid, cohort, times, evidence.observed.weights[people])
        varied = " and ".join(map(repr, grid))
        fixed = ", ".join(f"{name!r} = {value}" for name, value in (self.profile or {}).items())
        by = f" by time {times[0]:g}" if len(times) == 1 else ""
        caption = (
            f"The mean predicted risk{by} of {len(people):,} people{f' with {self.group}' * bool(self.group)}, with "
            f"{varied} set to each value{f' and with {fixed}' * bool(fixed)}. Their other features stay as they "
            "are. This shows how the model responds, and not what would follow from changing a person's life; "
            "some settings may be rare or impossible."
        )
        for name, values in grid.items():
            kind, levels = column_kind(cohort[name])
            if kind == "nominal" and len(values) < len(levels):
                caption += f" Only some levels of {name!r} are shown: by default, the commonest."
        alt = f"Predicted risk, from {frame['risk'].min():.0%} to {frame['risk'].max():.0%}, by {varied}."
        draw = partial(_draw, kind=column_kind(cohort[next(iter(grid))])[0])
        return [Exhibit("what_if", f"Risk by {varied}", frame, caption, draw, alt, "people", ("risk",))]

    def _leading(self, ranked: Iterable[str]) -> list[str]:
        return [name for name in ranked if name not in (self.profile or {})][:2]

    def _members(self, people: pd.DataFrame) -> Array:
        if self.group is None:
            return np.arange(len(people))
        # A Dataset reads conditions as `where` and `subgroups` do. It needs an outcome, which plays no part.
        kinds = {name: column_kind(cells) for name, cells in people.items() if cells.dtype == "category"}
        scales = {str(name): levels for name, (kind, levels) in kinds.items() if kind == "ordinal"}
        rows = people.iloc[[*range(len(people)), 0]].assign(_outcome=np.arange(len(people) + 1) % 2)
        data = recidia.Dataset(
            rows, outcome=recidia.Outcome("_outcome"), features=recidia.Features(ordinal=scales), count=False
        )
        members = np.flatnonzero(data.select(self.group)[:-1])
        if not len(members):
            raise RecidiaError(f"Nobody meets the `group` {self.group!r}. Widen it.")
        return members

    def _risks(
        self,
        view: ModelView,
        people: pd.DataFrame,
        grid: dict[str, pd.Series],
        known: pd.DataFrame,
        times: list[float],
        weights: Array | None = None,
    ) -> pd.DataFrame:
        if not isinstance(self.profile or {}, Mapping):
            raise RecidiaError(
                f"`profile` must give values by feature, as in {{ age = 25 }}, not {self.profile!r}."
            )
        fixed = {name: _as_cells(known, name, [value]) for name, value in (self.profile or {}).items()}
        settings = np.array(list(product(*(range(len(values)) for values in grid.values()))))
        risks, at_once = [], max(1, CELLS_AT_ONCE // people.size)
        for start in range(0, len(settings), at_once):
            batch = settings[start : start + at_once]
            rows = people.iloc[np.tile(np.arange(len(people)), len(batch))].reset_index(drop=True)
            for name, cell in fixed.items():
                rows[name] = cell.array.repeat(len(rows))
            for (name, values), chosen in zip(grid.items(), batch.T, strict=True):
                rows[name] = values.array.take(chosen.repeat(len(people)))
            risks.append(np.average(view.risk(rows, times).reshape(len(batch), len(people), -1), 1, weights))
        horizons = times or [np.nan]
        varied = {
            f"{name} (feature)" if name in _RESERVED else name: values.array.take(
                chosen.repeat(len(horizons))
            )
            for (name, values), chosen in zip(grid.items(), settings.T, strict=True)
        }
        risk = np.concatenate(risks).ravel()
        return pd.DataFrame(varied).assign(
            horizon=np.tile(horizons, len(settings)), risk=risk, people=len(people)
        )


def _grid(vary: Vary, cohort: pd.DataFrame, known: pd.DataFrame, min_group: int = 1) -> dict[str, pd.Series]:
    if not isinstance(vary, str | Mapping | list | tuple) or not (
        isinstance(vary, str) or 1 <= len(vary) <= 2
    ):
        raise RecidiaError(
            f'`vary` takes one or two features, as in ["age"] or {{ age = [20, 40] }}, not {vary!r}.'
        )
    given: Mapping[str, object] = (
        vary if isinstance(vary, Mapping) else dict.fromkeys([vary] if isinstance(vary, str) else vary)
    )
    grid = {}
    for (name, values), most in zip(given.items(), _CHOSEN, strict=False):
        if isinstance(values, str) or not isinstance(values, Iterable):
            values = [] if values is None else [values]
        grid[name] = _as_cells(
            known, name, list(values) or _usual_values(_column(cohort, name), most, min_group)
        )
    if not 0 < np.prod([len(values) for values in grid.values()]) <= _MOST_SETTINGS:
        raise RecidiaError(
            f"`vary` needs from 1 to {_MOST_SETTINGS:,} settings. List values for {listed(grid)}."
        )
    return grid


def _column(frame: pd.DataFrame, name: str) -> pd.Series:
    if name not in frame.columns:
        raise RecidiaError(f"The model has no feature {name!r}. {suggest(name, frame.columns)}")
    return frame[name]


def _usual_values(cells: pd.Series, most: int, min_group: int) -> Sequence[object]:
    """Values that span the column, without the extremes, rare levels and exact amounts of a few people."""
    kind, levels = column_kind(cells)
    if kind != "numeric":
        codes = level_codes(cells, levels)
        counts = np.bincount(codes[codes >= 0], minlength=len(levels))
        shown = np.sort(np.argsort(-counts, kind="stable")[: most if kind == "nominal" else None])
        least = 0 if kind == "ordinal" and min_group == 1 else min_group  # a scale's unused steps hide nobody
        return _spaced([levels[code] for code in shown if counts[code] >= least], most) or [None]
    numbers = np.sort(as_numbers(cells.dropna()))
    distinct, counts = np.unique(numbers, return_counts=True)
    if len(distinct) <= 2:
        return distinct[counts >= min_group].tolist() or [None]
    tail = min(max(min_group - 1, len(numbers) // 50), (len(numbers) - 1) // 4)
    inner = np.unique(numbers[tail : len(numbers) - tail])
    if min_group > 1:
        rounded = inner.round(1 - int(np.floor(np.log10(np.ptp(inner) or 10))))
        inner = np.unique(np.where(np.isin(inner, distinct[counts >= min_group]), inner, rounded))
    return _spaced(inner.tolist(), most)


def _spaced(values: list[Level], most: int) -> list[Level]:
    return [values[i] for i in np.linspace(0, len(values) - 1, min(most, len(values))).round().astype(int)]


def _as_cells(known: pd.DataFrame, name: str, values: Sequence[object]) -> pd.Series:
    """`values` in the column's own type. A mistyped level would silently count as the average person."""
    cells, given = _column(known, name), pd.Series(np.fromiter(values, object), name=name, dtype=object)
    if column_kind(cells)[0] == "numeric":
        return pd.Series(as_numbers(given))
    is_categorical = isinstance(cells.dtype, pd.CategoricalDtype)
    levels = cells.cat.categories.tolist() if is_categorical else cells.dropna().unique().tolist()
    codes = level_codes(given, levels)
    for value in given[codes == UNKNOWN]:
        raise RecidiaError(
            f"The feature {name!r} has no level {value!r} in these rows. {suggest(value, levels)} "
            "To try a level that the rows lack, give a `background` that has it."
        )
    return pd.Series([levels[code] if code >= 0 else None for code in codes], dtype=cells.dtype)


def _draw(frame: pd.DataFrame, figure: "Figure", kind: str) -> None:
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    along, *second = frame.columns.drop(list(_RESERVED))
    times = list(frame.groupby(horizon_names(frame, "Within "), sort=False))
    across = len(times) if len(times) <= 3 else 2 if len(times) == 4 else 3
    down = -(-len(times) // across)
    figure.set_size_inches(3.2 + 2.9 * across, 0.6 + 3.1 * down)
    figure.set_layout_engine("constrained")
    panels = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    for axes, (within, rows) in zip(panels, times, strict=False):
        lines = (
            list(rows.groupby(second[0], sort=False, observed=True, dropna=False)) if second else [("", rows)]
        )
        for number, (_, line) in enumerate(lines):
            x = line[along] if kind == "numeric" else np.arange(len(line))
            style = "os^Dv<>P"[number % 8] + ("" if kind == "nominal" else "-")
            axes.plot(x, line["risk"], style, markersize=5)
        if kind != "numeric":
            labels = [wrapped(_shown(value)) for value in line[along]]
            slant = {"rotation": 35, "ha": "right"} if sum(map(len, labels)) > 24 else {}
            axes.set_xticks(x, labels, parse_math=False, **slant)
        elif (line[along] % 1 == 0).all():
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
        axes.set_xlabel(wrapped(along, 45), parse_math=False)
        axes.set_title(str(within))
    for axes in panels[len(times) :]:
        axes.remove()
    for axes in panels[::across]:
        axes.set_ylabel("Predicted risk")
    panels[0].set_ylim(0, min(1, 1.08 * frame["risk"].max() + 0.005))
    panels[0].yaxis.set_major_formatter(PercentFormatter(1))
    if second:
        names = [wrapped(_shown(value)) for value, _ in lines]
        legend = figure.legend(panels[0].lines, names, title=wrapped(second[0]), loc="outside right upper")
        for text in (legend.get_title(), *legend.get_texts()):
            text.set_parse_math(False)


def _shown(value: object) -> str:
    return "missing" if pd.isna([value])[0] else f"{value:.6g}" if isinstance(value, float) else str(value)
