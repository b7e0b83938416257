"""Independence Metropolis-Hastings (Tierney, 1994), which needs no gradients.

Proposals do not depend on where the chain stands, so the likelihoods of thousands are a few matrix products.
"""

import numpy as np
from attrs import evolve, frozen
from scipy.special import gammaln, softmax

from recidia.api import Array
from recidia_plugins.bayes.posterior import Posterior, matrix_power

_WIDE_SHARE, _WIDE_FREEDOM = 0.1, 3.0
_FIRST_TRIAL, _GOOD_ENOUGH = 400, 2.5
_ROUNDS = 6
_BATCH = 4096


@frozen(eq=False)
class Proposal:
    """A multivariate t, with a tenth of its draws from one with far heavier tails, which guards the posterior's own."""

    posterior: Posterior
    centre: Array
    root: Array

    def draw(self, count: int, random: np.random.Generator) -> tuple[Array, Array]:
        """Points, and the log of the posterior's density over the proposal's at each."""
        size = len(self.centre)
        freedoms = np.array([20.0 + 4 * size, _WIDE_FREEDOM])
        shares = np.array([1 - _WIDE_SHARE, _WIDE_SHARE])
        freedom = random.choice(freedoms, count, p=shares)
        steps = random.standard_normal((count, size)) * np.sqrt(freedom / random.chisquare(freedom))[:, None]
        log_t = gammaln((freedoms + size) / 2) - gammaln(freedoms / 2) - size / 2 * np.log(freedoms)
        log_t = log_t - (freedoms + size) / 2 * np.log1p(np.square(steps).sum(axis=1)[:, None] / freedoms)
        points = self.centre + steps @ self.root
        return points, self.posterior.log_density(points) - np.logaddexp(*(log_t + np.log(shares)).T)

    def moved_to(self, points: Array, log_ratios: Array, margin: float = 0.1) -> "Proposal":
        """With the mean and covariance of the importance-weighted points, as far as their number bears out.

        The covariance is larger by the share `margin`, since a proposal had better be too wide than too narrow.
        """
        weight, size = softmax(log_ratios), len(self.centre)
        # Flatter weights give a shorter step, which a few lucky points cannot lead astray.
        while 1 / (weight @ weight) < np.count_nonzero(weight) / 20:
            weight = weight**0.8 / (weight**0.8).sum()
        trust = 1 / (1 + 3 * size * (weight @ weight))
        mean = weight @ points
        seen = (points - mean).T * weight @ (points - mean)
        covariance = trust * (1 + margin) * seen + (1 - trust) * self.root @ self.root
        return evolve(self, centre=mean, root=matrix_power(covariance, 0.5))


def tuned(posterior: Posterior, random: np.random.Generator) -> tuple[Proposal, float]:
    """A proposal that fits the posterior, and about how many of its steps are worth one independent draw."""
    mode, covariance = posterior.laplace()
    proposal = Proposal(posterior, mode, matrix_power(covariance, 0.5))
    tried: list[tuple[float, Proposal]] = []
    for round_ in range(_ROUNDS):
        points, log_ratios = proposal.draw(_FIRST_TRIAL if round_ == 0 else 1000 + 100 * len(mode), random)
        stays = np.bincount(_states(log_ratios, random))
        lag = float(stays @ stays) / len(points)
        if lag < _GOOD_ENOUGH:
            return proposal, lag
        if round_:
            tried.append((lag, proposal))
            proposal = proposal.moved_to(points, log_ratios)
    lag, proposal = min(tried[-3:], key=lambda pair: pair[0])
    return proposal, lag


def chain(proposal: Proposal, draws: int, thin: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Every `thin`th state, and the log ratio of every proposal. The first few states are left out as a warm-up."""
    skipped = 10 * thin
    steps, kept, seen = skipped + draws * thin, [], []
    point, log_ratio = proposal.centre[None], np.array([-np.inf])
    for start in range(0, steps, _BATCH):
        points, log_ratios = proposal.draw(min(_BATCH, steps - start), random)
        seen.append(log_ratios)
        points, log_ratios = np.vstack([point, points]), np.append(log_ratio, log_ratios)
        states = _states(log_ratios, random)[1:]
        kept.append(points[states[-start % thin :: thin]])
        point, log_ratio = points[states[-1:]], log_ratios[states[-1:]]
    return np.concatenate(kept)[-draws:], np.concatenate(seen)


def _states(log_ratios: Array, random: np.random.Generator) -> Array:
    """The proposal at which the chain stands after each in turn is offered."""
    states, state, ratios = [], 0, log_ratios.tolist()
    for offer, height in enumerate((log_ratios + random.standard_exponential(len(ratios))).tolist()):
        if height > ratios[state]:
            state = offer
        states.append(state)
    return np.array(states)
