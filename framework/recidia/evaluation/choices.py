"""Resolves what a user lists, by name or as an object, into something that can be built anywhere."""

from collections.abc import Iterable, Mapping
from typing import Any

from attrs import evolve, frozen
from sklearn.base import BaseEstimator, clone

from recidia.errors import RecidiaError
from recidia.estimators.factory import build
from recidia.estimators.fitting import takes
from recidia.estimators.horizons import AtHorizons
from recidia.estimators.metric import Metric
from recidia.estimators.models import SurvivalModel
from recidia.registry import Registry
from recidia.specs import (
    OUTCOMES,
    DiagnosticSpec,
    EncoderSpec,
    ExplainerSpec,
    MetricSpec,
    ModelSpec,
    Spec,
    Use,
)

BASELINE = "baseline"


@frozen(eq=False)
class Choice:
    """A listed component. `prototype` is the user's own object, where they gave one."""

    label: str
    spec: Spec
    use: Use
    prototype: Any = None

    def build(self, **options: Any) -> Any:
        if self.prototype is not None:
            return clone(self.prototype, safe=False)
        if isinstance(self.spec, MetricSpec):
            return Metric(self.spec, self.use.options, self.label)
        return build(self.spec, {**self.use.options, **options})

    def as_default(self) -> "Choice":
        """As a study that names no component of this kind gets it."""
        return evolve(self, use=evolve(self.use, options=self.spec.default_options))

    def check(self) -> None:
        """Refuse a mistyped option or grid. Raises nothing else, so call it on a spec that loads."""
        if self.prototype is None:
            self.spec.check_options([*self.use.options, *self.use.tune])
        for option, values in self.use.tune.items():
            if isinstance(values, str | Mapping) or not isinstance(values, Iterable) or not list(values):
                raise RecidiaError(f"`tune` of {self.spec.name!r} needs a list of values for {option!r}.")


def choices_of(kind: str, listed: Iterable[Any], registry: Registry) -> list[Choice]:
    """Resolve each entry. A name listed twice counts once, and objects that look alike are numbered."""
    choices: dict[str, Choice] = {}
    for entry in listed:
        if isinstance(entry, str | Mapping | Use):
            spec = registry.find(kind, (use := Use.of(entry)).name).spec
            use = _titled(use, spec)
            choices.setdefault(use.label, Choice(use.label, spec, use))
        else:
            choice = _of_object(kind, entry, registry)
            if choice.label == BASELINE and BASELINE in choices:
                continue
            twins = sum(label.partition(" #")[0] == choice.label for label in choices)
            choice = evolve(choice, label=f"{choice.label} #{twins + 1}") if twins else choice
            choices[choice.label] = choice
    return list(choices.values())


def _titled(use: Use, spec: Spec) -> Use:
    """A `label` is for readers, unless the component has an option of that name."""
    if "label" not in use.options or (not spec.missing_packages() and takes(spec.load(), "label")):
        return use
    options = dict(use.options)
    return evolve(use, title=str(options.pop("label")), options=options)


def _of_object(kind: str, given: Any, registry: Registry) -> Choice:
    if isinstance(given, Metric):
        use = Use(given.spec.name, given.options)
        return Choice(use.label, given.spec, use)
    if isinstance(given, Spec):
        return Choice(given.name, given, Use(given.name))
    if kind == "diagnostic" and callable(given):
        name = given.__name__.strip("<>")
        return Choice(name, DiagnosticSpec(name, given, name), Use(name))
    if kind == "metric" and callable(given):
        raise RecidiaError(
            f"The metric {given!r} does not say which way is better. "
            "List rc.MetricSpec(name=..., target=function, summary=..., higher_is_better=...) instead."
        )
    if isinstance(given, type):
        raise RecidiaError(f"{given.__name__} is a class. List an instance: {given.__name__}().")
    given = given.classifier if isinstance(given, AtHorizons) else given
    entry = registry.entry_of(given)
    spec = entry.spec if entry else _inferred_spec(kind, given)
    shown = " ".join(repr(given).split()) if isinstance(given, BaseEstimator) else "()"
    options = shown[shown.find("(") :].replace("'", "")
    label = spec.name + (options if 2 < len(options) <= 60 else "")
    return Choice(label, spec, Use(spec.name), given)


def _inferred_spec(kind: str, given: Any) -> Spec:
    name, target = type(given).__name__, type(given)
    if kind == "encoder" and hasattr(given, "transform"):
        return EncoderSpec(name, target, name)
    if kind == "explainer" and hasattr(given, "explain"):
        return ExplainerSpec(name, target, name, outcomes=OUTCOMES)
    methods = {"binary": "predict_proba", "survival": "predict_risk"}
    if kind == "model" and (outcomes := [key for key, method in methods.items() if hasattr(given, method)]):
        provides = ["curves"] if isinstance(given, SurvivalModel) else []
        return ModelSpec(name, target, name, outcomes=outcomes, provides=provides)
    needed = {
        "encoder": "`transform`",
        "explainer": "`explain`",
        "model": "`predict_proba` or `predict_risk`",
    }
    raise RecidiaError(
        f"{given!r} is no {kind}. List a name, or an object with {needed.get(kind, 'a spec')}."
    )
