# Written by `make stubs`. A name that is not built in may give any object.
from collections.abc import Sequence
from typing import Any, Literal, overload

import recidia_plugins.bayes.bma
import recidia_plugins.bayes.cox
import recidia_plugins.bayes.cure
import recidia_plugins.bayes.logistic
import recidia_plugins.classifiers.adaboost
import recidia_plugins.classifiers.catboost
import recidia_plugins.classifiers.knn
import recidia_plugins.classifiers.logistic
import recidia_plugins.classifiers.naive_bayes
import recidia_plugins.classifiers.pairwise
import recidia_plugins.classifiers.random_forest
import recidia_plugins.classifiers.svm
import recidia_plugins.classifiers.xgboost
import recidia_plugins.encoders.adaptive
import recidia_plugins.encoders.filtered
import recidia_plugins.encoders.plain
import recidia_plugins.explainers.permutation
import recidia_plugins.explainers.shapley
import recidia_plugins.explainers.what_if
import recidia_plugins.general.baseline
import recidia_plugins.general.stack
import recidia_plugins.instruments.score
import recidia_plugins.instruments.scorecard.model
import recidia_plugins.instruments.scorecard.points
import recidia_plugins.survival.aft
import recidia_plugins.survival.cox
import recidia_plugins.survival.deepsurv
import recidia_plugins.survival.fine_gray
import recidia_plugins.survival.flexible
import recidia_plugins.survival.forest
from recidia.cohort.dataset import Dataset
from recidia.cohort.definitions import Records
from recidia.cohort.settings import Features, Outcome
from recidia.errors import RecidiaError, RecidiaWarning
from recidia.estimators.horizons import AtHorizons
from recidia.estimators.metric import metric
from recidia.evaluation.splits import Validation
from recidia.experiment import Experiment
from recidia.hooks import hookimpl
from recidia.registry import Registry, register
from recidia.result import Result
from recidia.scoring.saved_model import SavedModel, load
from recidia.specs import DiagnosticSpec, EncoderSpec, ExplainerSpec, MetricSpec, ModelSpec, Use, use
from recidia.study import Study

__version__: str
__all__ = [
    "Dataset",
    "DiagnosticSpec",
    "EncoderSpec",
    "Experiment",
    "ExplainerSpec",
    "Features",
    "MetricSpec",
    "ModelSpec",
    "Outcome",
    "RecidiaError",
    "RecidiaWarning",
    "Records",
    "Registry",
    "Result",
    "SavedModel",
    "Study",
    "Use",
    "Validation",
    "encoder",
    "explainer",
    "hookimpl",
    "load",
    "metric",
    "model",
    "register",
    "use",
]

