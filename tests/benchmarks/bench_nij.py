"""`stack`, as `docs/studies/nij-year1.toml` has it, beside one-hot logistic regression and CatBoost.

The challenge scored the mean of the men's and the women's Brier score.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from attrs import evolve
from catboost import CatBoostClassifier

import recidia as rc
from tests.benchmarks.harness import Row

STUDY = Path(__file__).parents[2] / "docs/studies/nij-year1.toml"


def measure(data):
    if data is None:
        return
    path = data / "nij-train.csv"
    study = evolve(rc.Study.read(STUDY, path).experiment(), explainers=[])
    cases = pd.read_csv(path, dtype={"ID": str}).set_index("ID")

    def briers(experiment):
        """The challenge's score, and the plain one."""
        result = experiment.run()
        rows = result.predictions.query("model != 'baseline'")
        people = cases.loc[rows["id"]]
        errors = (rows["risk"].to_numpy() - (people["Recidivism_Arrest_Year1"] == "Yes")) ** 2
        return np.array([errors.groupby(people["Gender"]).mean().mean(), errors.mean()])

    library = CatBoostClassifier(500, 0.03, thread_count=1, allow_writing_files=False, logging_level="Silent")
    peers = {
        "one-hot logistic": (evolve(study, encoders=["one_hot"], models=["logistic"]), 0.001),
        "catboost": (evolve(study, models=["catboost"]), 0),
        "CatBoostClassifier": (evolve(study, models=[library]), 0),
    }
    ours = briers(study)
    for name, (experiment, margin) in peers.items():
        for over, mine, theirs in zip(("by gender", "over all"), ours, briers(experiment), strict=True):
            work = f"NIJ year 1, stack's lead over {name}, Brier score {over}"
            yield Row(work, theirs - mine, margin, "", detail=f"{mine:.5f} against {theirs:.5f}")
