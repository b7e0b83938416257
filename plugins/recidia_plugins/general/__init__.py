"""Built-in models for either kind of outcome."""

from recidia import ModelSpec, hookimpl

_BOTH = ("binary", "survival")


@hookimpl
def recidia_models() -> list[ModelSpec]:
    return [
        ModelSpec(
            name="baseline",
            label="Baseline",
            target="recidia_plugins.general.baseline:Baseline",
            summary="The same risk for everyone: the rate among the training rows",
            outcomes=_BOTH,
            provides=("curves",),
            encoded=False,
        ),
        ModelSpec(
            name="stack",
            label="Blend of models",
            target="recidia_plugins.general.stack:Stack",
            summary="A blend of other models, weighted on inner folds",
            kit_options={"models": ["logistic", "naive_bayes"], "folds": 2},
            default_for={"survival": range(200, 5000)},
            default_options={"folds": 3},
            outcomes=_BOTH,
            provides=("curves",),
        ),
    ]
