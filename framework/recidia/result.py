"""What an experiment gives back."""

from collections.abc import Iterable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from recidia.audit.auditor import Auditor
from recidia.errors import RecidiaError, listed
from recidia.estimators.predictor import Predictor
from recidia.evaluation import frames
from recidia.evaluation.candidates import Candidate, named
from recidia.evaluation.evaluation import Evaluation
from recidia.evaluation.fits import Fits
from recidia.evaluation.rethreshold import at_threshold
from recidia.evaluation.settings import Threshold
from recidia.exhibits import Finding
from recidia.report.content import figure_of
from recidia.report.page import summary
from recidia.report.writing import write_report
from recidia.saving.final_model import save_model

if TYPE_CHECKING:
    from recidia.report.canvas import Canvas


class Result:
    """Tidy frames, figures, a report and a saved model. Each is computed when first asked for.

    Frames list the best candidate first, and `horizon` is NaN where it does not apply. `notes` join the findings.

    Examples
    --------
    >>> import recidia as rc
    >>> from recidia.data.simulate import treatment_cohort
    >>> data = rc.Dataset(treatment_cohort(), rc.Outcome("reassault"), rc.Features(["earlier_arrests"]), simulated=True)
    >>> result = rc.Experiment(data, encoders=["none"], models=["logistic"], explainers=[]).run(jobs=1)
    >>> result.metrics.columns.tolist()
    ['encoder', 'model', 'metric', 'horizon', 'estimate', 'low', 'high']
    >>> float(result.at_threshold(0.4).predictions["threshold"].max())
    0.4
    """

    def __init__(self, evaluation: Evaluation, fits: Fits, notes: Iterable[Finding] = ()) -> None:
        self.evaluation, self.fits, self.notes = evaluation, fits, tuple(notes)
        self.auditor = Auditor(evaluation, fits, self.notes)

    def at_threshold(self, threshold: float | str) -> "Result":
        """The same study with other people flagged: those at this risk or more, or a share such as `"top 20%"`.

        Nothing is refitted, so options that were tuned stay as they were chosen.
        """
        moved = Result(
            at_threshold(self.evaluation, self.fits, Threshold.of(threshold)), self.fits, self.notes
        )
        moved.auditor.share_fits_with(self.auditor)
        return moved

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """encoder, model, metric, horizon, estimate, low, high: test figures with 95% intervals."""
        return frames.metrics(self.evaluation)

    @cached_property
    def split_metrics(self) -> pd.DataFrame:
        """encoder, model, metric, horizon, part, split, value: each split's train and test figure."""
        return frames.split_metrics(self.evaluation)

    @cached_property
    def train_metrics(self) -> pd.DataFrame:
        """As `metrics`, on the training rows. `low` and `high` are percentiles over splits."""
        return frames.over_splits(self.split_metrics, "train")

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """Paired differences `against` the baseline and the best, with `p_value` and Holm's `p_adjusted`."""
        return frames.comparisons(self.evaluation)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Every out-of-fold risk, with the person's `row` in the input, `id` and outcome. Personal data."""
        return frames.predictions(self.evaluation)

    @cached_property
    def failures(self) -> pd.DataFrame:
        """encoder, model, cause: the candidates that are not ranked."""
        return frames.failures(self.evaluation)

    @cached_property
    def audit(self) -> pd.DataFrame:
        """encoder, model, column, group, metric, horizon, estimate, low, high: each group's pooled figures."""
        return self.table("audit")

    @cached_property
    def findings(self) -> pd.DataFrame:
        """level, code, text: what a reader should know, the most serious first. This runs the explainers."""
        return self.auditor.findings.copy()

    @cached_property
    def verdict(self) -> list[str]:
        """The plain sentences with which the report opens."""
        return list(self.auditor.verdict)

    @property
    def table_names(self) -> list[str]:
        """The tables that this study has."""
        return [*self.auditor.exhibits, "findings"]

    @property
    def figure_names(self) -> list[str]:
        """The tables that can also be drawn."""
        return [name for name, published in self.auditor.exhibits.items() if published.exhibit.draw]

    def table(self, name: str) -> pd.DataFrame:
        """A table, or a figure's numbers. No rate in it rests on fewer than `min_group` people."""
        return (self.findings if name == "findings" else self.auditor.exhibit(name).frame).copy()

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table that is safe to pass on, by a name that is fit for a file."""
        return {name: self.table(name) for name in self.table_names}

    def figure(self, name: str) -> "Canvas":
        """A new figure of `table(name)`, in your Matplotlib style. Its `savefig` writes SVG, PDF or PNG."""
        if name == "findings" or (exhibit := self.auditor.exhibit(name)).draw is None:
            raise RecidiaError(
                f"{name!r} is a table with no figure. The figures are {listed(self.figure_names, 40)}."
            )
        return figure_of(exhibit, self.auditor.context)

    def report(self, path: str | PathLike[str] = "report.html") -> Path:
        """Write the report: one HTML file that needs no network or, for a name in `.docx`, a Word file."""
        return write_report([self], path)

    def __repr__(self) -> str:
        counts = f"{len(self.evaluation.done)} candidates on {len(self.evaluation.data):,} rows"
        simulated = " (simulated)" if self.evaluation.data.simulated else ""
        return f"<Result: {counts}{simulated}, best {self.evaluation.best.label}>"

    def _repr_html_(self) -> str:
        return summary(self.auditor)

    @property
    def best(self) -> tuple[str, str]:
        """The best candidate's encoder and model."""
        return self.evaluation.best.key

    def fitted(self, model: str | None = None, encoder: str | None = None) -> Predictor:
        """The selected candidate, or the best with this model and encoder, refitted: see its `.model`."""
        return self.fits.predictor(self._candidate(model, encoder))

    def save(
        self,
        path: str | PathLike[str],
        keep_rows: bool = False,
        model: str | None = None,
        encoder: str | None = None,
    ) -> Path:
        """Refit the selected candidate, or the best with this model and encoder, and save it.

        A model that holds people's rows, as the SVM and KNN do, is saved only with `keep_rows`.
        """
        candidate = self._candidate(model, encoder)
        return save_model(self.evaluation, self.fits, candidate, path, keep_rows, self.auditor.doubts)

    def _candidate(self, model: str | None, encoder: str | None) -> Candidate:
        for candidate in named([self.evaluation.selected, *self.evaluation.ranked], model, encoder):
            return candidate
        finished = listed((candidate.label for candidate in self.evaluation.ranked), 40)
        raise RecidiaError(
            f"No finished candidate has model={model!r} and encoder={encoder!r}. There are {finished}."
        )
