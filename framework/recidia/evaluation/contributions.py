"""Collects what components bring to the report. One that fails costs its own part only."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from attrs import evolve, frozen

from recidia.errors import RecidiaError, RecidiaWarning, cause_of, listed
from recidia.estimators.design import column_kind
from recidia.estimators.evidence import Evidence, HeldOut
from recidia.estimators.predictor import Predictor
from recidia.evaluation.candidates import PLAIN_ENCODER, Candidate
from recidia.evaluation.choices import Choice, choices_of
from recidia.evaluation.evaluation import Evaluation
from recidia.evaluation.fits import Fits
from recidia.exhibits import Exhibit, Item, ReportContext
from recidia.protocols import Reports, has
from recidia.registry import default_registry

Items = list[Item]
_EXPLAINED_ROWS = 200
_BACKGROUND_ROWS = 50
# On indicators, a fit that nobody asked for can cost more than the whole cross-validation.
_MOST_ROWS_FOR_TWIN = 30_000
_MOST_TERMS_FOR_TWIN = 500
_MOST_CELLS_FOR_TWIN = 5_000_000


@frozen(eq=False)
class Contribution:
    """The items of one component, made with or about `candidate` if there is one, and what went wrong."""

    source: Choice
    candidate: Candidate | None
    items: Items
    failure: str = ""
    warnings: tuple[str, ...] = ()


def contribution(
    source: Choice, candidate: Candidate | None, make: Callable[[], Iterable[Item]]
) -> Contribution:
    """What `make` returns, or why it could not."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            items, failure = list(make()), ""
            if strays := [item for item in items if not isinstance(item, Item)]:
                raise RecidiaError(f"It returned {type(strays[0]).__name__}, not Exhibit or Finding.")
        except (Exception, SystemExit) as error:
            items, failure = [], cause_of(error) or type(error).__name__
    said = dict.fromkeys(str(w.message) for w in caught if issubclass(w.category, RecidiaWarning))
    return Contribution(source, candidate, items, failure, tuple(said))


def prepare_reporters(evaluation: Evaluation, fits: Fits) -> list[tuple[Choice, Candidate]]:
    """Each encoder and model that has `report_items`, with the selected or its best candidate, all fitted at once."""
    best: dict[str, tuple[Choice, Candidate]] = {}
    for candidate in (evaluation.selected, *evaluation.ranked):
        if candidate in fits:
            for choice in (candidate.model, candidate.encoder):
                if choice is not None and has(choice.build(), Reports):
                    best.setdefault(f"{choice.spec.kind} {choice.label}", (choice, candidate))
    explained = [evaluation.selected] if evaluation.settings.explainers else []
    fits.prepare(*dict.fromkeys([*explained, *(candidate for _, candidate in best.values())]))
    return list(best.values())


def from_components(evaluation: Evaluation, fits: Fits) -> list[Contribution]:
    """What the encoders and models bring."""

    def items(choice: Choice, candidate: Candidate) -> Items:
        predictor, settings = fits.predictor(candidate), evaluation.settings
        rows = fits.rows(predictor.columns)
        if choice is candidate.model:
            component, X = predictor.model, predictor.model_input(rows.frame)
        else:
            component, X = predictor.encoder, rows.frame[list(predictor.features)]
        return list(
            component.report_items(
                ReportContext(
                    X, rows.observed, settings.horizons, settings.min_group, causes=evaluation.data.causes
                )
            )
        )

    return [contribution(*pair, partial(items, *pair)) for pair in prepare_reporters(evaluation, fits)]


def from_explainers(evaluation: Evaluation, fits: Fits) -> list[Contribution]:
    """Each explainer, on the selected candidate, or else the best that has features and what the explainer needs."""
    contributions = []
    for explainer in evaluation.settings.explainers:
        needs = set(explainer.spec.needs)
        preferred = (evaluation.selected, *evaluation.ranked)
        suited = (c for c in preferred if c.features and needs <= set(c.model.spec.provides))
        if candidate := next(suited, None):
            contributions.append(
                contribution(
                    explainer, candidate, partial(_explained, evaluation, fits, explainer, candidate)
                )
            )
    return contributions


def _explained(evaluation: Evaluation, fits: Fits, choice: Choice, candidate: Candidate) -> Items:
    explainer, evidence = choice.build(), evidence_of(evaluation, fits, candidate)
    if hasattr(explainer, "report_items"):
        return list(explainer.report_items(evidence))
    shuffled = evidence.X.sample(min(len(evidence.X), _EXPLAINED_ROWS), random_state=evidence.seed)
    explanation = explainer.explain(evidence.predictor, shuffled, background=shuffled[-_BACKGROUND_ROWS:])
    return [Exhibit(choice.spec.name, choice.spec.summary, _summarised(explanation, shuffled))]


def _summarised(explanation: object, X: pd.DataFrame) -> pd.DataFrame:
    """Values for each person and feature become a mean size for each feature, since rows must not be shown."""
    values = np.asarray(getattr(explanation, "values", explanation))
    if values.shape == X.shape:
        sizes = pd.DataFrame({"feature": X.columns, "mean_absolute_value": np.abs(values).mean(axis=0)})
        return sizes.sort_values("mean_absolute_value", ascending=False, ignore_index=True)
    if isinstance(explanation, pd.DataFrame) and len(explanation) != len(X):
        return explanation
    raise RecidiaError(f"Its result has the shape ({listed(values.shape)}). Give it a `report_items` method.")


def evidence_of(evaluation: Evaluation, fits: Fits, candidate: Candidate) -> Evidence:
    predictor = fits.predictor(candidate)
    rows = fits.rows(predictor.columns)

    def unencoded() -> Predictor | None:
        if evaluation.external or candidate.key[0] == PLAIN_ENCODER:
            return None
        twin = next((c for c in evaluation.done if c.key == (PLAIN_ENCODER, candidate.model.label)), None)
        kinds = (column_kind(values) for _, values in rows.frame.items())
        terms, size = sum(len(levels) if kind == "nominal" else 1 for kind, levels in kinds), len(rows.frame)
        costly = (
            size > _MOST_ROWS_FOR_TWIN or terms > _MOST_TERMS_FOR_TWIN or size * terms > _MOST_CELLS_FOR_TWIN
        )
        if twin is None and costly:
            return None
        (plain,) = choices_of("encoder", [PLAIN_ENCODER], default_registry())
        return fits.predictor(twin or evolve(candidate, encoder=plain))

    def held_out() -> Iterator[HeldOut]:
        for fitted, test in fits.held_out(candidate):
            yield HeldOut(fitted, test.frame, test.observed, test.persons)

    settings = evaluation.settings
    return Evidence(
        predictor, rows.frame, rows.observed, settings.min_group, settings.seed, unencoded, held_out
    )
