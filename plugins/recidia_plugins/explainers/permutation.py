"""The `permutation` explainer."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit
from sklearn.base import BaseEstimator

from recidia.api import (
    Array,
    Columns,
    Evidence,
    Exhibit,
    Finding,
    HeldOut,
    Observed,
    RecidiaError,
    Y,
    check_paired,
    forest_plot,
    listed,
    whole_option,
)
from recidia_plugins.explainers.attribution import cohort_values
from recidia_plugins.explainers.cost import BUDGET, prediction_cost
from recidia_plugins.explainers.model_view import CELLS_AT_ONCE, ModelView, mixed, one_horizon, some_rows
from recidia_plugins.explainers.overview import TOP

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ENOUGH_ROWS = 500
_MOST_ROWS = 10_000
_FEWEST_ROWS = 50
_MOST_SPLITS = 10


class Permutation(BaseEstimator):  # type: ignore[misc]
    """How much the Brier score of held-out rows rises when one feature is shuffled among them.

    Parameters
    ----------
    horizon
        For a time-to-event model: the time at which risks are scored. By default the model's last.
    repeats
        Shuffles of each feature. The report takes fewer where it is short of time.
    rows
        How many held-out rows the report scores. By default, as many as take a second or two.
    random_state
        Decides the shuffles.

    Examples
    --------
    >>> import recidia as rc
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["priors", "noise"])
    >>> y = X["priors"] > 0
    >>> Permutation().explain(rc.model("logistic").fit(X[:100], y[:100]), X[100:], y[100:])["feature"][0]
    'priors'
    """

    def __init__(
        self,
        horizon: float | None = None,
        repeats: int = 5,
        rows: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.horizon = horizon
        self.repeats = repeats
        self.rows = rows
        self.random_state = random_state

    def explain(
        self,
        model: object,
        X: Columns,
        y: "Y | None" = None,
        background: Columns | None = None,
        *,
        horizon: float | None = None,
        groups: ArrayLike | None = None,
    ) -> pd.DataFrame:
        """feature, importance, low, high: the most important first, with 95% intervals.

        `X` and `y` must be rows that the model was not fitted on. `groups` says which rows are one person.
        `background` is not used.
        """
        if y is None:
            raise RecidiaError(
                "Permutation importance needs the held-out rows' outcome: explain(model, X, y)."
            )
        check_paired(X, y)
        view = ModelView.of(model, X)
        frame, times = view.frame(X), view.times(one_horizon(horizon, self.horizon))[-1:]
        horizon = next(iter(times), None)
        observed = _outcome(view, y, horizon).given(frame, horizon)
        labels, weights = _held_out_labels([observed], horizon)
        if groups is not None:
            check_paired(X, groups, "X and groups")
        random, repeats = np.random.default_rng(self.random_state), whole_option("repeats", self.repeats)
        rises = _rises(view, frame, labels, weights, observed.weights, times, view.columns, repeats, random)
        return _summary(view.columns, *rises, weights, observed.person if groups is None else groups)

    def report_items(self, evidence: Evidence) -> list[Exhibit | Finding]:
        view = ModelView.of(evidence.predictor, evidence.X)
        times = view.times(one_horizon(self.horizon))[-1:]
        predictions = BUDGET / prediction_cost(view, len(evidence.X))
        features = view.columns
        if len(features) > TOP and predictions / len(features) < min(_ENOUGH_ROWS, len(evidence.X)):
            features = cohort_values(evidence.predictor, evidence).importance.index[:TOP].tolist()
        each = predictions / (len(features) + 1)
        wanted = (
            np.clip(each, _FEWEST_ROWS, _MOST_ROWS) if self.rows is None else whole_option("rows", self.rows)
        )
        splits = _enough_splits(evidence, self.rows or min(wanted, _ENOUGH_ROWS))
        held = sum(len(split.X) for split in splits)
        share = min(1, wanted / held)
        repeats = min(
            whole_option("repeats", self.repeats), self.repeats if self.rows else max(1, int(each / held))
        )
        labels, weights = _held_out_labels([split.observed for split in splits], next(iter(times), None))
        random, start, parts = np.random.default_rng(evidence.seed), 0, []
        for split in splits:
            rows = some_rows(len(split.X), np.ceil(share * len(split.X)), evidence.seed)
            fitted, at = ModelView.of(split.predictor, split.X), start + rows
            X = fitted.frame(split.X.iloc[rows])
            sizes = split.observed.weights[rows]
            rises = _rises(fitted, X, labels[at], weights[at], sizes, times, features, repeats, random)
            parts.append((*rises, weights[at], at if split.persons is None else split.persons[rows]))
            start += len(split.X)
        received, given, weights, persons = (np.concatenate(part) for part in zip(*parts, strict=True))
        # Nadeau and Bengio's correction: the folds' models share training rows, and train on each other's tests.
        overlap = len(weights) / (len(evidence.X) - len(splits[0].X)) if len(splits) > 1 else 0
        frame = _summary(features, received, given, weights, persons, 1 + overlap)
        caption = (
            f"The rise in the Brier score{''.join(f' by time {time:g}' for time in times)} when one feature is "
            f"shuffled among {len(weights):,} rows that the model was not fitted on, with 95% intervals. "
            "Where an interval includes 0, there is no clear sign that the feature helps. Features that "
            "carry the same information hide each other's importance."
        )
        if len(features) < len(view.columns):
            caption += f" Only the {TOP} features with the largest Shapley values were shuffled."
        alt = f"Permutation importance by feature. The most important are {listed(frame['feature'][:3])}."
        return [Exhibit("permutation", "What the predictions rely on", frame, caption, _draw, alt)]


def _outcome(view: ModelView, y: Y, horizon: float | None) -> Observed:
    classes = getattr(view.model, "classes_", [])
    if not isinstance(y, Observed) and np.ndim(y) == 1 and len(classes) == 2 and np.isin(y, classes).all():
        y = np.asarray(y) == classes[1]
    observed = Observed.of(y)
    if horizon is not None and observed.time is None:
        raise RecidiaError("A survival model needs y as a frame with the columns `time` and `event`.")
    return observed


def _held_out_labels(parts: list[Observed], horizon: float | None) -> tuple[Array, Array]:
    if horizon is not None and parts[0].censoring is None:
        # One curve of censoring for all the parts, since one small fold may not reach the horizon.
        columns = zip(*((part.status, part.times, part.weights) for part in parts), strict=True)
        status, time, weight = map(np.concatenate, columns)
        parts = [Observed.of_causes(status, time).weighted(weight)]
    labelled = [part.at(horizon) for part in parts]
    weights = [np.ones(len(labels)) if weights is None else weights for labels, weights in labelled]
    return np.concatenate([labels for labels, _ in labelled]), np.concatenate(weights)


def _enough_splits(evidence: Evidence, rows: float) -> list[HeldOut]:
    """Each split costs a fit, so none is drawn that is not needed."""
    splits = []
    for split in evidence.held_out():
        splits.append(split)
        if len(splits) == _MOST_SPLITS or sum(len(drawn.X) for drawn in splits) >= rows:
            break
    return splits


def _rises(
    view: ModelView,
    X: pd.DataFrame,
    labels: Array,
    weights: Array,
    sizes: Array,
    times: list[float],
    features: list[str],
    repeats: int,
    random: np.random.Generator,
) -> tuple[Array, Array]:
    """(rows, features) twice: the rise in each row's weighted loss, and what its value caused elsewhere, centred.

    A value that is handed on counts for as many people as its row stands for, which `sizes` gives.
    """
    sizes = sizes / sizes.mean()
    rows, columns = len(X), X.columns.get_indexer(pd.Index(features))
    loss = np.square(view.risk(X, times)[:, 0] - labels)
    received, given = np.zeros((2, rows, len(features)))
    shuffles = np.empty((repeats, rows), dtype=int)
    for shuffle in shuffles:
        ring = random.permutation(rows)  # each takes the next one's value, so nobody keeps their own
        shuffle[ring] = np.roll(ring, 1)
    trials = [(number, shuffle) for number in range(len(features)) for shuffle in shuffles]
    at_once = max(1, CELLS_AT_ONCE // X.size)
    for start in range(0, len(trials), at_once):
        batch = trials[start : start + at_once]
        donors = np.tile(np.arange(rows), (X.shape[1], len(batch), 1))
        for place, (number, shuffle) in enumerate(batch):
            donors[columns[number], place] = shuffle
        risks = view.risk(mixed(X, donors.reshape(X.shape[1], -1)), times).reshape(len(batch), rows)
        for (number, shuffle), risk in zip(batch, risks, strict=True):
            rise = weights * sizes[shuffle] * (np.square(risk - labels) - loss) / repeats
            received[:, number] += rise
            given[shuffle, number] += rise
    return received, given - sizes[:, None] * given.mean(axis=0)


def _summary(
    features: list[str],
    received: Array,
    given: Array,
    weights: Array,
    persons: ArrayLike | None,
    inflation: float = 1,
) -> pd.DataFrame:
    """A person sways the mean twice: through their own loss, and through the value that they hand to another."""
    importance = received.sum(axis=0) / weights.sum()
    sway = received - weights[:, None] * importance + given
    if persons is not None:
        sway = pd.DataFrame(sway).groupby(np.asarray(persons)).sum().to_numpy()
    people = len(sway)
    if people < 2:
        raise RecidiaError("Permutation importance needs held-out rows of two people or more.")
    variance = inflation * np.square(sway).sum(axis=0) * people / (people - 1)
    margin = stdtrit(people - 1, 0.975) * np.sqrt(variance) / weights.sum()
    columns = {"importance": importance, "low": importance - margin, "high": importance + margin}
    frame = pd.DataFrame({"feature": features} | columns)
    return frame.sort_values("importance", ascending=False, kind="stable", ignore_index=True)


def _draw(frame: pd.DataFrame, figure: "Figure") -> None:
    forest_plot(
        figure, frame.iloc[:TOP], "feature", "importance", guide=0, axis="Rise in Brier score when shuffled"
    )
