"""How the core configures and fits any estimator, whoever wrote it."""

from collections.abc import Callable, Sequence
from inspect import signature
from typing import TypeVar
from weakref import WeakSet

import numpy as np
import pandas as pd
from attrs import evolve

from recidia.arrays import Array
from recidia.observed import Observed, Y
from recidia.protocols import Configurable, Fittable, has

Function = TypeVar("Function", bound=Callable[..., object])
Estimator = TypeVar("Estimator", bound=Fittable)
_TAKE_OBSERVED: WeakSet[Callable[..., object]] = WeakSet()


def takes_observed(function: Function) -> Function:
    """Marks a `fit`, a `fit_transform` or a metric that is to be given the whole `Observed` as its `y`.

    Examples
    --------
    >>> @takes_observed
    ... def share_competing(y, prediction, *, sample_weight=None):
    ...     return float(np.mean(y.cause > 1))
    >>> rc.register(rc.MetricSpec("competing", share_competing, "Competing events", outcomes="survival", needs="score"))
    >>> rc.metric("competing")(pd.DataFrame({"time": [5, 10, 20, 30], "event": [1, 2, 0, 0]}), [4, 3, 2, 1])
    0.25
    """
    _TAKE_OBSERVED.add(function)
    return function


def wants_observed(function: Callable[..., object]) -> bool:
    """Whether the function was marked. A subclass's own `fit` was not, so it gets a plain `y` as ever."""
    while inner := getattr(function, "__func__", None):
        function = inner
    return function in _TAKE_OBSERVED or getattr(function, "__wrapped__", None) in _TAKE_OBSERVED


def takes(function: Callable[..., object], parameter: str) -> bool:
    return parameter in signature(function).parameters


def supported(component: object) -> tuple[str, ...]:
    """The parts of an outcome that a component declares in `supports`."""
    return tuple(getattr(component, "supports", ()))


def fill_unset(estimator: object, **settings: object) -> None:
    """Set each parameter that the estimator, or one inside it, has and has left at None.

    Examples
    --------
    >>> model = rc.model("survival_forest", n_jobs=2)
    >>> fill_unset(model, random_state=7, n_jobs=1)
    >>> model.random_state, model.n_jobs
    (7, 2)
    """
    if has(estimator, Configurable):
        unset = [name for name, value in estimator.get_params().items() if value is None]
        own = {name: settings.get(name.rpartition("__")[2]) for name in unset}
        if chosen := {name: value for name, value in own.items() if value is not None}:
            estimator.set_params(**chosen)


def fill_for_study(component: object, seed: int, horizons: Sequence[float]) -> None:
    """The study's seed, one thread, and its horizons, or the last of them for a component that takes one."""
    listed = list(horizons) or None
    fill_unset(component, random_state=seed, n_jobs=1, horizons=listed, horizon=listed and listed[-1])


def fit_model(
    model: Estimator, X: pd.DataFrame, y: Y, weight: Array | None = None, groups: Array | None = None
) -> Estimator:
    """Fit with weights and people where the model takes them. Otherwise rows repeat by their weight.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> X = pd.DataFrame({"age": [20, 30]})
    >>> fit_model(DummyClassifier(), X, np.array([1, 0]), weight=np.array([1.0, 3.0])).predict_proba(X[:1])
    array([[0.75, 0.25]])
    """
    if isinstance(y, Observed):
        observed = evolve(y.weighted(weight), person=y.person if groups is None else groups)
        if wants_observed(model.fit):
            model.fit(X, observed)
            return model
        y, weight, groups = observed.as_y(X.index).copy(), observed.weight, observed.person
    extras: dict[str, Array] = {}
    if weight is not None and np.ptp(weight) > 0:
        step, last = getattr(model, "steps", [("", model)])[-1]
        if takes(last.fit, "sample_weight"):
            extras[f"{step}__sample_weight" if step else "sample_weight"] = weight
        else:
            rows = _systematic_sample(weight, np.asarray(y["event"] if isinstance(y, pd.DataFrame) else y))
            X = X.iloc[rows].reset_index(drop=True)
            y = y.iloc[rows].reset_index(drop=True) if isinstance(y, pd.DataFrame) else np.asarray(y)[rows]
            groups = None if groups is None else groups[rows]
    if groups is not None and takes(model.fit, "groups"):
        extras["groups"] = groups
    model.fit(X, y, **extras)
    return model


def _systematic_sample(weight: Array, labels: Array) -> Array:
    """As many rows as there are, evenly spaced along the weights, so that the weighted event rate is kept."""
    order = np.argsort(labels, kind="stable")
    edges = np.cumsum(weight[order])
    steps = (np.arange(len(weight)) + 0.5) * edges[-1] / len(weight)
    return np.asarray(order[np.searchsorted(edges, steps)])
