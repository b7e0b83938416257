"""Counts what was done to a cohort's values, and finds what could mislead."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from recidia.components.exhibits import Finding
from recidia.data.source import Log, Source
from recidia.errors import RecidiaError, listed

if TYPE_CHECKING:
    from recidia.data.dataset import Dataset


def review(dataset: "Dataset", source: Source, log: Log) -> None:
    if dataset.persons is not None:
        log.count("People", int(dataset.persons.max()) + 1, "Each person's rows stay together in every split")
    for setting, step in (("missing", "Missing codes"), ("recode", "Values recoded")):
        for name, rows in source.changes(setting, dataset.source_rows):
            log.count(step, rows, name)
    gaps = dataset.X.isna().sum()
    for name, rows in gaps.items():
        log.count("Values missing, and so imputed", rows, name)
    if empty := list(gaps.index[gaps == len(dataset)]):
        raise RecidiaError(f"The features {listed(empty)} are blank for the whole cohort. Remove them.")
    log.findings.extend(sparse(gaps / len(dataset)))


def sparse(shares) -> Iterator[Finding]:
    for name, share in shares[shares > 0.5].items():
        yield Finding(
            "serious",
            "mostly_missing",
            f"{name!r} is filled in for only {1 - share:.0%} of the rows, and imputed for the rest, which hides how "
            f'well it predicts. To study those who have it, add `where = ["`{name}` is not missing"]`.',
        )
