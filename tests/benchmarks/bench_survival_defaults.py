"""The default survival study on held-out rows of real cohorts, by the integrated Brier score.

The defaults were chosen on every other cohort. The score runs from 0 to the third quartile of the event times.
"""

import tempfile
import warnings

import numpy as np
import pandas as pd

import recidia as rc
from recidia.api import Observed, stratified_folds
from tests.benchmarks import survset
from tests.benchmarks.harness import Row, in_peer_environment

TARGETS = {"the saved model": 3, "stack": 4}
# The most rows of a cohort, and its folds. The peers would take an hour on the larger samples.
ALONE, BESIDE_PEERS = (3000, 4), (800, 2)


class Cohort:
    def __init__(self, name, most_rows, folds):
        frame, self.features = survset.cohort(name)
        self.frame = frame.sample(min(len(frame), most_rows), random_state=0).reset_index(drop=True)
        self.y = self.frame[["time", "event"]]
        self.X = rc.Dataset(self.frame, rc.Outcome("event", time="time"), self.features).X
        self.folds = stratified_folds(self.y["event"].to_numpy(), None, folds, 0)
        self.times = np.linspace(0, self.y.query("event == 1")["time"].quantile(0.75), 25)[1:]

    def ours(self, train, held):
        """The study compares its candidates on three folds of the training rows, to save time."""
        outcome = rc.Outcome("event", time="time", horizons=[self.times[-1]])
        data = rc.Dataset(self.frame.iloc[train], outcome, self.features)
        result = rc.Experiment(
            data, metrics=["brier"], explainers=[], validation=rc.Validation(folds=3)
        ).run()
        assert result.failures.empty, result.failures
        encoder = rc.encoder("adaptive_target", horizon=self.times[-1])
        X, y = encoder.fit_transform(self.X.iloc[train], self.y.iloc[train]), self.y.iloc[train]
        models = {
            "cox": rc.model("cox"),
            "flexible_cox": rc.model("flexible_cox"),
            "stack": rc.model("stack", horizons=[self.times[-1]], random_state=0),
        }
        new = encoder.transform(self.X.iloc[held])
        risks = {name: model.fit(X, y).predict_risk(new, self.times) for name, model in models.items()}
        return risks | {"the saved model": result.fitted().predict_risk(self.X.iloc[held], self.times)}

    def for_peers(self, folder, train, held):
        encoder, y = rc.encoder("none").fit(self.X.iloc[train]), self.y.iloc[train]
        X, new = (encoder.transform(self.X.iloc[rows]) for rows in (train, held))
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:
            np.savez(file, X=X, held=new, time=y["time"], event=y["event"], times=self.times)
        return file.name

    def scores(self, by_fold):
        order = np.argsort(np.concatenate([held for _, held in self.folds]))
        observed, metric = Observed.of(self.y).given(self.X, self.times[-1]), rc.metric("integrated_brier")
        return {
            name: metric(observed, np.vstack([risks[name] for risks in by_fold])[order], horizons=self.times)
            for name in by_fold[0]
        }


def against_cox(half, names):
    cohorts = (Cohort(name, *ALONE) for name in names)
    table = pd.DataFrame(cohort.scores([cohort.ours(*fold) for fold in cohort.folds]) for cohort in cohorts)
    means = table.mean()
    for model, target in TARGETS.items():
        wins = (table[model] < table["cox"]).sum()
        detail = f"{means[model]:.4f} against {means['cox']:.4f}; better in {wins} of {len(table)}"
        detail += f"; flexible_cox {means['flexible_cox']:.4f}"
        yield Row(
            f"Below cox, {model}, {half}", 100 * (1 - means[model] / means["cox"]), target, "%", False, detail
        )


def against_peers(half, names):
    cohorts = [Cohort(name, *BESIDE_PEERS) for name in names]
    with tempfile.TemporaryDirectory() as folder:
        files = [cohort.for_peers(folder, *fold) for cohort in cohorts for fold in cohort.folds]
        theirs = iter(in_peer_environment("survival_risks.py", *files))
    means = pd.DataFrame(
        cohort.scores([cohort.ours(*fold) | next(theirs) for fold in cohort.folds]) for cohort in cohorts
    ).mean()
    best = means[["elastic net", "forest", "boosting"]].min()
    detail = ", ".join(f"{name} {mean:.4f}" for name, mean in means.items())
    for model in TARGETS:
        work = f"Below the best of scikit-survival, {model}, {half}"
        yield Row(work, 100 * (1 - means[model] / best), 0, "%", detail=detail)


def measure(data):
    warnings.simplefilter("ignore", rc.RecidiaWarning)
    for half, names in (("chosen on", survset.names()[::2]), ("set aside", survset.names()[1::2])):
        yield from against_cox(half, names)
        yield from against_peers(half, names)
