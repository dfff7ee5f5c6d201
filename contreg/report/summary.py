"""The summary of a fit: which tables it has, and which of their rows fit on a screen."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import pandas as pd

from contreg.report import render
from contreg.report.facts import Choice, Coefficients, Errors, Sample
from contreg.report.table import Column, Table, aligned, shorten, significant

_FACTOR_ROWS, _RESPONSE_ROWS, _LARGEST, _SIDE_BY_SIDE = 8, 6, 5, 4
_FORMATS = {"t": "{:.2f}".format, "p": lambda p: "<0.001" if p < 0.001 else f"{p:.3f}"}


class Summary:
    """What was fitted, how it was chosen, and how well it predicts.

    It prints as text and shows as HTML in a notebook. Long tables are shown in part; the
    DataFrames `factors`, `responses` and `coefficients` have every row.
    """

    def __init__(
        self, choice: Choice, sample: Sample, errors: Errors, coefficients: Coefficients
    ) -> None:
        self._choice, self._sample = choice, sample
        self._errors, self._coefficients = errors, coefficients

    @property
    def factors(self) -> pd.DataFrame:
        """Explained variance and errors by number of factors, pooled over the responses."""
        return self._factor_table().frame()

    @property
    def responses(self) -> pd.DataFrame:
        """The model's R², errors and Q² for each response."""
        return self._response_table().frame()

    @property
    def coefficients(self) -> pd.DataFrame:
        """The coefficients, with their uncertainty where the summary shows it."""
        return self._coefficient_table().frame()

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The three tables by name."""
        return {name: getattr(self, name) for name in ("factors", "responses", "coefficients")}

    def as_text(self) -> str:
        """The summary as it prints."""
        return render.as_text(self._page)

    def as_html(self) -> str:
        """The summary as an HTML fragment."""
        return render.as_html(self._page)

    def as_latex(self) -> str:
        """The summary as a LaTeX fragment that needs no package."""
        return render.as_latex(self._page)

    __repr__ = as_text
    _repr_html_ = as_html

    @cached_property
    def _page(self) -> render.Page:
        choice, sample, uncertainty = self._choice, self._sample, self._coefficients.uncertainty
        facts = choice.lines() | sample.lines() | {"Validation": choice.validation}
        facts |= uncertainty.lines() if uncertainty else {}
        by_factor = choice.has_factors and (len(choice.ncomps_tried) > 0 or not self._is_exact)
        tables = [self._factor_table()] if by_factor else []
        if len(sample.responses) > 1 or not by_factor:
            tables.append(self._response_table())
        if choice.ncomp:
            tables.append(self._coefficient_table() if uncertainty else self._largest_table())
        formula = shorten(sample.formula, render.WIDTH - len(choice.title) - 2)
        return render.Page(f"{choice.title}: {formula}", facts, tables, self._notes())

    @property
    def _is_exact(self) -> bool:
        uncertainty = self._coefficients.uncertainty
        return uncertainty is not None and uncertainty.least_squares

    def _notes(self) -> list[str]:
        choice, notes = self._choice, []
        baseline = "the mean" if self._sample.intercept else "zero"
        validated = self._errors.validated.mean(axis=1)
        if not choice.ncomp and len(choice.ncomps_tried) > 1:
            margin = ", to within one SE" * (choice.minimum[0] > 0)
            notes.append(f"Zero factors won: {baseline} predicts as well as any model{margin}.")
        elif not choice.ncomp:
            notes.append(f"With zero factors every slope is 0, and the prediction is {baseline}.")
        elif validated[choice.ncomp] >= validated[0]:
            notes.append(f"In cross-validation, {baseline} predicts as well as this model.")
        if self._coefficients.uncertainty and not self._is_exact:
            notes.append("The 95% intervals describe the variability of a biased estimator.")
        elif self._is_exact and (choice.values_tried or len(choice.ncomps_tried)):
            notes.append("The p-values do not allow for the search that led to least squares.")
        return notes

    def _factor_table(self) -> Table:
        errors, responses, ncomp = self._errors, self._sample.responses, self._choice.ncomp
        training, validated = errors.training.mean(axis=1), errors.validated.mean(axis=1)
        explained = 100 * np.array([errors.x_explained, _gain(training)])
        explained[:, 0] = np.nan
        rmse = np.sqrt([training, validated])
        name = responses[0] if len(responses) == 1 else "responses"
        columns = [
            Column("predictors", explained[0], _two_decimals, "Variance explained (%)"),
            Column(name, explained[1], _two_decimals, "Variance explained (%)"),
            Column("training", rmse[0], aligned(rmse), "RMSE"),
            Column("CV", rmse[1], aligned(rmse), "RMSE"),
        ]
        rows = range(len(training))
        shown = rows if len(rows) <= _FACTOR_ROWS else [*rows[:3], None, *rows[4 - _FACTOR_ROWS :]]
        axis = self._choice.axis
        caption = f"At {axis} {self._choice.place[axis]:.4g}" if self._choice.values_tried else ""
        return Table({"ncomp": rows}, columns, shown, caption * (len(rows) > 1), ncomp)

    def _response_table(self) -> Table:
        errors, responses, ncomp = self._errors, self._sample.responses, self._choice.ncomp
        columns = [
            Column("R²", 100 * _gain(errors.training)[ncomp], _two_decimals, "Explained (%)"),
            Column("Q²", 100 * _gain(errors.validated)[ncomp], _two_decimals, "Explained (%)"),
            Column("training", np.sqrt(errors.training[ncomp]), group="RMSE"),
            Column("CV", np.sqrt(errors.validated[ncomp]), group="RMSE"),
        ]
        rows = range(len(responses))
        if len(rows) <= _RESPONSE_ROWS:
            return Table({"response": responses}, columns, rows)
        caption = f"{_RESPONSE_ROWS} of {len(rows):,} responses; summary().responses has all"
        return Table({"response": responses}, columns, rows[:_RESPONSE_ROWS], caption)

    def _coefficient_table(self) -> Table:
        coefficients, responses = self._coefficients, self._sample.responses
        terms, uncertainty = coefficients.terms, coefficients.uncertainty
        figures = {"coef": coefficients.values} | (uncertainty.columns if uncertainty else {})
        columns = [
            Column(name, values.ravel("F"), _FORMATS.get(name, significant))
            for name, values in figures.items()
        ]
        labels = {"term": terms}
        if len(responses) > 1:
            labels = {"response": responses.repeat(len(terms)), "term": [*terms] * len(responses)}
        return Table(labels, columns, range(coefficients.values.size))

    def _largest_table(self) -> Table:
        """The slopes that matter most, in the order of the predictors."""
        predictors, responses = self._sample.predictors, self._sample.responses
        standardised = self._coefficients.standardised
        slopes = self._coefficients.values[-len(predictors) :]
        sizes = np.sum(standardised**2, axis=1)
        rows = np.sort(np.argpartition(-sizes, min(_LARGEST, len(sizes)) - 1)[:_LARGEST])
        columns = [Column("coef", slopes[:, 0]), Column("per SD", standardised[:, 0])]
        caption = "Slopes"
        if len(rows) < len(sizes):
            caption = f"The {len(rows)} largest of {len(sizes):,} slopes (per SD)"
        if len(responses) > 1:
            columns = [Column(y, slopes[:, j]) for j, y in enumerate(responses[:_SIDE_BY_SIDE])]
            caption = caption.removesuffix(" (per SD)")
        if len(responses) > _SIDE_BY_SIDE:
            caption += f" for {_SIDE_BY_SIDE} of {len(responses):,} responses"
        return Table({"term": predictors}, columns, rows.tolist(), f"{caption}; all are in params")


def _gain(errors: np.ndarray) -> np.ndarray:
    """The share of the zero-factor error that is gone; NaN for a constant response."""
    return 1 - errors / np.where(errors[0] > 0, errors[0], np.nan)


def _two_decimals(value: float) -> str:
    return f"{round(value, 2) + 0.0:.2f}"  # adding zero removes the sign of -0.00
