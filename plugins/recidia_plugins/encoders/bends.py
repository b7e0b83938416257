"""A scale's log-odds as a straight line plus a smooth curve of unknown size."""

import numpy as np
from attrs import frozen
from numpy.polynomial.legendre import legvander
from scipy.special import betaincinv, expit, logit, softmax

from recidia.api import Array, fit_log_odds

DEGREE = 6
# The curve's size is the sd of its quadratic part, in log-odds. These are equally likely beforehand.
SIZES = np.geomspace(0.15, 1.2, 7)
# Each higher degree is smaller, about as under a cubic smoothing spline.
_DEGREES = np.arange(DEGREE + 1)
_CURVE_SD = (2 / _DEGREES[2:]) ** 2.5
_SHORTEST_TAIL = 10
_LINE_PRECISION = np.array([0.01, 0.25])
_PRECISIONS = np.array([np.append(_LINE_PRECISION, (size * _CURVE_SD) ** -2) for size in SIZES])
# The share of columns that bend, as equally likely values: most often none does, but sometimes many.
_SHARES = betaincinv(0.3, 2, (np.arange(50) + 0.5) / 50)


@frozen(eq=False)
class Link:
    """One column's events and rows by position, with the evidence for each of `SIZES` against a line."""

    basis: Array
    events: Array
    counts: Array
    offset: float
    line: tuple[Array, Array]
    log_evidence: Array

    @classmethod
    def of(cls, events: Array, counts: Array, base_rate: float) -> "Link":
        """The link stays flat beyond the levels seen, and in a far tail, which would squeeze the rest."""
        low, high = np.searchsorted(np.cumsum(counts) / counts.sum(), [0.1, 0.9])
        reach = max(high - low, _SHORTEST_TAIL)
        ends = np.flatnonzero(counts)[[0, -1]].clip(low - reach, high + reach)
        place = np.interp(np.arange(len(counts)), ends, [-1, 1])
        basis = legvander(place, DEGREE) * np.sqrt(2 * _DEGREES + 1)
        offset = float(logit(base_rate))
        line = fit_log_odds(basis[:, :2], events, counts, _LINE_PRECISION, offset)
        # Laplace's method, around a fitted curve. Around the line, a rare event at a thin level looks like a bend.
        middle = _PRECISIONS[len(SIZES) // 2]
        curve, information = fit_log_odds(basis, events, counts, middle, offset)

        def log_posterior(coefficients: Array, precision: Array) -> float:
            log_odds = basis[:, : len(coefficients)] @ coefficients + offset
            return float(
                events @ log_odds - counts @ np.logaddexp(0, log_odds) - precision @ coefficients**2 / 2
            )

        pull, by_size = (
            information @ curve,
            information + (_PRECISIONS - middle)[:, None] * np.eye(DEGREE + 1),
        )
        heights = log_posterior(curve, middle) + (np.linalg.inv(by_size) @ pull - curve) @ pull / 2
        widths = np.log(_PRECISIONS[:, 2:]).sum(axis=1) - np.linalg.slogdet(by_size)[1]
        straight = log_posterior(line[0], _LINE_PRECISION) - np.linalg.slogdet(line[1])[1] / 2
        return cls(basis, events, counts, offset, line, heights + widths / 2 - straight)

    def log_odds(self, bend: float) -> tuple[Array, Array]:
        """The mean and sd at each position, where the link is curved with the probability `bend`."""
        precision = np.exp(softmax(self.log_evidence) @ np.log(_PRECISIONS))
        curve, curve_variance = self._at(
            *fit_log_odds(self.basis, self.events, self.counts, precision, self.offset)
        )
        line, line_variance = self._at(*self.line)
        variance = bend * curve_variance + (1 - bend) * (line_variance + bend * (curve - line) ** 2)
        return bend * curve + (1 - bend) * line, np.sqrt(variance)

    def _at(self, coefficients: Array, information: Array) -> tuple[Array, Array]:
        basis = self.basis[:, : len(coefficients)]
        return basis @ coefficients + self.offset, (basis @ np.linalg.inv(information) * basis).sum(axis=1)


def bend_probabilities(links: list[Link]) -> Array:
    """The probability that each link bends. The columns also tell how common and how large bends are here."""
    if not links:
        return np.empty(0)
    log_odds = np.array([link.log_evidence for link in links])[:, None] + logit(_SHARES)[:, None]
    by_share_and_size = np.logaddexp(0, log_odds).sum(axis=0) + len(links) * np.log1p(-_SHARES)[:, None]
    return np.asarray(np.tensordot(expit(log_odds), softmax(by_share_and_size), axes=2).clip(0, 1))
