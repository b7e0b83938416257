"""Simulated look-alikes of the two papers' cohorts, neither of which is public. Nobody in them is real."""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from recidia.arrays import Array

# The conviction paper's Table 1: intercept, NP, NPS, age in decades, victim under 16. Time is in thousands of days.
INCIDENCE = (0.573, 0.532, 0.167, -0.405, 0.314)
LATENCY = (0.665, 1.097, -0.786, -1.614, 0.061)
LATENCY_BASE = 1.1
SHAPE = 0.87
FOLLOW_UP = 7.67


def conviction_cohort(rows: int = 3068, seed: int = 0) -> pd.DataFrame:
    """A simulated look-alike of the conviction paper's cohort, drawn from its cure model and followed for 21 years.

    `NP` and `NPS` count earlier non-sexual and sexual convictions, and `Av_u16` marks a victim under 16.
    `time` is in thousands of days, so 3, 10 and 21 years are 1.096, 3.652 and 7.67.
    """
    random = np.random.default_rng(seed)
    prior = np.where(random.random(rows) < 0.591, 0, random.geometric(0.3, rows))
    prior_sexual = np.where(random.random(rows) < 0.88, 0, random.geometric(0.6, rows))
    age = np.round(10 + random.gamma(2, 9.75, rows))
    young_victim = (random.random(rows) < 0.297).astype(int)
    design = np.column_stack([np.ones(rows), prior, prior_sexual, age / 10, young_victim])
    reoffends = random.random(rows) < expit(design @ INCIDENCE)
    when = (random.exponential(size=rows) / LATENCY_BASE ** (design @ LATENCY)) ** (1 / SHAPE)
    event = reoffends & (when <= FOLLOW_UP)
    columns = {"NP": prior, "NPS": prior_sexual, "age": age, "age_decades": age / 10, "Av_u16": young_victim}
    return pd.DataFrame(columns | {"time": np.where(event, when, FOLLOW_UP), "event": event.astype(int)})


TOPICS = (
    *(
        "substance_use",
        "recent_drinking",
        "contact",
        "arguments",
        "threats",
        "jealousy",
        "control",
        "shouting",
    ),
    *("money_trouble", "low_mood", "separation", "attendance", "remorse", "support", "stress", "sleep"),
)


def treatment_cohort(rows: int = 109, seed: int = 0) -> pd.DataFrame:
    """A simulated look-alike of the treatment paper's cohort: 40 items, and `reassault` in 32 of every 109 men.

    Each of 16 topics is rated by the man (`self_*`, 1 to 9) and by his partner (`partner_*`, 1 to 5). The links
    of `self_substance_use`, `self_contact` and `partner_arguments` with the outcome are U-shaped.
    """
    random = np.random.default_rng(seed)

    def rating(truth: Array, noise: float, levels: int) -> Array:
        reported = (truth + noise * random.normal(size=rows)) / np.hypot(1, noise)
        return np.asarray(np.ceil(ndtr(reported) * levels).astype(int))

    truths = random.normal(size=(len(TOPICS), rows))
    items = {f"self_{topic}": rating(truth, 0.5, 9) for topic, truth in zip(TOPICS, truths, strict=True)}
    items |= {f"partner_{topic}": rating(truth, 0.8, 5) for topic, truth in zip(TOPICS, truths, strict=True)}
    items |= {
        "age": np.round(19 + random.gamma(3, 4.5, rows)),
        "years_together": np.round(random.gamma(2, 3, rows), 1),
        "children": random.poisson(1.4, rows),
        "earlier_arrests": random.poisson(1.1, rows),
        "marital_status": random.choice(["married", "cohabiting", "separated", "single"], rows),
        "site": random.choice(["A", "B", "C", "D"], rows),
        "employed": random.choice(["yes", "no"], rows, p=[0.7, 0.3]),
        "court_referred": random.choice(["yes", "no"], rows, p=[0.8, 0.2]),
    }
    log_odds = (
        -0.16 * (items["self_substance_use"] - 5) ** 2
        + 0.16 * (items["self_contact"] - 5) ** 2
        + 0.45 * (items["partner_arguments"] - 3) ** 2
        + 0.45 * items["partner_substance_use"]
        + 0.15 * items["self_recent_drinking"]
        - 0.03 * items["age"]
    )
    # The highest logistic draws reoffend, which keeps the paper's count exactly.
    order = np.argsort(-(log_odds + random.logistic(size=rows)))
    reassault = np.zeros(rows, dtype=int)
    reassault[order[: round(rows * 32 / 109)]] = 1
    return pd.DataFrame(items | {"reassault": reassault})
