"""A scale's log-odds as a straight line plus a smooth curve of unknown size."""

import numpy as np
from attrs import frozen
from numpy.polynomial.legendre import legvander
from scipy.special import expit, logit, logsumexp, softmax

from recidia.api import Array, fit_log_odds

DEGREE = 6
# The curve's size is the sd of its quadratic part, in log-odds. These are equally likely beforehand.
SIZES = np.geomspace(0.15, 1.2, 7)
# Each higher degree is smaller, about as under a cubic smoothing spline.
_DEGREES = np.arange(DEGREE + 1)
_CURVE_SD = (2 / _DEGREES[2:]) ** 2.5
_SHORTEST_TAIL = 10
_LINE_PRECISION = np.array([0.01, 0.25])
# The share of columns that bend: a grid of equally likely values under a Beta(1, 9) prior.
_SHARES = 1 - (1 - (np.arange(50) + 0.5) / 50) ** (1 / 9)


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
        straight, curved, offset = basis[:, :2], basis[:, 2:] * _CURVE_SD, float(logit(base_rate))
        line = fit_log_odds(straight, events, counts, _LINE_PRECISION, offset)
        # The likelihood of the curve's coefficients, as a normal one around the fitted line.
        risk = expit(straight @ line[0] + offset)
        weighted = curved.T * (counts * risk * (1 - risk))
        shared = weighted @ straight
        information, axes = np.linalg.eigh(weighted @ curved - shared @ np.linalg.solve(line[1], shared.T))
        score = (events - counts * risk) @ curved @ axes
        spread = 1 + np.outer(SIZES**2, information.clip(0))
        log_evidence = (np.outer(SIZES**2, score**2) / spread - np.log(spread)).sum(axis=1) / 2
        return cls(basis, events, counts, offset, line, log_evidence)

    def log_odds(self, bend: float) -> tuple[Array, Array]:
        """The mean and sd at each position, where the link is curved with the probability `bend`."""
        size = np.exp(softmax(self.log_evidence) @ np.log(SIZES))
        precision = np.append(_LINE_PRECISION, (size * _CURVE_SD) ** -2)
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
    """The probability that each link bends. The columns also tell how common bends are in these data."""
    if not links:
        return np.empty(0)
    log_factors = logsumexp([link.log_evidence for link in links], axis=1, b=1 / len(SIZES))
    log_odds = log_factors + logit(_SHARES)[:, None]
    log_posterior = np.logaddexp(0, log_odds).sum(axis=1) + len(links) * np.log1p(-_SHARES)
    return np.asarray((softmax(log_posterior) @ expit(log_odds)).clip(0, 1))
