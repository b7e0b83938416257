"""Builds components by name."""

from collections.abc import Mapping, Sequence
from inspect import signature
from typing import Any

from recidia.estimators.horizons import AtHorizons
from recidia.estimators.metric import Metric
from recidia.registry import default_registry
from recidia.specs import MetricSpec, Spec


def build(spec: Spec, options: Mapping[str, Any]) -> Any:
    spec.check_options(options)
    return Metric(spec, options) if isinstance(spec, MetricSpec) else spec.load()(**options)


def encoder(name: str, **options: Any) -> Any:
    """An unfitted encoder: a scikit-learn transformer."""
    return build(default_registry().find("encoder", name).spec, options)


def model(name: str, *, horizons: Sequence[float] | None = None, **options: Any) -> Any:
    """An unfitted model. Given `horizons`, a classifier takes a time-to-event outcome."""
    spec = default_registry().find("model", name).spec
    if horizons is None:
        return build(spec, options)
    if "survival" not in spec.outcomes:
        return AtHorizons(build(spec, options), horizons)
    # A model with whole curves answers for any horizon, so it need not be told.
    wanted = {"horizons": horizons} if "horizons" in signature(spec.load()).parameters else {}
    return build(spec, options | wanted)


def explainer(name: str, **options: Any) -> Any:
    """An explainer, used as `explainer.explain(model, X, background=...)`."""
    return build(default_registry().find("explainer", name).spec, options)
