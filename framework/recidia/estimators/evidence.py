"""What an explainer's `report_items` is given."""

from collections.abc import Callable, Iterator

import pandas as pd
from attrs import frozen

from recidia.arrays import Array
from recidia.estimators.predictor import Predictor
from recidia.observed import Observed


@frozen(eq=False)
class HeldOut:
    """A candidate fitted on one split's training rows, and that split's test rows."""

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
    """

    predictor: Predictor
    X: pd.DataFrame
    observed: Observed
    min_group: int
    seed: int
    unencoded: Callable[[], Predictor | None]
    held_out: Callable[[], Iterator[HeldOut]]
