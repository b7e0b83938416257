"""Built-in models of the time to an event."""

import sys
from functools import partial

from recidia import ModelSpec, hookimpl

_REGRESSION = ("curves", "summary", "exact_shap")
_model = partial(ModelSpec, outcomes=("survival",))


@hookimpl
def recidia_models() -> list[ModelSpec]:
    return [
        _model(
            "cox",
            f"{__name__}.cox:Cox",
            "Cox proportional-hazards regression",
            provides=_REGRESSION,
            label="Cox regression",
            transparency=2,
            reference="Cox (1972); Efron (1977)",
            default_for={"survival": range(sys.maxsize)},
            default_options={"ridge": "auto"},
        ),
        _model(
            "flexible_cox",
            f"{__name__}.flexible:FlexibleCox",
            "Penalised Cox regression whose effects may bend and change over time",
            provides=("curves", "exact_shap"),
            label="Flexible Cox regression",
            reference="Gray (1992); MacKay (1992)",
            default_for={"survival": range(100_000)},
        ),
        _model(
            "fine_gray",
            f"{__name__}.fine_gray:FineGray",
            "Regression of the cumulative incidence under competing events",
            provides=_REGRESSION,
            label="Fine-Gray regression",
            transparency=2,
            reference="Fine and Gray (1999)",
        ),
        _model(
            "survival_forest",
            f"{__name__}.forest:SurvivalForest",
            "Random survival forest",
            provides=("curves", "exact_shap"),
            label="Random survival forest",
            reference="Ishwaran, Kogalur, Blackstone and Lauer (2008)",
            kit_options={"n_estimators": 20},
            default_for={"survival": range(5000, sys.maxsize)},
        ),
        _model(
            "deepsurv",
            f"{__name__}.deepsurv:DeepSurv",
            "Neural network with proportional hazards",
            provides=("curves",),
            label="DeepSurv",
            requires="torch",
            kit_options={"networks": 1, "max_epochs": 20},
            reference="Katzman and others (2018)",
        ),
        _model(
            "aft",
            f"{__name__}.aft:AcceleratedFailureTime",
            "Weibull, log-normal or log-logistic regression of the time",
            provides=_REGRESSION,
            label="Accelerated failure time model",
            transparency=2,
        ),
    ]
