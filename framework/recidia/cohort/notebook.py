"""How a dataset shows itself in a notebook: its columns and how it came about, and never a person's row."""

from collections.abc import Mapping, Sequence
from html import escape

import pandas as pd

from recidia.exhibits import Finding

_MOST_ROWS = 60


def dataset_html(
    title: str, X: pd.DataFrame, labels: Mapping[str, str], cohort: pd.DataFrame, findings: Sequence[Finding]
) -> str:
    features = pd.DataFrame(
        [(name, labels.get(str(name), ""), _kind(values), values.isna().sum()) for name, values in X.items()],
        columns=["feature", "label", "kind", "missing"],
    )
    tables = [cohort, features.loc[:, (features != "").any()]]
    parts = [f"<p><strong>{escape(title)}</strong></p>"]
    parts += [table.to_html(index=False, max_rows=_MOST_ROWS, border=0) for table in tables if len(table)]
    parts += [f"<p><strong>{each.level.capitalize()}.</strong> {escape(each.text)}</p>" for each in findings]
    return f"<div>{''.join(parts)}</div>"


def _kind(values: pd.Series) -> str:
    if not isinstance(values.dtype, pd.CategoricalDtype):
        return "numeric"
    return f"{'ordinal' if values.cat.ordered else 'nominal'}, {len(values.cat.categories):,} levels"
