"""How the core configures and fits any estimator, whoever wrote it."""

from collections.abc import Callable, Sequence
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from recidia.arrays import Array


def takes(function: Callable[..., Any], parameter: str) -> bool:
    return parameter in signature(function).parameters


def fill_unset(estimator: Any, **settings: Any) -> None:
    """Set each parameter that the estimator, or one inside it, has and has left at None."""
    if hasattr(estimator, "get_params"):
        unset = [name for name, value in estimator.get_params().items() if value is None]
        own = {name: settings.get(name.rpartition("__")[2]) for name in unset}
        if chosen := {name: value for name, value in own.items() if value is not None}:
            estimator.set_params(**chosen)


def fill_for_study(component: Any, seed: int, horizons: Sequence[float]) -> None:
    """The study's seed, one thread, and its horizons, or the last of them for a component that takes one."""
    listed = list(horizons) or None
    fill_unset(component, random_state=seed, n_jobs=1, horizons=listed, horizon=listed and listed[-1])


def fit_model(
    model: Any, X: pd.DataFrame, y: Any, weight: Array | None = None, groups: Array | None = None
) -> Any:
    """Fit with weights and people where the model takes them. Otherwise rows repeat by their weight."""
    extras: dict[str, Array] = {}
    if weight is not None and np.ptp(weight) > 0:
        if takes(model.fit, "sample_weight"):
            extras["sample_weight"] = weight
        elif hasattr(model, "steps") and takes(model[-1].fit, "sample_weight"):
            extras[f"{model.steps[-1][0]}__sample_weight"] = weight
        else:
            rows = _systematic_sample(weight, np.asarray(y))
            X, y = X.iloc[rows].reset_index(drop=True), np.asarray(y)[rows]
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
