"""One person's page, and a saved model's summary for a notebook."""

import numpy as np
import pandas as pd
from attrs import frozen
from jinja2 import Environment, PackageLoader, StrictUndefined

from recidia.arrays import Array
from recidia.audit.spans import named_unit
from recidia.cohort.settings import ELAPSED
from recidia.errors import RecidiaError, listed
from recidia.estimators.options import whole_option
from recidia.levels import level_key
from recidia.saving.population import Spread
from recidia.saving.stored_model import StoredModel, reasons_explainer
from recidia.scoring.intake import Intake, People
from recidia.scoring.scores import scores

_MOST_REASONS = 8
_CURVE_POINTS = 48
_templates = Environment(
    loader=PackageLoader("recidia.scoring"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
)


@frozen
class _Input:
    """`pull` is how far it moves the risk from a typical person's, as a share of the largest."""

    label: str
    value: str
    typical: str
    pull: float


def model_summary(model: StoredModel) -> str:
    return _templates.get_template("model.html").render(model=model, record=model.validation)


def person_page(model: StoredModel, intake: Intake, id: object, row: int | None) -> str:
    person, row = _chosen(intake, id, row)
    (problem,), predictor, outcome = person.problems.text, model.predictor, model.schema.outcome
    if person.problems.withheld[0]:
        raise RecidiaError(f"The person in row {row} gets no risk: {problem}. Correct their record.")
    scored = scores(model, person).iloc[0]
    risks = scored[[name for name in scored.index if name != model.schema.id][: len(predictor.horizons) or 1]]
    pulls = reasons_explainer().contributions(model, person.X).iloc[0] if predictor.columns else pd.Series()
    pulls, labels = pulls / (pulls.abs().max() or 1), model.schema.options.labels
    inputs = [
        _Input(
            labels.get(name, name.replace("_", " ")),
            _shown(person.X[name].iloc[0]),
            _typical(spread),
            pulls[name],
        )
        for name, spread in model.profile.items()
    ]
    unit = named_unit(outcome, labels)
    within = [f"{'within' if unit else 'by time'} {_length(time, unit)}" for time in predictor.horizons]
    so_far = person.X[ELAPSED].to_numpy() if ELAPSED in person.X else person.after
    return _templates.get_template("person.html").render(
        who=f"Row {row}"
        if person.ids is None
        else f"{labels.get(str(person.ids.name), 'Person')} {person.ids.iloc[0]}",
        record=model.validation,
        event=outcome.label or "the event",
        unit=unit or "time",
        risks=list(zip(within or [""], risks, model.validation["base_rates"], strict=True)),
        after=_length(so_far[0], unit) if so_far is not None and so_far[0] else None,
        level=scored.get("risk_level"),
        points=scored.get("points"),
        problem=scored["problem"],
        findings=model.findings,
        curves=_curves(model, person),
        reasons=[
            item
            for item in sorted(inputs, key=lambda i: -abs(i.pull))[:_MOST_REASONS]
            if abs(item.pull) > 0.005
        ],
        inputs=inputs,
    )


def _length(time: float, unit: str | None) -> str:
    return f"{time:,g} {unit.removesuffix('s') if time == 1 else unit}" if unit else f"{time:,g}"


def _chosen(intake: Intake, id: object, row: int | None) -> tuple[People, int]:
    """The one record that is asked for, and its row."""
    found: dict[int, People] = {}
    start = 1
    row = None if row is None else whole_option("row", row)
    for people in intake:
        fits = np.ones(len(people.X), dtype=bool) if row is None else np.arange(len(people.X)) + start == row
        if id is not None:
            if people.ids is None:
                raise RecidiaError(
                    "The study or these data have no id column. Choose the person with `row`, or --row."
                )
            fits &= _is(people.ids, id)
        found |= {start + int(at): people.take(np.array([at])) for at in np.flatnonzero(fits)[:9]}
        start += len(people.X)
    if not found:
        asked = " and ".join(
            [f"the id {id!r}"] * (id is not None) + [f"the row number {row}"] * (row is not None)
        )
        raise RecidiaError(f"None of the {intake.rows:,} records has {asked}. Write it as the data do.")
    if len(found) > 1:
        way = "`id` or `row` (--id, --row)" if id is None else "`row`, or --row"
        raise RecidiaError(f"The rows {listed(found)} could all be meant. Choose one with {way}.")
    ((number, person),) = found.items()
    return person, number


def _is(ids: pd.Series, wanted: object) -> Array:
    """Text ids must match as written, since 007 and 7 may be two people."""
    if ids.dtype.kind in "iuf":
        return (ids.map(level_key) == level_key(wanted)).to_numpy(dtype=bool)
    return (ids.astype("string").str.strip() == str(wanted).strip()).to_numpy(dtype=bool, na_value=False)


def _shown(value: object) -> str:
    if isinstance(value, float):
        return "blank" if np.isnan(value) else f"{value:.7g}"
    return str(value)


def _typical(spread: Spread) -> str:
    """The median, or the commonest level."""
    counts = spread.counts[:-1]
    if not counts.sum():
        return "blank"
    middle = int(np.searchsorted(counts.cumsum(), counts.sum() / 2))
    if spread.is_numeric:
        return _shown(float(spread.edges[middle]))
    return str(spread.levels[middle if spread.kind == "ordinal" else counts.argmax()])


@frozen(eq=False)
class _Curves:
    """The person's risk and that of typical people at `times`, on an axis that runs up to `top`."""

    times: Array
    own: Array
    typical: Array
    top: float


def _curves(model: StoredModel, person: People) -> _Curves | None:
    predictor, typical = model.predictor, model.typical_people()
    if not predictor.horizons:
        return None
    if ELAPSED in typical:
        typical[ELAPSED] = person.X[ELAPSED].iloc[0]
    times = np.linspace(0, predictor.horizons[-1], _CURVE_POINTS + 1)[1:]

    def risks(X: pd.DataFrame, times: Array) -> Array:
        after = None if person.after is None else person.after.repeat(len(X))
        return np.append(0, predictor.predict_risk(X, times, after).mean(axis=0))

    try:
        own = risks(person.X, times)
    except RecidiaError:  # it predicts at its horizons only
        own = risks(person.X, times := np.array(predictor.horizons))
    usual = risks(typical, times)
    return _Curves(np.append(0, times), own, usual, min(1, np.ceil(max(own[-1], usual[-1], 0.01) * 5) / 5))
