"""A study's own risk levels: given or proposed, and tested on held-out predictions."""

from collections.abc import Mapping

import numpy as np
from attrs import evolve

from recidia.arrays import Array
from recidia.estimators.risk_levels import RiskLevels
from recidia.estimators.sample import Sample
from recidia.evaluation.candidates import Candidate
from recidia.evaluation.evaluation import Evaluation
from recidia.evaluation.fits import Fits

_FEWEST_IN_A_PROPOSED_LEVEL = 20
_ADDED_ON_PAPER = 3


def study_levels(evaluation: Evaluation, fits: Fits, candidate: Candidate) -> RiskLevels | None:
    """The levels of a candidate's risk at the last horizon. None if the study has none, or none can be proposed.

    The outcomes never place a proposed cut. They can only show that fewer levels are needed for the rates to rise.

    Examples
    --------
    >>> def names(context):
    ...     levels = study_levels(context.evaluation, context.fits, context.selected)
    ...     return [Exhibit("names", "Levels", pd.DataFrame({"level": levels.names}))]
    >>> frame = pd.DataFrame({"arrest": [0, 1, 0] * 20, "priors": [0, 2, 1, 1] * 15})
    >>> data = rc.Dataset(frame, rc.Outcome("arrest"), rc.Features(["priors"]))
    >>> options = {"risk_levels": {"Low": 0, "High": 0.3}, "diagnostics": [rc.DiagnosticSpec("names", names, "Names")]}
    >>> rc.Experiment(data, models=["logistic"], **options).run().table("names")["level"].tolist()
    ['Low', 'High']
    """
    settings = evaluation.settings
    if settings.risk_levels is None:
        return None
    rows, risk = risks_to_judge(evaluation, fits, candidate)
    observed = evaluation.observed.take(rows)

    def tested(levels: RiskLevels) -> RiskLevels:
        codes, rates = levels.codes(risk), np.full((len(levels.names), 3), np.nan)
        for code in np.unique(codes):
            sample = Sample(observed.take(np.flatnonzero(codes == code)), settings.risk_horizons[-1])
            if sample.people(sample.known) >= settings.min_group:
                rates[code] = sample.rate()
        return evolve(levels, rates=rates.tolist())

    if isinstance(settings.risk_levels, Mapping):
        return tested(RiskLevels(list(settings.risk_levels), list(settings.risk_levels.values())))
    # A card has few totals, and the cuts must fall between those of the card that is saved.
    on_paper = candidate.transparency == _ADDED_ON_PAPER
    spread = _final_risk(fits, candidate, rows) if on_paper else risk
    fewest = max(settings.min_group, _FEWEST_IN_A_PROPOSED_LEVEL)
    proposals = map(tested, RiskLevels.proposals(spread, observed.weights, settings.risk_levels, fewest))
    return next((levels for levels in proposals if (np.diff(levels.rates, axis=0)[:, 0] > 0).all()), None)


def risks_to_judge(evaluation: Evaluation, fits: Fits, candidate: Candidate) -> tuple[Array, Array]:
    """Each tested row, and its held-out risk. An instrument learns no order, so one score keeps one risk.

    Examples
    --------
    >>> def mean(context):
    ...     rows, risk = risks_to_judge(context.evaluation, context.fits, context.selected)
    ...     return [Exhibit("mean", "Mean risk", pd.DataFrame({"rows": [len(rows)], "risk": [risk.mean()]}))]
    >>> data = rc.Dataset(pd.DataFrame({"arrest": [0, 1, 0] * 20}), rc.Outcome("arrest"))
    >>> rc.Experiment(data, models=[], diagnostics=[rc.DiagnosticSpec("mean", mean, "Mean")]).run().table("mean")
       rows      risk
    0    60  0.333333
    """
    pooled = evaluation.pooled(candidate).once()
    if candidate.is_instrument:
        return pooled.rows, _final_risk(fits, candidate, pooled.rows)
    return pooled.rows, pooled.predicted.risk[:, -1]


def _final_risk(fits: Fits, candidate: Candidate, rows: Array) -> Array:
    predictor = fits.predictor(candidate)
    return predictor.risk(fits.data.columns(predictor.columns).take(rows))[:, -1]
