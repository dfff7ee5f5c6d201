"""What each term of the formula adds to a prediction."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from contreg.results.labels import in_columns, per_response
from contreg.results.prediction import targets_of
from contreg.results.predictor import Predictor


def by_term(predictor: Predictor, new: Any) -> pd.DataFrame:
    """As in R, each is measured from its mean in the fit, and `attrs["constant"]` has the rest."""
    design, equation = predictor.design, predictor.equation
    terms, targets = design.terms, targets_of(predictor, new)
    parts: dict[str, np.ndarray] = {
        term.label: targets.centred[:, term.columns] @ equation.slopes[term.columns]
        for term in terms
    }
    table = in_columns(parts, targets.index, design.responses)
    constant = per_response(equation.y_mean, design.responses)
    # pandas compares attrs when it joins frames, which a Series would not survive.
    table.attrs["constant"] = constant if isinstance(constant, float) else constant.to_dict()
    return table
