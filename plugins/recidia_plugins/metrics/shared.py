"""Arithmetic and checks that several metrics share."""

import numpy as np

from recidia.api import Array, RecidiaError


def ratio(numerator: float | Array, denominator: float) -> float:
    """NaN where there is nothing to divide by."""
    return float(numerator / denominator) if denominator > 0 else float("nan")


def mean(values: Array, weight: Array | None) -> float:
    return ratio(values.sum(), len(values)) if weight is None else ratio(values @ weight, weight.sum())


def probabilities(risk: Array, metric: str) -> Array:
    """Refuse a score where a probability is needed. Rounding just past the ends is let through."""
    risk = np.asarray(risk, dtype=float)
    if risk.size and (risk.min() < -1e-6 or risk.max() > 1 + 1e-6):
        raise RecidiaError(
            f"{metric} needs probabilities, but the predictions run from {risk.min():g} to {risk.max():g}. "
            "Pass the output of `predict_risk` or `predict_proba`, not a score."
        )
    return risk


def ranks(values: Array) -> Array:
    """0 for the smallest value, 1 for the next, and so on. Equal values share a rank."""
    order = np.argsort(values)
    ordered = values[order]
    steps = np.zeros(len(values), dtype=np.intp)
    np.not_equal(ordered[1:], ordered[:-1], out=steps[1:])
    result = np.empty_like(steps)
    result[order] = np.cumsum(steps)
    return result
