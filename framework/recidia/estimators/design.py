"""Turns any columns into a complete matrix of floats, without looking at the outcome."""

from collections.abc import Iterable, Mapping
from typing import Self, TypedDict

import numpy as np
import pandas as pd

from recidia.arrays import Array, Columns, Level
from recidia.errors import RecidiaError, listed, suggest
from recidia.estimators.encoder import Encoder, origins
from recidia.estimators.inputs import as_numbers, check_paired
from recidia.levels import MISSING, UNKNOWN, distinct_levels, level_codes, levels_present
from recidia.observed import Y

MIN_MISSING_FOR_FLAG = 5
MAX_CELLS = 400_000_000
_NUMBER_KINDS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}


class Plan(TypedDict):
    """How one column becomes `width` terms: its value or an indicator for each level `shown`, and a `flag` for gaps."""

    kind: str
    levels: list[Level]
    shown: list[int] | None
    flag: bool
    width: int


def column_kind(values: pd.Series, scale: Iterable[Level] | None = None) -> tuple[str, list[Level]]:
    """`numeric`, `ordinal` or `nominal`, with the levels. A given `scale` makes a column ordinal.

    Examples
    --------
    >>> column_kind(pd.Series(["Often", "Never"]), scale=["Never", "Sometimes", "Often"])
    ('ordinal', ['Never', 'Sometimes', 'Often'])
    """
    if scale is not None:
        if isinstance(scale, str | set) or not isinstance(scale, Iterable):
            raise RecidiaError(
                f"The `levels` of {values.name!r} must be a list from low to high, not {scale!r}."
            )
        return "ordinal", distinct_levels(scale)
    if isinstance(values.dtype, pd.CategoricalDtype):
        if values.dtype.ordered:
            return "ordinal", distinct_levels(values.dtype.categories)
    elif values.dtype.kind != "O" or pd.api.types.infer_dtype(values.dropna()) in _NUMBER_KINDS:
        return "numeric", []
    return "nominal", levels_present(values)


def scale_codes(values: pd.Series, scale: list[Level]) -> Array:
    """Positions on an ordinal scale, with `MISSING` for blanks. Values off the scale are refused.

    Examples
    --------
    >>> scale_codes(pd.Series(["Often", "Never"]), ["Never", "Sometimes", "Often"]).tolist()
    [2, 0]
    """
    codes = level_codes(values, scale)
    if len(codes) and codes.min() == UNKNOWN:
        raise RecidiaError(
            f"The ordinal column {values.name!r} holds {listed(values[codes == UNKNOWN].unique())}, off its "
            f"scale ({listed(scale, 12)}). Add the value to the scale, recode it, or declare it missing."
        )
    return codes


