"""Checks on what `fit` and `predict` are given."""

from collections.abc import Sized

import numpy as np
import pandas as pd
from attrs import evolve
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array

from recidia.arrays import Array, Columns
from recidia.errors import RecidiaError, listed
from recidia.observed import Observed, Y


def as_frame(X: Columns) -> pd.DataFrame:
    """A frame with text column names. An array's columns are called `x0`, `x1`, …

    Examples
    --------
    >>> as_frame(np.zeros((3, 2))).columns.tolist()
    ['x0', 'x1']
    """
    if not isinstance(X, pd.DataFrame):
        values = check_array(X, dtype=None, ensure_all_finite=False)
        return pd.DataFrame(values, columns=[f"x{i}" for i in range(values.shape[1])], copy=False)
    if X.columns.inferred_type not in ("string", "empty"):
        X = X.copy(deep=False)  # `rename` would copy every cell
        X.columns = [str(name) for name in X.columns]
    return X


def aligned(X: Columns, names: list[str], named_in_fit: bool, owner: str) -> pd.DataFrame:
    """The columns seen in `fit`: by name where both sides have names, else by position.

    Examples
    --------
    >>> new = pd.DataFrame({"priors": [2], "name": ["A"], "age": [30]})
    >>> aligned(new, ["age", "priors"], named_in_fit=True, owner="the model").columns.tolist()
    ['age', 'priors']
    """
    frame = as_frame(X)
    if frame.columns.tolist() == names:
        return frame
    if isinstance(X, pd.DataFrame) and named_in_fit:
        if absent := [name for name in names if name not in frame.columns]:
            raise RecidiaError(f"The data lack the columns {listed(absent)}, which {owner} was fitted on.")
        return without_repeats(frame[names])
    if frame.shape[1] != len(names):
        raise RecidiaError(
            f"X has {frame.shape[1]} features, but {owner} is expecting {len(names)} features as input."
        )
    return frame.set_axis(names, axis=1)


def without_repeats(frame: pd.DataFrame) -> pd.DataFrame:
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()].unique()
        raise RecidiaError(f"The column names {listed(repeated)} stand more than once. Rename or drop one.")
    return frame


def check_paired(X: object, y: object, names: str = "X and y") -> None:
    """Refuse two inputs whose rows may belong to different people.

    Examples
    --------
    >>> check_paired([20, 30, 40], [0, 1])
    Traceback (most recent call last):
    recidia.errors.RecidiaError: X and y have inconsistent numbers of samples: 3 and 2.
    """
    if y is None:
        raise RecidiaError("fit requires y to be passed, but the target y is None.")
    sizes = [len(part) if isinstance(part, Sized) else len(np.asarray(part)) for part in (X, y)]
    if sizes[0] != sizes[1]:
        raise RecidiaError(f"{names} have inconsistent numbers of samples: {sizes[0]} and {sizes[1]}.")
    if (
        isinstance(X, pd.DataFrame | pd.Series)
        and isinstance(y, pd.DataFrame | pd.Series)
        and not X.index.equals(y.index)
    ):
        raise RecidiaError(
            f"{names} have different indexes, so their rows may belong to different people. "
            "Align them with `.loc`, or pass `.to_numpy()` if the order is right."
        )


def as_weights(sample_weight: ArrayLike | None, X: object) -> Array | None:
    """Weights for the rows of `X`, as floats.

    Examples
    --------
    >>> as_weights([1, 9], np.zeros((2, 3)))
    array([1., 9.])
    """
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=float)
    if weights.ndim != 1:
        raise RecidiaError("sample_weight must hold one number for each row.")
    check_paired(X, sample_weight, "The rows and sample_weight")
    if not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise RecidiaError(
            "sample_weight must be finite and not negative, with at least one non-zero weight."
        )
    return weights


def paired_outcome(
    X: Columns, frame: pd.DataFrame, y: Y, sample_weight: ArrayLike | None, groups: ArrayLike | None
) -> tuple[pd.DataFrame, Observed]:
    """What `fit` was given, as the rows of `frame` that weigh something and their whole outcome.

    Examples
    --------
    >>> X = pd.DataFrame({"age": [20, 30, 40]})
    >>> frame, observed = paired_outcome(X, X, [1, 0, 0], sample_weight=[1, 0, 9], groups=None)
    >>> frame["age"].tolist(), observed.weight.tolist()
    ([20, 40], [1.0, 9.0])
    """
    rows = X if isinstance(X, pd.DataFrame) else frame.index
    check_paired(rows, y)
    observed = Observed.of(y).weighted(as_weights(sample_weight, rows))
    if groups is not None:
        check_paired(frame.index, groups, "The rows and groups")
        observed = evolve(observed, person=np.asarray(groups))
    if observed.weight is not None and not observed.weight.all():
        kept = np.flatnonzero(observed.weight)
        frame, observed = frame.iloc[kept], observed.take(kept)
    if observed.sampled:  # their scale says nothing about how much the sample tells
        observed = evolve(observed, weight=observed.weights / observed.weights.mean())
    if not observed.event.any() or (observed.time is None and observed.event.all()):
        who = "everybody" if observed.event.any() else "nobody"
        raise RecidiaError(f"The training rows hold one class only: {who} had the event.")
    return frame, observed


def as_numbers(values: pd.Series) -> Array:
    """A numeric column as floats, with NaN for every kind of missing.

    Examples
    --------
    >>> as_numbers(pd.Series(["3", None, "1.5"]))
    array([3. , nan, 1.5])
    """
    if values.dtype.kind in "biuf":
        numbers = values.to_numpy(dtype=float, na_value=np.nan)
    elif values.dtype.kind in "mMc":
        raise RecidiaError(
            f"The column {values.name!r} holds {values.dtype} values. Turn it into a plain number, such as an age."
        )
    else:
        cells = values.astype(object)
        numbers = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        if unread := [cell for cell in cells[np.isnan(numbers)].dropna().unique() if str(cell).strip()]:
            raise RecidiaError(
                f"The numeric column {values.name!r} holds {listed(unread)}. Correct these, or leave them blank."
            )
    if np.isinf(numbers).any():
        raise RecidiaError(f"The column {values.name!r} holds infinity. Correct it, or leave it blank.")
    return np.asarray(numbers)


def as_horizons(horizons: ArrayLike) -> Array:
    """One time or several, as a checked array.

    Examples
    --------
    >>> as_horizons(52)
    array([52.])
    """
    times = np.atleast_1d(np.asarray(horizons, dtype=float))
    if times.ndim != 1 or not len(times) or not (times >= 0).all():
        raise RecidiaError(f"Horizons must be a list of times of 0 or more, not {horizons!r}.")
    return times
