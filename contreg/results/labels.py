"""Arrays become pandas objects: a Series for one response, a DataFrame for several."""

from __future__ import annotations

from typing import Any, NoReturn, TypeAlias

import numpy as np
import pandas as pd

Labelled: TypeAlias = pd.Series | pd.DataFrame


def by_response(values: np.ndarray, index: pd.Index, responses: pd.Index) -> Labelled:
    """Label a copy of values (m, q)."""
    if len(responses) == 1:
        return pd.Series(values[:, 0], index, name=responses[0], copy=True)
    return pd.DataFrame(values, index, responses, copy=True)


def in_columns(tables: dict[str, Any], index: pd.Index, responses: pd.Index) -> pd.DataFrame:
    """Label named values (m, q) as columns, which for several responses are (response, name)."""
    values = np.stack(list(tables.values()), axis=2).reshape(-1, len(responses) * len(tables))
    several = len(responses) > 1
    columns = pd.MultiIndex.from_product([responses, list(tables)]) if several else list(tables)
    return pd.DataFrame(values, index, columns)


def per_response(values: np.ndarray, responses: pd.Index) -> float | pd.Series:
    """Label one figure for each response (q,)."""
    return float(values[0]) if len(responses) == 1 else pd.Series(values, responses, copy=True)


def by_factor(values: np.ndarray, index: pd.Index) -> pd.DataFrame:
    """Label a copy of values (m, K) with factors 1 ... K."""
    columns = pd.RangeIndex(1, values.shape[1] + 1, name="factor")
    return pd.DataFrame(values, index, columns, copy=True)


def ratio(numerator: Any, denominator: Any) -> np.ndarray:
    """A quotient that is NaN, without a warning, where a response is constant."""
    return numerator / np.where(np.asarray(denominator) > 0, denominator, np.nan)


class ReadOnly:
    """Refuses assignment. Cached properties write to `__dict__`, and so still work."""

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"{name} cannot be set: a result is read-only. Use .at() or refit.")
