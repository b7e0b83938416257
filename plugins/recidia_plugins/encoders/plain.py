"""The encoders that never look at the outcome."""

from collections.abc import Iterable, Mapping
from typing import Any

from recidia.api import Design


class Ranks(Design):
    """Numbers as they are, ordinal levels as ranks from 0, and nominal levels as indicators.

    Parameters
    ----------
    levels
        Scales by column, which make those columns ordinal.
    """

    expand_ordinal = False
    drop_reference = False

    def __init__(self, levels: Mapping[str, Iterable[Any]] | None = None) -> None:
        self.levels = levels


class OneHot(Ranks):
    """Numbers as they are, and an indicator for each ordinal or nominal level.

    Parameters
    ----------
    levels
        Scales by column, which make those columns ordinal.
    """

    expand_ordinal = True
