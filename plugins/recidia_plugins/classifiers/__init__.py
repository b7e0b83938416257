"""Built-in classifiers."""

from recidia import ModelSpec, hookimpl


@hookimpl
def recidia_models() -> list[ModelSpec]:
    return [
        ModelSpec(
            name="logistic",
            target="recidia_plugins.classifiers.logistic:Logistic",
            summary="Logistic regression, with odds ratios; shrunk where events are few",
            provides=("exact_shap", "summary"),
            default_for={"binary": range(10**9)},
        ),
    ]
