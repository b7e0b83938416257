"""Gives the exhibits of components and explainers unique names, and withholds their thin rates."""

import re
from collections import Counter
from collections.abc import Collection
from itertools import chain, count

import pandas as pd
from attrs import evolve, frozen

from recidia.audit.cases import Cases, remembered
from recidia.errors import cause_of
from recidia.evaluation.contributions import Contribution, from_components, from_explainers
from recidia.exhibits import Exhibit, Finding

_LONGEST_NAME = 80


@frozen(eq=False)
class Contributed:
    exhibit: Exhibit
    origin: Contribution


@remembered
def contributions(cases: Cases) -> list[Contribution]:
    """Explainers first. An exhibit that cannot be made safe becomes a finding."""
    every = [*from_explainers(cases.evaluation, cases.fits), *from_components(cases.evaluation, cases.fits)]
    return [evolve(c, items=[_safe(item, c, cases.settings.min_group) for item in c.items]) for c in every]


def _safe(item: Exhibit | Finding, origin: Contribution, min_group: int) -> Exhibit | Finding:
    if isinstance(item, Finding):
        return item
    try:
        frame = pd.DataFrame(item.frame).copy()
        if item.people is not None:
            enough = (frame[item.people] >= min_group).fillna(False)
            for rate in item.rates:
                frame[rate] = frame[rate].where(enough)
        named_rows = any(name is not None and name not in frame for name in frame.index.names)
        return evolve(item, frame=frame.reset_index(drop=not named_rows))
    except Exception as error:
        text = f"The table {item.name!r} of {origin.source.label} is left out: {cause_of(error)}"
        return Finding("caution", "part_failed", text)


def contributed(cases: Cases, reserved: Collection[str]) -> dict[str, Contributed]:
    """By a name fit for a file. A name that is taken gets its component's before it.

    Models that share a name all do, so that the ranking cannot change whose table a name means.
    """
    exhibits = [(item, c) for c in contributions(cases) for item in c.items if isinstance(item, Exhibit)]
    uses = Counter(_plain(item.name) for item, origin in exhibits if origin.source.spec.kind == "model")
    taken = {*reserved, "", *(name for name, models in uses.items() if models > 1)}
    found: dict[str, Contributed] = {}
    for item, origin in exhibits:
        own = _plain(f"{origin.source.label}_{item.name}")
        options = chain((_plain(item.name), own), (f"{own}_{n}" for n in count(2)))
        name = next(name for name in options if name not in found and name not in taken)
        found[name] = Contributed(evolve(item, name=name), origin)
    return found


def _plain(name: str) -> str:
    return re.sub(r"(?:[^\w.-]|_)+", "_", str(name).lower())[:_LONGEST_NAME].strip("._-")
