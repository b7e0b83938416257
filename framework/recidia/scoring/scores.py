"""The table that `predict` gives."""

from typing import Protocol, cast

import numpy as np
import pandas as pd

from recidia.arrays import Array
from recidia.errors import RecidiaError
from recidia.estimators.capabilities import AddsColumns, PredictsEver
from recidia.estimators.options import whole_option
from recidia.estimators.timed import Timed
from recidia.protocols import HasIntervals, has
from recidia.saving.stored_model import StoredModel, reasons_explainer
from recidia.scoring.intake import People


def scores(model: StoredModel, people: People, intervals: bool = False, reasons: int = 0) -> pd.DataFrame:
    """A row for each person: the id, the risks and what goes with them, and `problem`."""
    if intervals and not has(model.predictor.model, HasIntervals):
        raise RecidiaError(
            f"{model.predictor.name} gives no credible intervals. Save a Bayesian model to get them."
        )
    kept = np.flatnonzero(~people.problems.withheld)
    if len(kept) == len(people.X):
        scored = people
    elif len(kept):
        scored = people.take(kept)
    else:  # an invented person shows which columns there are
        after = None if people.after is None else np.zeros(1)
        scored = People(None, model.typical_people()[:1], after, people.problems)
    encoded = model.predictor.encode(scored.X)
    table = pd.DataFrame(_risk_columns(model, scored, encoded, intervals))
    unfollowed = kept[model.predictor.extrapolated(scored.X, encoded)[: len(kept)]]
    people.problems.add(
        unfollowed, "almost nobody like this was followed to the horizon, so the risk is extrapolated"
    )
    if whole_option("reasons", reasons, least=0):
        why = reasons_explainer().reasons(model, scored.X, reasons)
        table = pd.concat([table, why.reset_index(drop=True)], axis=1)
    if len(kept) < len(people.X):
        text = [name for name, cells in table.items() if cells.dtype.kind not in "biuf"]
        whole = dict.fromkeys(table.select_dtypes("integer"), "Int64")
        table = table[: len(kept)].astype(whole).set_axis(kept).reindex(range(len(people.X)))
        table = table.fillna(dict.fromkeys(text, ""))
    table["problem"] = people.problems.text
    if people.ids is not None:
        name = str(people.ids.name)
        table.insert(0, f"{name} (id)" if name in table else name, people.ids.array)
    return table


def _risk_columns(
    model: StoredModel, people: People, encoded: pd.DataFrame, intervals: bool
) -> dict[str, Array]:
    predictor, X = model.predictor, people.X
    names = [f"risk_{horizon:.10g}" for horizon in predictor.horizons] or ["risk"]
    later = {} if people.after is None else {"after": people.after}
    risk, given = predictor.risk(X, encoded, people.after), predictor.model_input(X, encoded)
    columns = dict(zip(names, risk.T, strict=True))
    if intervals:
        horizons = [list(predictor.horizons)] if predictor.horizons else []
        bounds = cast(_Intervals, predictor.model).predict_interval(given, *horizons, **later)
        low, high = (model.recalibrated(np.reshape(bound, risk.shape)).T for bound in bounds)
        for name, lows, highs in zip(names, low, high, strict=True):
            columns |= {f"{name}_low": lows, f"{name}_high": highs}
    competes = isinstance(predictor.model, Timed) and predictor.model.causes_ > 1
    if later and not competes and has(predictor.model, PredictsEver):
        ever = predictor.model.ever_risk(given, after=people.after)
        parts = {"estimate": "ever_risk"} | (
            {end: f"ever_risk_{end}" for end in ("low", "high")} if intervals else {}
        )
        columns |= {name: ever[part].to_numpy() for part, name in parts.items()}
    if has(predictor.model, AddsColumns):
        columns |= predictor.model.prediction_columns(given)
    if model.risk_levels is not None:
        columns["risk_level"] = model.risk_levels.names_of(risk[:, -1])
    return columns


class _Intervals(Protocol):
    def predict_interval(
        self, X: pd.DataFrame, *horizons: list[float], **later: Array
    ) -> tuple[Array, Array]: ...
