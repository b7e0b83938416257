"""Tries the samplers in turn, the quickest first, until one's draws pass ArviZ's diagnostics."""

from collections.abc import Iterator
from math import ceil

import numpy as np
import pandas as pd
from attrs import frozen
from joblib import Parallel, delayed

from recidia.api import Array, RecidiaError
from recidia_plugins.bayes import metropolis
from recidia_plugins.bayes.posterior import Posterior

MAX_R_HAT, MIN_ESS, MAX_PARETO_K = 1.01, 400, 0.7
# With fewer, R-hat often passes its limit by chance.
_ESS_SOUGHT = 2000
_MOST_DRAWS_KEPT = 3000
# Past this many steps for each independent draw, NUTS is quicker and surer.
_LONGEST_LAG = 60
# A higher acceptance rate is safer, and takes more gradients.
_NUTS_ATTEMPTS = ((300, 0.85), (500, 0.95), (800, 0.99))
# What a step costs on one core. Only `max_minutes` rests on these, so it acts alike on every machine.
_SECONDS_PER_CELL, _CELLS_PER_ROW, _GRADIENT_COST = 1e-10, 100, 10


@frozen(eq=False)
class Run:
    """One attempt: its draws, as (chains, draws, parameters), and any fault that they do not show."""

    sampler: str
    draws: Array
    cost: float
    fault: str = ""


def convergence(draws: Array) -> pd.DataFrame:
    """Rank-normalised `r_hat`, `ess` and `ess_tail` (Vehtari and others, 2021), for each parameter."""
    from arviz_stats.base import array_stats

    if len(draws) == 1:
        draws = np.stack(np.split(draws[0, draws.shape[1] % 2 :], 2))
    draws = draws.transpose(2, 0, 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        tail = array_stats.ess(draws, method="tail", prob=(0.05, 0.95))
        return pd.DataFrame({"r_hat": array_stats.rhat(draws), "ess": array_stats.ess(draws), "ess_tail": tail})


def sample(
    posterior: Posterior, draws: int, chains: int, cores: int, minutes: float, random: np.random.Generator
) -> tuple[Run, int]:
    """The first run that passes, and the number of attempts. No retry starts that would end after `minutes`."""
    if not posterior.names:
        return Run("no sampler", np.empty((chains, draws, 0)), 0), 1
    cells = sum(part.weight.shape[-1] for part in posterior.parts) * (len(posterior.names) + _CELLS_PER_ROW)
    budget, way_out = 60 * minutes / (cells * _SECONDS_PER_CELL), "draws"
    for attempt, run in enumerate(_runs(posterior, draws, chains, cores, random), start=1):
        if not (faults := _faults(run, posterior.names)):
            return run, attempt
        budget -= run.cost
        if budget < 3 * run.cost:
            way_out = "max_minutes"
            break
    tried = f"in {attempt} attempts" if way_out == "draws" else "and another attempt would pass `max_minutes`"
    raise RecidiaError(
        f"The sampler did not converge, {tried}: {'; '.join(faults)}. Its figures cannot be trusted. The data "
        f"may say too little about this model: use fewer features or narrower priors, or raise `{way_out}`."
    )


def _runs(posterior: Posterior, draws: int, chains: int, cores: int, random: np.random.Generator) -> Iterator[Run]:
    """Ever longer and safer attempts."""
    from arviz_stats.base import array_stats

    lengths = [draws, 3 * draws, 9 * draws]
    kept = [min(length, max(draws, _MOST_DRAWS_KEPT)) for length in lengths]
    proposal, lag = metropolis.tuned(posterior, random)
    for attempt in range(len(lengths)):
        steps = lag * 3**attempt * max(chains * draws, _ESS_SOUGHT)
        if lag * 3**attempt > _LONGEST_LAG:
            break
        thin = max(round(steps / (chains * kept[attempt])), 1)
        found = Parallel(cores, backend="threading")(
            delayed(metropolis.chain)(proposal, kept[attempt], thin, own) for own in random.spawn(chains)
        )
        states, log_ratios = map(np.array, zip(*found, strict=True))
        k = array_stats.pareto_khat(np.exp(log_ratios - log_ratios.max()), r_eff=1, tail="right")
        fault = f"the proposals miss part of the posterior (Pareto k is {k:.2f})" if k > MAX_PARETO_K else ""
        yield Run("independence Metropolis", states, log_ratios.size, fault)
    if chains * kept[-1] < MIN_ESS and lag <= _LONGEST_LAG:
        return

    from recidia_plugins.bayes import nuts

    for (tune, acceptance), length, keep in zip(_NUTS_ATTEMPTS, lengths, kept, strict=True):
        settings = {"chains": chains, "cores": cores, "seed": int(random.integers(2**31))}
        states, divergences, gradients = nuts.run(
            posterior, draws=length, tune=tune, target_accept=acceptance, **settings
        )
        fault = f"{divergences} draws diverged" if divergences else ""
        yield Run("NUTS", states[:, :: ceil(length / keep)], _GRADIENT_COST * gradients, fault)


def _faults(run: Run, names: list[str]) -> list[str]:
    table = convergence(run.draws).set_axis(names).fillna({"r_hat": np.inf, "ess": 1, "ess_tail": 1})
    r_hat, ess = table["r_hat"], table[["ess", "ess_tail"]].min(axis=1)
    checks = {
        f"R-hat is {r_hat.max():.3f} for {r_hat.idxmax()!r} (at most {MAX_R_HAT})": r_hat.max() > MAX_R_HAT,
        f"{ess.idxmin()!r} has {ess.min():.0f} effective draws (at least {MIN_ESS})": ess.min() < MIN_ESS,
        run.fault: bool(run.fault),
    }
    return [fault for fault, failed in checks.items() if failed]
