"""Continuum regression from R-style formulas: least squares, ridge, PLS, PCR and all between."""

# From deep inside nested imports this takes 0.1 s longer on Python 3.11, so it comes first.
import scipy.linalg as _  # noqa: F401

from contreg import datasets
from contreg.api import calibrate, cpr, cr, lsrr, ols, pcr, pls, ridge
from contreg.comparing import compare
from contreg.report.juxtaposition import side_by_side
from contreg.results import scattered_classes as _scattered  # noqa: F401  (it claims its fits)
from contreg.results.calibration import Calibration
from contreg.results.classification import Classification
from contreg.results.comparison import Comparison
from contreg.results.result import Result
from contreg.results.saved import SavedModel, load
from contreg.splitting import split
from contreg.validation.folds import folds

__version__ = "0.2.0"

__all__ = [
    "Calibration",
    "Classification",
    "Comparison",
    "Result",
    "SavedModel",
    "calibrate",
    "compare",
    "cpr",
    "cr",
    "datasets",
    "folds",
    "load",
    "lsrr",
    "ols",
    "pcr",
    "pls",
    "ridge",
    "side_by_side",
    "split",
]
