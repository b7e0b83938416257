"""The five hooks. A plugin implements any of them, under the entry-point group `recidia`."""

import pluggy

from recidia.specs import DiagnosticSpec, EncoderSpec, ExplainerSpec, MetricSpec, ModelSpec

hookspec = pluggy.HookspecMarker("recidia")
hookimpl = pluggy.HookimplMarker("recidia")


@hookspec
def recidia_encoders() -> list[EncoderSpec]:  # type: ignore[empty-body]
    """Encoders turn the user's columns into numbers."""


@hookspec
def recidia_models() -> list[ModelSpec]:  # type: ignore[empty-body]
    """Models turn those numbers into risks."""


@hookspec
def recidia_metrics() -> list[MetricSpec]:  # type: ignore[empty-body]
    """Metrics score risks against outcomes."""


@hookspec
def recidia_explainers() -> list[ExplainerSpec]:  # type: ignore[empty-body]
    """Explainers say why a fitted model predicts what it does."""


@hookspec
def recidia_diagnostics() -> list[DiagnosticSpec]:  # type: ignore[empty-body]
    """Diagnostics turn a study's predictions into the tables, figures and findings of its audit."""
