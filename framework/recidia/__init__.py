"""Recidia: predict whether and when people reoffend, and see whom the model gets wrong."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from recidia.errors import RecidiaError, RecidiaWarning
from recidia.hooks import hookimpl
from recidia.registry import Registry, register
from recidia.specs import DiagnosticSpec, EncoderSpec, ExplainerSpec, MetricSpec, ModelSpec, Use, use

if TYPE_CHECKING:
    from recidia.cohort.dataset import Dataset
    from recidia.cohort.settings import Features, Outcome
    from recidia.estimators.factory import encoder, explainer, model
    from recidia.estimators.metric import metric
    from recidia.evaluation.splits import Validation
    from recidia.experiment import Experiment
    from recidia.result import Result
    from recidia.scoring.saved_model import SavedModel, load
    from recidia.study import Study

__version__ = "0.1.0"

__all__ = [
    "Dataset",
    "DiagnosticSpec",
    "EncoderSpec",
    "Experiment",
    "ExplainerSpec",
    "Features",
    "MetricSpec",
    "ModelSpec",
    "Outcome",
    "RecidiaError",
    "RecidiaWarning",
    "Registry",
    "Result",
    "SavedModel",
    "Study",
    "Use",
    "Validation",
    "encoder",
    "explainer",
    "hookimpl",
    "load",
    "metric",
    "model",
    "register",
    "use",
]

# Imported on first use, so that listing plugins and `--help` load no numeric library.
_LAZY = {
    "Dataset": "cohort.dataset",
    "Experiment": "experiment",
    "Features": "cohort.settings",
    "Outcome": "cohort.settings",
    "Result": "result",
    "SavedModel": "scoring.saved_model",
    "Study": "study",
    "Validation": "evaluation.splits",
    "encoder": "estimators.factory",
    "explainer": "estimators.factory",
    "metric": "estimators.metric",
    "load": "scoring.saved_model",
    "model": "estimators.factory",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'recidia' has no attribute {name!r}")
    return getattr(import_module(f"recidia.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return __all__
