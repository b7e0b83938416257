"""Options whose default follows the training rows."""

from math import inf

from recidia.api import number_option, whole_option


def positive_or(name: str, value: float | None, default: float, most: float = inf) -> float:
    """An option above 0, or `default` where it is None."""
    if value is None:
        return default
    return number_option(name, value, most=most, closed="neither" if most == inf else "right")


def whole_or(name: str, value: int | None, default: float, most: int = 100_000) -> int:
    """An option that counts, or `default`, rounded, where it is None."""
    return max(1, round(default)) if value is None else whole_option(name, value, most=most)
