"""`recidia demo`: writes three studies with their data, and runs them as a user would."""

from importlib.resources import files
from pathlib import Path

import pandas as pd

from recidia.cli.output import say
from recidia.cli.running import run_study
from recidia.data.simulate import treatment_cohort
from recidia.files import atomic, write_text
from recidia.report import write_report
from recidia.saving.run_folder import RunFolder
from recidia.saving.spreadsheets import write_csv

STUDIES = ("rossi-whether", "rossi-when", "simulated-treatment")


def run_demo(out: Path, jobs: int, force: bool) -> None:
    from lifelines.datasets import load_rossi

    folder = RunFolder(out, "demo", force)
    for name, frame in (("rossi.csv", load_rossi()), ("simulated-treatment.csv", treatment_cohort())):
        with atomic(folder.staging / name) as file:
            write_csv(frame, file)
    results = {}
    for name in STUDIES:
        study = write_text(
            folder.staging / f"{name}.toml", (files("recidia") / "demo" / f"{name}.toml").read_text("utf-8")
        )
        results[name] = run_study(study, out / name, jobs=jobs, force=force)
        say("")
    write_report(list(results.values()), folder.staging / "report.html")
    metrics = pd.concat(result.metrics.assign(study=name) for name, result in results.items())
    with atomic(folder.staging / "metrics.csv") as file:
        write_csv(metrics, file)
    folder.publish({"studies": STUDIES})
    say(f"Each study's file, data and results are in {out}.")
    say(f"Report: {out.resolve() / 'report.html'}")
