"""`recidia run` and `recidia validate`: from files to a run folder."""

import hashlib
from pathlib import Path
from typing import Any

import joblib
from attrs import asdict
from threadpoolctl import threadpool_limits

from recidia.cli.output import progress_bar, say
from recidia.cli.summary import say_ranking, say_tables, say_verdict
from recidia.cohort.dataset import Dataset
from recidia.errors import RecidiaError
from recidia.experiment import Experiment
from recidia.files import atomic
from recidia.provenance import versions
from recidia.registry import default_registry
from recidia.result import Result
from recidia.saving.final_model import final_model
from recidia.saving.run_folder import RunFolder
from recidia.saving.saved_model import load
from recidia.saving.spreadsheets import write_csv
from recidia.study import Study


def run_study(
    path: Path,
    out: Path,
    *,
    data: Path | None = None,
    jobs: int = -1,
    force: bool = False,
    keep_rows: bool = False,
    predictions: bool = False,
) -> Result:
    study = Study.read(path, data=data)
    experiment = study.experiment()
    settings = _settings_of(experiment)
    identity = joblib.hash((experiment.data.fingerprint, repr(settings)))
    folder = RunFolder(out, identity, force, inputs=[path, Path(study.data.path)])
    try:
        with progress_bar("Fitting") as progress:
            result = experiment.run(jobs, resume=folder.tasks, progress=progress)
        say_ranking(result)
        evaluation = result.evaluation
        if evaluation.failed and len(evaluation.done) == 1:
            raise RecidiaError("Every model failed, for the causes above, so there is nothing to compare.")
        say("Auditing, explaining and drawing…", "dim")
        with threadpool_limits(joblib.effective_n_jobs(jobs)):
            _stage(result, folder.staging)
        if predictions:
            with atomic(folder.staging / "predictions.csv", private=True) as file:
                write_csv(result.predictions, file)
        saved = _save_best(result, folder.staging / "model.recidia", keep_rows)
    except KeyboardInterrupt:
        say("Interrupted. The same command resumes from the finished tasks.")
        raise
    finally:
        folder.tidy()
    chosen = {"best": dict(zip(("encoder", "model"), result.best, strict=True)), "saved": saved}
    folder.publish({"seed": experiment.seed, "settings": settings} | chosen | _provenance(experiment.data))
    say_tables(result)
    say_verdict(result)
    return result


def validate_model(model: Path, data: Path, out: Path, force: bool, **changes: Any) -> None:
    saved = load(model)
    result = saved.validate(data, **changes)
    model_hash = hashlib.sha256(model.read_bytes()).hexdigest()
    cohort = result.evaluation.data
    folder = RunFolder(out, joblib.hash((model_hash, cohort.fingerprint)), force, inputs=[model, data])
    say_ranking(result)
    _stage(result, folder.staging)
    about = {"sha256": model_hash, **{key: saved.validation[key] for key in ("encoder", "model", "design")}}
    folder.publish({"seed": saved.validation["seed"], "validated": about} | _provenance(cohort))
    say_verdict(result)


def _settings_of(experiment: Experiment) -> dict[str, Any]:
    given = asdict(experiment, filter=lambda field, _: field.name != "data")
    return given | {"data": experiment.data.schema.to_state()}


def _provenance(data: Dataset) -> dict[str, Any]:
    about = {
        "sha256": data.file_hash,
        "fingerprint": data.fingerprint,
        "rows": len(data),
        "simulated": data.simulated,
    }
    return {"data": about, "versions": versions(default_registry())}


def _stage(result: Result, folder: Path) -> None:
    result.report(folder / "report.html")
    for name, table in result.tables().items():
        with atomic(folder / f"{name}.csv") as file:
            write_csv(table, file)


def _save_best(result: Result, path: Path, keep_rows: bool) -> dict[str, Any]:
    """Save the best candidate that can be saved, and say why any better one was passed over."""
    passed_over: dict[str, str] = {}
    for candidate in result.evaluation.ranked:
        try:
            final_model(result.evaluation, result.fits, candidate, keep_rows).save(path, keep_rows)
        except RecidiaError as error:
            passed_over[candidate.label] = str(error)
            say(f"Not saving {candidate.label}: {error}", "yellow")
        else:
            say(f"Saved {candidate.label} as {path.name}.")
            return {"encoder": candidate.key[0], "model": candidate.key[1], "passed_over": passed_over}
    return {"passed_over": passed_over}
