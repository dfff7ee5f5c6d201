"""From the classes and the user's `priors` to a study that is judged by the Brier score."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from contreg.validation.brier import Brier
from contreg.validation.request import Request
from contreg.validation.selection import RULES
from contreg.validation.study import Study


def for_classes(
    study: Study, classes: Sequence[Any] | None, priors: Any, request: Request
) -> Study:
    """If there are no classes, the study stays as it is."""
    if classes is None:
        if priors is not None:
            raise ValueError(
                "priors= is for a class as the response, and this response is numeric. "
                "If its values name classes, write factor(y) ~ ..."
            )
        return study
    if request.select not in RULES:
        raise ValueError(
            f"select={request.select!r} aims at a small squared error, and classes are judged by "
            "their held-out probabilities. Leave out select."
        )
    loss = Brier(priors_of(priors, classes, study.class_weights))
    return replace(study, loss=loss, classifies=True)


def priors_of(given: Any, classes: Sequence[Any], totals: np.ndarray) -> np.ndarray:
    """(q,) from the user's `priors`, for classes that have these weights in the fit."""
    if given is None:
        return totals / totals.sum()
    if isinstance(given, str) and given == "equal":
        return np.full(len(classes), 1 / len(classes))
    names = ", ".join(map(repr, classes[:20]))
    if hasattr(given, "items"):
        given = _in_order(dict(given.items()), classes, names)
    values = np.array(list(given) if isinstance(given, Iterable) else given)
    if values.dtype.kind not in "iuf" or values.shape != (len(classes),):
        raise ValueError(
            f"priors={given!r:.60} is not understood. Use 'equal', a dict by class, or "
            f"{len(classes)} numbers in the order {names}."
        )
    if not np.all((values > 0) & np.isfinite(values)):
        raise ValueError(
            f"priors={values.tolist()} must all be positive and finite. To rule a class out, "
            "leave out its rows with subset=."
        )
    return values / values.sum()


def _in_order(given: dict[Any, Any], classes: Sequence[Any], names: str) -> list[Any]:
    """The values of priors by class. A key may also be a class's name as text."""
    keys = {_as_text(key): key for key in given} | {key: key for key in given}
    found = [keys.get(name, keys.get(_as_text(name))) for name in classes]
    if None in found:
        raise ValueError(
            f"priors has no value for the class {classes[found.index(None)]!r}. "
            f"Give one for each of {names}."
        )
    if unknown := [key for key in given if key not in found]:
        raise ValueError(
            f"priors has a value for {unknown[0]!r}, which is no class in the rows of the fit. "
            f"Give one for each of {names}, and no other."
        )
    return [given[key] for key in found]


def _as_text(name: Any) -> str:
    return name.decode(errors="backslashreplace") if isinstance(name, bytes) else str(name)
