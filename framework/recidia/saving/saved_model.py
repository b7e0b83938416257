"""A fitted candidate with all that is needed to score new people, years later."""

import warnings
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
from attrs import asdict, frozen

from recidia.cohort.schema import Schema
from recidia.errors import RecidiaError, RecidiaWarning
from recidia.estimators.factory import build
from recidia.estimators.predictor import Predictor
from recidia.exhibits import Finding
from recidia.files import atomic
from recidia.registry import BUILT_IN, default_registry
from recidia.saving.archive import read_archive, write_archive
from recidia.saving.population import Newcomers, Profile, typical_people
from recidia.saving.spreadsheets import write_csv

if TYPE_CHECKING:
    from recidia.result import Result

Source: TypeAlias = pd.DataFrame | str | PathLike[str]


@frozen(eq=False)
class SavedModel:
    """What `rc.load` returns.

    Attributes
    ----------
    predictor
        The fitted `.encoder` and `.model`.
    validation
        How it was tested: `encoder`, `model`, `design`, `metrics`, `rows`, `versions` and more.
    """

    predictor: Predictor
    schema: Schema
    profile: Profile
    validation: dict[str, Any]

    def save(self, path: str | PathLike[str], keep_rows: bool = False) -> Path:
        """Write a file that only its owner can read."""
        content = {
            "predictor": asdict(self.predictor, recurse=False),
            "schema": self.schema.to_state(),
            "profile": self.profile,
            "validation": self.validation,
        }
        with atomic(path, private=True) as file:
            write_archive(file, content, keep_rows)
        return Path(path).expanduser()

    def predict(self, data: Source, intervals: bool = False, reasons: int = 0) -> pd.DataFrame:
        """In input order: the id, then `risk`, or `risk_<horizon>` for each horizon.

        Unseen levels, values outside the training range and a shifted population each give a warning.

        Parameters
        ----------
        data
            A frame or a file with the features. It needs no outcome.
        intervals
            Add 95% credible intervals, as `<risk column>_low` and `_high`. Bayesian models have them.
        reasons
            Add up to this many features that raise each person's risk most, as `reason_1` and so on.
        """
        newcomers = Newcomers(self.profile)
        scored = pd.concat(self._scored(data, intervals, reasons, newcomers), ignore_index=True)
        for finding in newcomers.findings():
            warnings.warn(finding.text, RecidiaWarning, stacklevel=2)
        return scored.set_axis(data.index) if isinstance(data, pd.DataFrame) else scored

    def predict_to_csv(
        self, data: Source, path: str | PathLike[str], intervals: bool = False, reasons: int = 0
    ) -> tuple[int, list[Finding]]:
        """As `predict`, in bounded memory. Returns the number of rows, and what was unusual about them."""
        newcomers = Newcomers(self.profile)
        with atomic(path, private=True) as file:
            for number, chunk in enumerate(self._scored(data, intervals, reasons, newcomers)):
                write_csv(chunk, file, header=number == 0)
        return newcomers.rows, newcomers.findings()

    def validate(
        self, data: Source, horizons: Sequence[float] | None = None, follow_up: Any = None
    ) -> "Result":
        """Audit the model, as it is, on a later cohort whose outcomes are known.

        Parameters
        ----------
        data
            A frame or a file with the study's columns.
        horizons
            Some of the model's horizons, for a cohort that has not reached them all.
        follow_up
            How long this cohort was observed, if not as the study's `Outcome` says.
        """
        from recidia.saving.revalidation import revalidate

        return revalidate(self, data, horizons, follow_up)

    def _scored(
        self, data: Source, intervals: bool, reasons: int, newcomers: Newcomers
    ) -> Iterator[pd.DataFrame]:
        predictor, id_column = self.predictor, self.schema.id
        if not isinstance(data, pd.DataFrame | str | PathLike):
            raise RecidiaError(f"Give a pandas DataFrame or the path of a file, not {type(data).__name__}.")
        if intervals and not hasattr(predictor.model, "predict_interval"):
            raise RecidiaError(
                f"{predictor.name} gives no credible intervals. Save a Bayesian model to get them."
            )
        names = [f"risk_{horizon:.10g}" for horizon in predictor.horizons] or ["risk"]
        horizons = [list(predictor.horizons)] if predictor.horizons else []
        explainer = _reasons_explainer() if reasons else None
        background = typical_people(self.profile) if reasons else None
        chunks = (
            [data] if isinstance(data, pd.DataFrame) else self.schema.read_chunks(data, predictor.columns)
        )
        for raw in filter(len, chunks):
            X = self.schema.prepare(raw, predictor.columns)
            newcomers.add(X)
            encoded = predictor.encode(X)
            columns = {id_column: raw[id_column].array} if id_column in raw.columns else {}
            columns |= dict(zip(names, predictor.risk(X, encoded).T, strict=True))
            if intervals:
                bounds = predictor.model.predict_interval(predictor.model_input(X, encoded), *horizons)
                low, high = (np.reshape(bound, (len(X), -1)).T for bound in bounds)
                for name, lows, highs in zip(names, low, high, strict=True):
                    columns |= {f"{name}_low": lows, f"{name}_high": highs}
            if explainer:
                why = explainer.reasons(predictor, X, top=reasons, background=background)
                columns |= {name: cells.array for name, cells in why.items()}
            yield pd.DataFrame(columns)
        if not newcomers.rows:
            raise RecidiaError("The data hold no rows to score.")


def _reasons_explainer() -> Any:
    built_in = (entry.spec for entry in default_registry().entries if entry.distribution == BUILT_IN)
    return build(next(spec for spec in built_in if "reasons" in spec.provides), {})


def load(path: str | PathLike[str]) -> SavedModel:
    """Open a `model.recidia`. Loading runs no pickle, and imports only registered components."""
    content = read_archive(Path(path).expanduser())
    try:
        predictor, schema = Predictor(**content["predictor"]), Schema.from_state(content["schema"])
        return SavedModel(predictor, schema, content["profile"], content["validation"])
    except (KeyError, TypeError) as error:
        raise RecidiaError(f"{path} lacks a part of a model ({error}). Run its study again.") from error
