"""How often tuning chose each combination of options."""

from collections.abc import Iterator

import pandas as pd

from recidia.api import DiagnosticContext, Exhibit, Item


def tuning(context: DiagnosticContext) -> Iterator[Item]:
    rows = [
        [*c.key, task.tuned] for c in context.candidates for task in context.evaluation.done[c] if task.tuned
    ]
    chosen = pd.DataFrame(rows, columns=["encoder", "model", "chosen"])
    frame = chosen.groupby(list(chosen.columns), sort=False).size().reset_index(name="splits")
    caption = "Each split chose on its own training rows."
    names = {c.key: context.words.candidate(c.label) for c in context.candidates}

    def view(frame: pd.DataFrame) -> pd.DataFrame:
        models = [names[key] for key in zip(frame["encoder"], frame["model"], strict=True)]
        options = frame["chosen"].str.replace("[=_]", " ", regex=True)
        return pd.DataFrame({"Model": models, "Chosen": options, "Splits": frame["splits"]})

    yield Exhibit("tuning", "Options chosen by tuning", frame, caption, section="comparison", view=view)
