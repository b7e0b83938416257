import json
import os

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import recidia as rc
from recidia.api import Exhibit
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


def test_a_later_process_reuses_each_likelihood_that_others_compiled(tmp_path):
    script = (
        "import json, sys, numpy as np, pandas as pd, recidia as rc\n"
        "rows = int(sys.argv[1])\n"
        "y = pd.DataFrame({'time': np.resize([1, 1, 1, 2, 2, 3, 20, 20], rows)}).eval('event = time < 20')\n"
        "models = [rc.model('bayes_cure', times=times, random_state=0) for times in sys.argv[2:]]\n"
        "shapes = [model.fit(y[[]], y).summary().loc['shape', 'estimate'] for model in models]\n"
        "print(json.dumps([shapes, 'pytensor' in sys.modules]))"
    )
    cold = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    apart = [json.loads(python(script, 400, times, env=cold)) for times in ("exact", "periods")]
    assert all(compiled for _, compiled in apart)
    shapes, compiled = json.loads(python(script, 480, "exact", "periods", env=cold))
    assert not compiled
    assert shapes == pytest.approx([shape for (shape,), _ in apart], abs=0.03)
    assert shapes[0] > shapes[1] + 0.5


@pytest.mark.parametrize("name", [*SAMPLED, "cox_bma"])
def test_the_figure_shows_each_terms_interval_under_its_own_name(name):
    X, y, _ = cure_cohort(0, rows=300)
    model = fit(name, X.rename(columns={"prior": "$5-$10 ^_"}), y)
    exhibit, figure = model.report_items(None)[0], Figure()
    assert isinstance(exhibit, Exhibit)
    exhibit.draw(exhibit.frame, figure)
    figure.draw_without_rendering()
    assert "$5-$10 ^_" in [label.get_text() for label in figure.axes[-1].get_yticklabels()]
    drawn = np.concatenate([axes.collections[0].get_segments() for axes in figure.axes])[..., 0]
    slopes = model.summary().query("not term.str.contains('intercept|shape') and sd > 0")
    assert_allclose(drawn, slopes[["low", "high"]])
