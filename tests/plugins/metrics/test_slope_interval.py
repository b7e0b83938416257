"""The calibration slope's interval, on simulated people whose risks are the true ones."""

import numpy as np
import pytest
from scipy.special import expit

from recidia.api import Observed, Sample
from recidia_plugins.metrics.calibration import calibration_slope_influence


@pytest.mark.parametrize("followed", [0.008, 0.02, 0.3])
def test_it_covers_1_however_few_are_followed_to_the_horizon(followed):
    random, covered = np.random.default_rng(1), []
    for _ in range(400):
        risk = expit(random.normal(-0.6, 0.7, 1000))
        event, end = random.exponential(-1 / np.log1p(-risk)), random.uniform(0, 1 / (1 - followed), 1000)
        sample = Sample(Observed((event <= end).astype(np.int8), np.minimum(event, end)), 1)
        if sample.others.any():
            slope = calibration_slope_influence(sample, risk)
            error = np.sqrt(sample.variance(slope.rows[None])[0] + slope.unseen)
            covered.append(abs(slope.value - 1) < 1.96 * error)
    assert 0.92 < np.mean(covered) < 0.98
