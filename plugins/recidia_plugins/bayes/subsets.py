"""Finds the subsets of features that fall in Occam's window, without fitting them all.

A quadratic stand-in for the log-likelihood is searched by branch and bound. Whatever comes near the window is
then fitted exactly.
"""

import warnings

import numpy as np

from recidia.api import Array, RecidiaWarning
from recidia_plugins.regression.partial_likelihood import CoxFit, derivatives, fit_cox
from recidia_plugins.regression.risk_sets import RiskSets

MAX_FITS = 5_000
_MAX_CELLS = 10_000_000
_BEAM = 200

Subset = tuple[bool, ...]


def occam_window(
    sets: RiskSets, matrix: Array, full: CoxFit, feature: Array, price: Array, width: float
) -> dict[Subset, tuple[float, CoxFit]]:
    """The subsets whose BIC is within `width` of the best, each with its BIC and its fit.

    `feature` numbers the feature behind each column, and `price` is what each feature adds to the BIC.
    """
    fitted: dict[Subset, tuple[float, CoxFit]] = {}
    scale = matrix.std(axis=0)
    rows = np.ascontiguousarray((matrix - full.centre) / scale)
    precision = full.penalty / np.square(scale)
    # The stand-in errs less as the events grow.
    margin = 1 + 40 / np.sqrt(sets.event_weight.sum())
    # It is drawn around the full model, then around the best so far, until that stays the best.
    tried: set[Subset | None] = set()
    best, point = None, full.coefficients * scale
    while best not in tried:
        tried.add(best)
        _, gradient, information = derivatives(sets, rows, point)
        information = information + np.diag(precision)
        covariance = np.linalg.inv(information)
        peak = point + covariance @ (gradient - precision * point)
        least = _search(peak, covariance, feature, price, np.inf, _BEAM)[1].min()
        candidates, _, reach = _search(peak, covariance, feature, price, least + width + margin, MAX_FITS)
        for subset in map(tuple, candidates.tolist()):
            if subset not in fitted:
                columns = np.array(subset, dtype=bool)[feature]
                start = np.linalg.solve(information[np.ix_(columns, columns)], information[columns] @ peak)
                fit = fit_cox(sets, matrix[:, columns], start=start / scale[columns])
                fitted[subset] = (float(price @ subset) - 2 * fit.log_likelihood, fit)
        best = min(fitted, key=lambda subset: fitted[subset][0])
        point = np.zeros(len(feature))
        point[np.array(best, dtype=bool)[feature]] = fitted[best][1].coefficients
        point *= scale
    assert best is not None
    if reach < width:
        warnings.warn(
            f"Too many subsets of these {len(price)} features fit about equally well to average them all, so "
            "the likeliest were averaged. The data say little about which features belong, and intervals may "
            "be too narrow. Use fewer features or a smaller `window`, or shrink the effects with `bayes_cox`.",
            RecidiaWarning,
            stacklevel=5,
        )
    return {subset: found for subset, found in fitted.items() if found[0] <= fitted[best][0] + width}


def _search(
    peak: Array, covariance: Array, feature: Array, price: Array, limit: float, most: int
) -> tuple[Array, Array, float]:
    """At `most` so many subsets that cost up to `limit`, their costs, and the search's reach.

    Features are decided in turn, the clearest first. Keeping one costs its price. Dropping one costs its Wald
    statistic, and conditions the rest on its being 0. Costs only grow, so a branch past the limit is cut.
    Where too many stay open the dearest go too, and the reach is the least by which one trailed the leader.
    """
    blocks = [np.flatnonzero(feature == number) for number in range(len(price))]
    wald = np.array(
        [peak[block] @ np.linalg.solve(covariance[np.ix_(block, block)], peak[block]) for block in blocks]
    )
    turns = np.argsort(price - wald)
    order = np.argsort(np.argsort(turns)[feature])
    means, covariances = peak[order][None], covariance[np.ix_(order, order)][None]
    costs, subsets = np.zeros(1), np.zeros((1, len(price)), dtype=bool)
    reach = np.inf
    for number in turns:
        size = len(blocks[number])
        inverse, own = np.linalg.inv(covariances[:, :size, :size]), means[:, :size, None]
        dropping = (own * (inverse @ own)).sum(axis=(1, 2)) + max(-price[number], 0)
        costs = np.concatenate([costs + max(price[number], 0), costs + dropping])
        # Each open branch holds a covariance matrix, so wide data get fewer.
        room = min(most, _MAX_CELLS // (means.shape[1] - size + 1) ** 2 + 1)
        ranked = np.argsort(costs)[: max((costs <= limit).sum(), 1)]
        reach, open_ = (costs[ranked[room:]] - costs.min()).min(initial=reach), np.sort(ranked[:room])
        dropped, parent = np.divmod(open_, len(means))
        across = covariances[parent, size:, :size] * dropped[:, None, None]
        gain = across @ inverse[parent]
        means = means[parent, size:] - (gain @ own[parent])[..., 0]
        covariances = covariances[parent, size:, size:]
        covariances -= gain @ across.transpose(0, 2, 1)
        costs, subsets = costs[open_], subsets[parent]
        subsets[:, number] = dropped == 0
    return subsets, costs, reach
