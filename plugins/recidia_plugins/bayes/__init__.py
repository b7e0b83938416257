"""Built-in Bayesian models."""

from recidia import ModelSpec, hookimpl

_POSTERIOR = ("summary", "intervals")


@hookimpl
def recidia_models() -> list[ModelSpec]:
    return [
        ModelSpec(
            "bayes_logistic",
            f"{__name__}.logistic:BayesLogistic",
            "Bayesian logistic regression",
            provides=_POSTERIOR,
            label="Bayesian logistic regression",
            transparency=2,
            reference="Gelman, Jakulin, Pittau and Su (2008)",
        ),
        ModelSpec(
            "bayes_cox",
            f"{__name__}.cox:BayesCox",
            "Bayesian Cox regression, with a posterior for the baseline hazard",
            outcomes=("survival",),
            provides=(*_POSTERIOR, "curves", "exact_shap"),
            label="Bayesian Cox regression",
            transparency=2,
            reference="Kalbfleisch (1978)",
        ),
        ModelSpec(
            "bayes_cure",
            f"{__name__}.cure:BayesCure",
            "Bayesian cure-rate model: whether a person ever reoffends, and if so when",
            outcomes=("survival",),
            provides=(*_POSTERIOR, "curves"),
            label="Bayesian cure model",
            transparency=2,
            reference="Farewell (1982); Schmidt and Witte (1989)",
            kit_options={"latency": []},
        ),
        ModelSpec(
            "cox_bma",
            f"{__name__}.bma:CoxBma",
            "Cox regression averaged over subsets of the features",
            outcomes=("survival",),
            provides=(*_POSTERIOR, "curves", "exact_shap"),
            label="Model-averaged Cox regression",
            transparency=2,
            reference="Volinsky, Madigan, Raftery and Kronmal (1997)",
        ),
    ]
