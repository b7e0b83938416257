"""Public names for plugin authors. Import this in a component's module, not in the one with the hooks."""

from recidia.api import diagnostics
from recidia.api.diagnostics import *  # noqa: F403
from recidia.arrays import Array, Columns, Level
from recidia.errors import RecidiaError, RecidiaWarning, listed, suggest
from recidia.estimators.bands import Bands, ordered_numbers
from recidia.estimators.capabilities import FormContext
from recidia.estimators.component import Component
from recidia.estimators.design import Design, column_kind, scale_codes
from recidia.estimators.encoder import Encoder, origins
from recidia.estimators.evidence import Evidence, HeldOut
from recidia.estimators.fitting import fill_unset, fit_model, takes_observed
from recidia.estimators.forms import Additive, RbfKernel, Trees
from recidia.estimators.horizons import AtHorizons
from recidia.estimators.inputs import (
    aligned,
    as_frame,
    as_horizons,
    as_numbers,
    as_weights,
    check_paired,
    paired_outcome,
)
from recidia.estimators.models import Classifier, Model, SurvivalModel, Training, two_classes
from recidia.estimators.options import choice_option, number_option, whole_option
from recidia.estimators.predictor import Predicted, Predictor, encoder_output, model_input, raw_columns
from recidia.estimators.risk_levels import RiskLevels
from recidia.estimators.sample import Influence, Sample
from recidia.estimators.scikit import ClassifierMixin
from recidia.estimators.timed import Timed
from recidia.exhibits import Exhibit, Finding, ReportContext
from recidia.levels import MISSING, UNKNOWN, level_codes, level_key
from recidia.observed import Observed, Y, at_horizon, is_survival
from recidia.palette import EVENT, MUTED, NO_EVENT, SERIES
from recidia.protocols import (
    AsksForColumns,
    HasIntervals,
    HasSummary,
    PredictsWhen,
    PredictsWhether,
    Reports,
    has,
)
from recidia.stats.folds import stratified_folds, stratified_holdout
from recidia.stats.incidence import joined_causes
from recidia.stats.linearity import effective_weights, linearity_p
from recidia.stats.logistic import fit_log_odds
from recidia.stats.risk_sets import (
    NoFollowUpError,
    RiskTable,
    StepCurve,
    censoring_curve,
    survival_curve,
)

__all__ = [
    "EVENT",
    "MISSING",
    "MUTED",
    "NO_EVENT",
    "SERIES",
    "UNKNOWN",
    "Additive",
    "Array",
    "AsksForColumns",
    "AtHorizons",
    "Bands",
    "Classifier",
    "ClassifierMixin",
    "Columns",
    "Component",
    "Design",
    "Encoder",
    "Evidence",
    "Exhibit",
    "Finding",
    "FormContext",
    "HasIntervals",
    "HasSummary",
    "HeldOut",
    "Influence",
    "Level",
    "Model",
    "NoFollowUpError",
    "Observed",
    "Predicted",
    "Predictor",
    "PredictsWhen",
    "PredictsWhether",
    "RbfKernel",
    "RecidiaError",
    "RecidiaWarning",
    "ReportContext",
    "Reports",
    "RiskLevels",
    "RiskTable",
    "Sample",
    "StepCurve",
    "SurvivalModel",
    "Timed",
    "Training",
    "Trees",
    "Y",
    "aligned",
    "as_frame",
    "as_horizons",
    "as_numbers",
    "as_weights",
    "at_horizon",
    "censoring_curve",
    "check_paired",
    "choice_option",
    "column_kind",
    "effective_weights",
    "encoder_output",
    "fill_unset",
    "fit_log_odds",
    "fit_model",
    "has",
    "is_survival",
    "joined_causes",
    "level_codes",
    "level_key",
    "linearity_p",
    "listed",
    "model_input",
    "number_option",
    "ordered_numbers",
    "origins",
    "paired_outcome",
    "raw_columns",
    "scale_codes",
    "stratified_folds",
    "stratified_holdout",
    "suggest",
    "survival_curve",
    "takes_observed",
    "two_classes",
    "whole_option",
]
__all__ += diagnostics.__all__
