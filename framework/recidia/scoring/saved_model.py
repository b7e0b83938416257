"""A fitted candidate with all that is needed to score new people, years later."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

import pandas as pd
from attrs import evolve, frozen

from recidia.audit.spans import named_unit
from recidia.errors import RecidiaError, RecidiaWarning
from recidia.estimators.capabilities import FormContext, HasForm
from recidia.exhibits import Finding
from recidia.files import spare_inputs, write_text
from recidia.protocols import has
from recidia.saving.spreadsheets import write_personal
from recidia.saving.stored_model import StoredModel
from recidia.scoring.intake import Data, Intake, RecordTables
from recidia.scoring.later_cohort import FollowUp, at_horizons, later_cohort
from recidia.scoring.scores import scores

if TYPE_CHECKING:
    from recidia.result import Result


@frozen(eq=False, repr=False)
class SavedModel(StoredModel):
    """What `rc.load` returns.

    Attributes
    ----------
    predictor
        The fitted `.encoder` and `.model`.
    validation
        How it was tested, as a dict: `encoder`, `model`, `design`, `metrics`, `rows`, `versions`, `updates` and more.
    risk_levels
        The study's levels of risk, if it set any.

    Examples
    --------
    >>> import tempfile
    >>> import recidia as rc
    >>> from lifelines.datasets import load_rossi
    >>> rossi, folder = load_rossi(), tempfile.TemporaryDirectory()
    >>> data = rc.Dataset(rossi, rc.Outcome("arrest"), rc.Features(numeric=["age", "prio"]))
    >>> result = rc.Experiment(data, ["none"], ["logistic"], explainers=[]).run()
    >>> model = rc.load(result.save(f"{folder.name}/model.recidia"))
    >>> model
    <SavedModel: logistic, 2 columns, fitted on 432 rows>
    >>> model.predict({"age": 20, "prio": 8}, reasons=1).round(1).to_dict("records")
    [{'risk': 0.4, 'reason_1': 'prio = 8', 'problem': ''}]
    >>> folder.cleanup()
    """

    def predict(
        self,
        data: "Data | Mapping[str, object] | pd.Series",
        intervals: bool = False,
        reasons: int = 0,
        *,
        after: str | None = None,
        records: RecordTables = None,
    ) -> pd.DataFrame:
        """A row for each record, in order: the id, `risk` or `risk_<horizon>` for each horizon, and `problem`.

        `risk_level` and `points` follow the risks where the model has them. Unseen levels, values outside the
        training range and a shifted population each give a warning.

        Parameters
        ----------
        data
            A frame or a file with the features, or one person as a dict or Series. It needs no outcome.
        intervals
            Add 95% credible intervals, as `<risk column>_low` and `_high`. Bayesian models have them.
        reasons
            Add up to this many features that raise each person's risk most, as `reason_1` and so on.
        after
            The column with the time that each person has already spent event-free. Horizons then count from there.
        records
            By name, the frames or files of case records from which the study derived its features.
        """
        data = _as_table(data)
        intake = Intake(self, data, after, records)
        scored = pd.concat((scores(self, part, intervals, reasons) for part in intake), ignore_index=True)
        _warn(intake.findings())
        return scored.set_axis(data.index) if isinstance(data, pd.DataFrame) else scored

    def predict_to_csv(
        self,
        data: Data,
        path: str | PathLike[str],
        intervals: bool = False,
        reasons: int = 0,
        *,
        after: str | None = None,
        records: RecordTables = None,
    ) -> tuple[int, list[Finding]]:
        """As `predict`, in bounded memory. Returns the number of rows, and what was unusual about them.

        A `path` that ends in `.tsv`, `.xlsx` or `.parquet` gets that format.
        """
        spare_inputs(path, [data, *(records or {}).values()])
        intake = Intake(self, data, after, records)
        write_personal((scores(self, part, intervals, reasons) for part in intake), path)
        return intake.rows, intake.findings()

    def validate(
        self,
        data: Data,
        horizons: Sequence[float] | None = None,
        follow_up: FollowUp = None,
        *,
        records: RecordTables = None,
    ) -> "Result":
        """Audit the model, as it is, on a later cohort whose outcomes are known. Its training rows are left out.

        Parameters
        ----------
        data, records
            A frame or a file with the study's columns, and by name, its case records.
        horizons
            Some of the model's horizons, for a cohort that has not reached them all.
        follow_up
            How long this cohort was observed, if not as the study's `Outcome` says. A date must be given anew.
        """
        from recidia.scoring.revalidation import revalidate  # scoring alone needs none of the audit

        model = at_horizons(self, horizons)
        return revalidate(model, *later_cohort(model, data, follow_up, records))

    def update(
        self,
        data: Data,
        horizons: Sequence[float] | None = None,
        follow_up: FollowUp = None,
        *,
        records: RecordTables = None,
    ) -> Self:
        """A new model whose risks are recalibrated to a later cohort. The arguments are those of `validate`.

        It ranks people as this one does. Its `validation["updates"]` ends with what was done, and with the
        cross-validated figures before and after.
        """
        from recidia.scoring.updating import update

        model = at_horizons(self, horizons)
        cohort, notes = later_cohort(evolve(model, fitted_on=model.fitted_on[:1]), data, follow_up, records)
        updated, cautions = update(model, cohort)
        _warn([*notes, *(found for found in cohort.findings if found.level != "note"), *cautions])
        return updated

    def explain(
        self,
        data: "Data | Mapping[str, object] | pd.Series",
        path: str | PathLike[str],
        id: object = None,
        *,
        row: int | None = None,
        after: str | None = None,
        records: RecordTables = None,
    ) -> Path:
        """Write one person's page: the risk, its reasons and the inputs. Only its owner can read the file.

        Among several records, choose the person by `id`, or by `row`, which counts from 1.
        """
        from recidia.scoring.pages import person_page

        page = person_page(self, Intake(self, _as_table(data), after, records), id, row)
        return write_text(_html(path), page, private=True)

    def form(self, path: str | PathLike[str]) -> Path:
        """Write a scorecard's form: one offline page that prints on a sheet, and adds up the points on screen."""
        model, record, outcome = self.predictor.model, self.validation, self.schema.outcome
        if not has(model, HasForm):
            raise RecidiaError(
                f"{record['model']} has no form, as its risks cannot be worked out on paper. "
                "Add a points model to the study, and name it in `select`."
            )
        context = FormContext(
            record["title"],
            outcome.label or "the event",
            self.predictor.horizons,
            named_unit(outcome, self.schema.options.labels),
            self.schema.options.labels,
            self.risk_levels,
            self.recalibrated,
            record["simulated"],
        )
        return write_text(_html(path), model.form(context))

    def __repr__(self) -> str:
        record, horizons = self.validation, ", ".join(f"{horizon:g}" for horizon in self.predictor.horizons)
        parts = [
            record["model"] + (f" + {record['encoder']}" if record["encoder"] != "none" else ""),
            f"{len(self.predictor.columns)} columns",
            horizons and f"horizons {horizons}",
            f"fitted on {record['rows']:,}{' simulated' * record['simulated']} rows",
            "recalibrated" * bool(record["updates"]),
        ]
        return f"<SavedModel: {', '.join(filter(None, parts))}>"

    def _repr_html_(self) -> str:
        from recidia.scoring.pages import model_summary

        return model_summary(self)


