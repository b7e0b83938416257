"""Simulated agency files of any size and shape."""

import numpy as np
import pandas as pd

import recidia as rc

SHAPES = ("plain", "wide", "tied", "censored", "levels")


def agency_file(rows, shape="plain", seed=0):
    """A frame with `id`, `days`, `arrest` and 30 features (300 if wide), and its `Features`."""
    random, each = np.random.default_rng(seed), 100 if shape == "wide" else 10
    numeric = {f"n{i}": random.normal(size=rows).round(0 if shape == "tied" else 3) for i in range(each)}
    ordinal = {f"o{i}": random.integers(1, 8, rows) for i in range(each)}
    sizes = [200 if shape == "levels" and i == 0 else 2 + i % 3 for i in range(each)]
    nominal = {
        f"c{i}": pd.Categorical.from_codes(
            random.integers(size, size=rows), [f"level {k}" for k in range(size)]
        )
        for i, size in enumerate(sizes)
    }
    score = 0.5 * numeric["n0"] + 0.3 * numeric["n1"] * numeric["n2"] + 0.08 * (ordinal["o0"] - 4) ** 2
    when = random.exponential(
        np.exp(-score - 0.3 * nominal["c1"].codes) * (25_000 if shape == "censored" else 2_500)
    )
    until = random.uniform(200, 1_500, rows)
    step = 365 if shape == "tied" else 1
    outcome = {
        "days": (np.ceil(np.minimum(when, until) / step) * step).astype(int),
        "arrest": (when <= until) * 1,
    }
    frame = pd.DataFrame({"id": np.arange(rows)} | numeric | ordinal | nominal | outcome)
    scales = [{"columns": list(ordinal), "levels": list(range(1, 8))}]
    return frame, rc.Features(numeric=list(numeric), nominal=list(nominal), scales=scales)
