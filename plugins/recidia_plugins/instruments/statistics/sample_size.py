"""How many people it takes to develop a prediction model (Riley and others, 2019 and 2020)."""

from math import ceil, expm1, log

from recidia.api import Z

_SHRINKAGE = 0.9
_OPTIMISM = 0.05
_MARGIN = 0.05


def largest_r2(rate: float, timed: bool = False) -> float:
    """The Cox-Snell R² of a perfect model. For times to an event, `rate` is the share who are seen to have one."""
    return -expm1(2 * (rate * log(rate) + (-rate if timed else (1 - rate) * log(1 - rate))))


def people_needed(parameters: int, rate: float, r2: float, timed: bool = False) -> int:
    """The fewest that meet all three criteria, given the Cox-Snell R² that the model is expected to reach.

    Coefficients need shrinking by a tenth at most, Nagelkerke's R² is too high by 0.05 at most, and the overall
    risk is known to within 0.05.

    Examples
    --------
    >>> people_needed(24, rate=0.174, r2=0.288)
    662
    """
    shrinkage = max(_SHRINKAGE, r2 / (r2 + _OPTIMISM * largest_r2(rate, timed)))
    against_overfitting = parameters / ((shrinkage - 1) * log(1 - r2 / shrinkage))
    return ceil(max(against_overfitting, (Z / _MARGIN) ** 2 * rate * (1 - rate)))
