"""Differentiates one row's PyMC log-likelihood, and writes it out as a single loop for Numba.

PyTensor's own Numba back end compiles several times more slowly, and its loops are not vectorised.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt

from recidia_plugins.bayes import kernels

# By the name of PyTensor's operator. Any other is the NumPy function that the operator names.
_SPELLINGS = {
    "Add": " + ".join,
    "Mul": " * ".join,
    "Sub": " - ".join,
    "TrueDiv": " / ".join,
    "Neg": "-{0[0]}".format,
    "Switch": "{0[1]} if {0[0]} else {0[2]}".format,
    "Second": "{0[1]}".format,
    "Exp": "kernels.exp({0[0]})".format,
    "Log": "kernels.log({0[0]})".format,
    "Log1p": "kernels.log(1 + {0[0]})".format,
    "Psi": "kernels.psi({0[0]})".format,
    "GammaIncC": "kernels.gammaincc({0[0]}, {0[1]})".format,
    "GammaLn": "math.lgamma({0[0]})".format,
    "Erfc": "math.erfc({0[0]})".format,
    **dict.fromkeys(["Cast", "Identity", "CheckParameterValue", "DisconnectedGrad"], "{0[0]}".format),
}


def row_loop(likelihood: Callable[..., Any], predictors: int, columns: int) -> Any:
    """`loop(name, designs, predictors, columns, weight, values)` for `likelihood(*predictors, *columns)`.

    It writes each row's log-likelihood to `values`, and replaces each predictor by the weighted derivative.
    """
    inputs = [pt.dscalar() for _ in range(predictors + columns)]
    with pytensor.config.change_flags(floatX="float64"):
        value = likelihood(*inputs)
        slopes = pytensor.grad(value, inputs[:predictors], disconnected_inputs="ignore")

    reads = [f"predictors[{j}, i]" for j in range(predictors)] + [f"columns[{j}][i]" for j in range(columns)]
    steps = {read: f"v{j}" for j, read in enumerate(reads)}
    names = dict(zip(inputs, steps.values(), strict=True))

    def name_of(variable: Any) -> str:
        if variable not in names:
            names[variable] = steps.setdefault(_expression(variable, name_of), f"v{len(steps)}")
        return names[variable]

    writes = [f"predictors[{j}, i] = weight[i] * {name_of(slope)}" for j, slope in enumerate(slopes)]
    writes.append(f"values[i] = {name_of(value)}")
    body = [f"{name} = {expression}" for expression, name in steps.items()] + writes
    head = "def loop(name, designs, predictors, columns, weight, values):\n  for i in range(len(values)):"
    scope: dict[str, Any] = {"kernels": kernels, "math": math, "np": np, "inf": math.inf, "nan": math.nan}
    exec("\n    ".join([head, *body]), scope)
    return scope["loop"]


def _expression(variable: Any, name_of: Callable[[Any], str]) -> str:
    if variable.owner is None:
        return repr(float(variable.data))
    operator = getattr(variable.owner.op, "scalar_op", variable.owner.op)
    kind = type(operator).__name__
    # The sampler stays inside the parameters' bounds, so PyMC's checks of them are left out.
    operands = [
        name_of(part) for part in variable.owner.inputs[: 1 if kind == "CheckParameterValue" else None]
    ]
    if kind in _SPELLINGS:
        return _SPELLINGS[kind](operands)
    return f"np.{operator.nfunc_spec[0]}({', '.join(operands)})"
