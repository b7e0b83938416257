"""Item analysis: what each item of an instrument predicts alone, and how well it agrees with the rest."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from recidia.api import (
    EVERYONE,
    FIGURES,
    HEADING,
    Array,
    DiagnosticContext,
    Exhibit,
    Finding,
    Item,
    RecidiaError,
    at_last_horizon,
    column_kind,
    joined,
    level_codes,
    listed,
    ordered_numbers,
    side_by_side,
)
from recidia_plugins.instruments.diagnostics.scored import KEYS, Scored, scored
from recidia_plugins.instruments.statistics.effect_sizes import delong
from recidia_plugins.instruments.statistics.reliability import (
    alpha,
    alpha_without,
    item_total,
    pairwise_covariance,
)

ALL = "all"
_HEADINGS = {
    "auc": "AUC",
    "item_total": "Correlation with the rest",
    "alpha_without": "Alpha without it",
    "alpha": "Alpha",
}
_NO_YES = ["no", "yes", "false", "true", "n", "y"]


def items(context: DiagnosticContext) -> Iterator[Item]:
    rows = []
    for instrument in (own for own in scored(context) if own.options.items):
        try:
            answers = _answers(context, instrument)
        except RecidiaError as error:
            yield Finding(
                "caution", "bad_items", f"The `items` of {instrument.column!r} cannot be analysed. {error}"
            )
        else:
            rows += [
                [instrument.candidate.label, "", EVERYONE, *row]
                for row in _rows(context, instrument, answers)
            ]
    if not rows:
        return
    frame = pd.DataFrame(rows, columns=[*KEYS, "item", "metric", "people", *FIGURES]).astype(
        {"horizon": float}
    )
    exhibit = Exhibit(
        "items",
        "The instrument's items",
        frame.drop(columns="people"),
        "Each item's own AUC, its correlation with the sum of the other items, and Cronbach's alpha without it, with "
        "95% intervals. An instrument may predict well with a low alpha, as its items need not measure one thing.",
        people=frame["people"],
        rates=tuple(FIGURES),
        section="instrument",
        view=_view,
    )
    yield exhibit
    aucs = at_last_horizon(context.published(exhibit)).query("metric == 'auc'")
    if len(backwards := aucs["item"][aucs["high"] < 0.5].unique()):
        text = (
            f"Higher answers to {joined(map(context.words.column, backwards))} go with less risk. If they add to the "
            "score, check the scoring: such an item makes the instrument worse."
        )
        yield Finding("caution", "item_backwards", text)
    if len(idle := aucs["item"][(aucs["low"] <= 0.5) & (aucs["high"] >= 0.5)].unique()):
        text = f"Taken alone, {joined(map(context.words.column, idle))} did not clearly predict {context.words.event}."
        yield Finding("note", "item_does_not_predict", text)


def _answers(context: DiagnosticContext, instrument: Scored) -> dict[str, Array]:
    names = instrument.options.items or ()
    if isinstance(names, str) or len(set(names)) < 2:
        raise RecidiaError('Give two columns or more, as in ["item1", "item2"].')
    columns = context.data.columns(list(dict.fromkeys(names))).take(instrument.rows)
    return {str(name): _numbers(values) for name, values in columns.items()}


def _numbers(values: pd.Series) -> Array:
    """Numbers as they are, no and yes as 0 and 1, and an ordinal feature's words as their ranks."""
    kind, levels = column_kind(values)
    numbers = pd.to_numeric(pd.Series(levels, dtype=object), errors="coerce").to_numpy(float)
    if levels and not np.isnan(numbers).any():
        return np.asarray(np.append(numbers, np.nan)[level_codes(values, levels)])
    if kind != "nominal":
        return ordered_numbers(values, levels)
    if (level_codes(pd.Series(levels, dtype=object), _NO_YES) < 0).any():
        raise RecidiaError(
            f"{values.name!r} holds words ({listed(levels)}). List them in order under `features.ordinal`."
        )
    codes = level_codes(values, _NO_YES)
    return np.where(codes < 0, np.nan, codes % 2)


def _rows(
    context: DiagnosticContext, instrument: Scored, answers: dict[str, Array]
) -> Iterator[list[object]]:
    observed = context.observed.take(instrument.rows)
    matrix = np.column_stack(list(answers.values()))
    covariance = pairwise_covariance(matrix, observed.weights)

    def people(among: Array) -> float:
        """Kish's effective number, with a person's rows as one."""
        weight = np.bincount(context.person[instrument.rows], observed.weights * among)
        return float(weight.sum() ** 2 / (weight @ weight)) if among.any() else 0.0

    everyone = people(~np.isnan(matrix).all(axis=1))
    for position, (name, values) in enumerate(answers.items()):
        answered = ~np.isnan(values)
        rows, count = (
            (instrument.rows, everyone) if answered.all() else (instrument.rows[answered], people(answered))
        )
        # The AUC of an item on which few people differ from the rest would tell their outcomes.
        unusual = len(rows) - np.bincount(pd.factorize(values[answered])[0]).max(initial=0)
        for horizon in context.horizons:
            sample = context.sample(rows, horizon)
            yield [
                horizon,
                name,
                "auc",
                min(sample.rarer, unusual or np.inf),
                *delong(values[answered], sample),
            ]
        yield [None, name, "item_total", count, *item_total(covariance, position, count)]
        yield [None, name, "alpha_without", everyone, *alpha_without(covariance, position, everyone)]
    yield [None, ALL, "alpha", everyone, *alpha(covariance, everyone)]


def _view(frame: pd.DataFrame) -> pd.DataFrame:
    frame = at_last_horizon(frame)
    keys = {HEADING: frame["candidate"]} if frame["candidate"].nunique() > 1 else {}
    return side_by_side(
        frame, keys | {"Item": frame["item"].replace(ALL, "All items")}, frame["metric"].map(_HEADINGS)
    )
