"""`recidia run` and `recidia validate`: from files to a run folder."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import joblib
from attrs import asdict, evolve
from threadpoolctl import threadpool_limits

from recidia import __version__
from recidia.audit.rare_levels import RareLevels
from recidia.cli.auditing import audit_and_report
from recidia.cli.output import progress_bar, say
from recidia.cli.summary import say_ranking, say_tables, say_verdict
from recidia.cohort.dataset import Dataset
from recidia.cohort.schema import Schema
from recidia.errors import RecidiaError
from recidia.estimators.options import whole_option
from recidia.evaluation.settings import Settings
from recidia.evaluation.splits import Validation
from recidia.experiment import Experiment
from recidia.files import atomic, sha256_of
from recidia.provenance import versions
from recidia.registry import default_registry
from recidia.result import Result
from recidia.saving.run_folder import RunFolder, earlier_record
from recidia.saving.spreadsheets import write_csv, write_personal
from recidia.saving.stored_model import ValidationRecord
from recidia.specs import DiagnosticSpec
from recidia.study import Study


def run_study(
    path: Path,
    out: Path,
    *,
    data: Path | None = None,
    records: Mapping[str, Path] | None = None,
    jobs: int = -1,
    force: bool = False,
    keep_rows: bool = False,
    predictions: bool = False,
    word: bool = False,
) -> Result:
    study = Study.read(path, data, records)
    experiment = study.experiment()
    settings = _settings_of(experiment)
    identity = _earlier_identity(out, experiment) or str(
        joblib.hash((experiment.data.fingerprint, repr(settings)))
    )
    tables = [*_foreseen_tables(experiment.settings(default_registry())), *["predictions"] * predictions]
    with RunFolder(out, identity, force, [path, *study.inputs], tables) as folder:
        try:
            with progress_bar("Fitting") as progress:
                result = experiment.run(jobs, resume=folder.tasks, progress=progress)
            say_ranking(result)
            if result.evaluation.failed and len(result.evaluation.done) == 1:
                raise RecidiaError(
                    "Every model failed, for the causes above, so there is nothing to compare."
                )
            with threadpool_limits(joblib.effective_n_jobs(jobs)):
                _stage(result, folder, word, jobs)
            if predictions:
                write_personal([result.predictions], folder.staging / "predictions.csv")
            saved = _save_selected(result, folder.staging / "model.recidia", keep_rows)
        except (KeyboardInterrupt, SystemExit):
            say("Interrupted. The same command resumes from the finished tasks.")
            raise
        chosen = {"best": dict(zip(("encoder", "model"), result.best, strict=True)), "saved": saved}
        folder.publish(
            {"seed": experiment.seed, "settings": settings} | chosen | _provenance(experiment.data)
        )
    say_tables(result)
    say_verdict(result)
    return result


def write_validation(
    result: Result,
    record: ValidationRecord,
    model: Path,
    inputs: list[Path],
    out: Path,
    force: bool,
    word: bool,
) -> None:
    model_hash, cohort = sha256_of(model), result.evaluation.data
    identity = str(joblib.hash((model_hash, cohort.fingerprint)))
    with suppress(KeyError, TypeError):  # an earlier release hashed the same model and file differently
        earlier = earlier_record(out)
        same = (earlier["validated"]["sha256"], earlier["data"]["sha256"]) == (model_hash, cohort.file_hash)
        is_older = earlier["versions"]["recidia"] != __version__ and not cohort.record_files
        if same and (is_older or earlier["data"]["fingerprint"] == cohort.fingerprint):
            identity = str(earlier["study"])
    tables = _foreseen_tables(result.evaluation.settings)
    with RunFolder(out, identity, force, [model, *inputs], tables) as folder:
        say_ranking(result)
        _stage(result, folder, word)
        about = {
            "sha256": model_hash,
            "encoder": record["encoder"],
            "model": record["model"],
            "design": record["design"],
        }
        folder.publish({"seed": record["seed"], "validated": about} | _provenance(cohort))
    say_verdict(result)


def _settings_of(experiment: Experiment) -> dict[str, object]:
    """As they may be passed on: without a condition on the id, which may list people, or a level that few hold."""
    schema, subgroups = experiment.data.schema, experiment.subgroups
    given = asdict(experiment, filter=lambda field, _: field.name != "data")
    if any(map(schema.names_id, conditions := [subgroups] if isinstance(subgroups, str) else subgroups)):
        given["subgroups"] = [text for text in conditions if not schema.names_id(text)]
    data = experiment.data
    rare = RareLevels(data.X, data.persons, whole_option("min_group", experiment.min_group))
    common = {
        name: [level for level in schema.levels[name] if str(level) not in rare.of(name)]
        for name in data.features.nominal
    }
    return given | {"data": evolve(schema, levels={**schema.levels, **common}).to_state()}


def _earlier_identity(folder: Path, experiment: Experiment) -> str | None:
    """What an earlier release called this very study. Its hash differs, as it knew fewer settings."""

    def described(study: Experiment, schema: Schema) -> str:
        parts = (schema.outcome, schema.features, schema.options, schema.definitions)
        return json.dumps([_settings_of(study) | {"data": None}, parts], default=str)

    record, data = earlier_record(folder), experiment.data
    with suppress(KeyError, TypeError, ValueError):
        given = record["settings"]
        earlier = Experiment(**given | {"data": data, "validation": Validation(**given["validation"])})
        now = described(experiment, Schema.from_state(data.schema.to_state()))
        if not data.record_files and record["data"]["sha256"] == data.file_hash:
            return (
                str(record["study"]) if described(earlier, Schema.from_state(given["data"])) == now else None
            )
    return None


def _foreseen_tables(settings: Settings) -> list[str]:
    specs = [choice.spec for choice in settings.diagnostics]
    declared = [name for spec in specs if isinstance(spec, DiagnosticSpec) for name in spec.tables]
    return ["cohort", "findings", *declared, *(choice.spec.name for choice in settings.explainers)]


def _provenance(data: Dataset) -> dict[str, object]:
    about = {
        "sha256": data.file_hash,
        "records": {name: sha256_of(path) for name, path in data.record_files.items()},
        "fingerprint": data.fingerprint,
        "rows": len(data),
        "simulated": data.simulated,
    }
    return {"data": about, "versions": versions(default_registry())}


def _stage(result: Result, folder: RunFolder, word: bool, jobs: int = -1) -> None:
    audit_and_report(result, folder.staging / "report.html", jobs)
    if word:
        result.report(folder.staging / "report.docx")
    for name, table in result.tables().items():
        with atomic(folder.for_table(name)) as file:
            write_csv(table, file)


def _save_selected(result: Result, path: Path, keep_rows: bool) -> dict[str, object]:
    """Save the selected candidate or else the best that can be saved, and say why any was passed over."""
    passed_over: dict[str, str] = {}
    for candidate in dict.fromkeys([result.evaluation.selected, *result.evaluation.ranked]):
        encoder, model = candidate.key
        try:
            result.save(path, keep_rows, model, encoder)
        except RecidiaError as error:
            passed_over[candidate.label] = str(error)
            say(f"Not saving {candidate.label}: {error}", "yellow")
        else:
            say(f"Saved {candidate.label} as {path.name}.")
            return {"encoder": encoder, "model": model, "passed_over": passed_over}
    return {"passed_over": passed_over}
