"""The Bayesian models against plain nutpie, a plain PyMC script and R's MCMClogit, on the simulated look-alike."""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import arviz
import numpy as np
import nutpie
import pandas as pd
from scipy.special import expit

import recidia as rc
from recidia.data.simulate import conviction_cohort
from tests.benchmarks.harness import Row, seconds, speedup
from tests.benchmarks.peers import plain_pymc
from tests.plugins.bayes.helpers import FEATURES, SAMPLED, cure_maximum_likelihood
from tests.plugins.survival.helpers import cohort, linear, outcome

PEERS = Path(__file__).parent / "peers"
SCRIPT = f"""
import sys, pandas as pd, recidia as rc
frame = pd.read_csv(sys.argv[1])
rc.model("bayes_cure", random_state=0).fit(frame[{FEATURES}], frame[["time", "event"]]).summary()
"""


def our_rate(name, frame):
    """Effective draws a second of the worst parameter, over a whole `fit` once compiled."""
    y = frame["event"] if name == "bayes_logistic" else frame[["time", "event"]]
    model = rc.model(name, random_state=0)
    used = seconds(lambda: model.fit(frame[FEATURES], y), repeats=2)
    return float(arviz.ess(model.to_arviz())["coefficient"].min()) / used


def nutpie_rate(compiled, names):
    """The same for nutpie's defaults, without its compiling. Two chains suffice to measure a rate."""
    start = time.process_time()
    trace = nutpie.sample(compiled, chains=2, cores=1, seed=0, progress_bar=False)
    used = time.process_time() - start
    return min(float(arviz.ess(trace, var_names=[name])[name].min()) for name in names) / used


def rate_row(work, ours, peer, peer_name, target):
    detail = f"{ours:,.0f} effective draws a second; {peer_name} {peer:,.0f}"
    return Row(f"{work}, against {peer_name}", ours / peer, target, detail=detail)


def process_seconds(*command):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = used()
    subprocess.run([sys.executable, *map(str, command)], check=True, capture_output=True)
    return used() - start


def cure_rates(frame):
    jitter = np.random.default_rng(0).uniform(0, 0.1, len(frame))
    distinct = frame.assign(age_decades=frame["age_decades"] + jitter)
    compiled = nutpie.compile_pymc_model(plain_pymc.cure(frame))
    for work, rows, target in (("bayes_cure", frame, 25), ("bayes_cure, no rows repeat", distinct, 5)):
        peer = nutpie_rate(
            compiled.with_data(**plain_pymc.cure_data(rows)), ["incidence", "latency", "shape"]
        )
        yield rate_row(work, our_rate("bayes_cure", rows), peer, "plain nutpie", target)


def regression_rates(frame, path):
    ours = {name: our_rate(name, frame) for name in ("bayes_logistic", "bayes_cox")}
    peers = {
        model: nutpie_rate(nutpie.compile_pymc_model(model(frame)), ["coefficients"])
        for model in (plain_pymc.logistic, plain_pymc.cox, plain_pymc.cox_partial)
    }
    yield rate_row("bayes_logistic", ours["bayes_logistic"], peers[plain_pymc.logistic], "plain nutpie", 10)
    row = rate_row("bayes_cox", ours["bayes_cox"], peers[plain_pymc.cox], "plain nutpie", 10)
    row.detail += f"; on the partial likelihood, which gives no curves, {peers[plain_pymc.cox_partial]:,.0f}"
    yield row
    if not shutil.which("Rscript"):
        print("skipped MCMClogit: it needs Rscript and MCMCpack (r-cran-mcmcpack on Debian)")
        return
    peer = float(subprocess.check_output(["Rscript", PEERS / "mcmclogit.R", path]))
    yield rate_row("bayes_logistic", ours["bayes_logistic"], peer, "MCMClogit", 2)


def whole_jobs(frame, path):
    """The script runs with PyTensor's cache filled, which favours it."""
    process_seconds(PEERS / "plain_pymc.py", path, 5)
    script = process_seconds(PEERS / "plain_pymc.py", path, 1000)
    yield speedup(
        "bayes_cure, a whole second process", process_seconds("-c", SCRIPT, path), script, "PyMC", 5
    )

    when = rc.Outcome(event="event", time="time", horizons=[1.096, 3.652, 7.67])
    data = rc.Dataset(frame, outcome=when, features=rc.Features(numeric=FEATURES))
    start = time.process_time()
    result = rc.Experiment(data, encoders=["none"], models=SAMPLED, validation=rc.Validation(folds=10)).run(
        jobs=1
    )
    assert set(result.metrics["model"]) >= set(SAMPLED)
    used = time.process_time() - start
    detail = f"{used:.3g} s; PyMC {script:.3g} s"
    yield Row("Ten folds of three models, in plain PyMC fits", used / script, 3, at_most=True, detail=detail)


def breast_cancer(path):
    """Without features: by prognostic group, these data hardly bound the cured shares."""
    frame = pd.read_csv(path)
    X, y = frame[[]], outcome(frame["recyrs"], frame["censrec"])
    estimate, sd = cure_maximum_likelihood(X, y)
    for priors, options in (("default", {}), ("wide", {"intercept_sd": 10, "shape_sd": 10})):
        model = rc.model("bayes_cure", random_state=0, **options).fit(X, y)
        median = np.median(np.concatenate(model.draws_), axis=0)
        median[-1] = np.log(median[-1])
        detail = f"cured {expit(-median[0]):.4f}, log shape {median[-1]:.4f}; "
        detail += f"by maximum likelihood {expit(-estimate[0]):.5f} and {estimate[-1]:.5f}"
        work = f"bayes_cure on bc.csv, {priors} priors: furthest median from maximum likelihood"
        yield Row(work, np.abs((median - estimate) / sd).max(), 0.5, " sd", at_most=True, detail=detail)


def measure(data):
    frame = conviction_cohort()
    yield from cure_rates(frame)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "simulated.csv"
        frame.to_csv(path, index=False)
        yield from regression_rates(frame, path)
        yield from whole_jobs(frame, path)
    X, y = cohort(3068, linear, columns=30)
    yield Row("cox_bma, 3,068 × 30", seconds(lambda: rc.model("cox_bma").fit(X, y), 2), 5, " s", at_most=True)
    if data:
        yield from breast_cancer(data / "bc.csv")
