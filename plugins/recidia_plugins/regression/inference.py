"""Standard errors, tests, and the terms that a regression cannot estimate."""

import warnings
from collections.abc import Sequence
from itertools import compress

import numpy as np
import pandas as pd
from scipy.linalg.lapack import dpotrf
from scipy.special import ndtr, ndtri

from recidia.api import Array, RecidiaWarning, listed
from recidia_plugins.regression.risk_sets import add_up

_REDUNDANT = 1e-9
_JITTER = 1e-12
_BLOCK_CELLS = 2**15
_DROPPED = (
    "Left out of the regression: {}, in whole or in part. Each such term is constant, or follows from earlier ones "
    "(a copy, a complement or a total)."
)
ENTANGLED = (
    "Some terms of {} cannot be told apart, so they get no ratio. One follows from the others, as when a column is "
    "blank for exactly one group. The risks still hold. For ratios, remove one of these features."
)
_RIDGED = (
    "The effect of {} cannot be estimated, so it was shrunk towards none. Probably nobody, or everybody, with one of "
    "its values had the event. Merge rare levels, or remove the feature."
)


def wald_table(terms: list[str], estimate: Array, variance: Array) -> pd.DataFrame:
    """Coefficients with 95% intervals. A term with no variance could not be estimated, and has no ratio."""
    known = variance > 0
    sd = np.sqrt(np.where(known, variance, np.nan))
    margin = ndtri(0.975) * sd
    with np.errstate(over="ignore"):
        ratio = np.where(known, np.exp(estimate), np.nan)
    columns = {"estimate": estimate, "sd": sd, "low": estimate - margin, "high": estimate + margin}
    columns |= {"ratio": ratio, "p": 2 * ndtr(-np.abs(estimate / sd))}
    return pd.DataFrame(columns, pd.Index(terms, name="term"))


def chi_squared(values: Array, covariance: Array, floor: float = 1e-12) -> tuple[float, int]:
    """The statistic for `values` all being 0, and its degrees of freedom. Variances under `floor` count as none."""
    variances, axes = np.linalg.eigh(covariance)
    known = variances > floor
    statistic = np.square(values @ axes[:, known]) @ (1 / variances[known])
    return (float(statistic) if known.any() else np.nan), int(known.sum())


def gram(rows: Array, weight: Array) -> Array:
    """`rows' · diag(weight) · rows`, in blocks that stay in the processor's cache."""
    width, root = rows.shape[1], np.sqrt(np.maximum(weight, 0))
    size = max(_BLOCK_CELLS // max(width, 1), 512)
    # BLAS is fastest where the columns come in fours.
    block = np.zeros((min(size, len(rows)), width + -width % 4))
    total = np.zeros((block.shape[1], block.shape[1]))
    for start in range(0, len(rows), size):
        scaled = block[: len(rows) - start]
        np.einsum("ij,i->ij", rows[start : start + size], root[start : start + size], out=scaled[:, :width])
        total += scaled.T @ scaled
    return total[:width, :width]


def score_variance(scores: Array, person: Array | None) -> Array:
    """The variance of a gradient, from each row's share of it. A person's rows are summed first."""
    if person is not None:
        codes, people = pd.factorize(person, use_na_sentinel=False)
        scores = add_up(codes, len(people), np.ones(len(codes)), scores)
    return np.asarray(scores.T @ scores)


def sandwich(covariance: Array, scores: Array, person: Array | None, penalty: Array) -> Array:
    """The robust covariance, given the model's own, each row's share of the gradient, and the prior precisions."""
    # Without the prior's share, a ridged coefficient would look more certain than the data make it.
    return np.asarray(covariance @ (score_variance(scores, person) + np.diag(penalty)) @ covariance)


def aliasing(information: Array, total: float) -> tuple[Array, Array]:
    """Masks of the columns that add nothing to those before them, and of all that cannot be told apart.

    `information` is that of standardised columns, and `total` about what an ordinary column has of it. A
    constant column is in the first mask only.
    """
    width = len(information)
    entangled = np.zeros(width, dtype=bool)
    if not width:
        return entangled, entangled
    # The jitter lets Cholesky's factorisation pass a redundant column, whose pivot is then about that small.
    jitter, failed = _JITTER * total, True
    while failed and 0 < jitter < np.inf:
        factor, failed = dpotrf(information + jitter * np.eye(width))
        redundant = np.square(factor.diagonal()) <= jitter * (_REDUNDANT / _JITTER)
        jitter *= 10
    if redundant.any():
        kept = ~redundant
        block = information[np.ix_(kept, kept)] + _JITTER * total * np.eye(kept.sum())
        involved = np.abs(np.linalg.solve(block, information[np.ix_(kept, redundant)])) > 1e-5
        entangled[kept], entangled[redundant] = involved.any(axis=1), involved.any(axis=0)
    return redundant, entangled


def warn_of_degenerate(
    features: Sequence[str], dropped: Array, ridged: Array, entangled: Array | None = None
) -> None:
    """`features` holds each column's. A level is never named, as it may be one person's."""
    for marked, text in ((dropped, _DROPPED), (entangled, ENTANGLED), (ridged, _RIDGED)):
        if marked is not None and marked.any():
            warnings.warn(naming(text, features, marked), RecidiaWarning, stacklevel=4)


def naming(text: str, features: Sequence[str], marked: Array) -> str:
    """A message about the features of the marked columns."""
    return text.format(listed(dict.fromkeys(compress(features, marked))))
