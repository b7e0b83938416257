"""A small saved model of every built-in. Run as a script, it adds to `format2/` those that have none."""

import warnings
from pathlib import Path

import pandas as pd

import recidia as rc
from recidia.registry import default_registry
from tests.helpers import dataset, experiment

FORMAT_1 = Path(__file__).parent / "format1"
FORMAT_2 = Path(__file__).parent / "format2"
SMALL = {
    "random_forest": {"n_estimators": 5},
    "survival_forest": {"n_estimators": 5},
    "xgboost": {"n_estimators": 10},
    "catboost": {"iterations": 10},
    **{name: {"chains": 2, "draws": 600} for name in ("bayes_logistic", "bayes_cox", "bayes_cure")},
    "score": {"column": "decile"},
    "stack": {"models": ["logistic", "naive_bayes"]},
}
SINGLE_PRECISION = ("xgboost", "deepsurv")


def cases():
    """By file name: the encoder, the model, and whether the outcome has a time."""
    found = {"logistic-survival": ("none", "logistic", True)}
    for spec in (entry.spec for entry in default_registry().entries if entry.distribution == "recidia"):
        if spec.kind == "encoder":
            found[spec.name] = (spec.name, "logistic", False)
        elif spec.kind == "model":
            found |= {
                f"{spec.name}-{outcome}": ("none", spec.name, outcome == "survival")
                for outcome in spec.outcomes
            }
    return found


def fit_and_save(name, folder):
    """The fitted candidate's own risks for the new people."""
    encoder, model, survival = cases()[name]
    choice, data = rc.use(model, **SMALL.get(model, {})), dataset(survival=survival)
    validation = rc.Validation(scheme="holdout")
    result = experiment(
        data, encoders=[encoder], models=[choice], metrics=["brier"], validation=validation
    ).run()
    assert result.failures.empty, result.failures["cause"][0]
    result.save(folder / f"{name}.recidia", keep_rows=True, model=choice.label)
    fitted = result.fitted(choice.label)
    return fitted.risk(data.schema.prepare(new_people(), fitted.columns))


def stored():
    """The files that releases have written, by name. They never change."""
    return {path.stem: path for folder in (FORMAT_1, FORMAT_2) for path in folder.glob("*.recidia")}


def new_people():
    return pd.read_csv(FORMAT_1 / "simulated-people.csv", dtype={"id": str})


def loaded_risks(path):
    with warnings.catch_warnings(action="ignore", category=rc.RecidiaWarning):
        return rc.load(path).predict(new_people()).filter(regex=r"^risk(_[\d.]+)?$").to_numpy()


if __name__ == "__main__":
    for case in cases().keys() - stored().keys():
        pd.DataFrame(fit_and_save(case, FORMAT_2)).to_csv(FORMAT_2 / f"{case}.csv", index=False)
