"""The simulated people on whom the checks run."""

import numpy as np
import pandas as pd
from attrs import frozen
from scipy.special import expit

from recidia.arrays import Array
from recidia.observed import Observed

FEATURES = ("age", "priors", "drinks", "offence", "debt<100")
HORIZONS = (10.0, 20.0)
# A prime, so that an array or a table of this length has a row for each person by no accident.
TRAINING_ROWS = 241


@frozen(eq=False)
class Cohort:
    """`X` is typed as a `Dataset` hands it over. `truth` is the log-odds behind the outcome."""

    X: pd.DataFrame
    observed: Observed
    truth: Array

    @property
    def rating(self) -> Array:
        """An instrument's score from 1 to 10, which stands in for any raw column that a model asks for."""
        noise = np.random.default_rng(0).normal(size=len(self.truth))
        return np.asarray(np.ceil(10 * expit(self.truth + noise)))

    @property
    def true_risks(self) -> Array:
        """One column for a yes/no outcome, or one for each horizon."""
        if self.observed.time is None:
            return np.asarray(expit(self.truth)[:, None])
        return np.asarray(
            expit(self.truth + 1)[:, None] * -np.expm1(-np.outer(1 / _wait(self.truth), HORIZONS))
        )


def _wait(truth: Array) -> Array:
    """The mean time to the event, for those who ever have it."""
    return np.asarray(12 * np.exp(-truth / 4))


def simulated(outcome: str, rows: int, seed: int) -> Cohort:
    """Two straight links, a U-shape, a nominal effect, a flag with no effect, and gaps."""
    random = np.random.default_rng(seed)
    age, priors = random.uniform(18, 60, rows), random.poisson(2, rows).astype(float)
    drinks, offence = random.integers(5, size=rows), random.integers(3, size=rows)
    truth = -0.08 * (age - 39) + 0.6 * priors + 0.7 * (drinks - 2) ** 2 + 0.8 * (offence == 2) - 3.2
    priors[::17], drinks[5::19], offence[7::23] = np.nan, -1, -1
    columns = [
        age,
        priors,
        pd.Categorical.from_codes(
            drinks.tolist(), pd.Index(["never", "rarely", "monthly", "weekly", "daily"]), True
        ),
        pd.Categorical.from_codes(offence.tolist(), pd.Index(["drugs", "theft", "violence"])),
        random.integers(2, size=rows).astype(float),
    ]
    X = pd.DataFrame(dict(zip(FEATURES, columns, strict=True)))
    if outcome == "binary":
        return Cohort(X, Observed((random.random(rows) < expit(truth)).astype(np.int8)), truth)
    when = np.where(random.random(rows) < expit(truth + 1), random.exponential(_wait(truth)), np.inf)
    until = random.uniform(5, 80, rows)
    return Cohort(X, Observed((when <= until).astype(np.int8), np.ceil(np.minimum(when, until))), truth)
