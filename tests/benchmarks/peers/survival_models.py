"""The peers' side of the survival benchmarks: `survival_models.py JOB FILE [NUMBER ...]` prints JSON."""

import json
import pickle
import sys
import tempfile
import time

import numpy as np
import pandas as pd


def timed(work, repeats=1):
    """The best processor time, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def arrays(frame):
    X = frame.drop(columns=["time", "event", "entry", "split"], errors="ignore").to_numpy(dtype=float)
    return (
        np.ascontiguousarray(X),
        frame["time"].to_numpy(dtype=float),
        frame["event"].to_numpy(dtype=np.int32),
    )


def halves(frame):
    return frame[frame["split"] == "train"], frame[frame["split"] == "test"]


def harrell(frame, score):
    from lifelines.utils import concordance_index

    return concordance_index(frame["time"], -np.ravel(score), frame["event"])


def fit_lifelines(frame):
    from lifelines import CoxPHFitter

    return CoxPHFitter().fit(frame.drop(columns="split", errors="ignore"), "time", "event")


def cox(frame, repeats):
    import lifelines  # noqa: F401  (so that no import is timed)
    from survival import coxph
    from survival.regression import coxph_fit

    outcome = [name for name in ("entry", "time", "event") if name in frame]
    formula = f"Surv({', '.join(outcome)}) ~ {' + '.join(frame.columns.drop(outcome))}"
    seconds, fit = timed(lambda: coxph(formula, data=frame), repeats)
    python = {} if "entry" in frame else {"lifelines": timed(lambda: fit_lifelines(frame))[0]}
    # The array call is the package's fastest: it skips the formula and the frame.
    (X, duration, event), entry = arrays(frame), frame["entry"].to_numpy() if "entry" in frame else None
    bare, _ = timed(lambda: coxph_fit(duration, event, X, entry), repeats)
    return {"frame": seconds, "arrays": bare, "coefficients": list(fit.coefficients)} | python


def fine_gray(frame):
    from comprisk import FineGrayRegression

    X, duration, event = arrays(frame)
    (plain, fit), (robust, _) = (
        timed(
            lambda robust=robust: FineGrayRegression(robust_se=robust).fit(X, time=duration, event=event), 3
        )
        for robust in (False, True)
    )
    return {"plain": plain, "robust": robust, "coefficients": fit.coef_.tolist()}


def competing_forest(frame, *times):
    from comprisk import CompetingRiskForest

    def fit(rows, trees):
        return CompetingRiskForest(trees, min_samples_leaf=15, random_state=0, n_jobs=1).fit(*arrays(rows))

    train, test = halves(frame)
    fit(train[:500], 2)  # so that no compilation is timed
    seconds, forest = timed(lambda: fit(train, 50))
    return {"seconds": seconds, "risk": forest.predict_cif(arrays(test)[0], np.array(times))[:, 0].tolist()}


def concordance(frame):
    import lifelines  # noqa: F401
    from survival import core

    X, duration, event = arrays(frame)
    score = np.ascontiguousarray(X[:, 0])

    def count():
        inputs = core.SurvivalData(duration, event), core.CovariateMatrix(score, len(score), 1)
        return core.concordancefit(*inputs, reverse=True, std_err=False)

    python, value = timed(lambda: harrell(frame, score))
    return {"survival": timed(count, 5)[0], "lifelines": python, "value": value}


def fit_forest(frame, trees, leaf=15):
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.util import Surv

    X, duration, event = arrays(frame)
    forest = RandomSurvivalForest(trees, min_samples_leaf=leaf, random_state=0)
    return forest.fit(X, Surv.from_arrays(event, duration))


def forest_speed(frame, trees):
    import sksurv.ensemble  # noqa: F401

    seconds, forest = timed(lambda: fit_forest(frame, trees))
    return {"seconds": seconds, "bytes": sum(len(pickle.dumps(tree)) for tree in forest.estimators_)}


def forest_predictions(frame, *times):
    train, test = halves(frame)
    forest, X = fit_forest(train, 100), arrays(test)[0]
    columns = np.searchsorted(forest.unique_times_, times, side="right") - 1
    risk = 1 - forest.predict_survival_function(X, return_array=True)[:, columns]
    return {"score": forest.predict(X).tolist(), "risk": risk.tolist()}


def fit_pycox(train, seed, epochs=None):
    """The paper's network. Unless `epochs` is given, it stops early on a fifth, as in pycox's own example."""
    import torch
    import torchtuples
    from pycox.models import CoxPH

    torch.manual_seed(seed)
    X, duration, event = (part.astype(np.float32) for part in arrays(train))
    centre, scale = X.mean(axis=0), X.std(axis=0)
    X = (X - centre) / scale
    net = torchtuples.practical.MLPVanilla(
        X.shape[1], [256] * 4, 1, batch_norm=False, dropout=0.1, output_bias=False
    )
    model = CoxPH(net, torchtuples.optim.Adam(0.004), device="cpu")
    if epochs:
        model.fit(X, (duration, event), 256, epochs, verbose=False)
    else:
        held = np.random.default_rng(seed).permutation(len(X)) < len(X) // 5
        with tempfile.TemporaryDirectory() as folder:
            stop = torchtuples.callbacks.EarlyStopping(file_path=f"{folder}/best.pt")
            validation = X[held], (duration[held], event[held])
            model.fit(
                X[~held],
                (duration[~held], event[~held]),
                256,
                300,
                [stop],
                verbose=False,
                val_data=validation,
            )
    model.compute_baseline_hazards()
    return lambda frame: model.predict((arrays(frame)[0].astype(np.float32) - centre) / scale)


def deepsurv(frame, seeds, epochs):
    train, test = halves(frame)
    fit_pycox(train, 0, epochs=1)
    runs = [timed(lambda seed=seed: fit_pycox(train, seed)) for seed in range(seeds)]
    return {
        "seconds": np.mean([seconds for seconds, _ in runs]),
        "concordance": np.mean([harrell(test, predict(test)) for _, predict in runs]),
        "fixed": timed(lambda: fit_pycox(train, 0, epochs))[0],
    }


def table3(frame, splits):
    """Seconds for one split, and each model's mean training and test concordance."""
    import lifelines  # noqa: F401
    import sksurv.ensemble  # noqa: F401

    def one(seed):
        held = np.random.default_rng(seed).permutation(len(frame)) < round(0.2 * len(frame))
        train, test = frame[~held], frame[held]
        forest = fit_forest(train, 100)
        models = (
            fit_lifelines(train).predict_partial_hazard,
            lambda rows: forest.predict(arrays(rows)[0]),
            fit_pycox(train, seed),
        )
        return [[harrell(rows, predict(rows)) for rows in (train, test)] for predict in models]

    fit_pycox(frame, 0, epochs=1)
    seconds, results = timed(lambda: [one(seed) for seed in range(splits)])
    return {"seconds": seconds / splits, "concordance": np.mean(results, axis=0).tolist()}


if __name__ == "__main__":
    job, path, *numbers = sys.argv[1:]
    print(json.dumps(globals()[job](pd.read_parquet(path), *map(json.loads, numbers))))
