"""Weight of evidence, and the metrics that actuarial risk assessment reports."""

from math import inf

import recidia


@recidia.hookimpl
def recidia_encoders() -> list[recidia.EncoderSpec]:
    return [
        recidia.EncoderSpec(
            name="woe",
            target="recidia_actuarial.woe:WeightOfEvidence",
            summary="Each band of a feature as its weight of evidence",
        )
    ]


@recidia.hookimpl
def recidia_metrics() -> list[recidia.MetricSpec]:
    return [
        recidia.MetricSpec(
            name="rioc",
            target="recidia_actuarial.metrics:rioc",
            summary="Relative improvement over chance: 0 is chance, 1 the best that the flagged share allows",
            needs="label",
            bounds=(-inf, 1),
        ),
        recidia.MetricSpec(
            name="net_benefit",
            target="recidia_actuarial.metrics:net_benefit",
            summary="True positives a person, less false positives at the odds of the threshold",
            bounds=(-inf, 1),
        ),
    ]
