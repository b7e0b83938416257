"""Built-in explainers."""

import sys
from typing import Any

from recidia import ExplainerSpec, hookimpl

_BOTH = ("binary", "survival")


def _explainer(name: str, target: str, summary: str, **fields: Any) -> ExplainerSpec:
    always = dict.fromkeys(_BOTH, range(sys.maxsize))
    return ExplainerSpec(name, f"{__name__}.{target}", summary, outcomes=_BOTH, default_for=always, **fields)


@hookimpl
def recidia_explainers() -> list[ExplainerSpec]:
    return [
        _explainer(
            "shap",
            "shapley:Shapley",
            "Each feature's share of each person's prediction; exact where the model allows",
            provides=("additive", "reasons"),
            reference="Shapley (1953); Lundberg and Lee (2017)",
        ),
        _explainer(
            "permutation",
            "permutation:Permutation",
            "How much worse held-out predictions get when a feature is shuffled",
            reference="Breiman (2001)",
        ),
        _explainer(
            "what_if",
            "what_if:WhatIf",
            "A profile's or a group's risk as one or two features vary",
            reference="Friedman (2001)",
        ),
    ]
