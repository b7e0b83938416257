"""Risk instruments: those in use today, and those that a study builds."""

from recidia import ModelSpec, hookimpl


@hookimpl
def recidia_models() -> list[ModelSpec]:
    return [
        ModelSpec(
            name="score",
            target="recidia_plugins.instruments.score:Score",
            summary="An existing instrument's column, recalibrated on the training rows",
            outcomes=("binary", "survival"),
            provides=("curves", "instrument"),
            kit_options={"column": "rating"},
            encoded=False,
        ),
    ]
