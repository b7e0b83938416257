"""`recidia demo`: writes four studies with their data, and runs them as a user would."""

from importlib.resources import files
from pathlib import Path

import pandas as pd

from recidia.cli.output import say
from recidia.cli.running import run_study
from recidia.data.agency import agency_tables
from recidia.data.simulate import treatment_cohort
from recidia.files import atomic, write_text
from recidia.report.writing import write_report
from recidia.saving.run_folder import RunFolder
from recidia.saving.spreadsheets import write_csv

STUDIES = ("rossi-whether", "rossi-when", "simulated-treatment", "simulated-agency")


def run_demo(out: Path, jobs: int, force: bool) -> None:
    with RunFolder(out, "demo", force) as folder:
        for name, frame in demo_tables().items():
            with atomic(folder.staging / f"{name}.csv") as file:
                write_csv(frame, file)
        results = {}
        for name in STUDIES:
            text = (files("recidia") / "demo" / f"{name}.toml").read_text("utf-8")
            study = write_text(folder.staging / f"{name}.toml", text)
            results[name] = run_study(study, out / name, jobs=jobs, force=force)
            say("")
        write_report(list(results.values()), folder.staging / "report.html")
        metrics = pd.concat(result.metrics.assign(study=name) for name, result in results.items())
        with atomic(folder.staging / "metrics.csv") as file:
            write_csv(metrics, file)
        folder.publish({"studies": STUDIES})
    say(f"Each study's file, data and results are in {out}. All data but rossi.csv are simulated.")
    say(f"Report: {out.resolve() / 'report.html'}")


def demo_tables() -> dict[str, pd.DataFrame]:
    """The agency's tables come twice: for its study, and three years on, for people released since."""
    from lifelines.datasets import load_rossi

    later = agency_tables(extracted="2023-12-31")
    later["releases"] = later["releases"].query("released > '2020-12-31'")
    return {
        "rossi": load_rossi(),
        "simulated-treatment": treatment_cohort(),
        **agency_tables(),
        **{f"later-{name}": frame for name, frame in later.items()},
    }
