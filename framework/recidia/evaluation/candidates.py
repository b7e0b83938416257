"""Pairs encoders with models, and checks that the pairs can work before anything is fitted."""

from collections.abc import Iterable, Sequence

from attrs import frozen

from recidia.cohort.dataset import Dataset
from recidia.errors import RecidiaError, listed, suggest
from recidia.estimators.predictor import raw_columns
from recidia.evaluation.choices import BASELINE, Choice
from recidia.specs import ModelSpec

PLAIN_ENCODER = "none"


@frozen(eq=False)
class Candidate:
    """An encoder and a model, on some of the features. A model that takes none, or raw ones, has no encoder.

    Examples
    --------
    >>> def names(context):
    ...     return [Exhibit("names", "Candidates", pd.DataFrame({"model": [c.label for c in context.candidates]}))]
    >>> data = rc.Dataset(pd.DataFrame({"arrest": [0, 1, 0] * 20}), rc.Outcome("arrest"))
    >>> result = rc.Experiment(data, models=[], diagnostics=[rc.DiagnosticSpec("names", names, "Names")]).run()
    >>> result.table("names")["model"].tolist()
    ['baseline']
    """

    encoder: Choice | None
    model: Choice
    features: tuple[str, ...]

    @property
    def key(self) -> tuple[str, str]:
        """The `encoder` and `model` of its rows in every frame."""
        return self.encoder.label if self.encoder else PLAIN_ENCODER, self.model.label

    @property
    def label(self) -> str:
        return self.model.label if self.key[0] == PLAIN_ENCODER else f"{self.model.label} + {self.key[0]}"

    @property
    def is_baseline(self) -> bool:
        return self.model.label == BASELINE

    @property
    def is_instrument(self) -> bool:
        return "instrument" in self.model.spec.provides

    @property
    def transparency(self) -> int:
        return self.model.spec.transparency if isinstance(self.model.spec, ModelSpec) else 0

    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.features, *raw_columns(self.model.build())]))


def named(candidates: Iterable[Candidate], model: str | None, encoder: str | None = None) -> list[Candidate]:
    """Those that the names mean, in their order. A plain name also matches a candidate that has options."""
    found = list(candidates)
    if encoder is not None:
        exact = [c for c in found if c.key[0] == encoder]
        found = exact or [c for c in found if c.encoder and c.encoder.spec.name == encoder]
    if model is not None:
        exact = [c for c in found if model in (c.model.label, c.label, c.model.use.title)]
        found = exact or [c for c in found if model in (c.model.spec.name, c.model.use.name)]
    return found


def pair_up(data: Dataset, encoders: Sequence[Choice], models: Sequence[Choice]) -> list[Candidate]:
    """Every pair, an encoder's pairs together, so that they share each fold's encoding."""
    kind = data.observed.kind
    for choice in (*encoders, *models):
        if kind == "binary" and kind not in choice.spec.outcomes:
            raise RecidiaError(
                f"The {choice.spec.kind} {choice.label!r} predicts when, but the outcome has no time. "
                "Give the outcome a `time`, or leave it out."
            )
    specs = {model: model.spec for model in models if isinstance(model.spec, ModelSpec)}
    raw = [model for model, spec in specs.items() if spec.raw_features]
    encoded = [model for model, spec in specs.items() if spec.encoded and not spec.raw_features]
    if (encoded or raw) and not len(data.X.columns):
        raise RecidiaError(
            f"The models {listed(model.label for model in encoded + raw)} need features, and the study lists none. "
            "List them under `features`."
        )
    pairs = [Candidate(None, model, ()) for model in models if model not in encoded + raw]
    pairs += [Candidate(None, model, _features(data, model)) for model in raw]
    for encoder in encoders:
        suited = [model for model in encoded if set(model.spec.needs) <= set(encoder.spec.provides)]
        pairs += [Candidate(encoder, model, _features(data, encoder, model)) for model in suited]
    for model in encoded:
        if not any(pair.model is model for pair in pairs):
            wanted = f"that provides {listed(model.spec.needs)}" if model.spec.needs else "such as 'none'"
            raise RecidiaError(f"The model {model.label!r} needs an encoder {wanted}. Add one to `encoders`.")
    return pairs


def _features(data: Dataset, *choices: Choice) -> tuple[str, ...]:
    features = data.X.columns.tolist()
    known = {name: [name] for name in features} | dict(data.feature_sets)
    for limit in (choice.use.features for choice in choices):
        for name in set(limit) - known.keys():
            raise RecidiaError(f"{name!r} is neither a feature set nor a feature. {suggest(name, known)}")
        if limit:
            allowed = {column for name in limit for column in known[name]}
            features = [column for column in features if column in allowed]
    if not features:
        both = " and ".join(repr(choice.label) for choice in choices)
        raise RecidiaError(f"{both} have no feature in common. Widen `features`.")
    return tuple(features)
