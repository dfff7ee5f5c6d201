"""The constants of a saved formula as JSON data, and back. Code is stored by name only."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from contreg.formula.scope import UserFunction

_PLAIN_KINDS = "biufOU"


class NotData(ValueError):
    """A value that a file without code cannot hold."""


class NotHandedIn(ValueError):
    """Code that a saved formula needs, and `env` lacks."""


def of_type(value: Any, *kinds: type) -> Any:
    if type(value) not in kinds:
        raise ValueError(f"{value!r:.40} is not of type {kinds[0].__name__}")
    return value


def dump_value(value: Any) -> Any:
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and value.ndim == 0):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, (list, tuple, set, frozenset)):
        items = [dump_value(item) for item in value]
        return {"tuple": items} if isinstance(value, tuple) else items
    if isinstance(value, np.ndarray) and value.dtype.kind in _PLAIN_KINDS:
        return {"array": dump_value(value.tolist()), "dtype": value.dtype.str}
    if isinstance(value, np.dtype) and value.kind in _PLAIN_KINDS:
        return {"dtype": value.str}
    if isinstance(value, pd.Index):
        return {"index": dump_value(value.tolist())}
    if isinstance(value, pd.Series):
        return {"series": dump_value(value.to_numpy()), "index": dump_value(value.index.tolist())}
    if isinstance(value, dict):
        return {"dict": [[dump_value(key), dump_value(item)] for key, item in value.items()]}
    if isinstance(value, UserFunction):
        return {"function": value.name}
    raise NotData(
        f"The formula uses a {type(value).__name__}, which cannot be saved: only numbers, text, "
        "and lists, dicts and arrays of them can. Move it into a function of your own."
    )


def load_value(state: Any, env: Mapping[str, Any]) -> Any:
    if isinstance(state, list):
        return [load_value(item, env) for item in state]
    if not isinstance(state, dict):
        return of_type(state, float, int, str, bool, type(None))
    if "float" in state:
        return float(state["float"])
    if "tuple" in state:
        return tuple(load_value(state["tuple"], env))
    if "array" in state:
        dtype = _dtype(state["dtype"]) if "dtype" in state else None
        return np.array(load_value(state["array"], env), dtype)
    if "dtype" in state:
        return _dtype(state["dtype"])
    if "series" in state:
        return pd.Series(load_value(state["series"], env), load_value(state["index"], env))
    if "index" in state:
        return pd.Index(load_value(state["index"], env))
    if "dict" in state:
        return dict(load_value(state["dict"], env))
    name = of_type(state["function"], str)
    if not callable(env.get(name)):
        raise NotHandedIn(
            f"The formula calls {name}, which is not built in, and a saved model holds no code. "
            f"Hand the function in: env={{{name!r}: {name}}}."
        )
    return UserFunction(name, env[name])


def _dtype(text: Any) -> np.dtype:
    dtype = np.dtype(of_type(text, str))
    if dtype.kind not in _PLAIN_KINDS:
        raise ValueError(f"{text!r:.40} is not a type of numbers or text")
    return np.dtype(str) if dtype.kind == "U" else dtype  # The text sets its own length.
