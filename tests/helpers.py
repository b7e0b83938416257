"""Small cohorts and ways to run the command line, shared by the tests."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
from scipy.special import expit

import recidia as rc

FEATURES = {
    "numeric": ["age<25", "prior"],
    "nominal": ["offence"],
    "ordinal": {"drink": ["never", "some", "often"]},
}


def people(rows=240, seed=0):
    """Simulated cases with every kind of column, some gaps, and both kinds of outcome."""
    random = np.random.default_rng(seed)
    drink = random.integers(3, size=rows)
    frame = pd.DataFrame(
        {
            "id": [f"{row:05d}" for row in range(rows)],
            "age<25": random.integers(2, size=rows),
            "prior": random.poisson(2, rows).astype(float),
            "offence": random.choice(["drug", "theft", "violent"], rows),
            "drink": np.array(FEATURES["ordinal"]["drink"])[drink],
            "sex": random.choice(["f", "m"], rows),
        }
    )
    score = 0.6 * frame["prior"] + 0.8 * frame["age<25"] + 0.4 * drink - 2.5
    when, until = random.exponential(15 * np.exp(-score)), random.uniform(5, 40, rows)
    frame["decile"] = np.ceil(10 * expit(score + random.normal(size=rows))).astype(int)
    frame["weeks"], frame["arrest"] = np.ceil(np.minimum(when, until)), (when <= until).astype(int)
    frame.loc[::23, "prior"] = np.nan
    return frame


def dataset(frame=None, survival=False, **options):
    timing = {"time": "weeks", "horizons": [8, 20]} if survival else {}
    frame = people() if frame is None else frame
    outcome, features = rc.Outcome(event="arrest", **timing), rc.Features(**FEATURES)
    return rc.Dataset(frame, outcome=outcome, features=features, id="id", **options)


def experiment(data=None, **options):
    """Small and quick, unless told otherwise."""
    quick = {
        "encoders": ["none"],
        "models": ["logistic"],
        "explainers": [],
        "validation": rc.Validation(folds=3),
    }
    return rc.Experiment(dataset() if data is None else data, **(quick | options))


def write_study(folder, top='models = ["logistic"]', frame=None, folds=3):
    (people() if frame is None else frame).to_csv(folder / "people.csv", index=False)
    (folder / "study.toml").write_text(
        f'encoders = ["none"]\nexplainers = []\n{top}\n[data]\npath = "people.csv"\nid = "id"\n'
        '[outcome]\nevent = "arrest"\n[features]\nnumeric = ["age<25", "prior"]\nnominal = ["offence"]\n'
        f"[validation]\nfolds = {folds}\n",
        encoding="utf-8",
    )
    return folder / "study.toml"


def install_plugin(site, name, source):
    """Lay out a package as pip would, with its entry point."""
    (site / f"{name}-1.0.dist-info").mkdir(parents=True)
    (site / f"{name}-1.0.dist-info/METADATA").write_text(
        f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n"
    )
    (site / f"{name}-1.0.dist-info/entry_points.txt").write_text(f"[recidia]\n{name} = {name}\n")
    (site / f"{name}.py").write_text(source)


def with_site(site):
    return os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    }


def python(code, *arguments, **options):
    """Run code in a new process, and return what it printed."""
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def command(*arguments):
    return [sys.executable, "-m", "recidia", *map(str, arguments)]
