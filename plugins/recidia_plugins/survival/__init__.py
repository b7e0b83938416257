"""Built-in models of the time to an event."""

import sys
from typing import Any

from recidia import ModelSpec, hookimpl


def _model(name: str, target: str, summary: str, *provides: str, **fields: Any) -> ModelSpec:
    return ModelSpec(
        name,
        f"{__name__}.{target}",
        summary,
        outcomes=("survival",),
        provides=("curves", *provides),
        **fields,
    )


@hookimpl
def recidia_models() -> list[ModelSpec]:
    return [
        _model(
            "cox",
            "cox:Cox",
            "Cox proportional-hazards regression",
            "summary",
            "exact_shap",
            label="Cox regression",
            transparency=2,
            reference="Cox (1972); Efron (1977)",
            default_for={"survival": range(sys.maxsize)},
        ),
        _model(
            "fine_gray",
            "fine_gray:FineGray",
            "Regression of the cumulative incidence under competing events",
            "summary",
            "exact_shap",
            label="Fine-Gray regression",
            transparency=2,
            reference="Fine and Gray (1999)",
        ),
        _model(
            "survival_forest",
            "forest:SurvivalForest",
            "Random survival forest",
            "exact_shap",
            label="Random survival forest",
            reference="Ishwaran, Kogalur, Blackstone and Lauer (2008)",
            kit_options={"n_estimators": 20},
            default_for={"survival": range(200, sys.maxsize)},
        ),
        _model(
            "deepsurv",
            "deepsurv:DeepSurv",
            "Neural network with proportional hazards",
            label="DeepSurv",
            requires="torch",
            kit_options={"networks": 1, "max_epochs": 20},
            reference="Katzman and others (2018)",
        ),
        _model(
            "aft",
            "aft:AcceleratedFailureTime",
            "Weibull, log-normal or log-logistic regression of the time",
            "summary",
            "exact_shap",
            label="Accelerated failure time model",
            transparency=2,
        ),
    ]
