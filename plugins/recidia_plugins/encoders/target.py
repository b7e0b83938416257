"""What the target encoders share: reading the outcome, cross-fitting, and laying out the result."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import ClassVar, Literal, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from recidia import RecidiaError
from recidia.api import (
    MISSING,
    Array,
    Columns,
    Design,
    Encoder,
    Exhibit,
    Finding,
    Level,
    Observed,
    ReportContext,
    Y,
    as_weights,
    check_paired,
    effective_weights,
    origins,
    stratified_folds,
    suggest,
    takes_observed,
    whole_option,
)
from recidia_plugins.encoders.exhibits import encoding_exhibits
from recidia_plugins.encoders.scales import (
    Scale,
    by_column,
    design_effect,
    labelled_positions,
    positions,
    scale_of,
    tally,
)

CROSS_FITTING_FOLDS = 5
Setting = TypeVar("Setting")


class TargetEncoder(Encoder):
    """Replaces levels by event rates. Columns that it leaves alone are treated as under `none`.

    `scales_` holds, by column, the scale with its `events`, `counts` and `rates`. A subclass writes
    `chooses` and `ordinal_rates`.
    """

    many_nominal_levels: ClassVar[float] = 10
    many_ordinal_levels: ClassVar[float] = 30
    levels: Mapping[str, Iterable[Level]] | None
    bins: int | Mapping[str, int] | None
    horizon: float | None
    random_state: int | None

    def check_options(self) -> None:
        """Refuse bad options, once `columns_` is known."""
        if not isinstance(self.levels, Mapping | None):
            raise RecidiaError("`levels` must give a scale for each column, as in { doft = [1, 2, 3] }.")
        self.check_columns("levels", self.levels or {})
        for bins in self.for_each_column("bins", self.bins).values():
            whole_option("bins", bins, 2, 1000)

    def reach(self, column: str) -> int:
        """How many neighbours on each side a level draws on."""
        return 0

    def chooses(self, codes: dict[str, Array], labels: Array, weights: Array | None) -> list[str]:
        """Which of the columns in `scales_` to encode."""
        raise NotImplementedError

    def ordinal_rates(self, column: str, events: Array, counts: Array) -> Array:
        """A rate for each position of an ordinal scale."""
        raise NotImplementedError

    @takes_observed
    def fit(
        self, X: Columns, y: Y, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        self._lay_out(self._learn(X, y, sample_weight, groups)[0])
        return self

    @takes_observed
    def fit_transform(
        self,
        X: Columns,
        y: "Y | None" = None,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> pd.DataFrame:
        """Fit, and encode the training rows. A column with many levels is cross-fitted by person."""
        frame, codes, labels, weights, person = self._learn(X, y, sample_weight, groups)
        encoded = self._matrix(len(frame), codes, self._lay_out(frame))
        if crossed := [column for column in self.encoded_ if self.scales_[column]["many"]]:
            folds = stratified_folds(labels > 0.5, person, CROSS_FITTING_FOLDS, self.random_state or 0)
            for column in crossed:
                scale, output = self.scales_[column], encoded[:, self.terms_.index(column)]
                for train, held in folds:
                    kept = None if weights is None else weights[train]
                    rest = tally(codes[column][train], scale["size"], labels[train], kept)
                    output[held] = self._rates(column, *rest)[codes[column][held]]
        return self.encoded_frame(encoded, frame.index)

    def transform(self, X: Columns) -> pd.DataFrame:
        frame = by_column(self.known_columns(X))
        codes = {column: positions(frame[column], self.scales_[column]) for column in self.encoded_}
        passed = self.design_.matrix(frame[self.design_.columns_]) if self.design_ else None
        return self.encoded_frame(self._matrix(len(frame), codes, passed), frame.index)

    def encoding_map(self) -> pd.DataFrame:
        """A row for each level of each encoded column: `column`, `level`, `count`, `positives`, `encoding`.

        Counts are weighted, if the rows were. The level `(missing)` stands where training rows had gaps.
        """
        self.require_fitted()
        return self.map_of(self.encoded_, encoding="rates")

    def report_items(self, context: ReportContext) -> list[Exhibit | Finding]:
        return encoding_exhibits(self, context)

    def map_of(
        self, columns: list[str], **fields: Literal["counts", "events", "rates", "log_odds", "sd"]
    ) -> pd.DataFrame:
        """The arrays of `scales_` that `fields` names, as a frame with a row for each level."""
        fields = {"count": "counts", "positives": "events", **fields}
        rows = [
            (column, level, *(self.scales_[column][field][slot] for field in fields.values()))
            for column in columns
            for slot, level in self.slots(column).items()
        ]
        return pd.DataFrame(rows, columns=["column", "level", *fields])

    def slots(self, column: str) -> dict[int, Level]:
        scale = self.scales_[column]
        return labelled_positions(scale) | ({MISSING: "(missing)"} if scale["counts"][MISSING] else {})

    def for_each_column(
        self, option: str, given: Mapping[str, Setting] | Setting | None
    ) -> dict[str, Setting]:
        """An option that is given once, or by column."""
        if not isinstance(given, Mapping):
            return {} if given is None else dict.fromkeys(self.columns_, given)
        self.check_columns(option, given)
        return {str(name): value for name, value in given.items() if value is not None}

    def check_columns(self, option: str, names: Iterable[str]) -> None:
        for name in set(map(str, names)) - set(self.columns_):
            raise RecidiaError(
                f"`{option}` names {name!r}, which is no column. {suggest(name, self.columns_)}"
            )

    def independent_rows(self, scale: Scale) -> tuple[Array, Array]:
        """By slot, the events and rows among unweighted, unrelated people who would tell as much."""
        factor = self.rows_per_weight_ / scale["design_effect"]
        return scale["events"] * factor, scale["counts"] * factor

    def prior_rows(self, scale: Scale) -> float:
        """How many rows at the base rate are added to each level that has no neighbours."""
        if not (scale["many"] and scale["kind"] == "nominal" and 0 < self.base_rate_ < 1):
            return 0.0
        # The beta-binomial moment estimate: how much more the levels differ than chance would make them.
        seen = scale["counts"] > 0
        events, counts = (part[seen] for part in self.independent_rows(scale))
        chi_square = ((events - counts * self.base_rate_) ** 2 / counts).sum() / self.variance
        room = counts.sum() - counts @ counts / counts.sum() - (len(counts) - 1)
        share_between = (chi_square - (len(counts) - 1)) / max(room, 1.0)
        return float(1 / np.clip(share_between, 0.001, 0.5) - 1)

    @property
    def variance(self) -> float:
        """Of one row's outcome."""
        return self.base_rate_ * (1 - self.base_rate_)

    def _learn(
        self, X: Columns, y: "Y | None", sample_weight: ArrayLike | None, groups: ArrayLike | None
    ) -> tuple[pd.DataFrame, dict[str, Array], Array, Array | None, Array | None]:
        frame = by_column(self.remember_columns(X))
        self.check_options()
        rows = X if isinstance(X, pd.DataFrame) else frame
        check_paired(rows, y)
        assert y is not None
        observed = Observed.of(y).weighted(as_weights(sample_weight, rows))
        observed.require_only(["competing"], type(self).__name__)
        labels, weights = observed.given(frame, self.horizon).completed(self.horizon)
        self.base_rate_ = float(np.average(labels, weights=weights))
        self.rows_per_weight_ = (
            1.0 if weights is None else effective_weights(labels, weights).sum() / weights.sum()
        )
        self.scales_: dict[str, Scale] = {}
        person = observed.person if groups is None else pd.factorize(np.asarray(groups))[0]
        if person is not None:
            check_paired(rows, person)
            person, residuals = (
                person.astype(np.int64),
                (labels - self.base_rate_) * (1 if weights is None else weights),
            )
        codes, levels = {}, {str(name): scale for name, scale in (self.levels or {}).items()}
        bins = self.for_each_column("bins", self.bins)
        for column in self.columns_:
            values = frame[column]
            # One number for `bins` means every column of floats; an integer column is a scale already.
            cut = bins.get(column) if isinstance(self.bins, Mapping) or values.dtype.kind == "f" else None
            if (
                scale := scale_of(values, levels.get(column), cut, margin=self.reach(column) + 1)
            ) is not None:
                codes[column] = positions(values, scale)
                scale["events"], scale["counts"] = tally(codes[column], scale["size"], labels, weights)
                most = self.many_nominal_levels if scale["kind"] == "nominal" else self.many_ordinal_levels
                scale["many"] = bool(np.count_nonzero(scale["counts"][:-2]) > most)
                scale["design_effect"] = (
                    1.0 if person is None else design_effect(codes[column], scale["size"], residuals, person)
                )
                scale["prior_rows"] = self.prior_rows(scale)
                self.scales_[column] = scale
        self.encoded_ = self.chooses(codes, labels, weights)
        for column, scale in self.scales_.items():
            scale["rates"] = self._rates(column, scale["events"], scale["counts"])
        return frame, codes, labels, weights, person

    def _rates(self, column: str, events: Array, counts: Array) -> Array:
        scale = self.scales_[column]
        prior = scale["prior_rows"] * scale["design_effect"] / self.rows_per_weight_
        rates = self.rate(events + prior * self.base_rate_, counts + prior)
        if scale["kind"] != "nominal" and scale["size"]:
            rates[:-2] = self.ordinal_rates(column, events[:-2], counts[:-2])
        return rates

    def rate(self, events: Array, counts: Array) -> Array:
        """Events over rows, or the base rate where there are no rows."""
        rates = np.full(len(counts), self.base_rate_)
        np.divide(events, counts, out=rates, where=counts > 0)
        return rates

    def _lay_out(self, frame: pd.DataFrame) -> Array | None:
        """Name the output's columns, in the input's order. Returns the matrix of those that pass through."""
        terms = {column: [column] for column in self.encoded_}
        self.design_: Design | None = None
        self.references_: list[str] = []
        passed = None
        if others := [column for column in self.columns_ if column not in terms]:
            self.design_ = Design({str(c): s for c, s in (self.levels or {}).items() if str(c) not in terms})
            passed = self.design_.fit_matrix(frame[others], reserved=self.encoded_)
            self.references_, names = self.design_.references_, iter(self.design_.terms_)
            for column, plan in zip(others, self.design_.plans_, strict=True):
                terms[column] = list(islice(names, plan["width"]))
        sources = dict(zip(self.columns_, origins(frame)[0], strict=True))
        self.terms_ = [term for column in self.columns_ for term in terms[column]]
        self.sources_ = [sources[column] for column in self.columns_ for _ in terms[column]]
        return passed

    def _matrix(self, rows: int, codes: dict[str, Array], passed: Array | None) -> Array:
        matrix = np.empty((rows, len(self.terms_)), order="F")
        place = {term: index for index, term in enumerate(self.terms_)}
        for column in self.encoded_:
            self.scales_[column]["rates"].take(codes[column], out=matrix[:, place[column]], mode="wrap")
        if self.design_:
            matrix[:, [place[term] for term in self.design_.terms_]] = passed
        return matrix

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
