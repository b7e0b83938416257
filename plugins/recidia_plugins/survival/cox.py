"""Cox's proportional-hazards regression."""

from collections.abc import Sequence
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from attrs import asdict, astuple, evolve
from numpy.typing import ArrayLike

from recidia.api import (
    Additive,
    Array,
    Columns,
    Exhibit,
    Finding,
    Level,
    Observed,
    ReportContext,
    Training,
    Y,
    listed,
    number_option,
    paired_outcome,
)
from recidia_plugins.regression.inference import warn_of_degenerate
from recidia_plugins.regression.partial_likelihood import fit_cox
from recidia_plugins.regression.ratios import Ratio
from recidia_plugins.regression.residuals import robust_covariance, trend_tests
from recidia_plugins.regression.risk_sets import RiskSets
from recidia_plugins.regression.terms import Interactions, Splines, changed, column_names
from recidia_plugins.survival.by_cause import RegressionByCause
from recidia_plugins.survival.proportional import ProportionalHazards
from recidia_plugins.survival.strata import Baselines, Strata


class Cox(RegressionByCause, ProportionalHazards):
    """Cox regression with Efron's ties. The score is the log-hazard against the average person.

    With `entry` in `y` it is the counting-process fit. Standard errors are robust (sandwich) ones where people
    repeat, or weights are sampling weights or fractions.

    Parameters
    ----------
    ridge
        Subtracts `ridge / 2` times the squared standardised coefficients from the log-likelihood. With `"auto"`
        the training rows choose it.
    strata
        Columns whose every combination of values has a baseline hazard of its own, and no ratio.
    interactions
        Lists of columns whose terms are multiplied, such as `[["race", "score"]]`.
    splines
        Numeric columns that get a restricted cubic spline with five knots. A mapping gives each column its own
        number of knots, or the knots themselves.

    Attributes
    ----------
    coef_, covariance_
        By term, in the user's units.
    ridge_
        The ridge that was used.

    Examples
    --------
    >>> from lifelines.datasets import load_rossi
    >>> import recidia as rc
    >>> rossi = load_rossi().rename(columns={"week": "time", "arrest": "event"})
    >>> cox = rc.model("cox", strata=["wexp"], interactions=[["fin", "prio"]])
    >>> cox = cox.fit(rossi[["fin", "prio", "wexp"]], rossi[["time", "event"]])
    >>> cox.summary().index.tolist()
    ['fin', 'prio', 'fin:prio']
    """

    supports: ClassVar[tuple[str, ...]] = ("entry",)
    ratio = Ratio("hazard_ratios", "Hazard ratio", "Above 1, the event comes sooner.")
    # The fields of `Strata` and `Baselines`. With strata, the matrix's last column holds each row's.
    strata_: tuple[dict[str, list[Level]], Array] | None = None
    baselines_: dict[str, Array] | None = None

    def __init__(
        self,
        ridge: float | Literal["auto"] = 0.0,
        strata: Sequence[str] | None = None,
        interactions: Interactions = None,
        splines: Splines = None,
    ) -> None:
        self.ridge = ridge
        self.strata = strata
        self.interactions = interactions
        self.splines = splines

    def fit_matrix(self, frame: pd.DataFrame) -> Array:
        matrix, columns = super().fit_matrix(frame), self._strata_columns()
        self.strata_ = astuple(Strata.of(frame[columns]), recurse=False) if columns else None
        return self._with_stratum(matrix, frame)

    def learn_rivals(self, frame: pd.DataFrame, observed: Observed) -> Observed:
        """Also refuses a stratum with no events. One that lacks only a competing cause has no hazard of it."""
        columns = self._strata_columns()
        if columns and self.cause_ == 1 and set(columns) <= set(frame):
            Strata.of(frame[columns]).require_events(frame, observed.event)
        return super().learn_rivals(frame, observed)

    def matrix(self, X: Columns) -> Array:
        return self._with_stratum(super().matrix(X), self.known_columns(X))

    def learn(self, data: Training) -> None:
        ridge = self.ridge if self.ridge == "auto" else number_option("ridge", self.ridge)
        (matrix, stratum), observed = self._split(data.matrix), data.observed
        sets, terms = self._risk_sets(observed, stratum), self._terms()
        change = terms.decorrelation(matrix) if ridge else None
        fitted = matrix if change is None else matrix @ change
        fit = fit_cox(sets, fitted, ridge)
        warn_of_degenerate(terms.features, fit.dropped, fit.ridged, fit.entangled)
        robust = observed.needs_robust_errors or len(observed.causes) > 1
        self.covariance_ = changed(robust_covariance(sets, fitted, fit) if robust else fit.covariance, change)
        self._keep(fit.coefficients, fit.centre, fit.entangled, change)
        self.ridge_, self.log_likelihood_, self.baselines_ = float(fit.ridge), fit.log_likelihood, None
        if stratum is not None:
            pooled = self._risk_sets(observed, None)
            self.baselines_ = asdict(Baselines.of(sets, pooled, stratum, self.risk_score(data.matrix)))
            sets = pooled
        self._learn_baseline(sets, self.risk_score(data.matrix))

    def risk_score(self, matrix: Array) -> Array:
        terms, stratum = self._split(matrix)
        return np.asarray(terms @ self.coef_ - self.centre_ @ self.coef_ + self._level(stratum))

    def proportional_hazards_test(
        self, X: Columns, y: Y, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> pd.DataFrame:
        """Test on the training rows whether effects on the event change over time, as R's `cox.zph` does.

        Returns `chi_squared`, `df` and `p` for each feature, and for all together as `(global)`.
        """
        frame, observed = paired_outcome(X, self.known_columns(X), y, sample_weight, groups)
        matrix, stratum = self._split(self.matrix(frame))
        sets = self._risk_sets(observed, stratum)
        return trend_tests(sets, matrix, self.coef_, self._terms().features)

    def exact_form(self) -> Additive | None:
        """None where a term or the stratum depends on several features, or the score on several causes."""
        if self._terms().products.any() or len(self._strata_columns()) > 1 or self.rivals_:
            return None

        def parts(matrix: Array) -> Array:
            terms, stratum = self._split(matrix)
            effects = (terms - self.centre_) * self.coef_
            return effects if stratum is None else np.column_stack([effects, self._level(stratum)])

        return Additive(parts, 0.0, self.score_unit)

    def report_items(self, context: ReportContext) -> list[Exhibit | Finding]:
        tests = self.proportional_hazards_test(context.X, context.observed)
        caption = "The model assumes that each effect stays the same over time. A small p says it does not."
        own = self.ratio.shrunk() if self.ridge else self.ratio
        ratio = evolve(own, quantity="Cause-specific hazard ratio") if self.rivals_ else own
        items: list[Exhibit | Finding] = [
            *self.ratio_exhibits(context.X, context.observed, own, context.causes),
            *self._shape_exhibits(context.X, ratio),
            Exhibit("proportional_hazards", "Test of proportional hazards", tests.reset_index(), caption),
        ]
        by_feature = tests["p"].iloc[:-1].sort_values()
        if tests["p"].iloc[-1] < 0.05:
            drifting = listed(by_feature.index[by_feature < 0.05]) or "the features together"
            text = (
                f"The effect of {drifting} changes over time (global p = {tests['p'].iloc[-1]:.2g}), so the "
                f"{ratio.quantity.lower()}s are averages over the follow-up. List such a feature under `strata`, "
                "or compare with a survival forest, which does not assume constant effects."
            )
            items.append(Finding("note", "non_proportional_hazards", text))
        return items

    def _risk_sets(self, observed: Observed, stratum: Array | None) -> RiskSets:
        return RiskSets(observed.of_cause(1), stratum)

    def _baseline_at(self, matrix: Array, horizons: Array) -> Array:
        stratum = self._split(matrix)[1]
        if stratum is None or self.baselines_ is None:
            return super()._baseline_at(matrix, horizons)
        return Baselines(**self.baselines_).at(stratum, horizons, self._baseline())

    def _level(self, stratum: Array | None) -> Array | float:
        """What a row's stratum adds to its score. An unknown one counts as the average."""
        return 0.0 if self.baselines_ is None else np.append(self.baselines_["levels"], 0.0)[stratum]

    def _strata_columns(self) -> list[str]:
        return column_names("strata", self.strata)

    def _with_stratum(self, matrix: Array, frame: pd.DataFrame) -> Array:
        return (
            matrix if self.strata_ is None else np.column_stack([matrix, Strata(*self.strata_).codes(frame)])
        )

    def _split(self, matrix: Array) -> tuple[Array, Array | None]:
        return (matrix, None) if self.strata_ is None else (matrix[:, :-1], matrix[:, -1].astype(np.intp))
