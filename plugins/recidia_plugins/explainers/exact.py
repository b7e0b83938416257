"""Finds out whether a model's Shapley values can be exact, and computes them in the user's columns."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recidia.api import (
    Additive,
    Array,
    AtHorizons,
    Columns,
    Design,
    Encoder,
    RbfKernel,
    RecidiaError,
    Trees,
    has,
    raw_columns,
)
from recidia_plugins.explainers.model_view import ModelView, mixed

EXACT = "exact"
SUMMED = "exact over encoded columns, which are summed for each feature"


class _HasForm(Protocol):
    def exact_form(self) -> object: ...
    def matrix(self, X: Columns) -> Array: ...


@frozen(eq=False)
class Method:
    """`values(X, background)` gives (rows, features) and the base values.

    `pair_cost` is the cost of one explained row against one background row, as in `cost.py`.
    """

    name: str
    unit: str
    pair_cost: float
    values: Callable[[pd.DataFrame, pd.DataFrame], tuple[Array, Array | float]]

    def less(self, usual: Array) -> "Method":
        """Measured from `usual`. For an additive model, that is the same as another background."""

        def values(X: pd.DataFrame, background: pd.DataFrame) -> tuple[Array, Array | float]:
            shares, base = self.values(X, background)
            return shares - usual, base + usual.sum()

        return evolve(self, values=values)


def members(view: ModelView) -> list[ModelView]:
    """A classifier's copy for each horizon, or else the model itself."""
    if not isinstance(view.model, AtHorizons):
        return [view]
    return [view.around(classifier) for classifier in view.model.fitted_]


def is_additive(view: ModelView) -> bool:
    return isinstance(_form(view), Additive)


def exact_method(
    view: ModelView, horizon: float | None, probe: pd.DataFrame, usual: Array | None = None
) -> Method | None:
    """None where the model declares no form, or its encoder mixes features.

    `probe` holds the rows at hand. `usual` has a row for each of the `members`, from which its values are measured.
    """
    if view.recalibration or (horizon is not None and not isinstance(view.model, AtHorizons)):
        return None
    methods = [method for member in members(view) if (method := _of_form(member, probe))]
    if len(methods) < len(members(view)):
        return None
    if usual is not None:
        methods = [method.less(row) for method, row in zip(methods, usual, strict=True)]
    if not isinstance(view.model, AtHorizons):
        return methods[0]
    return _at_horizon(view, view.model.fitted_.index(view.model.at(horizon)), methods)


def _form(view: ModelView) -> object:
    return view.model.exact_form() if has(view.model, _HasForm) and not view.has_rivals else None


def _of_form(view: ModelView, probe: pd.DataFrame) -> Method | None:
    form = _form(view)
    if form is None or (owners := _owners(view, probe)) is None:
        return None
    if not isinstance(form, Additive | RbfKernel | Trees):
        raise RecidiaError(f"`exact_form` must return Additive, RbfKernel, Trees or None, not {form!r}.")
    features = len(view.columns)

    def by_feature(by_column: Array) -> Array:
        values = np.zeros((len(by_column), features), order="F")
        for column, owner in zip(by_column.T, owners, strict=True):
            values[:, owner] += column
        return values

    def method(name: str, cost: float, values: Callable[[Array, Array], tuple[Array, float]]) -> Method:
        return Method(name, form.unit, cost, lambda X, B: values(_matrix(view, X), _matrix(view, B)))

    if isinstance(form, Additive):

        def additive(X: Array, background: Array) -> tuple[Array, float]:
            usual = form.terms(background).mean(axis=0)
            return by_feature(form.terms(X) - usual), form.intercept + usual.sum()

        return method(EXACT, 0.001 * len(owners), additive)
    # The other two forms load numba, which scoring with an additive model should not wait for.
    if isinstance(form, RbfKernel):
        from recidia_plugins.explainers.kernel import kernel_values

        cost = 0.0006 * len(form.vectors) * features * min(features / 2 + 1, 10)
        return method(EXACT, cost, lambda X, background: kernel_values(form, X, background, owners, features))
    from recidia_plugins.explainers.trees import read_trees, tree_values

    ensemble = read_trees(form)

    def trees(X: Array, background: Array) -> tuple[Array, float]:
        by_column, base = tree_values(form, ensemble, X, background)
        return by_feature(by_column), base

    name = EXACT if len(set(owners)) == len(owners) else SUMMED
    return method(name, float(0.03 * (1.5 ** np.log2(ensemble.num_nodes)).sum()), trees)


def _matrix(view: ModelView, frame: pd.DataFrame) -> Array:
    assert has(view.model, _HasForm)
    return np.asarray(view.model.matrix(view.model_input(frame)), dtype=float)


def _at_horizon(view: ModelView, position: int, methods: list[Method]) -> Method:
    """Risks that cross between horizons are sorted, so a person's may come from another horizon's classifier.

    Each person is explained by the classifier that gave their risk, and so their values add up to it.
    """

    def values(X: pd.DataFrame, background: pd.DataFrame) -> tuple[Array, Array]:
        risks = np.hstack([member.risk(X, []) for member in members(view)])
        giver = np.argsort(risks, axis=1, kind="stable")[:, position]
        shares, bases = np.empty(X.shape), np.empty(len(X))
        for number in np.unique(giver):
            rows = giver == number
            shares[rows], bases[rows] = methods[number].values(X[rows], background)
        return shares, bases

    return evolve(methods[position], values=values)


def _owners(view: ModelView, probe: pd.DataFrame) -> Array | None:
    """The user's column behind each column of the model's matrix."""
    design = getattr(view.model, "design_", None)
    if not isinstance(design, Design) or len(view.encoders) > 1 or raw_columns(view.model):
        return _traced(view, probe)
    inputs = np.arange(len(view.columns))
    for encoder in view.encoders:
        if not isinstance(encoder, Encoder):
            return _traced(view, probe)
        inputs = pd.Index(encoder.columns_).get_indexer(pd.Index(encoder.sources_))
    if len(inputs) != len(design.plans_) or (inputs < 0).any():
        return _traced(view, probe)
    return np.repeat(inputs, [plan["width"] for plan in design.plans_])


def _traced(view: ModelView, probe: pd.DataFrame) -> Array | None:
    """By trial, since names prove nothing: a normaliser keeps its columns' names and mixes them all.

    Each pair of trials shifts the features whose number has some bit set, and then the others. A column that
    belongs to one feature moves in only one of the two, and so spells out that feature's number.
    """
    matrix, rows, features = _matrix(view, probe), np.arange(len(probe)), np.arange(probe.shape[1])
    owners = np.zeros(matrix.shape[1], dtype=int)

    def moves(shifted: Array) -> Array:
        trial = mixed(probe, np.where(shifted[:, None], np.roll(rows, 1), rows))
        return np.asarray((_matrix(view, trial) != matrix).any(axis=0))

    for bit in 1 << np.arange((len(features) - 1).bit_length()):
        moved = moves(features & bit > 0)
        if (moved & moves(features & bit == 0)).any():
            return None
        owners += bit * moved
    return owners