@overload
def encoder(
    name: Literal["adaptive_target"], **options: object
) -> recidia_plugins.encoders.adaptive.AdaptiveTarget: ...
@overload
def encoder(
    name: Literal["filtered_target"], **options: object
) -> recidia_plugins.encoders.filtered.FilteredTarget: ...
@overload
def encoder(name: Literal["none"], **options: object) -> recidia_plugins.encoders.plain.Ranks: ...
@overload
def encoder(name: Literal["one_hot"], **options: object) -> recidia_plugins.encoders.plain.OneHot: ...
@overload
def encoder(name: str, **options: object) -> Any: ...
@overload
def explainer(
    name: Literal["permutation"], **options: object
) -> recidia_plugins.explainers.permutation.Permutation: ...
@overload
def explainer(
    name: Literal["points"], **options: object
) -> recidia_plugins.instruments.scorecard.points.Points: ...
@overload
def explainer(name: Literal["shap"], **options: object) -> recidia_plugins.explainers.shapley.Shapley: ...
@overload
def explainer(name: Literal["what_if"], **options: object) -> recidia_plugins.explainers.what_if.WhatIf: ...
@overload
def explainer(name: str, **options: object) -> Any: ...
@overload
def model(
    name: Literal["adaboost"], *, horizons: None = None, **options: object
) -> recidia_plugins.classifiers.adaboost.AdaBoost: ...
@overload
def model(name: Literal["adaboost"], *, horizons: Sequence[float], **options: object) -> AtHorizons: ...
@overload
def model(
    name: Literal["aft"], *, horizons: Sequence[float] | None = None, **options: object
) -> recidia_plugins.survival.aft.AcceleratedFailureTime: ...
@overload
def model(
    name: Literal["baseline"], *, horizons: Sequence[float] | None = None, **options: object
) -> recidia_plugins.general.baseline.Baseline: ...
@overload
def model(
    name: Literal["bayes_cox"], *, horizons: Sequence[float] | None = None, **options: object
) -> recidia_plugins.bayes.cox.BayesCox: ...
@overload
def model(
    name: Literal["bayes_cure"], *, horizons: Sequence[float] | None = None, **options: object
) -> recidia_plugins.bayes.cure.BayesCure: ...
@overload
def model(
    name: Literal["bayes_logistic"], *, horizons: None = None, **options: object
) -> recidia_plugins.bayes.logistic.BayesLogistic: ...
@overload
def model(name: Literal["bayes_logistic"], *, horizons: Sequence[float], **options: object) -> AtHorizons: ...
@overload
def model(
    name: Literal["catboost"], *, horizons: None = None, **options: object
) -> recidia_plugins.classifiers.catboost.CatBoost: ...
@overload
def model(name: Literal["catboost"], *, horizons: Sequence[float], **options: object) -> AtHorizons: ...
@overload
def model(
    name: Literal["cox"], *, horizons: Sequence[float] | None = None, **options: object
) -> recidia_plugins.survival.cox.Cox: ...
@overload
def model(
    name: Literal["cox_bma"], *, horizons: Sequence[float] | None = None, **options: object
) -> recidia_plugins.bayes.bma.CoxBma: ...
@overload
def model(
    name: Literal["deepsurv"], *, horizons: Sequence[float] | None = None, **options: object
) -> recidia_plugins.survival.deepsurv.DeepSurv: ...
@overload
def model(
    name: Literal["fine_gray"], *, horizons: Sequence[float] | None = None, **options: object
) -> recidia_plugins.survival.fine_gray.FineGray: ...
@overload
def model(
    name: Literal["flexible_cox"], *, horizons: Sequence[float] | None = None, **options: object
) -> recidia_plugins.survival.flexible.FlexibleCox: ...
@overload
def model(
    name: Literal["knn"], *, horizons: None = None, **options: object
) -> recidia_plugins.classifiers.knn.Knn: ...
@overload
def model(name: Literal["knn"], *, horizons: Sequence[float], **options: object) -> AtHorizons: ...
@overload
def model(
    name: Literal["logistic"], *, horizons: None = None, **options: object
) -> recidia_plugins.classifiers.logistic.Logistic: ...
@overload
def model(name: Literal["logistic"], *, horizons: Sequence[float], **options: object) -> AtHorizons: ...
@overload
def model(
    name: Literal["naive_bayes"], *, horizons: None = None, **options: object
) -> recidia_plugins.classifiers.naive_bayes.NaiveBayes: ...
@overload
def model(name: Literal["naive_bayes"], *, horizons: Sequence[float], **options: object) -> AtHorizons: ...
@overload
def model(
    name: Literal["pairwise_logistic"], *, horizons: None = None, **options: object
) -> recidia_plugins.classifiers.pairwise.PairwiseLogistic: ...
@overload
def model(
    name: Literal["pairwise_logistic"], *, horizons: Sequence[float], **options: object
) -> AtHorizons: ...
@overload
def model(
    name: Literal["random_forest"], *, horizons: None = None, **options: object
) -> recidia_plugins.classifiers.random_forest.RandomForest: ...
@overload
def model(name: Literal["random_forest"], *, horizons: Sequence[float], **options: object) -> AtHorizons: ...
@overload
def model(
    name: Literal["score"], *, horizons: Sequence[float] | None = None, **options: object
) -> recidia_plugins.instruments.score.Score: ...
@overload
def model(
    name: Literal["scorecard"], *, horizons: Sequence[float] | None = None, **options: object
) -> recidia_plugins.instruments.scorecard.model.Scorecard: ...
@overload
def model(
    name: Literal["stack"], *, horizons: Sequence[float] | None = None, **options: object
) -> recidia_plugins.general.stack.Stack: ...
@overload
def model(
    name: Literal["survival_forest"], *, horizons: Sequence[float] | None = None, **options: object
) -> recidia_plugins.survival.forest.SurvivalForest: ...
@overload
def model(
    name: Literal["svm"], *, horizons: None = None, **options: object
) -> recidia_plugins.classifiers.svm.Svm: ...
@overload
def model(name: Literal["svm"], *, horizons: Sequence[float], **options: object) -> AtHorizons: ...
@overload
def model(
    name: Literal["xgboost"], *, horizons: None = None, **options: object
) -> recidia_plugins.classifiers.xgboost.XgBoost: ...
@overload
def model(name: Literal["xgboost"], *, horizons: Sequence[float], **options: object) -> AtHorizons: ...
@overload
def model(name: str, *, horizons: Sequence[float] | None = None, **options: object) -> Any: ...
