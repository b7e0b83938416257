"""Public names for plugin authors. Import this in a component's module, not in the one with the hooks."""

from recidia.components.arrays import Array
from recidia.components.bands import Bands, ordered_numbers
from recidia.components.censoring import (
    NoFollowUpError,
    StepCurve,
    at_horizon,
    censoring_curve,
    survival_curve,
)
from recidia.components.component import Component
from recidia.components.design import Design, column_kind, scale_codes
from recidia.components.encoder import Encoder, origins
from recidia.components.evidence import Evidence, HeldOut
from recidia.components.exhibits import Exhibit, Finding, ReportContext
from recidia.components.fitting import fill_unset, fit_model
from recidia.components.folds import stratified_folds, stratified_holdout
from recidia.components.forms import Additive, RbfKernel, Trees
from recidia.components.horizons import AtHorizons
from recidia.components.inputs import aligned, as_frame, as_horizons, as_numbers, as_weights, check_paired
from recidia.components.levels import MISSING, UNKNOWN, level_codes, level_key
from recidia.components.linearity import effective_weights, linearity_p
from recidia.components.models import Classifier, Model, SurvivalModel, Training, two_classes
from recidia.components.newton import fit_log_odds
from recidia.components.observed import Observed, is_survival
from recidia.components.palette import EVENT, MUTED, NO_EVENT, SERIES
from recidia.components.predictor import Predicted, Predictor, encoder_output, model_input, raw_columns
from recidia.errors import RecidiaError, RecidiaWarning, listed, suggest

__all__ = [
    "EVENT",
    "MISSING",
    "MUTED",
    "NO_EVENT",
    "SERIES",
    "UNKNOWN",
    "Additive",
    "Array",
    "AtHorizons",
    "Bands",
    "Classifier",
    "Component",
    "Design",
    "Encoder",
    "Evidence",
    "Exhibit",
    "Finding",
    "HeldOut",
    "Model",
    "NoFollowUpError",
    "Observed",
    "Predicted",
    "Predictor",
    "RbfKernel",
    "RecidiaError",
    "RecidiaWarning",
    "ReportContext",
    "StepCurve",
    "SurvivalModel",
    "Training",
    "Trees",
    "aligned",
    "as_frame",
    "as_horizons",
    "as_numbers",
    "as_weights",
    "at_horizon",
    "censoring_curve",
    "check_paired",
    "column_kind",
    "effective_weights",
    "encoder_output",
    "fill_unset",
    "fit_log_odds",
    "fit_model",
    "is_survival",
    "level_codes",
    "level_key",
    "linearity_p",
    "listed",
    "model_input",
    "ordered_numbers",
    "origins",
    "raw_columns",
    "scale_codes",
    "stratified_folds",
    "stratified_holdout",
    "suggest",
    "survival_curve",
    "two_classes",
]
