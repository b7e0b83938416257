"""The error and the warning that users see, and helpers for wording them."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice


class RecidiaError(ValueError):
    """Bad input. The message names the cause and the way out.

    Examples
    --------
    >>> try:
    ...     rc.model("logistc")
    ... except rc.RecidiaError as error:
    ...     print("Did you mean 'logistic'?" in str(error))
    True
    """


class RecidiaWarning(UserWarning):
    """The work went on, but the user should know how. Experiments turn these into findings.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(record=True) as caught:
    ...     warnings.warn("The stratum 'Isle' has few events.", rc.RecidiaWarning)
    >>> print(caught[0].message)
    The stratum 'Isle' has few events.
    """


def listed(values: Iterable[object], most: int = 8) -> str:
    """Quote the first few values for a message.

    Examples
    --------
    >>> print(listed(["Drug", "Property", "Violent"], most=2))
    'Drug', 'Property', …
    """
    shown = [repr(str(v)) if isinstance(v, str) else str(v) for v in islice(values, most + 1)]
    return ", ".join(shown[:most]) + (", …" if len(shown) > most else "")


def suggest(name: object, choices: Iterable[object]) -> str:
    """A sentence that offers the nearest valid name, or else lists the valid ones.

    Examples
    --------
    >>> suggest("agee", ["age", "priors"])
    "Did you mean 'age'?"
    """
    by_folded = {str(choice).casefold(): str(choice) for choice in choices}
    nearest = get_close_matches(str(name).casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"Choose from {listed(by_folded.values(), 25)}." if by_folded else "There are none to choose from."


def cause_of(error: BaseException) -> str:
    """An exception as one message. Our own messages need no class name."""
    return str(error) if isinstance(error, RecidiaError) else f"{type(error).__name__}: {error}"
