"""What readers call each candidate. A name holds only what tells it from the study's others."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping

import numpy as np
from sklearn.base import BaseEstimator

from recidia.evaluation.candidates import PLAIN_ENCODER, Candidate
from recidia.evaluation.choices import Choice
from recidia.evaluation.evaluation import Evaluation


def choice_names(
    choices: Iterable[Choice], own_name: Callable[[Choice], str], column: Callable[[str], str] = str
) -> dict[str, str]:
    """By label. Those that would share a name add the options in which they differ."""
    plain = {choice: choice.use.title or own_name(choice) for choice in choices}
    names = {}
    for choice, name in plain.items():
        alike = [_options(other) for other in plain if plain[other] == name]
        differing = {
            key: value
            for key, value in _options(choice).items()
            if any(repr(options.get(key)) != repr(value) for options in alike)
        }
        names[choice.label] = with_options(name, differing, column)
    return _numbered(names)


def with_options(name: str, options: Mapping[str, object], column: Callable[[str], str]) -> str:
    return f"{name} ({'; '.join(_option(*item, column) for item in options.items())})" if options else name


def kind_name(choice: Choice) -> str:
    """What the component is, whatever its options."""
    name = choice.spec.name.replace("_", " ")
    return choice.spec.label or name[:1].upper() + name[1:]


def candidate_names(evaluation: Evaluation, column: Callable[[str], str]) -> dict[str, str]:
    """By the label of each candidate, model and encoder. `column` gives a column's name for readers."""
    every = list(evaluation.results)
    scores = {c.model: c.columns() for c in evaluation.done if c.is_instrument}
    models = choice_names(
        (c.model for c in every),
        lambda model: column(scores[model][0]) if len(scores.get(model, ())) == 1 else kind_name(model),
        column,
    )
    encoders = choice_names((c.encoder for c in every if c.encoder), kind_name)
    pairings, names = Counter(c.model.label for c in every), {}
    for candidate in every:
        encoder, model = candidate.key
        names[candidate.label] = models[model]
        if encoder != PLAIN_ENCODER and pairings[model] > 1:
            named = (
                encoders[encoder]
                if candidate.encoder and candidate.encoder.use.title
                else _lower(encoders[encoder])
            )
            names[candidate.label] += (
                " (nothing encoded)" if _is_plain(evaluation, candidate) else f" with {named}"
            )
    return encoders | {PLAIN_ENCODER: "Not encoded"} | models | _numbered(names)


def _is_plain(evaluation: Evaluation, candidate: Candidate) -> bool:
    """Whether its encoder changed nothing, so that it predicts as the same model without one does."""
    done, plain = evaluation.done, (PLAIN_ENCODER, candidate.model.label)
    twin = next((other for other in done if other.key == plain), None)
    if twin is None or candidate not in done:
        return False
    return all(
        np.allclose(a.test.risk, b.test.risk) for a, b in zip(done[candidate], done[twin], strict=True)
    )


def _options(choice: Choice) -> Mapping[str, object]:
    if isinstance(choice.prototype, BaseEstimator):
        return dict(choice.prototype.get_params(deep=False))
    return choice.use.settings


def _option(key: str, value: object, column: Callable[[str], str]) -> str:
    name = key.replace("_", " ")
    if key == "features":
        return f"on {_value(value, column)}"
    if key == "tune" and isinstance(value, Mapping):
        return f"{' and '.join(value).replace('_', ' ')} tuned"
    if value is None or isinstance(value, bool):
        return f"with {name}" if value else f"no {name}"
    return f"{name} {_value(value, column)}"


def _value(value: object, column: Callable[[str], str]) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{key} {_value(part, column)}" for key, part in value.items())
    if isinstance(value, list | tuple | np.ndarray):
        return ", ".join(_value(part, column) for part in value) or "none"
    return column(str(value)) if isinstance(value, str | int | float | np.number) else type(value).__name__


def _lower(name: str) -> str:
    return name[:1].lower() + name[1:] if name[1:2].islower() else name


def _numbered(names: dict[str, str]) -> dict[str, str]:
    seen = Counter[str]()

    def numbered(name: str) -> str:
        seen[name] += 1
        return name if seen[name] == 1 else f"{name} no. {seen[name]}"

    return {label: numbered(name) for label, name in names.items()}
