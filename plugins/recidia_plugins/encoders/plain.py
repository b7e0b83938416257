"""The encoders that never look at the outcome."""

from collections.abc import Iterable, Mapping

from recidia.api import Design, Level


class Ranks(Design):
    """Numbers as they are, ordinal levels as ranks from 0, and nominal levels as indicators.

    Parameters
    ----------
    levels
        Scales by column, which make those columns ordinal.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"rating": ["high", "low", "medium"]})
    >>> Ranks({"rating": ["low", "medium", "high"]}).fit_transform(X)["rating"].tolist()
    [2.0, 0.0, 1.0]
    """

    expand_ordinal = False
    drop_reference = False

    def __init__(self, levels: Mapping[str, Iterable[Level]] | None = None) -> None:
        self.levels = levels


class OneHot(Ranks):
    """Numbers as they are, and an indicator for each ordinal or nominal level.

    Parameters
    ----------
    levels
        Scales by column, which make those columns ordinal.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"rating": ["high", "low", "medium"]})
    >>> OneHot({"rating": ["low", "medium", "high"]}).fit_transform(X).columns.tolist()
    ['rating=low', 'rating=medium', 'rating=high']
    """

    expand_ordinal = True
