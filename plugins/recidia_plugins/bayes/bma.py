"""Cox regression with Bayesian model averaging."""

import numpy as np
import pandas as pd
from attrs import evolve
from scipy.special import ndtr, softmax

from recidia.api import Array, Exhibit, Finding, ReportContext, Training, number_option
from recidia_plugins.bayes.baseline import INTERVALS, PRIOR_WEIGHT, Baseline
from recidia_plugins.bayes.exhibits import posterior_exhibit
from recidia_plugins.bayes.predictions import PREDICTION_DRAWS, PosteriorHazards
from recidia_plugins.bayes.rows import distinct_rows, row_counts
from recidia_plugins.bayes.subsets import occam_window
from recidia_plugins.regression.inference import warn_of_degenerate
from recidia_plugins.regression.partial_likelihood import fit_cox
from recidia_plugins.regression.residuals import robust_covariance
from recidia_plugins.regression.risk_sets import RiskSets

_MODELS_SHOWN = 10
_FAINT_PRIOR = 0.01


class CoxBma(PosteriorHazards):
    """Cox fits of subsets of the features, weighted by their BIC. A feature enters with all its terms or none.

    Parameters
    ----------
    window
        Occam's window: subsets that are this many times less probable than the best are left out.
    inclusion_prior
        Each feature's probability of belonging in the model, before the data.

    Examples
    --------
    >>> import recidia as rc
    >>> from recidia.data.simulate import conviction_cohort
    >>> people = conviction_cohort(rows=400)  # simulated
    >>> model = rc.model("cox_bma").fit(people[["NP", "NPS"]], people[["time", "event"]])
    >>> round(float(model.summary().loc["NP", "inclusion"]), 2)
    1.0
    """

    # Models saved in format 1 lack this.
    entangled_: Array | bool = False

    def __init__(self, window: float = 20.0, inclusion_prior: float = 0.5) -> None:
        self.window = window
        self.inclusion_prior = inclusion_prior

    def learn(self, data: Training) -> None:
        width = 2 * np.log(number_option("window", self.window, 1))
        prior = number_option("inclusion_prior", self.inclusion_prior, 0, 1, "neither")
        observed, weight = data.observed, row_counts(data.observed)
        sets = RiskSets(evolve(observed, weight=weight))
        full = fit_cox(sets, data.matrix)
        warn_of_degenerate(self.design_.sources_, full.dropped, full.ridged, full.entangled)
        self.entangled_ = full.entangled
        kept = np.flatnonzero(~full.dropped)
        full = evolve(
            full, coefficients=full.coefficients[kept], centre=full.centre[kept], penalty=full.penalty[kept]
        )
        feature, names = pd.factorize(np.array(self.design_.sources_, dtype=object)[kept])
        price = np.bincount(feature) * np.log(weight @ data.event) - 2 * np.log(prior / (1 - prior))
        window = occam_window(sets, data.matrix[:, kept], full, feature, price, width)
        subsets = sorted(window, key=lambda subset: window[subset][0])

        self.features_, self.dropped_ = names.tolist(), full.dropped
        self.subsets_ = np.array(subsets, dtype=bool)
        self.probabilities_ = softmax([-window[subset][0] / 2 for subset in subsets])
        self.estimates_, self.variances_ = np.zeros((2, len(subsets), data.matrix.shape[1]))
        # Curves and their bands come from fixed draws of each subset's normal approximation.
        random = np.random.default_rng(0)
        self.slopes_ = np.zeros((PREDICTION_DRAWS, data.matrix.shape[1]))
        edges = np.rint(np.cumsum([0, *self.probabilities_]) * PREDICTION_DRAWS).astype(int)
        for place, subset in enumerate(subsets):
            columns, fit = kept[self.subsets_[place][feature]], window[subset][1]
            covariance = fit.covariance
            if len(columns) and observed.needs_robust_errors:
                covariance = robust_covariance(sets, data.matrix[:, columns], fit)
            self.estimates_[place, columns], self.variances_[place, columns] = (
                fit.coefficients,
                covariance.diagonal(),
            )
            noise = random.standard_normal((edges[place + 1] - edges[place], len(columns)))
            self.slopes_[edges[place] : edges[place + 1], columns] = fit.coefficients + noise @ _root(
                covariance
            )
        self.coef_, self.centre_ = self.probabilities_ @ self.estimates_, np.average(data.matrix, 0, weight)
        self._learn_baseline(data, random)

    def _learn_baseline(self, data: Training, random: np.random.Generator) -> None:
        used = self.slopes_.any(axis=0)
        rows, which = distinct_rows(data.matrix[:, used])
        design, robust = (rows - self.centre_[used]).T, None
        baseline = Baseline.of(data.observed, design, which, INTERVALS, PRIOR_WEIGHT)
        if data.observed.needs_robust_errors:
            robust = baseline.covariances(self.coef_[used], _FAINT_PRIOR * design.var(axis=1))[1]
        self.knots_, self.hazard_ = baseline.knots, baseline.draw(self.slopes_[:, used], random, robust)

    def own_summary(self) -> pd.DataFrame:
        """By term: the mean over subsets, the sd within plus between them, and the `inclusion` probability."""
        self.require_fitted()
        variance = self.probabilities_ @ (self.variances_ + np.square(self.estimates_ - self.coef_))
        columns = {"estimate": self.coef_, "sd": np.sqrt(variance)}
        columns |= {"low": self._quantile(0.025), "high": self._quantile(0.975)}
        with np.errstate(over="ignore"):
            columns["ratio"] = np.exp(self.coef_)
        columns["inclusion"] = np.minimum(self.probabilities_ @ (self.variances_ > 0), 1)
        table = pd.DataFrame(columns, pd.Index(self.design_.terms_, name="term"))
        table.loc[self.dropped_, ["sd", "low", "high", "inclusion"]] = np.nan
        table.loc[self.dropped_ | self.entangled_, ["low", "high", "ratio"]] = np.nan
        return table

    def models(self) -> pd.DataFrame:
        """The subsets in the window, the most probable first: their `features` and `probability`."""
        self.require_fitted()
        features = [tuple(np.array(self.features_, dtype=object)[subset]) for subset in self.subsets_]
        return pd.DataFrame({"features": features, "probability": self.probabilities_})

    def report_items(self, context: ReportContext) -> list[Exhibit | Finding]:
        reading = (
            "An estimate is the change in log-hazard for one unit more, and counts as 0 in subsets without the "
            "feature. Inclusion is the probability that the feature belongs in the model."
        )
        best = self.models().head(_MODELS_SHOWN)
        best["features"] = [", ".join(features) or "(none)" for features in best["features"]]
        caption = f"The most probable of the {len(self.subsets_):,} subsets of features that were averaged."
        return [
            posterior_exhibit(self, self.summary(), reading, context),
            Exhibit("subsets", "Likeliest subsets", best, caption),
        ]

    def _quantile(self, share: float) -> Array:
        """Of the mixture of normals and a point at 0, by bisection."""
        sd = np.sqrt(self.variances_)
        low, high = (self.estimates_ - 4 * sd).min(axis=0), (self.estimates_ + 4 * sd).max(axis=0)
        for _ in range(50):
            middle = (low + high) / 2
            below = np.where(sd > 0, ndtr((middle - self.estimates_) / np.where(sd > 0, sd, 1)), middle >= 0)
            short = self.probabilities_ @ below < share
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        return np.where((low <= 0) & (high >= 0), 0.0, high)


def _root(covariance: Array) -> Array:
    """A square root that follows the columns' units, so that draws made with it do too."""
    sd = np.sqrt(covariance.diagonal())
    values, vectors = np.linalg.eigh(covariance / np.outer(sd, sd))
    return np.asarray(vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T * sd)
