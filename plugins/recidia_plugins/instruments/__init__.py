"""Risk instruments: those in use today, and those that a study builds."""

import sys

from recidia import DiagnosticSpec, ExplainerSpec, ModelSpec, hookimpl

_HERE = "recidia_plugins.instruments"
_BOTH = ("binary", "survival")


@hookimpl
def recidia_models() -> list[ModelSpec]:
    return [
        ModelSpec(
            name="score",
            label="Instrument",
            target=f"{_HERE}.score:Score",
            summary="An existing instrument's column, with its levels and norms",
            outcomes=_BOTH,
            provides=("curves", "instrument"),
            kit_options={"column": "rating"},
            encoded=False,
            transparency=3,
        ),
        ModelSpec(
            name="scorecard",
            label="Scorecard",
            target=f"{_HERE}.scorecard.model:Scorecard",
            summary="A few items with whole points, to add up on paper",
            outcomes=_BOTH,
            provides=("curves", "exact_shap", "points"),
            raw_features=True,
            transparency=3,
        ),
    ]


@hookimpl
def recidia_explainers() -> list[ExplainerSpec]:
    return [
        ExplainerSpec(
            name="points",
            label="Points",
            target=f"{_HERE}.scorecard.points:Points",
            summary="Each person's filled-in scorecard",
            provides="additive",
            needs="points",
        )
    ]


@hookimpl
def recidia_diagnostics() -> list[DiagnosticSpec]:
    summaries = {
        "discrimination": "An instrument's AUC, Cohen's d and ratio per point, from its raw scores",
        "score_rates": "The observed rate at each score, and scores that are blank or far out",
        "risk_levels": "People and observed rates in each risk level, by group",
        "norms": "An instrument's stated risks against observed rates",
        "predictive_bias": "Tests of intercept and slope bias",
        "items": "Cronbach's alpha, and each item's AUC and correlation with the rest",
        "sites": "Each site left out in turn, pooled, with the range for a new site",
        "few_events": "Whether the cohort meets Riley's sample size",
    }
    return [
        DiagnosticSpec(
            name,
            f"{_HERE}.diagnostics.{name}:{name}",
            summary,
            provides=() if name in ("items", "few_events") else ("verdict",),
            tables=() if name == "few_events" else (name,),
            default_for=dict.fromkeys(_BOTH, range(sys.maxsize)),
        )
        for name, summary in summaries.items()
    ]
