import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.special import expit

import recidia as rc
from recidia.api import Exhibit, Observed, ReportContext
from tests.helpers import dataset, experiment, people, python
from tests.plugins.bayes.helpers import SAMPLED, cure_cohort, fit

MODELS = [*(rc.use(name, draws=600, chains=2) for name in SAMPLED), rc.use("cox_bma")]
HOLDOUT = rc.Validation(scheme="holdout", test_size=0.4)


@pytest.fixture(scope="module")
def result():
    return experiment(dataset(people(400), survival=True), models=MODELS, validation=HOLDOUT).run()


@pytest.mark.parametrize("encoder", ["one_hot", "filtered_target", "adaptive_target"])
def test_every_model_beats_the_baseline_under_any_encoder(encoder):
    cure = rc.use(
        "bayes_cure", incidence=["prior", "drink"], latency=["prior", "offence"], draws=600, chains=2
    )
    data, models = dataset(people(400), survival=True), [*MODELS[:2], cure, MODELS[3]]
    result = experiment(data, encoders=[encoder], models=models, metrics=["brier"], validation=HOLDOUT).run()
    assert result.failures.empty
    brier = result.metrics.query("horizon == 20").set_index("model")["estimate"]
    assert len(brier) == 5 and (brier.drop("baseline") < brier["baseline"] - 0.01).all()


def test_summaries_and_diagnostics_reach_the_result(result):
    tables = result.tables()
    posteriors = [table for name, table in tables.items() if "posterior" in name]
    diagnostics = [table for name, table in tables.items() if "diagnostics" in name]
    assert (len(posteriors), len(diagnostics)) == (5, 4)
    assert any("latency:offence=theft" in table["term"].tolist() for table in posteriors)
    assert all(table["r_hat"].max() <= 1.01 for table in diagnostics)


def test_a_new_process_predicts_the_same_without_a_sampler(result, tmp_path):
    new, expected = people(20, seed=1), []
    new.to_csv(tmp_path / "new.csv", index=False)
    for number, model in enumerate(MODELS):
        result.save(tmp_path / f"{number}.recidia", model=model.label)
        fitted = result.fitted(model.label)
        expected.append(fitted.risk(result.evaluation.data.schema.prepare(new, fitted.columns)))
    printed = python(
        "import json, sys, recidia as rc\n"
        "found = [rc.load(f'{n}.recidia').predict('new.csv').filter(like='risk').values.tolist() for n in range(4)]\n"
        "print(json.dumps([found, [m for m in ('pymc', 'pytensor', 'nutpie', 'arviz') if m in sys.modules]]))",
        cwd=tmp_path,
    )
    found, imported = json.loads(printed)
    assert_allclose(found, expected, rtol=1e-12)
    assert imported == []


def test_an_ordinary_fit_imports_no_compiler():
    printed = python(
        "import sys, recidia as rc\n"
        "rc.model('bayes_logistic', random_state=0).fit([[n % 5] for n in range(60)], [0, 0, 1] * 20).summary()\n"
        "print([m for m in ('pymc', 'pytensor', 'nutpie', 'arviz') if m in sys.modules])"
    )
    assert printed.strip() == "[]"


@pytest.mark.filterwarnings("ignore::recidia.RecidiaWarning")
def test_models_saved_in_format_1_give_the_risks_and_intervals_that_they_gave_then():
    here = Path(__file__).parent
    saved = here.parents[1] / "framework/saving/format1"
    new = pd.read_csv(saved / "simulated-people.csv", dtype={"id": str})
    for name, then in pd.read_csv(here / "format1-predictions.csv").groupby("model"):
        now = rc.load(saved / f"{name}.recidia").predict(new, intervals=True)
        assert_allclose(
            [now.loc[row, column] for row, column in then[["row", "column"]].values], then["value"], 1e-12
        )


def exhibits(model, X, y):
    items = model.report_items(ReportContext(X, Observed.of(y), (2.0,), 10))
    return {item.name: item for item in items if isinstance(item, Exhibit)}


@pytest.mark.parametrize("name", [*SAMPLED, "cox_bma"])
def test_the_table_counts_the_people_behind_each_term(name):
    X, y, _ = cure_cohort(0, rows=300)
    exhibit = exhibits(fit(name, X, y), X, y)["posterior"]
    flags = exhibit.frame[exhibit.frame["term"].str.endswith("flag")]
    assert set(flags[exhibit.people]) == {X["flag"].sum()} and {"estimate", "low", "ratio"} < set(
        exhibit.rates
    )


def test_the_chance_of_ever_reoffending_falls_as_the_truth_does():
    X, y, truth = cure_cohort(0, rows=1500)
    found = exhibits(fit("bayes_cure", X, y), X, y)["ever_after"].frame.iloc[:6]
    design = np.column_stack([np.ones(len(X)), X])
    ever, rate = expit(design @ truth[:4]), np.exp(design @ truth[4:8])
    later = np.array([ever @ np.exp(-rate * after**1.3) for after in found["after"]])
    assert_allclose(found["estimate"], later / (later + (1 - ever).sum()), atol=0.025)


@pytest.mark.parametrize("name", [*SAMPLED, "cox_bma"])
def test_the_figure_shows_each_terms_interval_under_its_own_name(name):
    X, y, _ = cure_cohort(0, rows=300)
    X = X.rename(columns={"prior": "$5-$10 ^_"})
    model, figure = fit(name, X, y), Figure()
    exhibit = exhibits(model, X, y)["posterior"]
    exhibit.draw(exhibit.frame, figure)
    figure.draw_without_rendering()
    assert "$5-$10 ^_" in [label.get_text() for label in figure.axes[0].get_yticklabels()]
    drawn = np.concatenate([axes.collections[0].get_segments() for axes in figure.axes])[..., 0]
    slopes = model.summary().query("not term.str.contains('intercept|shape') and sd > 0")
    assert_allclose(drawn, slopes[["low", "high"]])
