"""The `recidia` command. Each command imports its work when it runs, so `--help` loads no numeric library."""

import atexit
import gc
import os
import signal
import sys
import threading
import warnings
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from attrs import evolve

from recidia import __version__
from recidia.cli.output import check_writable, complain, say, say_findings, say_table
from recidia.errors import RecidiaError, cause_of

if TYPE_CHECKING:
    from recidia.scoring.saved_model import SavedModel

app = typer.Typer(
    help="Predict whether and when people reoffend, and see whom the model gets wrong.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
plugins = typer.Typer(help="List components and broken plugins, check one, or start your own.")
app.add_typer(plugins, name="plugins")

Data = Annotated[Path, typer.Argument(help="CSV, TSV, Excel, Stata, SPSS, SAS, R, SQLite or Parquet.")]
Model = Annotated[Path, typer.Argument(help="A model.recidia from `recidia run`.")]
Folder = Annotated[Path, typer.Option("--out", help="The folder to write.")]
Jobs = Annotated[int, typer.Option(help="Processes to use; -1 is every core.")]
Force = Annotated[bool, typer.Option("--force", help="Replace what another run or program wrote.")]
Word = Annotated[bool, typer.Option("--word", help="Also write the report as report.docx.")]
StudyFile = Annotated[Path, typer.Argument(help="A study file; `recidia init` drafts one.")]
OtherData = Annotated[Path | None, typer.Option(help="Use this data file in place of the study's.")]
Sheet = Annotated[str | None, typer.Option(help="The sheet of a workbook.")]
TableName = Annotated[str | None, typer.Option(help="The table of a database.")]
Encoding = Annotated[str | None, typer.Option(help="A text file's encoding, if unusual.")]
Records = Annotated[
    list[str] | None, typer.Option(metavar="NAME=PATH", help="A table of case records. May be repeated.")
]
After = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The column with the time already spent event-free.")
]
Horizons = Annotated[
    list[float] | None, typer.Option(help="Use only this one of the model's horizons. May be repeated.")
]
FollowUp = Annotated[
    str | None, typer.Option(help="This cohort's follow-up, if not the study's: a number, date or column.")
]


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
    """Run four example studies, on real and simulated data, and write one report."""
    from recidia.cli.demo import run_demo

    run_demo(out, jobs, force)


@app.command()
def init(
    data: Data,
    event: Annotated[
        list[str] | None,
        typer.Option(help="The outcome's column. Repeat for yearly flags. Or a table of records."),
    ] = None,
    time: Annotated[str | None, typer.Option(help="The column with the time of the event.")] = None,
    positive: Annotated[list[str] | None, typer.Option(help="The value that means the event.")] = None,
    records: Records = None,
    sheet: Sheet = None,
    table: TableName = None,
    encoding: Encoding = None,
    out: Annotated[Path, typer.Option(help="The study file to write.")] = Path("study.toml"),
    force: Force = False,
) -> None:
    """Draft a commented study file for a data file."""
    from recidia.drafting.draft import draft_study
    from recidia.files import write_text

    tables, events, positives = _named_paths(records), _one_or_all(event), _one_or_all(positive)
    check_writable(out, force, inputs=[data, *tables.values()])
    draft = draft_study(
        data, out, events, time, positives, sheet=sheet, encoding=encoding, table=table, records=tables
    )
    write_text(out, draft)
    first = "Read its comments" if event or tables else "Name the outcome in it"
    say(f"Wrote {out}. {first}, then give it to `recidia run`.")


def _one_or_all(values: list[str] | None) -> str | list[str] | None:
    return values[0] if values and len(values) == 1 else values or None


@app.command()
def cohort(
    study: StudyFile,
    out: Annotated[Path, typer.Option(help="The file to write: .csv, .tsv, .xlsx or .parquet.")],
    data: OtherData = None,
    records: Records = None,
    force: Force = False,
) -> None:
    """Write a study's cohort as the models get it, for checking or for other software."""
    from recidia.saving.spreadsheets import write_personal
    from recidia.study import Study

    plan = Study.read(study, data, _named_paths(records))
    check_writable(out, force, inputs=[study, *plan.inputs])
    dataset = plan.dataset()
    write_personal([dataset.to_frame()], out)
    steps = ([step, f"{rows:,}", detail] for step, rows, detail in dataset.cohort.itertuples(index=False))
    say_table("How the cohort came about", ["step", "rows", "detail"], steps)
    say_findings(dataset.findings)
    say(f"Wrote {len(dataset):,} rows to {out}. It holds personal data, so only you can read it.")


@app.command()
def run(
    study: StudyFile,
    out: Folder = Path("results"),
    data: OtherData = None,
    records: Records = None,
    jobs: Jobs = -1,
    force: Force = False,
    keep_rows: Annotated[
        bool, typer.Option("--keep-rows", help="Allow saving a model that holds people's rows (SVM, KNN).")
    ] = False,
    predictions: Annotated[
        bool, typer.Option("--predictions", help="Also write each person's out-of-fold risks.")
    ] = False,
    word: Word = False,
    scheduler: Annotated[str | None, typer.Option(help="Run on the Dask scheduler at this address.")] = None,
) -> None:
    """Compare encoders and models. Write the report, the tables and the selected model."""
    from recidia.cli.cluster import connected
    from recidia.cli.running import run_study

    with connected(scheduler):
        run_study(
            study,
            out,
            data=data,
            records=_named_paths(records),
            jobs=jobs,
            force=force,
            keep_rows=keep_rows,
            predictions=predictions,
            word=word,
        )
    say(f"Report: {out.resolve() / 'report.html'}")


