"""The summary of a fit: which tables it has, and which of their rows fit on a screen."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import pandas as pd

from contreg.report import render
from contreg.report.facts import Choice, Coefficients, DataFacts, Errors
from contreg.report.tabulation import Figures, Tabulation, aligned, significant
from contreg.report.wording import one_line, p_value

_FACTOR_ROWS, _RESPONSE_ROWS, _LARGEST, _SIDE_BY_SIDE = 8, 6, 5, 4
_FORMATS = {"t": lambda t: f"{t:.2f}" if abs(t) < 1e7 else f"{t:.3g}", "p": p_value}


class Summary(render.Printable):
    """What was fitted, how it was chosen, and how well it predicts.

    It prints as text and shows as HTML in a notebook. Long tables are shown in part; the
    DataFrames `factors`, `responses` and `coefficients` have every row.
    """

    def __init__(
        self,
        choice: Choice,
        sample: DataFacts,
        errors: Errors,
        coefficients: Coefficients,
        notes: list[str],
    ) -> None:
        self._choice, self._sample = choice, sample
        self._errors, self._coefficients = errors, coefficients
        self._warnings = notes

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

    @cached_property
    def _page(self) -> render.Page:
        choice, sample, uncertainty = self._choice, self._sample, self._coefficients.uncertainty
        facts = choice.lines() | sample.lines() | {"Validation": choice.validation}
        facts |= uncertainty.lines() if uncertainty else {}
        tables = [self._factor_table()] if self._shows_factors else []
        if self._shows_responses:
            tables.append(self._response_table())
        listed = self._coefficients.listed
        if listed.any():
            tables.append(self._coefficient_table())
        if choice.ncomp and not listed[-len(sample.predictors) :].all():
            tables.append(self._largest_table())
        title = one_line(f"{choice.title}: {sample.formula}")
        return render.Page(title, facts, tables, self._notes() + self._warnings)

    @property
    def _shows_factors(self) -> bool:
        choice = self._choice
        if choice.only_least_squares or not choice.counts_factors:
            return False
        return len(choice.ncomps_tried) > 0 or not self._is_exact

    @property
    def _shows_responses(self) -> bool:
        return len(self._sample.responses) > 1 or not self._shows_factors

    @property
    def _is_exact(self) -> bool:
        uncertainty = self._coefficients.uncertainty
        return uncertainty is not None and uncertainty.least_squares

    def _notes(self) -> list[str]:
        coefficients, sample, notes = self._coefficients, self._sample, self._against_the_baseline()
        if sample.projection.aside and self._shows_responses and self._choice.ncomp:
            notes.append(f"Q² is the gain over {sample.baseline}.")
        if coefficients.uncertainty and coefficients.listed.any():
            notes += coefficients.uncertainty.notes(coefficients.listed)
        if self._is_exact and self._choice.searched:
            notes.append("The p-values do not allow for the search that led to least squares.")
        if self._choice.only_least_squares and not (self._is_exact or sample.selection):
            is_open = len(coefficients.terms) > sample.rows - sample.copies
            one_of_many = "this is only the shortest of many solutions, and " if is_open else ""
            notes.append(
                f"The predictors can fit these rows exactly, so {one_of_many}nothing can be "
                "tested. Use fewer predictors, or cr()."
            )
        return notes

    def _against_the_baseline(self) -> list[str]:
        """Say so if the factors do nothing."""
        choice, baseline = self._choice, self._sample.baseline
        validated = self._errors.validated @ self._errors.shares
        if choice.ncomp:
            if validated[choice.ncomp] < validated[0]:
                return []
            return [f"In cross-validation, {baseline} predicts as well as this model."]
        if choice.only_least_squares:  # there was no predictor to shrink
            return []
        if len(choice.ncomps_tried) > 1:
            return [f"Zero factors won: {baseline} predicts as well as any model."]
        slope = "other slope" if self._sample.projection.aside else "slope"
        return [f"With zero factors every {slope} is 0, and the prediction is {baseline}."]

    def _factor_table(self) -> Tabulation:
        errors, responses, ncomp = self._errors, self._sample.responses, self._choice.ncomp
        training, validated = errors.training @ errors.shares, errors.validated @ errors.shares
        explained = 100 * np.array(
            [errors.x_explained, _gain(training, errors.total @ errors.shares)]
        )
        # Without factors, only the terms that are set aside can explain any of the response.
        explained[: 1 if self._sample.projection.aside else 2, 0] = np.nan
        rmse = np.sqrt([training, validated])
        name = responses[0] if len(responses) == 1 else "responses"
        columns = [
            Figures("predictors", explained[0], _two_decimals, "Variance explained (%)"),
            Figures(name, explained[1], _two_decimals, "Variance explained (%)"),
            Figures("training", rmse[0], aligned(rmse), "RMSE"),
            Figures("CV", rmse[1], aligned(rmse), "RMSE"),
        ]
        rows = range(len(training))
        shown = rows if len(rows) <= _FACTOR_ROWS else [*rows[:3], None, *rows[4 - _FACTOR_ROWS :]]
        choice, caption = self._choice, ""
        if choice.values_tried and len(rows) > 1:
            caption = f"At {choice.parameter.name} {choice.value:.4g}"
        return Tabulation({"ncomp": rows}, columns, shown, caption, ncomp)

    def _response_table(self) -> Tabulation:
        errors, responses, ncomp = self._errors, self._sample.responses, self._choice.ncomp
        r2 = _gain(errors.training[ncomp], errors.total)
        q2 = _gain(errors.validated[ncomp], errors.validated[0])
        columns = [
            Figures("R²", 100 * r2, _two_decimals, "Explained (%)"),
            Figures("Q²", 100 * q2, _two_decimals, "Explained (%)"),
            Figures("training", np.sqrt(errors.training[ncomp]), group="RMSE"),
            Figures("CV", np.sqrt(errors.validated[ncomp]), group="RMSE"),
        ]
        if self._choice.only_least_squares and not ncomp:  # the model is its own baseline
            del columns[1]
        rows = range(len(responses))
        if len(rows) <= _RESPONSE_ROWS:
            return Tabulation({"response": responses}, columns, rows)
        caption = f"{_RESPONSE_ROWS} of {len(rows):,} responses; summary().responses has all"
        return Tabulation({"response": responses}, columns, rows[:_RESPONSE_ROWS], caption)

    def _coefficient_table(self) -> Tabulation:
        coefficients, responses = self._coefficients, self._sample.responses
        terms, uncertainty = coefficients.terms, coefficients.uncertainty
        values, others = coefficients.values, {}
        if uncertainty:
            values = np.where(uncertainty.aliased[:, None], np.nan, values)
            others = uncertainty.columns
        columns = [Figures("coef", values.ravel("F"), blank="aliased")]
        for name, figures in others.items():
            columns.append(Figures(name, figures.ravel("F"), _FORMATS.get(name, significant)))
        labels = {"term": terms}
        if len(responses) > 1:
            labels = {"response": responses.repeat(len(terms)), "term": [*terms] * len(responses)}
        shown = np.flatnonzero(np.tile(coefficients.listed, len(responses))).tolist()
        caption = "" if coefficients.listed.all() else "Unshrunk terms"
        return Tabulation(labels, columns, shown, caption)

    def _largest_table(self) -> Tabulation:
        """Of the slopes that are not listed in full, those that matter most, in their order."""
        predictors, responses = self._sample.predictors, self._sample.responses
        standardised = self._coefficients.standardised
        slopes = self._coefficients.values[-len(predictors) :]
        others = np.flatnonzero(~self._coefficients.listed[-len(predictors) :])
        sizes = np.sum(standardised[others] ** 2, axis=1)
        rows = others[np.sort(np.argpartition(-sizes, min(_LARGEST, len(sizes)) - 1)[:_LARGEST])]
        noun = "slopes" if len(others) == len(predictors) else "other slopes"
        columns = [Figures("coef", slopes[:, 0]), Figures("per SD", standardised[:, 0])]
        caption = noun.capitalize()
        if len(rows) < len(sizes):
            caption = f"The {len(rows)} largest of {len(sizes):,} {noun} (per SD)"
        if len(responses) > 1:
            columns = [Figures(y, slopes[:, j]) for j, y in enumerate(responses[:_SIDE_BY_SIDE])]
            caption = caption.removesuffix(" (per SD)")
        if len(responses) > _SIDE_BY_SIDE:
            caption += f" for {_SIDE_BY_SIDE} of {len(responses):,} responses"
        return Tabulation(
            {"term": predictors}, columns, rows.tolist(), f"{caption}; all are in params"
        )


def _gain(errors: np.ndarray, total: np.ndarray) -> np.ndarray:
    """The share of the total that is gone; NaN for a constant response."""
    return 1 - errors / np.where(total > 0, total, np.nan)


def _two_decimals(value: float) -> str:
    return f"{round(value, 2) + 0.0:.2f}"  # adding zero removes the sign of -0.00
