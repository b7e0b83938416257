"""Finds out whether a model's Shapley values can be exact, and computes them in the user's columns."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen

from recidia.api import Additive, Array, AtHorizons, Design, Encoder, RbfKernel, RecidiaError, Trees
from recidia_plugins.explainers.subject import Subject

EXACT = "exact"
SUMMED = "exact over encoded columns, which are summed for each feature"


@frozen(eq=False)
class Method:
    """`values(X, background)` gives (rows, features) and the base values.

    `pair_cost` is the cost of one explained row against one background row, as in `cost.py`.
    """

    name: str
    unit: str
    pair_cost: float
    values: Callable[[pd.DataFrame, pd.DataFrame], tuple[Array, Array | float]]


def exact_method(subject: Subject, horizon: float | None, probe: pd.DataFrame) -> Method | None:
    """None where the model declares no form, or its encoder mixes features. `probe` holds the rows at hand."""
    if isinstance(subject.model, AtHorizons):
        return _at_horizon(subject, subject.model, horizon, probe)
    form = subject.model.exact_form() if horizon is None and hasattr(subject.model, "exact_form") else None
    if form is None or (owners := _owners(subject, probe)) is None:
        return None
    features = len(subject.columns)

    def by_feature(by_column: Array) -> Array:
        values = np.zeros((len(by_column), features), order="F")
        for column, owner in zip(by_column.T, owners, strict=True):
            values[:, owner] += column
        return values

    def method(name: str, cost: float, values: Callable[[Array, Array], tuple[Array, float]]) -> Method:
        return Method(name, form.unit, cost, lambda X, B: values(_matrix(subject, X), _matrix(subject, B)))

    def additive(X: Array, background: Array) -> tuple[Array, float]:
        usual = form.terms(background).mean(axis=0)
        return by_feature(form.terms(X) - usual), form.intercept + usual.sum()

    def kernel(X: Array, background: Array) -> tuple[Array, float]:
        from scipy.spatial.distance import cdist

        from recidia_plugins.explainers.kernel import kernel_values

        distances = cdist((background - form.centre) / form.scale, form.vectors, "sqeuclidean")
        base = form.intercept + np.exp(-form.gamma * distances).mean(axis=0) @ form.coefficients
        return kernel_values(form, X, background, owners, features), base

    if isinstance(form, Additive):
        return method(EXACT, 0.001 * len(owners), additive)
    if isinstance(form, RbfKernel):
        return method(EXACT, 0.0006 * len(form.vectors) * features * min(features / 2 + 1, 10), kernel)
    if not isinstance(form, Trees):
        raise RecidiaError(f"`exact_form` must return Additive, RbfKernel, Trees or None, not {form!r}.")
    from recidia_plugins.explainers.trees import read_trees, tree_values

    ensemble = read_trees(form)

    def trees(X: Array, background: Array) -> tuple[Array, float]:
        by_column, base = tree_values(form, ensemble, X, background)
        return by_feature(by_column), base

    depth = np.log2(ensemble.num_nodes)
    name = EXACT if len(set(owners)) == len(owners) else SUMMED
    return method(name, float(0.03 * (1.5**depth).sum()), trees)


def _matrix(subject: Subject, frame: pd.DataFrame) -> Array:
    return np.asarray(subject.model.matrix(subject.model_input(frame)), dtype=float)


def _at_horizon(
    subject: Subject, model: AtHorizons, horizon: float | None, probe: pd.DataFrame
) -> Method | None:
    """Risks that cross between horizons are sorted, so a person's may come from another horizon's classifier.

    Each person is explained by the classifier that gave their risk, and so their values add up to it.
    """
    position = model.fitted_.index(model.at(horizon))
    members = [subject.around(classifier) for classifier in model.fitted_]
    methods = [method for member in members if (method := exact_method(member, None, probe))]
    if len(methods) < len(members):
        return None

    def values(X: pd.DataFrame, background: pd.DataFrame) -> tuple[Array, Array]:
        risks = np.hstack([member.risk(X, []) for member in members])
        giver = np.argsort(risks, axis=1, kind="stable")[:, position]
        shares, bases = np.empty(X.shape), np.empty(len(X))
        for number in np.unique(giver):
            rows = giver == number
            shares[rows], bases[rows] = methods[number].values(X[rows], background)
        return shares, bases

    own = methods[position]
    return Method(own.name, own.unit, own.pair_cost, values)


def _owners(subject: Subject, probe: pd.DataFrame) -> Array | None:
    """The user's column behind each column of the model's matrix."""
    design: Any = getattr(subject.model, "design_", None)
    if not isinstance(design, Design) or len(subject.encoders) > 1:
        return _traced(subject, probe)
    inputs = np.arange(len(subject.columns))
    for encoder in subject.encoders:
        if not isinstance(encoder, Encoder):
            return _traced(subject, probe)
        inputs = pd.Index(encoder.columns_).get_indexer(encoder.sources_)
    if len(inputs) != len(design.plans_) or (inputs < 0).any():
        return _traced(subject, probe)
    return np.repeat(inputs, [plan["width"] for plan in design.plans_])


def _traced(subject: Subject, probe: pd.DataFrame) -> Array | None:
    """By trial, since names prove nothing: a normaliser keeps its columns' names and mixes them all."""
    matrix = _matrix(subject, probe)
    moves = np.empty((len(subject.columns), matrix.shape[1]), dtype=bool)
    for number, (name, cells) in enumerate(probe.items()):
        shifted = probe.copy(deep=False)
        shifted[name] = cells.array.take(np.roll(np.arange(len(probe)), 1))
        moves[number] = (_matrix(subject, shifted) != matrix).any(axis=0)
    return None if (moves.sum(axis=0) > 1).any() else np.asarray(moves.argmax(axis=0))
