"""Whether the model that the Brier score crowns also orders people well, on real cohorts."""

import recidia as rc
from tests.benchmarks import survset
from tests.benchmarks.harness import Row

# In these, the features predict who was followed longest.
HARDEST = ["Dialysis", "Melanoma", "nwtco", "dataDIVAT3", "whas500"]


def behind_cox(name):
    models, validation = ["cox", "logistic", "catboost"], rc.Validation(folds=5)
    result = rc.Experiment(
        survset.dataset(name), None, models, ["brier", "concordance"], [], validation
    ).run()
    figures = result.metrics.query("metric == 'concordance'").set_index("model")["estimate"]
    winner = next(model for model in figures.index if model != "baseline")
    detail = ", ".join(f"{model} {figures[model]:.3f}" for model in models)
    dependent = "; dependent censoring" * (result.evaluation.observed.censoring is not None)
    return figures["cox"] - figures[winner], f"winner {winner}; {detail}{dependent}"


def measure(data):
    for name in dict.fromkeys([*HARDEST, *survset.names()]):
        gap, detail = behind_cox(name)
        yield Row(
            f"The winner's concordance behind Cox's, {name}",
            gap,
            0.04 if name in HARDEST else 0.05,
            "",
            True,
            detail,
        )
