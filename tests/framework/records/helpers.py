"""Small tables, with days counted from the start of 2020."""

import pandas as pd

import recidia as rc

DAY_ZERO = pd.Timestamp("2020-01-01")


def dates(days):
    return DAY_ZERO + pd.to_timedelta(pd.Series(days, dtype=float), unit="D")


def table(rows, columns, dated):
    frame = pd.DataFrame(rows, columns=columns)
    return frame.assign(**{name: dates(frame[name]) for name in dated})


def releases(people=40):
    """People 1, 2, ... who are released on day 100, every second one to be arrested."""
    ids = range(1, people + 1)
    return pd.DataFrame({"person": ids, "released": dates([100] * people), "again": [i % 2 for i in ids]})


def charges(people=40):
    """Two for each person, before their release."""
    rows = [(person, day, person + day) for person in range(1, people + 1) for day in (10, 50)]
    return table(rows, ["person", "date", "fine"], ["date"])


def with_priors(data, records, derived=None, features=None, keys=None, **settings):
    return rc.Dataset(
        data,
        rc.Outcome("again", start="released"),
        features or rc.Features("priors"),
        id="person",
        records={"charges": rc.Records(records, **{"date": "date"} | settings)},
        derived=derived or {"priors": {"count": "charges"}},
        **keys or {},
    )


def counted(data, step):
    return data.cohort.loc[data.cohort["step"].str.contains(step), "rows"].sum()


def codes(data):
    return {finding.code: finding.level for finding in data.findings}
