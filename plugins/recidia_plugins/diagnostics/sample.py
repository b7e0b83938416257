"""The table of the sample with which a paper starts: its outcome, its groups and its features."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from recidia.api import HEADING, Array, Cell, DiagnosticContext, Exhibit, Group, Groups, Item, capitalised

_MOST_LEVELS = 12
_MOST_WORDED_STEPS = 3
_SUMMARIES = ["mean", "sd", "median", "lower_quartile", "upper_quartile"]
Row = dict[str, object]


def sample(context: DiagnosticContext) -> Iterator[Item]:
    """`share` and the summaries are weighted, and leave out the `missing`. `people` is never weighted."""
    data, rows = context.data, context.first_rows
    if len(rows) < context.min_group:
        return
    describe = _Describer(context.observed.weights[rows], context.min_group)
    found = [{"part": "outcome", "column": "Everyone", "people": len(rows)}]
    found += [{"part": "outcome"} | row for row in _outcome(context, describe)]
    found += [
        {"part": "groups"} | row
        for row in describe.groups(g for g in context.groups(rows) if g.column and " × " not in g.column)
    ]
    scores = (name for instrument in context.instruments for name in instrument.columns())
    names = [
        name for name in dict.fromkeys([*scores, *data.X]) if name not in (*data.group_labels, data.elapsed)
    ]
    for name, values in data.columns(names).take(rows).items():
        found += [{"part": "features"} | row for row in describe.column(str(name), values)]
    frame = pd.DataFrame(
        found, columns=["part", "column", "level", "people", "share", *_SUMMARIES, "missing"]
    )
    sentences = {
        "Everyone in the study, whether used for fitting or for testing.": True,
        "Each person counts once, by their first row.": len(rows) < len(data),
        "Shares and summaries are weighted, and the numbers of people are not.": context.observed.weight
        is not None,
        "The outcome is counted as it was recorded, so people who left early make its share lower than the "
        "estimated rate.": not context.sample(rows, context.horizon).known.all(),
    }
    yield Exhibit(
        "sample",
        "The sample",
        frame.fillna({"level": ""}).astype({"missing": "Int64"}),
        " ".join(sentence for sentence, applies in sentences.items() if applies),
        section="sample",
        view=_view,
    )


class _Describer:
    def __init__(self, weights: Array, min_group: int) -> None:
        self._weights, self._min_group = weights, min_group

    def column(self, name: str, values: pd.Series) -> list[Row]:
        present = values.notna().to_numpy()
        own, values = _Describer(self._weights[present], self._min_group), values[present]
        if len(values) < self._min_group:
            return [{"column": name, "people": len(values), "missing": int((~present).sum())}]
        if isinstance(values.dtype, pd.CategoricalDtype):
            steps = values.cat.categories
            is_scale = values.cat.ordered and steps.dtype.kind in "iuf" and len(steps) > _MOST_WORDED_STEPS
            rows = (
                own.numbers(name, values.to_numpy(float))
                if is_scale
                else own.levels(name, pd.Categorical(values))
            )
        elif values.nunique() <= 2:
            rows = own.levels(name, pd.Categorical(values).rename_categories("{:g}".format))
            rows = [row for row in rows if row["level"] != "0"] or rows
        else:
            rows = own.numbers(name, values.to_numpy(float))
        return [rows[0] | {"missing": int((~present).sum()) or None}, *rows[1:]]

    def groups(self, groups: Iterable[Group]) -> list[Row]:
        total = self._weights.sum()
        return [
            {
                "column": column,
                "level": name,
                "people": len(members),
                "share": self._weights[members].sum() / total,
            }
            for column, name, members, _ in groups
        ]

    def levels(self, name: str, values: pd.Categorical) -> list[Row]:
        counts = values.value_counts()
        if len(rarer := counts.index.difference(counts.nlargest(_MOST_LEVELS).index)) > 1:
            others = f"{len(rarer):,} other levels"
            values = values.remove_categories(rarer).add_categories([others]).fillna(others)
        return self.groups(list(Groups.of({name: values}, np.arange(len(values)), self._min_group))[1:])

    def numbers(self, name: str, values: Array) -> list[Row]:
        mean = np.average(values, weights=self._weights)
        sd = np.sqrt(
            np.average((values - mean) ** 2, weights=self._weights) * len(values) / (len(values) - 1)
        )
        shares, is_weighted = [0.5, 0.25, 0.75], np.ptp(self._weights) > 0
        quartiles = (
            np.quantile(values, shares, method="inverted_cdf", weights=self._weights)
            if is_weighted
            else np.quantile(values, shares)
        )
        # If nearly everyone has the same value, the mean is that of the few who do not.
        moments = [mean, sd] if np.count_nonzero(values != quartiles[0]) >= self._min_group else [np.nan] * 2
        return [
            {"column": name, "people": len(values)}
            | dict(zip(_SUMMARIES, [*moments, *quartiles], strict=True))
        ]


def _outcome(context: DiagnosticContext, describe: _Describer) -> list[Row]:
    observed, words, horizon = context.observed.take(context.first_rows), context.words, context.horizon
    had = f"Had {words.event}"
    if horizon is None:
        return describe.levels("Outcome", _named(1 - observed.event, [had, "Did not"]))
    ended = (observed.status > 0) & (observed.times <= horizon)
    codes = np.select([ended & (observed.event > 0), ended, observed.times < horizon], [0, 1, 2], 3)
    names = [had, "Had a competing event", "Left the study earlier", "Followed throughout, with no event"]
    return [
        *describe.levels(capitalised(words.by(horizon).strip()), _named(codes, names)),
        *describe.numbers(f"{capitalised(words.unit)}s of follow-up", observed.times),
    ]


def _named(codes: Array, names: list[str]) -> pd.Categorical:
    return pd.Categorical(codes, np.arange(len(names))).rename_categories(dict(enumerate(names)))


def _view(frame: pd.DataFrame) -> pd.DataFrame:
    def cells(*columns: str) -> list[Cell]:
        return [
            Cell("" if np.isnan(value) else f"{_number(value)} ({' to '.join(map(_number, spread))})")
            for value, *spread in frame[list(columns)].to_numpy(float)
        ]

    # A column with one row, such as a number or a yes/no, needs no heading of its own.
    alone = ~frame["column"].duplicated(keep=False)
    names = frame["column"] + (": " + frame["level"]).where(frame["level"] != "", "")
    columns = {
        HEADING: frame["column"].mask(alone, frame["part"].map({"features": "Numbers and flags"})).fillna(""),
        "Characteristic": names.where(alone, frame["level"]),
        "People": frame["people"],
        "Share": [Cell("" if np.isnan(share) else f"{share:.1%}") for share in frame["share"]],
        "Mean (SD)": cells("mean", "sd"),
        "Median (quartiles)": cells("median", "lower_quartile", "upper_quartile"),
        "Missing": [Cell("" if pd.isna(count) else f"{count:,}") for count in frame["missing"]],
    }
    return pd.DataFrame(columns)


def _number(value: float) -> str:
    return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}").replace("-", "−")
