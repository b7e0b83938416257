"""Whether the audit's intervals and findings hold, and what the audit and the report cost."""

import tempfile
import time
import warnings
from pathlib import Path

import pandas as pd

import recidia as rc
from recidia.study import Study
from tests.benchmarks.cohorts import agency_file
from tests.benchmarks.harness import Row
from tests.framework.audit.helpers import false_alarms, gap_coverage, texts

SIMULATIONS = 200
PAPER_1 = Path(__file__).parents[2] / "docs/studies/paper1.toml"


def simulations():
    for name, design in (
        ("given risks", {}),
        ("given risks, unequal censoring", {"censored": True}),
        ("a fitted model", {"model": "logistic"}),
    ):
        covered = 100 * gap_coverage(SIMULATIONS, **design)
        detail = ", ".join(f"{metric} {share:.1f}%" for metric, share in covered.items())
        yield Row(f"Planted gap covered, {name}", covered.min(), 90, "%", detail=detail)
    for name, design in (
        ("Cox", {"model": "cox"}),
        ("about six followed to the horizon", {"rows": 300, "follow_up": (60, 4)}),
    ):
        alarms = 100 * false_alarms(SIMULATIONS, **design)
        yield Row(f"Findings from unequal censoring alone, {name}", alarms, 10, "%", at_most=True)


def give_aways(data):
    frame = pd.read_csv(data / "nij-train.csv")
    for last, expected in ((49, {"Jobs_Per_Year", "Percent_Days_Employed"}), (33, set())):
        columns = frame.columns[1:last]
        numeric = [name for name in columns if frame[name].dtype.kind in "if"]
        features = rc.Features(numeric=numeric, nominal=list(columns.drop(numeric)))
        cohort = rc.Dataset(frame, rc.Outcome("Recidivism_Arrest_Year1"), features)
        result = rc.Experiment(cohort, ["none"], ["logistic"], ["brier"], [], rc.Validation(folds=3)).run()
        named = {name for name in columns for text in texts(result, "giveaway") if repr(name) in text}
        wrong = expected - named if expected else named
        work = f"NIJ, columns 2 to {last}: give-aways {'missed' if expected else 'named'}"
        yield Row(work, len(wrong), 0, "", at_most=True, detail=", ".join(sorted(named)))


def stages(experiment):
    """The seconds that each stage takes, and the report's megabytes."""
    marks = [time.process_time()]
    result = experiment.run(jobs=1)
    result.metrics, result.train_metrics  # noqa: B018
    marks.append(time.process_time())
    for choice in result.evaluation.settings.diagnostics:
        for name in choice.spec.tables:
            result.auditor.context.table(name)
    result.verdict  # noqa: B018
    marks.append(time.process_time())
    with tempfile.TemporaryDirectory() as folder:
        size = result.report(Path(folder) / "report.html").stat().st_size / 1e6
    marks.append(time.process_time())
    return *pd.Series(marks).diff()[1:], size


def explaining(name, validating, shown):
    detail = f"cross-validation {validating:.1f} s"
    return Row(f"Explaining and drawing, {name}", shown, round(max(validating, 20), 1), " s", True, detail)


def large_study(rows):
    frame, features = agency_file(rows)
    outcome = rc.Outcome("arrest", time="days", horizons=[365, 1_000])
    data = rc.Dataset(frame, outcome, features, id="id", groups=["c0", ["c0", "c1"]])
    return rc.Experiment(data, ["none"], ["cox"], validation=rc.Validation(folds=3), subgroups=["n0 > 1"])


def costs():
    validating, _, shown, _ = stages(Study.read(PAPER_1).experiment())
    yield explaining("the simulated treatment study", validating, shown)
    audits = []
    for rows in (100_000, 1_000_000):
        validating, audit, shown, size = stages(large_study(rows))
        audits.append(audit)
        yield explaining(f"Cox, {rows:,} × 30", validating, shown)
    yield Row("The report at 1,000,000 rows", size, 5, " MB", at_most=True)
    detail = f"{audits[0]:.1f} s and {audits[1]:.1f} s"
    yield Row(
        "The audit's time for ten times the rows", audits[1] / audits[0], 15, at_most=True, detail=detail
    )


def measure(data):
    warnings.simplefilter("ignore", rc.RecidiaWarning)
    yield from simulations()
    if data:
        yield from give_aways(data)
    yield from costs()
