"""Built-in classifiers."""

from recidia import ModelSpec, hookimpl

_HERE = "recidia_plugins.classifiers"


@hookimpl
def recidia_models() -> list[ModelSpec]:
    return [
        ModelSpec(
            name="logistic",
            label="Logistic regression",
            transparency=2,
            target=f"{_HERE}.logistic:Logistic",
            summary="Logistic regression, with odds ratios; shrunk where events are few",
            provides=("exact_shap", "summary"),
            default_for={"binary": range(10**9)},
        ),
        ModelSpec(
            name="pairwise_logistic",
            label="Logistic regression with interactions",
            target=f"{_HERE}.pairwise:PairwiseLogistic",
            summary="Logistic regression with every pairwise interaction, shrunk",
            default_for={"binary": range(100_000)},
        ),
        ModelSpec(
            name="svm",
            label="Support vector machine",
            target=f"{_HERE}.svm:Svm",
            summary="Support vector machine with a radial kernel, calibrated",
            provides="exact_shap",
        ),
        ModelSpec(
            name="naive_bayes",
            label="Naive Bayes",
            transparency=1,
            target=f"{_HERE}.naive_bayes:NaiveBayes",
            summary="Gaussian naive Bayes, calibrated",
            provides="exact_shap",
        ),
        ModelSpec(
            name="knn",
            label="Nearest neighbours",
            target=f"{_HERE}.knn:Knn",
            summary="The event rate among the nearest neighbours",
        ),
        ModelSpec(
            name="random_forest",
            label="Random forest",
            target=f"{_HERE}.random_forest:RandomForest",
            summary="Random forest",
            kit_options={"n_estimators": 10},
            provides="exact_shap",
        ),
        ModelSpec(
            name="xgboost",
            label="XGBoost",
            target=f"{_HERE}.xgboost:XgBoost",
            summary="Gradient-boosted trees by XGBoost",
            requires="xgboost",
            kit_options={"n_estimators": 30, "learning_rate": 0.2},
            provides="exact_shap",
            default_for={"binary": range(10_000, 10**9)},
        ),
        ModelSpec(
            name="adaboost",
            label="AdaBoost",
            transparency=1,
            target=f"{_HERE}.adaboost:AdaBoost",
            summary="AdaBoost on stumps",
            provides="exact_shap",
        ),
        ModelSpec(
            name="catboost",
            label="CatBoost",
            target=f"{_HERE}.catboost:CatBoost",
            summary="Gradient-boosted symmetric trees by CatBoost",
            requires="catboost",
            kit_options={"iterations": 30, "learning_rate": 0.2},
            provides="exact_shap",
            default_for={"binary": range(200, 100_000)},
        ),
    ]
