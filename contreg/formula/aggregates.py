"""Summaries such as the mean: of a column, of a whole matrix, or along its columns or rows.

`x` is (n,) or (n, k), and `w` has the rows' weights. Weight 2 is a repeated row, and a missing
value is passed over.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd


def total(x: np.ndarray, w: np.ndarray) -> Any:
    sums = w @ x
    return w @ np.where(np.isnan(x), 0, x) if np.isnan(sums).any() else sums


def count(x: np.ndarray, w: np.ndarray) -> Any:
    missing = np.isnan(x)
    return w @ ~missing if missing.any() else w.sum()


def mean(x: np.ndarray, w: np.ndarray) -> Any:
    means = w @ x / w.sum()
    return total(x, w) / count(x, w) if np.isnan(means).any() else means


def mean_square(x: np.ndarray, w: np.ndarray, ddof: int) -> Any:
    w = _counts(w)
    return total(x**2, w) / (count(x, w) - ddof)


def variance(x: np.ndarray, w: np.ndarray, ddof: int = 1) -> Any:
    return mean_square(x - mean(x, w), w, ddof)


def quantile(x: np.ndarray, w: np.ndarray, q: Any = 0.5) -> Any:
    """Interpolate between order statistics, as NumPy and R do by default."""
    if x.ndim == 2:
        return np.stack([quantile(column, w, q) for column in x.T], axis=-1)
    if np.any(np.abs(np.asarray(q) - 0.5) > 0.5):
        raise ValueError(f"a quantile must be between 0 and 1, not {q}")
    order = np.argsort(x)[: np.sum(~np.isnan(x))]  # NaN sorts last.
    ends = np.cumsum(_counts(w)[order])
    rank, share = np.divmod((ends[-1] - 1) * np.asarray(q, dtype=float), 1)
    low, high = x[order][np.searchsorted(ends[:-1], [rank, rank + 1], side="right")]
    return low + share * (high - low)


def _counts(w: np.ndarray) -> np.ndarray:
    """Weights that sum to less than the number of rows cannot be counts, so scale them up."""
    return w / min(w.mean(), 1)


_STATISTICS: dict[str, Any] = {
    "mean": mean,
    "sum": total,
    "var": variance,
    "std": lambda x, w, ddof=1: np.sqrt(variance(x, w, ddof)),
    "min": lambda x, w: np.fmin.reduce(x, axis=0),
    "max": lambda x, w: np.fmax.reduce(x, axis=0),
    "median": lambda x, w: quantile(x, w),
    "quantile": quantile,
    "percentile": lambda x, w, q: quantile(x, w, np.divide(q, 100)),
}


def summarise(x: np.ndarray, w: np.ndarray, statistic: str, axis: Any, **options: Any) -> Any:
    """Return one number, or with axis=0 one for each column."""
    if axis is None and x.ndim == 2:
        x, w = x.ravel(), np.repeat(w, x.size // len(x))
    return _STATISTICS[statistic](x, w, **options)


def along_rows(x: np.ndarray, statistic: str, skipna: bool, **options: Any) -> np.ndarray:
    """Return one number for each row, which takes no other row."""
    if x.ndim != 2:
        raise ValueError("axis=1 works along each row, so give it several columns")
    if np.ndim(options.get("q", 0)):
        raise ValueError("axis=1 takes one quantile at a time")
    values = _STATISTICS[statistic](x.T, np.ones(x.shape[1]), **options)
    return values if skipna else np.where(pd.isna(x).any(axis=1), np.nan, values)


class Spelling(NamedTuple):
    """How R, pandas or NumPy calls a summary: the arguments after the data, and the defaults."""

    statistic: str
    positional: tuple[str, ...]
    defaults: dict[str, Any]

    def name(self, count: int, keywords: Sequence[str]) -> list[str]:
        """Name each of the `count` arguments after the data, of which the last have keywords."""
        unnamed = count - len(keywords)
        if unnamed > len(self.positional):
            raise ValueError(
                f"it takes {', '.join(['the data', *self.positional])}, and was given "
                f"{unnamed + 1} arguments. For the larger of two columns, use pmax"
            )
        return [*self.positional[:unnamed], *(_R_KEYWORDS.get(word, word) for word in keywords)]


_R_KEYWORDS = {"probs": "q", "na_rm": "skipna"}


def _spellings(statistic: str) -> dict[str, Spelling]:
    level = ("q",) if statistic in ("quantile", "percentile") else ()
    spread = statistic in ("var", "std")
    numpy = Spelling(statistic, (*level, "axis"), {"ddof": 0} if spread else {})
    if statistic == "percentile":
        return {"np.percentile": numpy}
    order = ("q", "axis") if level else ("axis", "skipna", "ddof")
    method = Spelling(statistic, order, {"axis": 0, "skipna": True})
    quartiles = {"q": (0, 0.25, 0.5, 0.75, 1)} if level else {}
    return {
        statistic: Spelling(statistic, level, quartiles),
        f"np.{statistic}": numpy,
        f".{statistic}": method,
    }


SUMMARIES = {name: how for statistic in _STATISTICS for name, how in _spellings(statistic).items()}
SUMMARIES |= {
    "sd": SUMMARIES["std"],
    "colMeans": Spelling("mean", (), {"axis": 0}),
    "colSums": Spelling("sum", (), {"axis": 0}),
}
