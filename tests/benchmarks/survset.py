"""SurvSet's real cohorts. It is GPL, so it lives among the peers and serves benchmarks only."""

import numpy as np

import recidia as rc


def names():
    """Those with 150 to 20,000 rows, under 200 numeric columns, and no feature that changes over time."""
    from SurvSet.data import SurvLoader

    sets = SurvLoader().df_ds
    return sorted(
        sets["ds"][~sets["is_td"] & sets["n"].between(150, 20_000) & (sets["n_num"] < 200)], key=str.lower
    )


def cohort(name):
    """A frame with `time` and `event`, and its features."""
    from SurvSet.data import SurvLoader

    frame = SurvLoader().load_dataset(name)["df"].query("time >= 0").reset_index(drop=True)
    frame = frame.assign(event=(frame["event"] > 0).astype(int)).replace([np.inf, -np.inf], np.nan)
    numeric, nominal = ([column for column in frame if column.startswith(kind)] for kind in ("num_", "fac_"))
    return frame[[*numeric, *nominal, "time", "event"]], rc.Features(numeric=numeric, nominal=nominal)


def dataset(name):
    frame, features = cohort(name)
    return rc.Dataset(frame, rc.Outcome("event", time="time"), features)
