"""Every built-in model against a known truth, where the features predict the length of follow-up."""

import time

import numpy as np

import recidia as rc
from recidia.api import Observed
from tests.benchmarks.harness import Row
from tests.simulation import HORIZON, KINDS, cohort, features

ROWS = 8000
OPTIONS = {"score": {"column": "decile"}}


def study(frame, names, models=None):
    outcome = rc.Outcome("event", time="time", horizons=[HORIZON])
    data = rc.Dataset(frame, outcome, rc.Features(numeric=names), groups="marked")
    validation = rc.Validation(folds=2) if models else rc.Validation()
    return rc.Experiment(data, models=models, metrics=["brier"], explainers=[], validation=validation)


def measure(data):
    specs = [
        entry.spec for entry in rc.Registry().matching("recidia", "model") if entry.spec.name != "baseline"
    ]
    models = [rc.use(spec.name, **OPTIONS.get(spec.name, {})) for spec in specs]
    for kind in KINDS[:-1]:
        frame = cohort(kind, ROWS, seed=7)
        result = study(frame, features(kind), models).run()
        rows = result.predictions.join(frame[["marked", "true_risk", "eventual"]], on="row")
        errors = (rows["risk"] - rows["true_risk"]).groupby([rows["model"], rows["marked"]]).mean()
        worst = errors.drop("baseline").abs().groupby("model").max().sort_values(ascending=False)
        detail = ", ".join(f"{model} {error:.3f}" for model, error in worst[:4].items())
        detail += "".join(f"; {model} failed: {cause}" for _, model, cause in result.failures.to_numpy())
        yield Row(f"Largest error of a group's mean risk, {kind}", worst.iloc[0], 0.03, "", True, detail)
        uncensored = np.square(rows["risk"] - rows["eventual"]).groupby(rows["model"]).mean()
        regret = uncensored[result.best[1]] - uncensored.min()
        agreement = result.metrics.set_index("model")["estimate"].corr(uncensored, method="spearman")
        detail = f"winner {result.best[1]}; rank correlation {agreement:.2f}"
        yield Row(
            f"The winner's uncensored Brier score behind the best, {kind}", regret, 0.002, "", True, detail
        )

    def flagged(seed):
        frame = cohort("independent", 1000, seed)
        return Observed.of(frame[["time", "event"]]).given(frame[features("")], HORIZON).censoring is not None

    share = 100 * np.mean([flagged(seed) for seed in range(1000)])
    yield Row("Independent censoring is called dependent", share, 10, "%", at_most=True)

    for rows in (500, 20_000):
        frame, start = cohort("year of release", rows, seed=8), time.process_time()
        result = study(frame, features("year of release")).run()
        result.tables()
        whole, start = time.process_time() - start, time.process_time()
        for _ in range(len(result.evaluation.splits) + 2):
            Observed.of(frame[["time", "event"]]).given(frame[features("year of release")], HORIZON)
        share = (time.process_time() - start) / whole
        yield Row(f"Censoring strata's share of a default study, {rows:,} rows", share, 0.2, "", at_most=True)
