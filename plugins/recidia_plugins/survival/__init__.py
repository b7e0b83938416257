"""Built-in models of the time to an event."""

import sys

from recidia import ModelSpec, hookimpl


@hookimpl
def recidia_models() -> list[ModelSpec]:
    return [
        ModelSpec(
            "cox",
            f"{__name__}.cox:Cox",
            "Cox proportional-hazards regression",
            outcomes=("survival",),
            provides=("curves", "summary", "exact_shap"),
            reference="Cox (1972); Efron (1977)",
            default_for={"survival": range(sys.maxsize)},
        ),
    ]
