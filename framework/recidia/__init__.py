"""Recidia: predict whether and when people reoffend, and see whom the model gets wrong."""

from importlib import import_module

__version__ = "0.2.0"

# Imported on first use, so that listing plugins and `--help` load no numeric library. `make stubs` writes the
# same names into `__init__.pyi`, for type checkers.
_MODULES = {
    "cohort.dataset": ("Dataset",),
    "cohort.definitions": ("Records",),
    "cohort.settings": ("Features", "Outcome"),
    "errors": ("RecidiaError", "RecidiaWarning"),
    "estimators.factory": ("encoder", "explainer", "model"),
    "estimators.metric": ("metric",),
    "evaluation.splits": ("Validation",),
    "experiment": ("Experiment",),
    "hooks": ("hookimpl",),
    "registry": ("Registry", "register"),
    "result": ("Result",),
    "scoring.saved_model": ("SavedModel", "load"),
    "specs": ("DiagnosticSpec", "EncoderSpec", "ExplainerSpec", "MetricSpec", "ModelSpec", "Use", "use"),
    "study": ("Study",),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'recidia' has no attribute {name!r}")
    return getattr(import_module(f"recidia.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
