"""Built-in encoders."""

from recidia import EncoderSpec, hookimpl

_BOTH = ("binary", "survival")


@hookimpl
def recidia_encoders() -> list[EncoderSpec]:
    return [
        EncoderSpec(
            name="none",
            label="Plain coding",
            target="recidia_plugins.encoders.plain:Ranks",
            summary="Ordinal levels as ranks, nominal levels as indicators",
            outcomes=_BOTH,
        ),
        EncoderSpec(
            name="one_hot",
            label="One-hot encoding",
            target="recidia_plugins.encoders.plain:OneHot",
            summary="An indicator for every level, ordinal ones too",
            outcomes=_BOTH,
        ),
        EncoderSpec(
            name="filtered_target",
            label="Filtered target encoding",
            target="recidia_plugins.encoders.filtered:FilteredTarget",
            summary="Each level as the event rate in a window of its neighbours",
            outcomes=_BOTH,
            reference="Interpretable Machine Learning to Identify Risk Factors for Recidivism in Intimate "
            "Partner Violence, equation 1",
        ),
        EncoderSpec(
            name="adaptive_target",
            label="Adaptive target encoding",
            target="recidia_plugins.encoders.adaptive:AdaptiveTarget",
            summary="Smoothed event rates where the training rows show a bend, and ranks elsewhere",
            outcomes=_BOTH,
            default_for=dict.fromkeys(_BOTH, range(10**9)),
        ),
    ]
