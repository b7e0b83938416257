"""Turns a likelihood into machine code, once for each machine and for data of any shape.

Numba asks for the PyMC expression only when its cache has no code for it, so later processes never import PyMC.
"""

from collections.abc import Callable
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import overload

from recidia.api import Array
from recidia_plugins.bayes.kernels import ARITHMETIC, add_combination, exp, inner
from recidia_plugins.compiled import compiled


@cache
def compiled_density(likelihood: Callable[..., Any], variant: tuple[str, ...]) -> Callable[..., Any]:
    """The log posterior at `centre + z @ root` and its gradient in `z`. See `sampling.Target` for the rest."""
    name = " ".join([f"{likelihood.__module__}:{likelihood.__name__}", *variant])

    def density(
        designs: tuple[Array, ...],
        columns: tuple[Array, ...],
        weight: Array,
        exposure: Array | None,
        prior: Array,
        centre: Array,
        root: Array,
        values: Array,
        z: Array,
    ) -> tuple[float, Array]:
        theta = centre.copy()
        add_combination(z, root, theta)
        predictors, gradient = np.zeros((len(designs), len(weight))), np.zeros(len(theta))
        if exposure is None:
            _predict(theta, designs, predictors)
            _evaluate(name, designs, predictors, columns, weight, values)
            _pull_back(predictors, designs, gradient)
        else:
            ratios, pulled = np.zeros(exposure.shape[1]), np.zeros(exposure.shape[1])
            add_combination(theta, designs[0], predictors[0])
            add_combination(theta, designs[1], ratios)
            for i in range(len(ratios)):
                ratios[i] = exp(ratios[i])
            for k in range(len(exposure)):
                predictors[1, k] = inner(exposure[k], ratios)
            _evaluate(name, designs, predictors, columns, weight, values)
            add_combination(predictors[1], exposure, pulled)
            for i in range(len(ratios)):
                pulled[i] *= ratios[i]
            for j in range(len(theta)):
                gradient[j] = inner(designs[0][j], predictors[0]) + inner(designs[1][j], pulled)
        total, whitened = inner(weight, values), np.zeros(len(z))
        for j in range(len(theta)):
            distance = (theta[j] - prior[0, j]) / prior[1, j]
            total -= distance * distance / 2
            gradient[j] -= distance / prior[1, j]
        for j in range(len(z)):
            whitened[j] = inner(root[j], gradient)
        return total, whitened

    return compiled(_named_after(name, density))


@njit  # type: ignore[untyped-decorator]
def _predict(theta: Array, designs: tuple[Array, ...], predictors: Array) -> None:
    start = 0
    for part, design in enumerate(designs):
        add_combination(theta[start : start + len(design)], design, predictors[part])
        start += len(design)


@njit  # type: ignore[untyped-decorator]
def _pull_back(slopes: Array, designs: tuple[Array, ...], gradient: Array) -> None:
    position = 0
    for part, design in enumerate(designs):
        for term in design:
            gradient[position] = inner(term, slopes[part])
            position += 1


def _evaluate(*arguments: Any) -> None:
    raise TypeError("Only compiled code can call this.")


@overload(_evaluate, prefer_literal=True, jit_options=ARITHMETIC)
def _implement(name, designs, predictors, columns, weight, values):  # type: ignore[no-untyped-def]
    if not isinstance(name, types.StringLiteral):
        return None
    from recidia_plugins.bayes.translation import row_loop

    target, *variant = name.literal_value.split()
    loop = row_loop(partial(resolve_name(target), *variant), len(designs), len(columns))
    return _named_after(name.literal_value, loop)


def _named_after(likelihood: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """Numba finds cache files, and links machine code, by the function's name.

    Under one name, likelihoods that different processes had compiled would silently stand in for each other.
    The name covers the sources too, since Numba watches this file alone.
    """
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    function.__qualname__ = f"{function.__name__}_{sha256(likelihood.encode() + sources).hexdigest()[:16]}"
    return function
