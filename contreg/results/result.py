"""The result that the fitting functions return."""

from __future__ import annotations

from contreg.results.fitted import Fitted


class Result(Fitted):
    """A fitted model. It is read-only, and whatever is costly is computed on first use."""
