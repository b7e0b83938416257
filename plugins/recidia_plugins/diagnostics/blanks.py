"""Blanks that mark a group, and blanks or levels that the models never met in training."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from recidia.api import Array, DiagnosticContext, Finding, Item, percent

_MOST_ROWS = 20_000
_SAME_PEOPLE = 0.95
_MANY_ROWS = 0.05
# With fewer blanks than this, a model learns nothing about them.
_FEW_BLANKS = 5


def blanks(context: DiagnosticContext) -> Iterator[Item]:
    X = context.data.X
    gaps = {str(name): blank.to_numpy() for name, blank in X.isna().items() if blank.any()}
    yield from _marking_a_group(context, gaps)
    if not context.evaluation.external:
        yield from _blank_in_test(context, gaps)
        yield from _unseen_levels(context)


def _marking_a_group(context: DiagnosticContext, gaps: dict[str, Array]) -> Iterator[Finding]:
    """A column that is blank for one group and no other, or filled in for that group alone."""
    data, rows = context.data, np.arange(0, len(context.data), len(context.data) // _MOST_ROWS + 1)
    others = {
        **data.X.take(rows),
        **{name: pd.Series(labels[rows]) for name, labels in data.group_labels.items()},
    }
    levels = {name: pd.factorize(values) for name, values in others.items() if gaps}
    levels = {
        name: found
        for name, found in levels.items()
        if 1 < len(found[1]) <= (2 if others[name].dtype.kind == "f" else 200)
    }
    for name, blank in gaps.items():
        for (other, (codes, names)), state in product(levels.items(), ("blank", "filled in")):
            marked = blank[rows] == (state == "blank")
            sizes, shared = (
                np.bincount(codes[among] + 1, minlength=len(names) + 1)[1:] for among in (slice(None), marked)
            )
            level, rest = shared.argmax(), len(rows) - marked.sum()
            mismatches = marked.sum() + sizes[level] - 2 * shared[level]
            smaller = min(marked.sum(), rest)
            if (
                other != name
                and smaller >= max(context.min_group, _FEW_BLANKS)
                and mismatches <= (1 - _SAME_PEOPLE) * smaller
            ):
                value = f"{names[level]:g}" if isinstance(names[level], float) else repr(str(names[level]))
                text = (
                    f"{name!r} is {state} for {'almost ' * bool(mismatches)}exactly the people "
                    f"whose {other!r} is {value}. "
                    f"A model that uses {name!r} therefore uses {other!r}, and their effects cannot be told apart. "
                    "Fill in the blanks with `recode`, or leave the column out."
                )
                yield Finding("caution", "blank_marks_group", text)
                break


def _blank_in_test(context: DiagnosticContext, gaps: dict[str, Array]) -> Iterator[Finding]:
    for name, blank in gaps.items():
        shares = [
            blank[split.test].mean()
            for split in context.evaluation.splits
            if blank[split.test].sum() >= _FEW_BLANKS
            and blank[split.test].mean() >= _MANY_ROWS + 10 * blank[split.train].mean()
        ]
        if shares:
            text = (
                f"{name!r} is blank in {percent(max(shares))} of a split's test rows, "
                "but seldom or never in its training "
                "rows. The models took those people to be average. Check whether the way it is recorded has changed."
            )
            yield Finding("caution", "blank_in_test", text)


def _unseen_levels(context: DiagnosticContext) -> Iterator[Finding]:
    for name, values in context.data.X.items():
        if isinstance(values.dtype, pd.CategoricalDtype) and not values.cat.ordered:
            codes, unseen = values.cat.codes.to_numpy(np.intp) + 1, np.zeros(len(values), bool)
            for split in context.evaluation.splits:
                absent = np.bincount(codes[split.train], minlength=len(values.cat.categories) + 1) == 0
                absent[0] = False
                unseen[split.test] |= absent[codes[split.test]]
            if rows := int(unseen.sum()):
                share = rows / len(context.tested)
                text = (
                    f"{rows:,} test row{'s' * (rows > 1)} ({percent(share)}) had a level of "
                    f"{name!r} that was unseen in "
                    "training, so that level told the models nothing. `recode` can merge rare levels."
                )
                yield Finding("caution" if share > _MANY_ROWS else "note", "unseen_level", text)
