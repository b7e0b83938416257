"""Tries the samplers in turn, the quickest first, until one's draws pass ArviZ's diagnostics."""

import warnings
from collections.abc import Iterator
from itertools import chain
from math import ceil

import numpy as np
import pandas as pd
from attrs import frozen
from joblib import Parallel, delayed

from recidia.api import Array, RecidiaError, RecidiaWarning
from recidia_plugins.bayes import metropolis
from recidia_plugins.bayes.posterior import Posterior

MAX_R_HAT, MIN_ESS, MAX_PARETO_K = 1.01, 400, 0.7
# With fewer, R-hat often passes its limit by chance.
_ESS_SOUGHT = 2000
_ATTEMPTS, _MOST_DRAWS_KEPT = 3, 3000
# Past this many steps for each independent draw, NUTS is quicker and surer.
_LONGEST_LAG = 60
# Warm-up draws and the acceptance rate. A higher rate is safer, and takes more gradients.
_NUTS_SETTINGS = ((300, 0.85), (500, 0.95), (800, 0.99))
# What NUTS costs on one core. Only `max_minutes` rests on these, so it acts alike on every machine.
_SECONDS_PER_CELL, _CELLS_PER_ROW, _GRADIENTS_PER_DRAW = 6e-10, 100, 15


@frozen(eq=False)
class Run:
    """One attempt: its draws, as (chains, draws, parameters), and any fault that they do not show."""

    sampler: str
    draws: Array
    fault: str = ""


def convergence(draws: Array) -> pd.DataFrame:
    """Rank-normalised `r_hat`, `ess` and `ess_tail` (Vehtari and others, 2021), for each parameter."""
    from arviz_stats.base import array_stats

    if len(draws) == 1:
        draws = np.stack(np.split(draws[0, draws.shape[1] % 2 :], 2))
    draws = draws.transpose(2, 0, 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        tail = array_stats.ess(draws, method="tail", prob=(0.05, 0.95))
        return pd.DataFrame(
            {"r_hat": array_stats.rhat(draws), "ess": array_stats.ess(draws), "ess_tail": tail}
        )


@frozen(eq=False)
class Sampler:
    """`draws` are wanted from each of the `chains`. NUTS is not retried if that is expected to end after `minutes`."""

    posterior: Posterior
    draws: int
    chains: int
    cores: int
    minutes: float
    random: np.random.Generator

    def sample(self) -> tuple[Run, int]:
        """The first run that passes, and the number of attempts."""
        if not self.posterior.names:
            return Run("no sampler", np.empty((self.chains, self.draws, 0))), 1
        faults = ["the draws are too few"]
        for attempt, run in enumerate(chain(self._metropolis_runs(), self._nuts_runs()), start=1):
            if not (faults := _faults(run, self.posterior.names)):
                return run, attempt
        raise RecidiaError(
            f"The sampler did not converge: {'; '.join(faults)}. Its figures cannot be trusted. The data may say "
            "too little about this model: use fewer features or narrower priors, or raise `draws` and `max_minutes`."
        )

    def _kept(self, attempt: int) -> int:
        return min(int(self.draws * 3**attempt), max(self.draws, _MOST_DRAWS_KEPT))

    def _metropolis_runs(self) -> Iterator[Run]:
        """Each three times as long as the last, with a wider proposal."""
        from arviz_stats.base import array_stats

        proposal, lag = metropolis.tuned(self.posterior, self.random)
        for attempt in range(_ATTEMPTS):
            if lag * 3**attempt > _LONGEST_LAG:
                return
            steps, kept = lag * 3**attempt * max(self.draws, _ESS_SOUGHT / self.chains), self._kept(attempt)
            found = Parallel(self.cores, backend="threading")(
                delayed(metropolis.chain)(proposal, kept, max(round(steps / kept), 1), random)
                for random in self.random.spawn(self.chains)
            )
            states, log_ratios = map(np.array, zip(*found, strict=True))
            k = array_stats.pareto_khat(np.exp(log_ratios - log_ratios.max()), r_eff=1, tail="right")
            fault = (
                f"the proposals miss part of the posterior (Pareto k is {k:.2f})" if k > MAX_PARETO_K else ""
            )
            yield Run("independence Metropolis", states, fault)
            points = np.concatenate(states)
            proposal = proposal.moved_to(points, np.zeros(len(points)), margin=2 / np.sqrt(points.shape[1]))

    def _nuts_runs(self) -> Iterator[Run]:
        """Each longer and safer than the last."""
        if self.chains * self._kept(_ATTEMPTS - 1) < MIN_ESS:
            return
        from recidia_plugins.bayes import nuts

        rows, size = sum(part.weight.shape[-1] for part in self.posterior.parts), len(self.posterior.names)
        minutes_each, spent = rows * (size + _CELLS_PER_ROW) * _SECONDS_PER_CELL / 60, 0.0
        expected = minutes_each * _GRADIENTS_PER_DRAW * self.chains * (self.draws + _NUTS_SETTINGS[0][0])
        if expected > self.minutes:
            warnings.warn(
                f"This posterior is far from normal, so it needs NUTS, which may take {ceil(expected):,} minutes on "
                "so many rows. The data say little about some terms: with fewer, the fit would be far quicker.",
                RecidiaWarning,
                stacklevel=2,
            )
        for attempt, (tune, acceptance) in enumerate(_NUTS_SETTINGS):
            length, seed = self.draws * 3**attempt, int(self.random.integers(2**31))
            settings = {"chains": self.chains, "cores": self.cores, "seed": seed, "target_accept": acceptance}
            states, divergences, gradients = nuts.run(self.posterior, draws=length, tune=tune, **settings)
            fault = f"{divergences} draws diverged" if divergences else ""
            yield Run("NUTS", states[:, :: length // self._kept(attempt)], fault)
            spent += gradients * minutes_each
            if spent + 3 * gradients * minutes_each > self.minutes:
                return


def _faults(run: Run, names: list[str]) -> list[str]:
    table = convergence(run.draws).set_axis(names).fillna({"r_hat": np.inf, "ess": 1, "ess_tail": 1})
    r_hat, ess = table["r_hat"], table[["ess", "ess_tail"]].min(axis=1)
    checks = {
        f"R-hat is {r_hat.max():.3f} for {r_hat.idxmax()!r} (at most {MAX_R_HAT})": r_hat.max() > MAX_R_HAT,
        f"{ess.idxmin()!r} has {ess.min():.0f} effective draws (at least {MIN_ESS})": ess.min() < MIN_ESS,
        run.fault: bool(run.fault),
    }
    return [fault for fault, failed in checks.items() if failed]
