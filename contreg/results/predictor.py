"""What it takes to predict, which a fit and a loaded model each supply in their own way."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from contreg.formula import Design
from contreg.inference.alarm import Alarm
from contreg.inference.anchor import Anchor
from contreg.inference.band import Band
from contreg.inference.check import Check
from contreg.results.inspection import Inspection

AVERAGE = "Average of ridge fits"  # the title of an equation that has no place and no factors


@dataclass(frozen=True)
class Equation:
    """A fit in the data's units, with its place on the continuum."""

    title: str
    gamma: float
    delta: float
    eta: float
    ncomp: int
    x_mean: np.ndarray  # (p,)
    y_mean: np.ndarray  # (q,)
    slopes: np.ndarray  # (p, q)
    directions: np.ndarray  # (K, p) scores = (X - x_mean) @ directions.T


@dataclass(frozen=True)
class Targets:
    """The rows to predict."""

    data: Any  # as the user gave them; None for the rows of the fit
    centred: np.ndarray  # (m, p)
    index: pd.Index
    weights: np.ndarray | None  # (m,) of their responses; None if their means are wanted


class Predictor(Protocol):
    @property
    def design(self) -> Design: ...

    @property
    def equation(self) -> Equation: ...

    @property
    def band(self) -> Band: ...

    @property
    def anchor(self) -> Anchor | None: ...

    @property
    def check(self) -> Check: ...

    @property
    def alarm(self) -> Alarm | None: ...

    @property
    def inspection(self) -> Inspection:
        """What the check finds in the rows of the fit."""

    @property
    def typical_weight(self) -> float:
        """That of a row whose noise variance is the mean of the training rows'."""

    def own_rows(self) -> Targets:
        """The rows of the fit."""

    def limits(self, targets: Targets, fit: np.ndarray, level: float, method: str) -> np.ndarray:
        """(2, m, q) around the predictions `fit` (m, q), by a method other than the default."""


def terms_of(design: Design) -> pd.Index:
    """The names of the parameters."""
    return design.predictors.insert(0, "Intercept") if design.intercept else design.predictors
