"""The No-U-Turn sampler (Hoffman and Gelman, 2014), from nutpie, for posteriors that are far from normal."""

import warnings
from collections.abc import Hashable

import numpy as np

from recidia.api import Array
from recidia_plugins.bayes.posterior import Posterior

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", r"\s*ArviZ is undergoing", FutureWarning)
    import nutpie
    import pymc  # noqa: F401

# Compiling takes longer than sampling, and the folds of a study differ only in their data.
_compiled: dict[Hashable, "nutpie.compile_pymc.CompiledPyMCModel"] = {}


def run(posterior: Posterior, **settings: float) -> tuple[Array, int, int]:
    """The draws, how many diverged, and the gradients that they took. `settings` go to `nutpie.sample`."""
    model = posterior.to_pymc(reported=False)
    form = tuple((part.formula, part.widths) for part in posterior.parts)
    if form not in _compiled:
        blank = {data.name: np.zeros([0] * data.ndim) for data in model.data_vars}
        _compiled[form] = nutpie.compile_pymc_model(model).with_data(**blank)
    compiled = _compiled[form].with_data(**{data.name: data.get_value() for data in model.data_vars})
    # A blocking call would swallow Ctrl-C and return half a trace.
    sampler = nutpie.sample(compiled, blocking=False, progress_bar=False, save_warmup=False, **settings)
    try:
        trace = sampler.wait()
    except KeyboardInterrupt:
        sampler.cancel()
        raise
    divergences, steps = (int(trace.sample_stats[name].sum()) for name in ("diverging", "n_steps"))
    return trace.posterior["standardised"].values, divergences, steps
