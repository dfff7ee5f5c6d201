"""The summary of a model of classes: how it was chosen, what it confuses, and what it rests on."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from contreg.report import gathering, render
from contreg.report.tabulation import Figures, Tabulation, aligned
from contreg.report.wording import one_line
from contreg.results.analysis import Analysis
from contreg.results.class_validation import ClassValidation
from contreg.results.classifying import Classifying, Performance
from contreg.validation.brier import JUDGED, Calibrated

_FACTORS, _CLASSES, _SLOPES, _COLUMNS = 8, 20, 5, 5  # rows or columns that fit on a screen
_NEXT_TO_NONE = 0.05  # of the held-out signal
_SHARE = "{:.3f}".format


def summarise_classes(
    analysis: Analysis,
    model: Classifying,
    training: Performance,
    cv: ClassValidation,
    max_terms: int | None,
) -> render.Tabled:
    """Gather all that the summary shows. `model` and `cv` are those of the analysis."""
    choice, q = gathering.choice_of(analysis.tuning, analysis.fit), len(model.classes)
    sample = gathering.data_facts(analysis, with_repeats=True)
    if choice.special_case == "reduced rank regression":
        rank = "" if choice.ncomp >= q - 1 else "reduced rank "
        choice = replace(choice, special_case=f"{rank}discriminant analysis")
    facts = choice.lines() | replace(sample, responses=sample.responses[:1]).lines()
    has_priors = analysis.origin.options.priors is not None
    priors = "given" if has_priors else "their shares of the rows"
    facts["Classes"] = f"{q}, by a linear discriminant rule; the priors are {priors}"
    facts["Validation"] = f"{choice.validation}, which also calibrate the probabilities"
    tables = {
        "factors": _by_factors(cv.brier.iloc[choice.row].dropna(), choice.ncomp),
        "performance": _performance(training, cv, has_priors),
        "confusion": _confusion(cv.confusion),
        "classes": _classes(model.priors, analysis.study.class_counts, cv.by_class),
        "coefficients": _slopes(model.discriminant, sample.deviations, max_terms),
    }
    hidden = {
        "factors": not len(choice.ncomps_tried),
        "confusion": q > 2 * _COLUMNS,
        "coefficients": not (choice.ncomp or sample.unshrunk),
    }
    shown = [table for name, table in tables.items() if not hidden.get(name)]
    if not hidden["coefficients"]:
        shown[-1] = replace(shown[-1], columns=shown[-1].columns[:_COLUMNS])
    title = one_line(f"{choice.title} of classes: {sample.formula}")
    notes = [*_notes(analysis, cv._calibrated, choice.searched), *analysis.notes]
    return render.Tabled(render.Page(title, facts, shown, notes), tables)


def _notes(analysis: Analysis, calibrated: Calibrated, searched: bool) -> list[str]:
    tuning, notes = analysis.tuning, []
    scores = tuning.surface.pooled
    if scores[tuning.choice] > scores[0, 0] * (1 - 1e-6) and analysis.problem.max_rank:
        baseline = "unshrunk terms" if analysis.design.unshrunk else "priors"
        notes.append(f"In cross-validation, the {baseline} alone predict as well as this model.")
    elif searched or analysis.screening is not None:
        notes.append("The CV figures also made the choice. nested_cv() gives some that did not.")
    if calibrated.trust < 0.5 and not calibrated.spread:
        outcome = "only the priors" if calibrated.trust < _NEXT_TO_NONE else "drawn to the priors"
        notes.append(
            "The held-out rows part the classes no better than luck could, so the probabilities "
            f"are {outcome}."
        )
    if max(analysis.problem.n, len(analysis.study.splits.rows)) > JUDGED:
        notes.append(
            f"Up to about {JUDGED:,} of the held-out rows, matched to the class means of all, "
            "chose and calibrated the model. Its own figures come from all of them."
        )
    return notes


def _by_factors(scores: pd.Series, ncomp: int) -> Tabulation:
    chosen, values = scores.index.get_loc(ncomp), scores.to_numpy()
    rows = range(min(chosen + 2, len(scores)))
    shown = rows if len(rows) <= _FACTORS else [*rows[:3], None, *rows[4 - _FACTORS :]]
    columns = [Figures("CV Brier score", values, aligned(values))]
    return Tabulation({"ncomp": scores.index}, columns, shown, chosen=chosen)


def _performance(training: Performance, cv: ClassValidation, has_priors: bool) -> Tabulation:
    names = {
        "brier": "Brier score",
        "accuracy": "accuracy",
        "balanced_accuracy": "balanced",
        "auc": "AUC",
    }
    held_out = cv.chosen
    columns = [
        Figures(heading, np.array([training[name], held_out[name]]), "{:.4f}".format)
        for name, heading in names.items()
    ]
    caption = "The Brier score weighs each class by its prior" if has_priors else ""
    return Tabulation({"rows": ["training", "CV"]}, columns, range(2), caption)


def _confusion(table: pd.DataFrame) -> Tabulation:
    write = "{:,.1f}".format if np.any(table % 1) else "{:,.0f}".format
    columns = [
        Figures(str(name), values.to_numpy(float), write, "Predicted in CV")
        for name, values in table.items()
    ]
    return Tabulation({"observed": table.index}, columns, range(len(table)))


def _classes(priors: pd.Series, sizes: np.ndarray, by_class: pd.DataFrame) -> Tabulation:
    columns = [
        Figures("rows", sizes, "{:,.0f}".format),
        Figures("prior", priors.to_numpy(), _SHARE),
    ]
    for name, values in by_class.rename(columns={"auc": "AUC"}).items():
        columns.append(Figures(name, values.to_numpy(), _SHARE, "In CV"))
    shown, caption = range(min(len(priors), _CLASSES)), ""
    if len(shown) < len(priors):
        caption = f"{len(shown)} of {len(priors):,} classes; cv.by_class has all"
    return Tabulation({"class": priors.index}, columns, shown, caption)


def _slopes(table: pd.DataFrame, deviations: np.ndarray, max_terms: int | None) -> Tabulation:
    """All terms if they are few, and else the slopes that matter most."""
    columns = [Figures(str(name), values.to_numpy()) for name, values in table.items()]
    shown, caption = list(range(len(table))), "Log probability, less the mean of the classes"
    if len(table) > max(2 * _SLOPES if max_terms is None else max_terms, _SLOPES + 1):
        sizes = np.linalg.norm(table.iloc[1:], axis=1) * deviations
        shown = sorted((1 + np.argsort(-sizes)[:_SLOPES]).tolist())
        caption = (
            f"Log probability per unit; the {_SLOPES} of {len(sizes):,} that are largest per SD"
        )
    if len(shown) < len(table) or len(columns) > _COLUMNS:
        caption += "; discriminant has all"
    return Tabulation({"term": table.index}, columns, shown, caption)
