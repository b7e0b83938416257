"""What an explainer's `report_items` is given."""

from collections.abc import Callable, Iterator

import pandas as pd
from attrs import frozen

from recidia.arrays import Array
from recidia.estimators.predictor import Predictor
from recidia.observed import Observed


@frozen(eq=False)
class HeldOut:
    """A candidate fitted on one split's training rows, and that split's test rows.

    Examples
    --------
    >>> X, y = pd.DataFrame({"priors": [0, 1, 2, 3] * 2}), np.array([0, 1] * 4)
    >>> predictor = Predictor(None, rc.model("baseline").fit(X[:4], y[:4]), ("priors",))
    >>> split = HeldOut(predictor, X[4:], Observed.of(y[4:]), persons=None)
    >>> rc.metric("brier")(split.observed.event, split.predictor.predict(split.X))
    0.25
    """

    predictor: Predictor
    X: pd.DataFrame
    observed: Observed
    persons: Array | None


@frozen(eq=False)
class Evidence:
    """The candidate to explain, refitted, with the study's rows in the user's own columns.

    `unencoded()` fits the same model with plain encoding, or gives None if that is `predictor` already, and
    above 30,000 rows unless the study has that candidate.
    `held_out()` fits the candidate again for each split that is drawn from it, so stop when you have enough.

    Examples
    --------
    >>> def report_items(evidence):
    ...     return [Finding("note", "mean", f"The mean risk is {evidence.predictor.risk(evidence.X).mean():.0%}.")]
    >>> X, y = pd.DataFrame({"priors": [0, 1, 2, 3] * 5}), np.array([0, 0, 1, 0] * 5)
    >>> predictor = Predictor(None, rc.model("baseline").fit(X, y), ("priors",))
    >>> evidence = Evidence(predictor, X, Observed.of(y), 10, 0, unencoded=lambda: None, held_out=lambda: iter([]))
    >>> report_items(evidence)[0].text
    'The mean risk is 25%.'
    """

    predictor: Predictor
    X: pd.DataFrame
    observed: Observed
    min_group: int
    seed: int
    unencoded: Callable[[], Predictor | None]
    held_out: Callable[[], Iterator[HeldOut]]
