"""The `recidia` command. Each command imports its work when it runs, so `--help` loads no numeric library."""

import os
import sys
import warnings
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated

import typer

from recidia import __version__
from recidia.cli.output import check_writable, complain, say, say_findings
from recidia.errors import RecidiaError, cause_of

app = typer.Typer(
    help="Predict whether and when people reoffend, and see whom the model gets wrong.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
plugins = typer.Typer(help="List components and broken plugins, check one, or start your own.")
app.add_typer(plugins, name="plugins")

Data = Annotated[Path, typer.Argument(help="CSV, TSV, Excel, Stata, SPSS, SAS or Parquet.")]
Model = Annotated[Path, typer.Argument(help="A model.recidia from `recidia run`.")]
Folder = Annotated[Path, typer.Option("--out", help="The folder to write.")]
Jobs = Annotated[int, typer.Option(help="Processes to use; -1 is every core.")]
Force = Annotated[bool, typer.Option("--force", help="Replace what another run or program wrote.")]


def _show_version(asked: bool) -> None:
    if asked:
        say(f"recidia {__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(out: Folder = Path("recidia-demo"), jobs: Jobs = -1, force: Force = False) -> None:
    """Run three example studies, on real and simulated data, and write one report."""
    from recidia.cli.demo import run_demo

    run_demo(out, jobs, force)


@app.command()
def init(
    data: Data,
    event: Annotated[
        list[str] | None, typer.Option(help="The outcome's column. Repeat for yearly flags.")
    ] = None,
    time: Annotated[str | None, typer.Option(help="The column with the time of the event.")] = None,
    positive: Annotated[list[str] | None, typer.Option(help="The value that means the event.")] = None,
    sheet: Annotated[str | None, typer.Option(help="The sheet of a workbook.")] = None,
    encoding: Annotated[str | None, typer.Option(help="A text file's encoding, if unusual.")] = None,
    out: Annotated[Path, typer.Option(help="The study file to write.")] = Path("study.toml"),
    force: Force = False,
) -> None:
    """Draft a commented study file for a data file."""
    from recidia.drafting.draft import draft_study
    from recidia.files import write_text

    check_writable(out, force, inputs=[data])
    events, positives = _one_or_all(event), _one_or_all(positive)
    write_text(
        out,
        draft_study(data, out, event=events, time=time, positive=positives, sheet=sheet, encoding=encoding),
    )
    first = "Read its comments" if event else "Name the outcome in it"
    say(f"Wrote {out}. {first}, then give it to `recidia run`.")


def _one_or_all(values: list[str] | None) -> str | list[str] | None:
    return values[0] if values and len(values) == 1 else values or None


@app.command()
def run(
    study: Annotated[Path, typer.Argument(help="A study file; `recidia init` drafts one.")],
    out: Folder = Path("results"),
    data: Annotated[Path | None, typer.Option(help="Use this data file in place of the study's.")] = None,
    jobs: Jobs = -1,
    force: Force = False,
    keep_rows: Annotated[
        bool, typer.Option("--keep-rows", help="Allow saving a model that holds people's rows (SVM, KNN).")
    ] = False,
    predictions: Annotated[
        bool, typer.Option("--predictions", help="Also write each person's out-of-fold risks.")
    ] = False,
    scheduler: Annotated[str | None, typer.Option(help="Run on the Dask scheduler at this address.")] = None,
) -> None:
    """Compare encoders and models. Write the report, the tables and the best model."""
    from recidia.cli.cluster import connected
    from recidia.cli.running import run_study

    with connected(scheduler):
        run_study(study, out, data=data, jobs=jobs, force=force, keep_rows=keep_rows, predictions=predictions)
    say(f"Report: {out.resolve() / 'report.html'}")


@app.command()
def predict(
    model: Model,
    data: Data,
    out: Annotated[Path, typer.Option(help="The CSV file to write.")],
    intervals: Annotated[bool, typer.Option("--intervals", help="Add 95% credible intervals.")] = False,
    reasons: Annotated[int, typer.Option(min=0, help="Add each person's main reasons, up to this many.")] = 0,
    force: Force = False,
) -> None:
    """Score new people with a saved model."""
    from recidia.saving.saved_model import load

    check_writable(out, force, inputs=[model, data])
    saved = load(model)
    rows, findings = saved.predict_to_csv(data, out, intervals, reasons)
    say_findings(findings)
    say(f"Scored {rows:,} rows with {saved.validation['model']}: {out}")


@app.command()
def validate(
    model: Model,
    data: Data,
    out: Folder = Path("validation"),
    horizons: Annotated[
        list[float] | None, typer.Option(help="Check only this one of the model's horizons. May be repeated.")
    ] = None,
    follow_up: Annotated[
        str | None,
        typer.Option(help="This cohort's follow-up, if not the study's: a number, date or column."),
    ] = None,
    force: Force = False,
) -> None:
    """Audit a saved model on a later cohort whose outcomes are known."""
    from recidia.cli.running import validate_model

    is_number = follow_up is not None and follow_up.replace(".", "", 1).isdecimal()
    observed_for = float(follow_up) if follow_up and is_number else follow_up
    validate_model(model, data, out, force, horizons=horizons or None, follow_up=observed_for)
    say(f"Report: {out.resolve() / 'report.html'}")


@plugins.callback(invoke_without_command=True)
def list_plugins(context: typer.Context) -> None:
    from recidia.cli.plugins import show_components

    if context.invoked_subcommand is None:
        show_components()


@plugins.command()
def check(
    name: Annotated[str, typer.Argument(help="A component, or a plugin for all of its components.")],
) -> None:
    """Run the conformance checks."""
    from recidia.cli.plugins import run_checks

    if not run_checks(name):
        raise typer.Exit(1)


@plugins.command()
def new(
    name: Annotated[str, typer.Argument(help="The new model's name.")],
    out: Annotated[Path, typer.Option(help="Where to put the package's folder.")] = Path(),
) -> None:
    """Write a working plugin package with its tests."""
    from recidia.scaffold import new_plugin

    say(f"Wrote {new_plugin(name, out)}. Its README says how to install and test it.")


def main() -> None:
    """Errors end as one message. RECIDIA_DEBUG=1 shows the traceback."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a sign that the terminal lacks must not end a run
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}", "yellow")
            # joblib replaces a worker whose memory has grown, between tasks, so nothing is lost.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            app()
    except Exception as error:
        if os.environ.get("RECIDIA_DEBUG"):
            raise
        if isinstance(error, RecidiaError):
            complain(str(error))
        elif isinstance(error, OSError | MemoryError):
            complain(
                f"{cause_of(error)}. Put that right and repeat the command: a run keeps its finished tasks."
            )
        else:
            complain(
                f"{cause_of(error)}. This is a fault in Recidia or a plugin; RECIDIA_DEBUG=1 shows where."
            )
        sys.exit(1)
