"""Shapes of model whose Shapley values are exact.

A model declares one by providing `"exact_shap"` and returning it from `exact_form()`. Each describes the
model's output, in `unit`, as a function of `model.matrix(X)`.
"""

from collections.abc import Callable
from typing import Any

from attrs import frozen

from recidia.arrays import Array


@frozen(eq=False)
class Additive:
    """`intercept + terms(matrix).sum(axis=1)`, where column j of `terms` depends on j's feature alone."""

    terms: Callable[[Array], Array]
    intercept: float
    unit: str


@frozen(eq=False)
class RbfKernel:
    """`intercept + Σ_i coefficients[i] · exp(−gamma · |(matrix − centre) / scale − vectors[i]|²)`."""

    vectors: Array
    coefficients: Array
    gamma: float
    centre: Array
    scale: Array
    intercept: float
    unit: str


@frozen(eq=False)
class Trees:
    """`offset + factor ·` the raw output of `ensemble`, which is anything that shap's TreeExplainer takes.

    `inputs` turns the matrix into what the trees split on (float32, or bin numbers), column for column.
    """

    ensemble: Any
    inputs: Callable[[Array], Array]
    unit: str
    factor: float = 1.0
    offset: float = 0.0
