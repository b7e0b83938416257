import pandas as pd
import pytest

import recidia as rc


def cohort(outcome=None, features=None, options=None, **columns):
    """A dataset from columns. The outcome `y` alternates unless it is given."""
    frame = pd.DataFrame(columns)
    if "y" not in frame and "event" not in (outcome or {}):
        frame["y"] = frame.index % 2
    return rc.Dataset(
        frame, rc.Outcome(**{"event": "y"} | (outcome or {})), rc.Features(**features or {}), **options or {}
    )


def refused(match):
    return pytest.raises(rc.RecidiaError, match=match)


def steps(dataset):
    return {(step, detail): rows for step, rows, detail in dataset.cohort.itertuples(index=False)}


def counted(dataset, step):
    return dataset.cohort.loc[dataset.cohort["step"] == step, "rows"].sum()


def findings(dataset):
    return {finding.code: finding for finding in dataset.findings}
