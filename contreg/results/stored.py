"""A model without its training data."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from contreg.core.discriminant import Classifier
from contreg.formula import Design
from contreg.inference.alarm import Alarm
from contreg.inference.anchor import Anchor
from contreg.inference.band import Band
from contreg.inference.check import Check
from contreg.results.predictor import Equation, Predictor, Targets

_NO_ROWS = "A loaded model holds no training rows. Give the rows: predict(new) or diagnostics(new)."


@dataclass(frozen=True, eq=False)
class Stored:
    """What a file holds. It is a `Predictor`."""

    design: Design
    equation: Equation
    kept_band: Band | None = None
    anchor: Anchor | None = None
    kept_check: Check | None = None
    alarm: Alarm | None = None  # only a file of version 1 has none
    classifier: Classifier | None = None  # if the response is a class

    @classmethod
    def of(cls, predictor: Predictor, intervals: bool = True, check: bool = True) -> Stored:
        """Without the intervals and the check, nothing is validated."""
        return cls(
            predictor.design,
            predictor.equation,
            predictor.band if intervals else None,
            predictor.anchor if intervals else None,
            predictor.check if check else None,
            predictor.alarm,
        )

    @property
    def band(self) -> Band:
        if self.kept_band is None:
            raise ValueError(
                "This model was saved with intervals=False, so it has no record of its errors. "
                "Save it again from the fit, with intervals=True."
            )
        return self.kept_band

    @property
    def check(self) -> Check:
        if self.kept_check is not None:
            return self.kept_check
        if self.alarm is None:
            raise ValueError(
                "This model was saved by release 0.1.0, in format version 1, which lacks the "
                "check for outliers. Fit it again, and save that."
            )
        raise ValueError(
            "This model was saved with intervals=False, so it lacks the check for outliers. "
            "Save it again from the fit, with intervals=True."
        )

    @property
    def typical_weight(self) -> float:
        return 1.0 if self.kept_band is None else 1 / self.kept_band.typical

    @property
    def inspection(self) -> NoReturn:
        raise ValueError(_NO_ROWS)

    def own_rows(self) -> NoReturn:
        raise ValueError(_NO_ROWS)

    def limits(self, targets: Targets, fit: np.ndarray, level: float, method: str) -> NoReturn:
        raise ValueError(
            f"method={method!r} needs the training rows, which a saved model does not hold. "
            "Use the default method, or the fit itself."
        )