class Design(Encoder):
    """Numbers as they are, ordinal levels as ranks from 0, and nominal levels as indicators.

    A missing value or an unseen nominal level gets the training mean of each encoded column, so it counts as
    the average person. A column that is missing in five or more training rows also gains `<column>=missing`.

    Parameters
    ----------
    levels
        Scales by column, which make those columns ordinal.
    expand_ordinal
        Give ordinal columns indicators too.
    drop_reference
        Leave out each column's first level, as a regression needs.

    Examples
    --------
    >>> Design().fit_transform(pd.DataFrame({"age": [20, None, 40], "sex": ["F", "M", "M"]}))
        age  sex=M
    0  20.0    0.0
    1  30.0    1.0
    2  40.0    1.0
    """

    references_: list[str]

    def __init__(
        self,
        levels: Mapping[str, Iterable[Level]] | None = None,
        expand_ordinal: bool = False,
        drop_reference: bool = False,
    ) -> None:
        self.levels = levels
        self.expand_ordinal = expand_ordinal
        self.drop_reference = drop_reference

    def fit(self, X: Columns, y: "Y | None" = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Columns, y: "Y | None" = None) -> pd.DataFrame:
        frame = self.remember_columns(X)
        if y is not None:
            check_paired(X if isinstance(X, pd.DataFrame) else frame, y)
        return self.encoded_frame(self.fit_matrix(frame), frame.index)

    def transform(self, X: Columns) -> pd.DataFrame:
        frame = self.known_columns(X)
        return self.encoded_frame(self.matrix(frame), frame.index)

    def fit_matrix(self, frame: pd.DataFrame, reserved: Iterable[str] = ()) -> Array:
        """Learn the plan for each column of `frame`, and return its matrix. No term is named as in `reserved`."""
        self.columns_ = frame.columns.tolist()
        if not isinstance(self.levels, Mapping | None):
            raise RecidiaError("`levels` must give a scale for each column, as in { doft = [1, 2, 3] }.")
        scales = {str(name): scale for name, scale in (self.levels or {}).items()}
        for name in scales.keys() - set(self.columns_):
            raise RecidiaError(f"`levels` names {name!r}, which is no column. {suggest(name, self.columns_)}")
        sources, inherited = origins(frame)
        complete = None if scales else _complete_numbers(frame)
        self.plans_: list[Plan] = []
        self.terms_, self.sources_, self.references_ = [], [], list(inherited)
        for name, source in zip(self.columns_, sources, strict=True):
            plan, reference = (
                (_numeric(), None) if complete is not None else self._plan(frame[name], scales.get(name))
            )
            terms = (
                [name] if plan["shown"] is None else [f"{name}={plan['levels'][i]}" for i in plan["shown"]]
            )
            if reference is not None:
                self.references_.append(f"{name}={reference}")
            if self.drop_reference and (name in inherited or len(terms) > 1):
                terms, plan["shown"] = terms[1:], (plan["shown"] or [])[1:]
            terms += [f"{name}=missing"] * plan["flag"]
            plan["width"] = len(terms)
            self.plans_.append(plan)
            self.terms_ += terms
            self.sources_ += [source] * len(terms)
        self.terms_ = _unique(self.terms_, reserved)
        self._check_size(len(frame))
        matrix = self._with_gaps(frame) if complete is None else self._kept(complete)
        self.means_ = _column_means(matrix)
        return matrix if complete is not None else self._filled(matrix)

    def matrix(self, frame: pd.DataFrame) -> Array:
        """The matrix for a frame that has the fitted columns in order. It may share the frame's memory."""
        if all(plan["kind"] == "numeric" and not plan["flag"] for plan in self.plans_):
            complete = _complete_numbers(frame)
            if complete is not None:
                return self._kept(complete)
        return self._filled(self._with_gaps(frame))

    def _plan(self, values: pd.Series, scale: Iterable[Level] | None) -> tuple[Plan, Level | None]:
        """With the reference level, for a column that becomes indicators."""
        kind, levels = column_kind(values, scale)
        if kind == "numeric":
            return _numeric(bool(np.isnan(as_numbers(values)).sum() >= MIN_MISSING_FOR_FLAG)), None
        codes = scale_codes(values, levels)
        shown = reference = None
        if kind == "nominal" or self.expand_ordinal:
            seen = np.flatnonzero(np.bincount(codes[codes >= 0])).tolist()
            shown = seen[1:] if len(seen) <= 2 else seen
            reference = levels[seen[0]] if seen else None
        flag = bool((codes == MISSING).sum() >= MIN_MISSING_FOR_FLAG)
        return Plan(kind=kind, levels=levels, shown=shown, flag=flag, width=0), reference

    def _check_size(self, rows: int) -> None:
        if rows * len(self.terms_) > MAX_CELLS:
            widest = max(set(self.sources_), key=self.sources_.count)
            raise RecidiaError(
                f"{rows:,} rows by {len(self.terms_):,} encoded columns is past the limit of {MAX_CELLS:,} "
                f"cells; the widest feature is {widest!r}. Merge its levels with `recode`, or use a target encoder."
            )

    def _kept(self, matrix: Array) -> Array:
        if matrix.shape[1] == len(self.terms_):
            return matrix
        return matrix[:, [plan["shown"] is None for plan in self.plans_]]

    def _with_gaps(self, frame: pd.DataFrame) -> Array:
        matrix = np.empty((len(frame), len(self.terms_)), order="F")
        outputs = iter(matrix.T)
        for (_, values), plan in zip(frame.items(), self.plans_, strict=True):
            if plan["kind"] == "numeric":
                numbers = as_numbers(values)
                missing = np.isnan(numbers)
            else:
                codes = (scale_codes if plan["kind"] == "ordinal" else level_codes)(values, plan["levels"])
                numbers, missing = np.where(codes < 0, np.nan, codes), codes == MISSING
            if plan["shown"] is None:
                next(outputs)[:] = numbers
            else:
                gaps = np.flatnonzero(np.isnan(numbers))
                for level in plan["shown"]:
                    indicator = next(outputs)
                    indicator[:] = numbers == level
                    indicator[gaps] = np.nan
            if plan["flag"]:
                next(outputs)[:] = missing
        return matrix

    def _filled(self, matrix: Array) -> Array:
        np.copyto(matrix, self.means_, where=np.isnan(matrix))
        return matrix


def _numeric(flag: bool = False) -> Plan:
    return Plan(kind="numeric", levels=[], shown=None, flag=flag, width=0)


def _complete_numbers(frame: pd.DataFrame) -> Array | None:
    """The frame's own matrix, where it is all numbers with no gaps: what every encoder hands on."""
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in frame.dtypes.tolist()):
        return None
    matrix: Array = frame.to_numpy(dtype=float)
    return matrix if np.isfinite(matrix).all() else None


def _column_means(matrix: Array) -> Array:
    means: Array = matrix.mean(axis=0)
    for column in np.flatnonzero(np.isnan(means)):
        present = matrix[~np.isnan(matrix[:, column]), column]
        means[column] = present.mean() if len(present) else 0.0
    return means


def _unique(terms: list[str], reserved: Iterable[str]) -> list[str]:
    """A level called `missing`, or a column called `race=Black`, must not collide with a made-up name."""
    taken = dict.fromkeys(reserved)
    first = len(taken)
    for term in terms:
        while term in taken:
            term += "*"
        taken[term] = None
    return list(taken)[first:]
