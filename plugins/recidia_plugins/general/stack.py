"""A blend of other models."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol, cast

import numpy as np
import pandas as pd
from sklearn.base import clone

import recidia as rc
from recidia.api import (
    Array,
    AtHorizons,
    Columns,
    Design,
    Exhibit,
    Finding,
    Observed,
    PredictsWhen,
    PredictsWhether,
    ReportContext,
    Timed,
    as_horizons,
    fill_unset,
    fit_model,
    has,
    listed,
    model_input,
    raw_columns,
    stratified_folds,
    whole_option,
)
from recidia_plugins.general.either import EitherOutcome

DEFAULT_MEMBERS = {
    "binary": ("pairwise_logistic", "catboost", "xgboost"),
    "survival": ("flexible_cox", "survival_forest"),
}
# With more rows than this, one inner fold gives the weights well enough.
ONE_FOLD_ROWS = 100_000
# The pull towards equal weights, as the precision of a normal prior on each.
_PRIOR_PRECISION = 16.0


class Member(Protocol):
    """A classifier or a survival model.

    Examples
    --------
    >>> priors = np.arange(200)[:, None] % 10
    >>> stack = Stack(["baseline", "logistic"]).fit(priors, priors[:, 0] > 5)
    >>> stack.weights_.round(1).tolist()
    [0.0, 1.0]
    """

    @property
    def fit(self) -> Callable[..., object]: ...


class Instrument(Protocol):
    def instrument(self, X: Columns) -> Array: ...


class Stack(EitherOutcome):
    """A weighted mean of its members' risks. The weights minimise the Brier score on inner folds.

    Parameters
    ----------
    models
        Registered models: names, `rc.use(...)`, or tables as in a study file. By default `pairwise_logistic`,
        `catboost` and `xgboost`, or `flexible_cox` and `survival_forest` for a time-to-event outcome.
    folds
        The number of inner folds.
    horizons
        Where the weights are judged, and where a member that is a classifier is fitted. By default, the
        quartiles of the event times.

    Attributes
    ----------
    members_, weights_
        The members, refitted on all rows, and their weights, which add up to 1.
    """

    supports = ("competing",)
    design_: Design
    horizons_: Array | None
    labels_: list[str]
    members_: list[Member]

    def __init__(
        self,
        models: Sequence[str | Mapping[str, object] | rc.Use] | None = None,
        folds: int = 5,
        horizons: Sequence[float] | None = None,
        n_jobs: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.models = models
        self.folds = folds
        self.horizons = horizons
        self.n_jobs = n_jobs
        self.random_state = random_state

    def raw_columns(self) -> list[str]:
        members = (rc.model(use.name, **use.options) for use in self._uses(()))
        return list(dict.fromkeys(column for member in members for column in raw_columns(member)))

    def _instruments(self) -> list[str]:
        """Their columns may be mostly blank, and reach no other member."""
        members = (rc.model(use.name, **use.options) for use in self._uses(()))
        return [column for member in members if has(member, Instrument) for column in raw_columns(member)]

    def learn(self, frame: pd.DataFrame, observed: Observed) -> None:
        whole_option("folds", self.folds, 2, 100)
        self.horizons_ = None
        if observed.time is not None:
            quartiles = np.quantile(observed.time[observed.event > 0], [0.25, 0.5, 0.75])
            self.horizons_ = np.unique(quartiles if self.horizons is None else as_horizons(self.horizons))
            observed = observed.given(frame, self.horizons_[-1])
        uses = self._uses(DEFAULT_MEMBERS[observed.kind])
        self.labels_, self.raw_ = [use.label for use in uses], self.raw_columns()
        if absent := [column for column in self.raw_ if column not in frame]:
            raise rc.RecidiaError(
                f"The data lack the columns {listed(absent)}, which a member of `stack` needs."
            )
        self.design_ = Design()
        encoded = self.design_.fit_transform(frame.drop(columns=self._instruments()))

        def fitted(member: Member, rows: Array) -> Member:
            given = model_input(member, encoded, frame).iloc[rows]
            return fit_model(cast(Member, clone(member)), given, observed.take(rows))

        members = [self._built(use) for use in uses]
        self.members_ = [fitted(member, np.arange(len(frame))) for member in members]
        folds = stratified_folds(observed.event, observed.person, self.folds, self.random_state or 0)
        held_out = np.full(
            (len(members), len(frame), 1 if self.horizons_ is None else len(self.horizons_)), np.nan
        )
        for train, held in folds[: 1 if len(frame) > ONE_FOLD_ROWS else None]:
            if len(held) and self._can_fit(observed.take(train)):
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore", rc.RecidiaWarning)  # the fits on all rows have spoken
                    for risks, member in zip(held_out, members, strict=True):
                        given = model_input(member, encoded, frame).iloc[held]
                        risks[held] = _risks(fitted(member, train), given, self.horizons_)
        self._learn_weights(held_out, observed)

    def risks(self, frame: pd.DataFrame, horizons: Array | None) -> Array:
        encoded = self.design_.transform(frame)
        parts = zip(self.weights_, self.members_, strict=True)
        blend = sum(
            share * _risks(member, model_input(member, encoded, frame), horizons)
            for share, member in parts
            if share
        )
        return np.asarray(np.clip(blend, 0, 1))

    def incidences(self, frame: pd.DataFrame, horizons: Array) -> Array:
        timed = [member for member in self.members_ if isinstance(member, Timed)]
        if self.causes_ > 1 and len(timed) == len(self.members_):
            encoded = self.design_.transform(frame)
            curves = [m.incidences(m.known_columns(model_input(m, encoded, frame)), horizons) for m in timed]
            causes = min(map(len, curves))
            return np.tensordot(self.weights_, [each[:causes] for each in curves], axes=1).clip(0, 1)
        return self.risks(frame, horizons)[None]

    def risk_score(self, frame: pd.DataFrame) -> Array:
        """The mean risk over the horizons."""
        return np.asarray(self.risks(frame, self.horizons_).mean(axis=1))

    def report_items(self, context: ReportContext) -> list[Exhibit | Finding]:
        frame = pd.DataFrame(
            {"member": self.labels_, "weight": self.weights_, "inner_brier": self.inner_brier_}
        )
        caption = (
            "The blend's risk is this weighted mean of its members' risks. Lower Brier scores are better."
        )
        return [Exhibit("stack_weights", "Members of the blend", frame, caption)]

    def _uses(self, default: Sequence[str]) -> list[rc.Use]:
        if self.models is not None and (
            isinstance(self.models, str) or not isinstance(self.models, Sequence) or not self.models
        ):
            raise rc.RecidiaError(
                '`models` of `stack` must list its members, as in ["logistic", "catboost"].'
            )
        uses = [rc.Use.of(choice) for choice in self.models or default]
        for use in uses:
            if use.tune or use.features:
                raise rc.RecidiaError(
                    f"The member {use.label} of `stack` cannot have `tune` or `features`. Give them to `stack` itself, "
                    "or list the member once for each setting."
                )
        return uses

    def _built(self, use: rc.Use) -> Member:
        horizons = None if self.horizons_ is None else self.horizons_.tolist()
        member: Member = rc.model(use.name, **{"horizons": horizons, **use.options})
        if horizons is None and not has(member, PredictsWhether):
            raise rc.RecidiaError(
                f"The member {use.label} of `stack` predicts when, but the outcome has no time."
            )
        fill_unset(
            member, random_state=self.random_state or 0, n_jobs=self.n_jobs, horizon=horizons and horizons[-1]
        )
        return member

    def _can_fit(self, observed: Observed) -> bool:
        """An inner fold may lack an outcome, or the only person who was followed to the last horizon."""
        if self.horizons_ is None or observed.time is None:
            return bool(np.ptp(observed.event))
        early = observed.event[observed.time <= self.horizons_[0]].any()
        return bool(early and observed.time.max() >= self.horizons_[-1])

    def _learn_weights(self, held_out: Array, observed: Observed) -> None:
        from scipy.optimize import nnls

        members, scored = len(held_out), ~np.isnan(held_out[0, :, 0])
        self.weights_, self.inner_brier_ = np.full(members, 1 / members), np.full(members, np.nan)
        products, total = np.zeros((members, members)), 0.0
        for place, horizon in enumerate([None] if self.horizons_ is None else self.horizons_):
            labels, weights = observed.at(horizon)
            errors = (held_out[:, :, place] - labels)[:, scored]
            weights = np.ones(scored.sum()) if weights is None else weights[scored]
            products, total = products + (errors * weights) @ errors.T, total + weights.sum()
        if total and products.any():
            self.inner_brier_ = products.diagonal() / total
            # With weights that add up to 1, the loss and the prior are both quadratic forms. Their minimum on
            # the simplex points the same way as this non-negative least-squares solution.
            pull = _PRIOR_PRECISION * self.inner_brier_.mean() / scored.sum()
            root = np.linalg.cholesky(products / total + pull * np.eye(members))
            shares = nnls(root.T, np.linalg.solve(root, np.ones(members)))[0]
            self.weights_ = shares / shares.sum()


def _risks(member: Member, given: pd.DataFrame, horizons: Array | None) -> Array:
    if horizons is None:
        return np.asarray(cast(PredictsWhether, member).predict_proba(given)[:, 1:])
    if not isinstance(member, AtHorizons) or horizons.max() > member.horizons_[-1]:
        return np.asarray(cast(PredictsWhen, member).predict_risk(given, horizons.tolist()))
    # A classifier knows its own horizons only. Its risk rises in straight lines between them, from 0.
    knots = np.append(0, member.horizons_)
    shares = np.array([np.interp(horizons, knots, unit) for unit in np.eye(len(knots))[1:]])
    return np.asarray(member.predict_risk(given, member.horizons_) @ shares)
