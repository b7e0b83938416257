"""The base of models that have a coefficient for each term."""

from typing import ClassVar

import numpy as np
import pandas as pd
from attrs import asdict
from scipy.special import chdtrc

from recidia.api import Array, Columns, Design, Exhibit, Model, Observed, RecidiaError, origins, suggest
from recidia_plugins.regression.inference import chi_squared, wald_table
from recidia_plugins.regression.ratios import (
    Ratio,
    people_behind,
    ratio_exhibit,
    reference_levels,
    spline_exhibit,
)
from recidia_plugins.regression.terms import Interactions, Splines, Terms, column_names, crossed


class Regression(Model):
    """Adds splines and interactions to the matrix, and gives tables and tests of the coefficients.

    `learn` sets `coef_`, and `covariance_`, whose first rows and columns are the terms'. It marks the terms that
    cannot be told apart in `entangled_`.
    """

    drops_reference = True
    ratio: ClassVar[Ratio]
    interactions: Interactions = None
    splines: Splines = None
    coef_: Array
    centre_: Array
    covariance_: Array
    entangled_: Array | bool = False
    expansion_: dict[str, object] | None = None

    def raw_columns(self) -> list[str]:
        """The columns that the options name. They reach the model as the user gave them, whatever the encoder."""
        return list(dict.fromkeys([*self._strata_columns(), *self._shaped_columns()]))

    def fit_matrix(self, frame: pd.DataFrame) -> Array:
        self.expansion_ = None
        if not (asked := self.raw_columns()):
            return super().fit_matrix(frame)
        for name in asked:
            if name not in frame:
                raise RecidiaError(
                    f"The model's options name {name!r}, which is no column. {suggest(name, frame)}"
                )
        sources, unused = origins(frame)[0], set(asked) - set(self._shaped_columns())
        # What an encoder made of a named column gives way to the column itself.
        columns = (source if source in asked else name for name, source in zip(frame, sources, strict=True))
        frame = frame[[name for name in dict.fromkeys(columns) if name not in unused]]
        self.design_ = Design(drop_reference=True)
        matrix = self.design_.fit_matrix(frame)
        terms = Terms.of(self.design_, frame, self.splines, self.interactions, self._strata_columns())
        self.expansion_ = asdict(terms)
        return terms.expand(matrix)

    def matrix(self, X: Columns) -> Array:
        matrix = self._design_matrix(X)
        return matrix if self.expansion_ is None else self._terms().expand(matrix)

    def summary(self) -> pd.DataFrame:
        """By term: the coefficient for one unit, with its `sd` and 95% interval, its `ratio`, and Wald's `p`.

        A term that is constant, or cannot be told apart from others, has only the `estimate` that predictions use.
        """
        return wald_table(self._terms().names, self.coef_, self._variances())

    def joint_tests(self) -> pd.DataFrame:
        """Wald tests that several terms are all 0: `chi_squared`, `df` and `p`.

        There is a row for each feature and interaction, one for each spline's departure from a line, and one for
        each feature together with its interactions.
        """
        terms, variances = self._terms(), self._variances()
        features, tested = np.array(terms.features, dtype=object), {}
        for name in dict.fromkeys(terms.features):
            tested[name] = own = features == name
            if (bends := own & terms.curved & ~terms.products).any():
                tested[f"{name} (non-linear)"] = bends
            if ((involved := np.array([name in columns for columns in terms.made_of])) & ~own).any():
                tested[f"{name} (with its interactions)"] = involved
        results = []
        for marked in tested.values():
            columns = np.flatnonzero(marked & (variances > 0))
            sd = np.sqrt(variances[columns])
            correlation = self.covariance_[np.ix_(columns, columns)] / np.outer(sd, sd)
            results.append(chi_squared(self.coef_[columns] / sd, correlation))
        table = pd.DataFrame(
            results, pd.Index(list(tested), name="feature"), ["chi_squared", "df"], dtype=float
        )
        return table.astype({"df": int}).assign(p=chdtrc(table["df"], table["chi_squared"]))

    def ratio_exhibit(self, X: Columns, observed: Observed, ratio: Ratio | None = None) -> Exhibit:
        """The ratios as a table and a figure, given the training rows. `ratio` names and words it otherwise."""
        terms = self._terms()
        summary = wald_table(terms.names, self.coef_, self._variances())
        people = people_behind(terms, self.design_, self._design_matrix(X), observed.person)
        return ratio_exhibit(
            ratio or self.ratio, summary, terms, reference_levels(terms, self.design_), people
        )

    def _shape_exhibits(self, X: Columns, ratio: Ratio) -> list[Exhibit]:
        """What splines and interactions need, as their single terms are hard to read."""
        if not self._shaped_columns():
            return []
        caption = (
            "Each row tests whether all the terms of a feature, a spline's bends or an interaction could be without "
            "effect. A small p says that they matter."
        )
        exhibits, terms = (
            [Exhibit("joint_tests", "Joint tests", self.joint_tests().reset_index(), caption)],
            self._terms(),
        )
        if (terms.curved & ~terms.products).any():
            exhibits.append(
                spline_exhibit(ratio, terms, self._design_matrix(X), self.coef_, self.covariance_)
            )
        return exhibits

    def _keep(self, coefficients: Array, centre: Array, entangled: Array, change: Array | None) -> None:
        """Store a fit that was made on `matrix @ change`."""
        if change is not None:
            coefficients, centre = change @ coefficients, np.linalg.solve(change.T, centre)
            entangled = (change != 0) @ entangled
        self.coef_, self.centre_, self.entangled_ = coefficients, centre, entangled

    def _terms(self) -> Terms:
        self.require_fitted()
        return Terms.plain(self.design_) if self.expansion_ is None else Terms(**self.expansion_)  # type: ignore[arg-type]

    def _variances(self) -> Array:
        return np.where(self.entangled_, 0.0, self.covariance_.diagonal()[: len(self.coef_)])

    def _design_matrix(self, X: Columns) -> Array:
        frame = self.known_columns(X)
        return self.design_.matrix(frame if self.expansion_ is None else frame[self.design_.columns_])

    def _strata_columns(self) -> list[str]:
        return []

    def _shaped_columns(self) -> list[str]:
        in_products = (name for group in crossed(self.interactions) for name in group)
        return [*column_names("splines", self.splines), *in_products]
