"""What a model file holds, and how it is written and read."""

import warnings
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NotRequired, Self, TypedDict, cast

import numpy as np
import pandas as pd
from attrs import asdict, evolve, field, frozen

from recidia.arrays import Array
from recidia.cohort.schema import Schema
from recidia.errors import RecidiaError, cause_of, listed
from recidia.estimators.capabilities import GivesReasons
from recidia.estimators.factory import build
from recidia.estimators.predictor import Predictor
from recidia.estimators.recalibration import Recalibration
from recidia.estimators.risk_levels import RiskLevels
from recidia.exhibits import Finding
from recidia.files import atomic
from recidia.provenance import versions
from recidia.registry import BUILT_IN, default_registry
from recidia.saving.archive import read_archive, write_archive
from recidia.saving.population import Profile, Spread, blurred, rounded_edges, typical_people
from recidia.saving.training_rows import TrainingRows

_PROBES = 16
# Far above the rounding of single precision, and far below anything that would change a decision.
_PROBE_TOLERANCE = 1e-4


class Update(TypedDict):
    """One recalibration. `figures` has each `metric` at each `horizon`, `before` and `after`."""

    rows: int
    events: int
    recalibration: dict[str, list[float]]
    figures: pd.DataFrame


class ValidationRecord(TypedDict):
    """How a model was tested. `base_rates`, and the `cuts` from which people are flagged, are by horizon."""

    title: str
    encoder: str
    model: str
    label: NotRequired[str]
    design: str
    rank: int
    candidates: int
    metrics: pd.DataFrame
    rows: int
    base_rates: Array
    threshold: dict[str, float | None]
    cuts: Array
    subgroups: list[str]
    min_group: int
    seed: int
    simulated: bool
    cohort_hash: str
    versions: dict[str, str]
    updates: list[Update]


@frozen(eq=False, repr=False)
class StoredModel:
    """`findings` are repeated whenever the model is used. `fitted_on` knows the study's rows, then an update's.

    `usual_terms` is, for an additive model, the training mean of each feature's term.
    """

    predictor: Predictor
    schema: Schema
    profile: Profile
    validation: ValidationRecord
    risk_levels: RiskLevels | None = None
    findings: list[Finding] = field(factory=list)
    fitted_on: list[TrainingRows] = field(factory=list)
    usual_terms: Array | None = None

    def typical_people(self) -> pd.DataFrame:
        """Invented people with each feature's training spread, against whom reasons are measured."""
        return typical_people(self.profile)

    def recalibrated(self, risk: Array) -> Array:
        """The inner model's own risks, as (rows, horizons), after any update."""
        recalibration = self.predictor.recalibration
        return risk if recalibration is None else recalibration(risk, self.predictor.horizons)

    def save(self, path: str | PathLike[str], keep_rows: bool = False) -> Path:
        """Write a file that only its owner can read."""
        predictor = asdict(self.predictor, recurse=False)
        if isinstance(recalibration := predictor.get("recalibration"), Recalibration):
            predictor["recalibration"] = asdict(recalibration)
        probes = self._probe_risks()
        content = {
            "predictor": predictor,
            "schema": self.schema.to_state(),
            "profile": {name: asdict(spread) for name, spread in self.profile.items()},
            "validation": self.validation,
            "risk_levels": self.risk_levels and asdict(self.risk_levels),
            "findings": [asdict(finding) for finding in self.findings],
            "fitted_on": [asdict(rows) for rows in self.fitted_on],
            "usual_terms": self.usual_terms,
            "probe_risks": probes
            if _agree(probes, self._probe_risks())
            else None,  # a plugin may draw at random
        }
        with atomic(path, private=True) as file:
            write_archive(file, content, keep_rows)
        return Path(path).expanduser()

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Self:
        """Open a file, and check that the model still gives the risks that it gave when it was saved."""
        # A wrong type in the file raises on use, and is reported as damage.
        content = cast(dict[str, Any], read_archive(Path(path).expanduser()))
        try:
            predictor, schema = content["predictor"], Schema.from_state(content["schema"])
            if recalibration := predictor.get("recalibration"):
                predictor["recalibration"] = Recalibration(**recalibration)
            profile = {name: Spread(**spread) for name, spread in content["profile"].items()}
            model = cls(Predictor(**predictor), schema, profile, content["validation"])
            if "probe_risks" not in content:
                return model._from_format_1()
            model = evolve(
                model,
                risk_levels=content["risk_levels"] and RiskLevels(**content["risk_levels"]),
                findings=[Finding(**finding) for finding in content["findings"]],
                fitted_on=[TrainingRows(**rows) for rows in content["fitted_on"]],
                usual_terms=content["usual_terms"],
            )
        except (KeyError, TypeError) as error:
            raise RecidiaError(
                f"{path} lacks a part of a model ({cause_of(error)}). Run its study again."
            ) from error
        model._check_probes(content["probe_risks"], path)
        return model

    def _from_format_1(self) -> Self:
        """Format 1 kept exact extremes, small counts and conditions on ids, and had no typical people."""
        record, random, profile = self.validation.copy(), np.random.default_rng(0), {}
        record["updates"] = []
        record["subgroups"] = [text for text in record["subgroups"] if not self.schema.names_id(text)]
        for name, spread in self.profile.items():
            if spread.is_numeric and len(edges := spread.edges) > 2:
                alone = np.zeros(len(edges), dtype=bool)
                low, *_, high = rounded_edges(edges, alone, whole=not (edges % 1).any())
                low = edges[0] if spread.counts[0] >= record["min_group"] else low
                spread = evolve(spread, edges=np.array([low, *edges[1:-1], high]))
            spread = evolve(spread, counts=blurred(spread.counts, record["min_group"]))
            profile[name] = spread.with_typical(random)
        return evolve(self, profile=profile, validation=record)

    def _probe_risks(self) -> Array | None:
        """None if the model refuses an invented person, as an instrument may do with a score that it lacks."""
        try:
            with warnings.catch_warnings(action="ignore"):
                return self.predictor.risk(self.typical_people().iloc[:_PROBES])
        except Exception:  # a plugin may raise anything
            return None

    def _check_probes(self, stored: Array | None, path: str | PathLike[str]) -> None:
        if stored is None or _agree(stored, self._probe_risks()):
            return
        changed = _changed(self.validation["versions"], versions(default_registry()))
        way = f"It was saved under {listed(changed, 30)}. Install those" if changed else "Copy it again"
        raise RecidiaError(
            f"{path} no longer gives the risks that it gave when it was saved, so it cannot be trusted here. "
            f"{way}, or run its study again."
        )


def _agree(one: Array | None, other: Array | None) -> bool:
    return one is not None and other is not None and np.allclose(one, other, rtol=0, atol=_PROBE_TOLERANCE)


def _changed(then: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return [f"{name} {version}" for name, version in then.items() if now.get(name, version) != version]


def reasons_explainer() -> GivesReasons:
    built_in = (entry.spec for entry in default_registry().entries if entry.distribution == BUILT_IN)
    return cast(GivesReasons, build(next(spec for spec in built_in if "reasons" in spec.provides), {}))
