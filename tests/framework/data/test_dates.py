from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recidia.io.dates import read_dates
from tests.framework.data.helpers import cohort, refused

FORMS = [
    "%Y-%m-%d", "%Y/%m/%d %H:%M", "%Y-%m-%dT%H:%M:%S.%f+01:00", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y %I:%M:%S %p",
    "%d.%m.%y", "%d-%b-%Y", "%d-%b-%y", "%d%b%Y", "%d%b%Y:%H:%M:%S", "%B %d, %Y", "%A, %d %B %Y", "%b %d %Y",
]  # fmt: skip


@pytest.mark.parametrize("form", FORMS)
@given(days=st.lists(st.dates(date(1950, 1, 1), date(2049, 12, 31)), max_size=4))
def test_dates_are_read_back(form, days):
    days = [*days, date(2010, 5, 31)]
    expected = [(day - date(1970, 1, 1)) / timedelta(1) for day in days]
    assert read_dates([day.strftime(form) for day in days], None, "it").tolist() == expected


def test_an_order_that_nothing_settles_is_refused():
    with refused("'03/04/2020'.*`day_first`"):
        read_dates(["03/04/2020", "31-May-2010"], None, "it")
    with refused("day first.*the month"):
        read_dates(["31/05/2020", "05/31/2020"], None, "it")
    april, march = (read_dates(["03/04/2020"], order, "it")[0] for order in (True, False))
    assert april - march == 30


def test_what_is_no_date():
    assert np.isnan(
        read_dates(["2021-02-29", "18-22", "May", "3 or more", "1-2 years", "May June 2020"], None, "")
    ).all()


DATES = [f"2016-03-{day}" for day in range(13, 29)]


@pytest.mark.parametrize(
    "never",
    ["9999-12-31", "12/31/9999", "31DEC2999", 99991231, 99999999, "0000-00-00", "0001-01-01", "1900-01-01",
     "1899-12-30", "1753-01-01", "1970-01-01", "2050-01-01", "9/9/99", date(9999, 12, 31)],
)  # fmt: skip
def test_a_placeholder_is_refused_until_it_is_listed_as_missing(never):
    outcome, values = {"event": "arrested", "negative": ""}, [*DATES, None, never]
    with refused("placeholder.*`missing`"):
        cohort(outcome, arrested=values)
    assert cohort(outcome, options={"missing": {"arrested": [str(never)]}}, arrested=values).y.sum() == 16
    assert cohort(outcome, options={"where": f'arrested != "{never}"'}, arrested=values).y.sum() == 16


def test_a_round_date_among_the_others_is_real():
    born = [f"{year}-03-15" for year in range(1950, 2000)]
    assert (
        not cohort(born=[*born, "1970-01-01", "1931-01-01", "2005-12-31"]).column("born").placeholders.any()
    )