@app.command()
def predict(
    model: Model,
    data: Data,
    out: Annotated[Path, typer.Option(help="The file to write: .csv, .tsv, .xlsx or .parquet.")],
    intervals: Annotated[bool, typer.Option("--intervals", help="Add 95% credible intervals.")] = False,
    reasons: Annotated[int, typer.Option(min=0, help="Add each person's main reasons, up to this many.")] = 0,
    after: After = None,
    records: Records = None,
    sheet: Sheet = None,
    table: TableName = None,
    encoding: Encoding = None,
    force: Force = False,
) -> None:
    """Score new people with a saved model."""
    tables = _named_paths(records)
    check_writable(out, force, inputs=[model, data, *tables.values()])
    saved = _load(model, sheet, table, encoding)
    rows, findings = saved.predict_to_csv(data, out, intervals, reasons, after=after, records=tables)
    say_findings(findings)
    say(f"Scored {rows:,} rows with {saved.validation['model']}: {out}")


@app.command()
def explain(
    model: Model,
    data: Data,
    out: Annotated[Path, typer.Option(help="The HTML page to write.")],
    id: Annotated[str | None, typer.Option(help="The person's id.")] = None,
    row: Annotated[int | None, typer.Option(min=1, help="The record's number, counting from 1.")] = None,
    after: After = None,
    records: Records = None,
    sheet: Sheet = None,
    table: TableName = None,
    encoding: Encoding = None,
    force: Force = False,
) -> None:
    """Write one person's page: the risk, its reasons and the inputs."""
    tables = _named_paths(records)
    check_writable(out, force, inputs=[model, data, *tables.values()])
    saved = _load(model, sheet, table, encoding)
    saved.explain(data, out, id, row=row, after=after, records=tables)
    say_findings(saved.findings)
    say(f"Wrote {out}. It holds personal data, so only you can read it.")


@app.command()
def validate(
    model: Model,
    data: Data,
    out: Folder = Path("validation"),
    horizons: Horizons = None,
    follow_up: FollowUp = None,
    records: Records = None,
    sheet: Sheet = None,
    table: TableName = None,
    encoding: Encoding = None,
    word: Word = False,
    force: Force = False,
) -> None:
    """Audit a saved model on a later cohort whose outcomes are known."""
    from recidia.cli.running import write_validation

    saved, tables = _load(model, sheet, table, encoding), _named_paths(records)
    result = saved.validate(data, horizons or None, _number_or_text(follow_up), records=tables)
    write_validation(result, saved.validation, model, [data, *tables.values()], out, force, word)
    say(f"Report: {out.resolve() / 'report.html'}")


@app.command()
def update(
    model: Model,
    data: Data,
    out: Annotated[Path, typer.Option(help="The new model file to write.")],
    horizons: Horizons = None,
    follow_up: FollowUp = None,
    records: Records = None,
    sheet: Sheet = None,
    table: TableName = None,
    encoding: Encoding = None,
    force: Force = False,
) -> None:
    """Recalibrate a saved model on a later cohort whose outcomes are known."""
    tables = _named_paths(records)
    check_writable(out, force, inputs=[model, data, *tables.values()])
    saved = _load(model, sheet, table, encoding)
    updated = saved.update(data, horizons or None, _number_or_text(follow_up), records=tables)
    updated.save(out, keep_rows=True)  # any rows are those that the old file held
    done = updated.validation["updates"][-1]
    rows = [
        [metric, f"{horizon:g}" if updated.predictor.horizons else "", f"{before:.4f}", f"{after:.4f}"]
        for metric, horizon, before, after in done["figures"].itertuples(index=False)
    ]
    say_table("Cross-validated in the new cohort", ["metric", "horizon", "before", "after"], rows)
    refitted = "intercept" if set(done["recalibration"]["slopes"]) == {1} else "intercept and slope"
    say(f"Refitted the {refitted} on {done['rows']:,} rows with {done['events']:,} events: {out}")


@app.command()
def form(
    model: Model,
    out: Annotated[Path, typer.Option(help="The HTML page to write.")] = Path("form.html"),
    force: Force = False,
) -> None:
    """Write a saved scorecard's form, to print or to fill in on screen."""
    check_writable(out, force, inputs=[model])
    saved = _load(model)
    saved.form(out)
    say_findings(saved.findings)
    say(f"Wrote {out}.")


def _load(
    model: Path, sheet: str | None = None, table: str | None = None, encoding: str | None = None
) -> "SavedModel":
    from recidia.scoring.saved_model import load

    saved = load(model)
    return evolve(saved, schema=saved.schema.for_file(sheet, table, encoding))


def _named_paths(records: list[str] | None) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for entry in records or []:
        name, _, path = entry.partition("=")
        if not (name and path) or name in paths:
            raise RecidiaError(f"Name each table once, as in --records charges=charges.csv, not {entry!r}.")
        paths[name] = Path(path).expanduser()
    return paths


def _number_or_text(text: str | None) -> float | str | None:
    return float(text) if text and text.replace(".", "", 1).isdecimal() else text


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
    # The libraries make a million lasting objects, and looking through them for garbage takes a tenth of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Python's default is to die on the spot, which would leave the workers running.
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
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
