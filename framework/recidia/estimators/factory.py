"""Builds components by name."""

from collections.abc import Mapping, Sequence
from inspect import signature
from typing import Any

from recidia.estimators.horizons import AtHorizons
from recidia.estimators.metric import Metric
from recidia.registry import default_registry
from recidia.specs import MetricSpec, Spec


def build(spec: Spec, options: Mapping[str, object]) -> Any:
    spec.check_options(options)
    return Metric(spec, options) if isinstance(spec, MetricSpec) else spec.load()(**options)


def encoder(name: str, **options: object) -> Any:
    """An unfitted encoder: a scikit-learn transformer.

    Examples
    --------
    >>> import pandas as pd
    >>> encoder("one_hot").fit_transform(pd.DataFrame({"offence": ["drugs", "theft", "fraud"]})).columns.tolist()
    ['offence=drugs', 'offence=fraud', 'offence=theft']
    """
    return build(default_registry().find("encoder", name).spec, options)


def model(name: str, *, horizons: Sequence[float] | None = None, **options: object) -> Any:
    """An unfitted model. Given `horizons`, a classifier takes a time-to-event outcome.

    Examples
    --------
    >>> from lifelines.datasets import load_rossi
    >>> rossi = load_rossi().rename(columns={"week": "time", "arrest": "event"})
    >>> cox = model("cox").fit(rossi[["age", "prio"]], rossi[["time", "event"]])
    >>> cox.summary()["ratio"].round(2).to_dict()
    {'age': 0.93, 'prio': 1.1}
    """
    spec = default_registry().find("model", name).spec
    if horizons is None:
        return build(spec, options)
    if "survival" not in spec.outcomes:
        return AtHorizons(build(spec, options), horizons)
    # A model with whole curves answers for any horizon, so it need not be told.
    wanted = {"horizons": horizons} if "horizons" in signature(spec.load()).parameters else {}
    return build(spec, options | wanted)


def explainer(name: str, **options: object) -> Any:
    """An explainer, used as `explainer.explain(model, X, background=...)`.

    Examples
    --------
    >>> from lifelines.datasets import load_rossi
    >>> X, y = load_rossi()[["age", "prio"]], load_rossi()["arrest"]
    >>> explainer("shap").explain(model("logistic").fit(X, y), X[:5], background=X).values.shape
    (5, 2)
    """
    return build(default_registry().find("explainer", name).spec, options)
