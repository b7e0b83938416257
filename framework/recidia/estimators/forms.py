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
    """`intercept + terms(matrix).sum(axis=1)`, where column j of `terms` depends on j's feature alone.

    Examples
    --------
    >>> form = Additive(lambda matrix: matrix * [0.5, -1.0], intercept=-2.0, unit="log-odds")
    >>> form.intercept + form.terms(np.array([[4.0, 1.0]])).sum(axis=1)
    array([-1.])
    """

    terms: Callable[[Array], Array]
    intercept: float
    unit: str


@frozen(eq=False)
class RbfKernel:
    """`intercept + Σ_i coefficients[i] · exp(−gamma · |(matrix − centre) / scale − vectors[i]|²)`.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> svm = SVC(gamma=0.5).fit([[0.0], [1.0]], [0, 1])
    >>> vectors, coefficients = svm.support_vectors_, svm.dual_coef_[0]
    >>> form = RbfKernel(vectors, coefficients, 0.5, np.zeros(1), np.ones(1), svm.intercept_[0], "score")
    >>> form.coefficients
    array([-1.,  1.])
    """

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

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> tree = DecisionTreeRegressor().fit([[0], [1]], [0.1, 0.4])
    >>> form = Trees(tree, inputs=lambda matrix: matrix.astype(np.float32), unit="probability")
    >>> form.ensemble.predict(form.inputs(np.array([[1.0]])))
    array([0.4])
    """

    ensemble: Any
    inputs: Callable[[Array], Array]
    unit: str
    factor: float = 1.0
    offset: float = 0.0