def _as_table(data: "Data | Mapping[str, object] | pd.Series") -> Data:
    if isinstance(data, pd.Series):
        return pd.DataFrame([data.to_dict()], index=[0 if data.name is None else data.name])
    if isinstance(data, Mapping):
        is_columns = bool(data) and all(map(pd.api.types.is_list_like, data.values()))
        return pd.DataFrame(dict(data) if is_columns else [dict(data)])
    return data


def _html(path: str | PathLike[str]) -> str | PathLike[str]:
    if Path(path).suffix.lower() not in ("", ".html", ".htm"):
        raise RecidiaError(
            f"The page is HTML, so end {Path(path).name} in .html. A browser can print it as PDF."
        )
    return path


def _warn(findings: Iterable[Finding]) -> None:
    for finding in findings:
        warnings.warn(finding.text, RecidiaWarning, stacklevel=3)


def load(path: str | PathLike[str]) -> SavedModel:
    """Open a `model.recidia`, and check that it still gives the risks that it gave when it was saved.

    Loading runs no pickle, and imports only registered components. `SavedModel` has a whole example.

    Examples
    --------
    >>> load("absent.recidia")
    Traceback (most recent call last):
    recidia.errors.RecidiaError: There is no model file at absent.recidia. `recidia run` writes model.recidia.
    """
    return SavedModel.read(path)
