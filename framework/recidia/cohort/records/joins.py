"""Tells a failed join from people who have no records."""

import re

import numpy as np
from scipy.special import bdtr

from recidia.cohort.records.lookup import Ids
from recidia.cohort.records.people import Matched, People
from recidia.cohort.records.table import FEW, RecordTable
from recidia.cohort.records.timeline import NOBODY
from recidia.errors import RecidiaError
from recidia.exhibits import Finding

# Of the people or of the records, whichever share is higher.
_FAILED, _DOUBTFUL, _SOUND = 0.25, 0.6, 0.9


def check_join(
    table: RecordTable, matched: Matched, people: People, expected: float | None, is_rare: bool
) -> None:
    """A sound join matches most of the people or most of the records.

    A saved model knows the share of people `expected` to have a record, so it can judge a handful too.
    `is_rare` is for tables, such as deaths, in which few people should be.
    """
    name, findings = table.name, table.log.findings
    has_record = np.zeros(len(people) + 1, dtype=bool)
    has_record[matched.person] = True
    found, own = int(has_record[:NOBODY].sum()), int(np.count_nonzero(matched.person != NOBODY))
    strangers = len(matched.person) - own - matched.blank
    table.log.steps.append(("Records read", len(matched.person), name))
    table.count("Records matched in spite of leading zeros or case", matched.respelled)
    table.count("Records of people who are not in the data", strangers)
    table.count("People with no record", len(people) - found)
    share, own_share = found / max(len(people), 1), own / (own + strangers) if strangers else 1
    best, counts = max(share, own_share), f"{found:,} of the {len(people):,} people"
    forms = [_forms(ids) for ids in (people.ids, matched.ids)]
    if expected is None:
        too_few = share < 0.1 and not is_rare
        has_failed = best < _FAILED and (not found or len(people) >= FEW)
    else:
        too_few = share < 0.8 * expected and bdtr(found, len(people), min(expected, 0.95)) < 1e-3
        is_odd = (too_few and share < expected / 2) or not (found or forms[0].keys() & forms[1].keys())
        has_failed = is_odd and own_share < _SOUND
    if has_failed and not table.settings.sparse:
        looks = [" or ".join(list(each.values())[:3]) for each in forms]
        raise RecidiaError(
            f"The ids match only {counts} in the data, so the join has probably failed. The data's ids look like "
            f"{looks[0]} and this table's like {looks[1]}, where 9 is any digit and A any letter. Check `id`, and "
            "that this is the right table and is up to date. If these people really have no records, set "
            "`sparse = true` for the table, or give only their own records, even if there are none."
        )
    if table.settings.sparse and found and not (too_few and expected):
        return
    if too_few or not found or (expected is None and best < _SOUND):
        text = f"The table {name!r} has records for {counts}"
        text += f", against {expected:.0%} in the model's study" if expected else ""
        text += f", and {strangers:,} records of other people" if strangers and expected is None else ""
        text += ". The rest count as having none. If that is wrong, check that the ids agree and the table is whole."
        is_serious = (best < _DOUBTFUL and len(people) >= FEW) if expected is None else too_few
        findings.append(Finding("serious" if is_serious else "caution", "unmatched_records", text))


def _forms(ids: Ids) -> dict[str, str]:
    """Examples that give away no id, by their pattern of digits and letters."""
    some = (ids[at].as_py() for at in range(0, len(ids), len(ids) // 200 + 1) if ids[at].is_valid)
    masked = (re.sub(r"[^\W\d]", "A", re.sub(r"\d", "9", str(each).strip())) for each in some)
    return {re.sub(r"(.)\1+", r"\1", form): form for form in masked}
