"""Draws from a posterior with nutpie, in coordinates in which it is close to a standard normal."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from attrs import frozen
from scipy.optimize import minimize

from recidia.api import Array, RecidiaError
from recidia_plugins.bayes.density import compiled_density
from recidia_plugins.bayes.diagnostics import convergence

MAX_R_HAT = 1.01
MIN_ESS = 400
# A higher acceptance rate is safer. A draw takes under 2 ** maxdepth gradients, which bounds the time.
_ATTEMPTS = (
    {"tune": 100, "target_accept": 0.8, "maxdepth": 5},
    {"tune": 300, "target_accept": 0.93, "maxdepth": 6},
    {"tune": 500, "target_accept": 0.99, "maxdepth": 7},
)
# With fewer, R-hat often passes its limit by chance.
_ESS_SOUGHT = 1500
_MOST_DRAWS_KEPT = 3000
_STEP = 1e-4


@frozen(eq=False)
class Target:
    """A posterior: the weighted sum of `likelihood(*variant, *predictors, *columns)` over rows, and a prior.

    Parameters
    ----------
    likelihood, variant
        A module-level function that gives one row's log-likelihood as a PyMC expression, and its text options.
    designs
        A (terms, rows) matrix for each linear predictor. Each takes the next parameters in turn.
    columns, weight
        The data of each row.
    prior
        (2, parameters): the means and standard deviations of independent normal priors.
    exposure
        For risk sets, (rows, people). Both of two designs then take all the parameters, and the second
        predictor is `exposure @ exp(parameters @ designs[1])`.
    """

    likelihood: Callable[..., Any]
    variant: tuple[str, ...]
    designs: tuple[Array, ...]
    columns: tuple[Array, ...]
    weight: Array
    prior: Array
    exposure: Array | None = None

    def density(self, centre: Array, root: Array, values: Array | None = None) -> Callable[[Array], Any]:
        """`z -> (log posterior, gradient)` at `centre + z @ root`. It leaves the rows' terms in `values`."""
        values = np.empty(len(self.weight)) if values is None else values
        data = tuple(map(_packed, self.designs)), tuple(map(_packed, self.columns)), _packed(self.weight)
        exposure = None if self.exposure is None else _packed(self.exposure)
        function = compiled_density(self.likelihood, self.variant)
        return partial(function, *data, exposure, _packed(self.prior), _packed(centre), _packed(root), values)

    def pointwise(self, points: Array) -> Array:
        """Each row's unweighted log-likelihood: (points, rows)."""
        size, values = points.shape[1], np.empty(len(self.weight))
        density, result = (
            self.density(np.zeros(size), np.eye(size), values),
            np.empty((len(points), len(values))),
        )
        for point, row in zip(_packed(points), result, strict=True):
            density(point)
            row[:] = values
        return result

    def scores(self, point: Array) -> Array:
        """The gradient of each row's log-likelihood: (rows, parameters)."""
        steps = _STEP * np.eye(len(point))
        return np.asarray((self.pointwise(point + steps) - self.pointwise(point - steps)).T / (2 * _STEP))


