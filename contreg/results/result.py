"""The result that the fitting functions return."""

from __future__ import annotations

import os

from contreg.results import saved
from contreg.results.diagnostics import Diagnosed
from contreg.results.display import Display
from contreg.results.reselection import Reselected
from contreg.results.uncertainty import Uncertain


class Result(Uncertain, Diagnosed, Reselected, Display):
    """A fitted model. It is read-only, and whatever is costly is computed on first use."""

    def save(self, path: str | os.PathLike[str], *, intervals: bool = True) -> None:
        """Write a model that predicts without its training data; `contreg.load` reads it.

        The file holds no pickle, no code and no training rows, and is replaced in one step.

        Parameters
        ----------
        path : str or path
        intervals : bool
            Whether to keep what the default intervals need, which may take a cross-validation.
        """
        band = {"band": self._band} if intervals else {}
        saved.write(path, self._design, {"equation": self._equation, **band})
