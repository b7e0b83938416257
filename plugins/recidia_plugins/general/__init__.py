"""Built-in models for either kind of outcome."""

from recidia import ModelSpec, hookimpl

_BOTH = ("binary", "survival")


@hookimpl
def recidia_models() -> list[ModelSpec]:
    return [
        ModelSpec(
            name="baseline",
            target="recidia_plugins.general.baseline:Baseline",
            summary="The same risk for everyone: the rate among the training rows",
            outcomes=_BOTH,
            provides=("curves",),
            encoded=False,
        ),
    ]