def sample(target: Target, names: list[str], draws: int, budget: float, **settings: int) -> tuple[Array, int]:
    """Draws that pass the diagnostics, (chains, draws, parameters), and the number of attempts that took.

    No retry starts that would pass the `budget` of gradients. `settings` are `chains`, `cores` and `seed`.
    """
    (centre, covariance), length = _laplace(target), draws
    for attempt, safety in enumerate(_ATTEMPTS, start=1):
        root = matrix_power(covariance, 0.5)
        found, divergences, steps = _run(target, centre, root, draws=length, **safety, **settings)
        found = found[:, :: max(length // max(draws, _MOST_DRAWS_KEPT), 1)]
        table = convergence(found).set_axis(names).fillna({"r_hat": np.inf, "ess": 1, "ess_tail": 1})
        faults = _faults(table, divergences)
        if not faults:
            return found, attempt
        # The draws show the posterior's shape better than its peak did, unless they are few.
        points = np.concatenate(found)
        centre, trust = points.mean(axis=0), len(points) / (len(points) + 10 * len(centre))
        covariance = trust * np.cov(points, rowvar=False) + (1 - trust) * covariance
        budget -= steps * settings["chains"] * (length + safety["tune"])
        length = int(length * np.clip(_ESS_SOUGHT / table[["ess", "ess_tail"]].min(axis=None), 1, 3))
        # Safer settings take about half as many steps again.
        if attempt < len(_ATTEMPTS) and 1.5 * steps * settings["chains"] * length > budget:
            tried, more = "and another attempt would pass `max_minutes`", "max_minutes"
            break
    else:
        tried, more = f"in {len(_ATTEMPTS)} attempts with ever safer settings", "draws"
    raise RecidiaError(
        f"The sampler did not converge, {tried}: {'; '.join(faults)}. Its figures cannot be trusted. The data "
        f"may say too little about this model: use fewer features or narrower priors, or raise `{more}`."
    )


def matrix_power(symmetric: Array, power: float, least: float = 0.0) -> Array:
    """A power of a symmetric matrix, whose eigenvalues count as at least `least`."""
    values, vectors = np.linalg.eigh(symmetric)
    return np.asarray(vectors * np.maximum(values, least) ** power @ vectors.T)


def _packed(array: Array) -> Array:
    """One array type, and so one compilation."""
    return np.require(array, float, ["C", "W"])


def _laplace(target: Target) -> tuple[Array, Array]:
    """The mode, and the covariance of the normal curve that fits there."""
    size = target.prior.shape[1]
    density = target.density(np.zeros(size), np.eye(size))

    def loss(point: Array) -> tuple[float, Array]:
        value, gradient = density(point)
        return -value, -gradient

    mode = minimize(loss, np.zeros(size), jac=True, method="L-BFGS-B", options={"ftol": 1e-13}).x
    curvature = np.array([loss(mode + step)[1] - loss(mode - step)[1] for step in _STEP * np.eye(size)])
    if not np.isfinite(curvature).all():
        raise RecidiaError(
            "The likelihood has no finite peak. Look for extreme values among features and times."
        )
    return mode, matrix_power((curvature + curvature.T) / (4 * _STEP), -1, least=target.prior[1].max() ** -2)


def _run(target: Target, centre: Array, root: Array, **settings: Any) -> tuple[Array, int, float]:
    """The draws, how many diverged, and the mean number of gradients that one took."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"\s*ArviZ is undergoing", FutureWarning)
        import nutpie
        from nutpie.compiled_pyfunc import from_pyfunc

    size = len(centre)
    # Neither callback has a Python frame, whose set-up on nutpie's threads would cost more than the gradient.
    model = from_pyfunc(
        size,
        lambda: target.density(centre, root),
        lambda *_: partial(dict.fromkeys, ["z"]),
        [np.dtype(float)],
        [(size,)],
        ["z"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).uniform(-2, 2, size),
    )
    # A blocking call would swallow Ctrl-C and return half a trace.
    sampler = nutpie.sample(model, blocking=False, progress_bar=False, save_warmup=False, **settings)
    try:
        trace = sampler.wait()
    except KeyboardInterrupt:
        sampler.cancel()
        raise
    divergences, steps = (trace.sample_stats[name].values for name in ("diverging", "n_steps"))
    return centre + trace.posterior["z"].values @ root, int(divergences.sum()), float(steps.mean())


def _faults(table: pd.DataFrame, divergences: int) -> list[str]:
    r_hat, ess = table["r_hat"], table[["ess", "ess_tail"]].min(axis=1)
    checks = {
        f"R-hat is {r_hat.max():.3f} for {r_hat.idxmax()!r} (at most {MAX_R_HAT})": r_hat.max() > MAX_R_HAT,
        f"{ess.idxmin()!r} has {ess.min():.0f} effective draws (at least {MIN_ESS})": ess.min() < MIN_ESS,
        f"{divergences} draws diverged": divergences > 0,
    }
    return [fault for fault, failed in checks.items() if failed]
