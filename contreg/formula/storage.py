"""A design as JSON data, and back.

The data may come from anyone. It can name built-in formula functions and keys of the `env`
that the user hands in, and nothing else: no name is imported or followed through attributes.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from contreg.formula.design import Design, Layout, Source
from contreg.formula.expression import Call, Column, Columns, Node, Value, columns_in
from contreg.formula.functions import FUNCTIONS
from contreg.formula.scope import UserFunction


def dump_design(design: Design) -> dict[str, Any]:
    """Return a design as data that JSON can hold."""
    return {
        "formula": design.formula,
        "predictors": design.predictors.tolist(),
        "responses": design.responses.tolist(),
        "intercept": design.intercept,
        "right": _dump_layout(design.right),
        "left": _dump_layout(design.left),
        "weights": None if design.weights is None else _dump_layout(design.weights),
    }


def _dump_layout(layout: Layout) -> dict[str, Any]:
    sources = [
        {
            "label": source.label,
            "node": _dump_node(source.node),
            "width": source.width,
            "levels": None if source.levels is None else list(source.levels),
            "contrast": None if source.contrast is None else source.contrast.tolist(),
        }
        for source in layout.sources
    ]
    products = None if layout.products is None else layout.products.tolist()
    return {"sources": sources, "products": products}


def _dump_node(node: Node) -> dict[str, Any]:
    if isinstance(node, Column):
        return {"column": node.name}
    if isinstance(node, Columns):
        return {"columns": list(node.names)}
    if isinstance(node, Value):
        return {"value": _dump_value(node.value)}
    assert isinstance(node, Call)
    args = [_dump_node(arg) for arg in node.args]
    return {"call": _dump_value(node.function), "args": args, "keywords": list(node.keywords)}


def _dump_value(value: Any) -> Any:
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and value.ndim == 0):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, (list, tuple, set, frozenset)):
        return [_dump_value(item) for item in value]
    if isinstance(value, np.ndarray):
        return {"array": _dump_value(value.tolist())}
    if isinstance(value, dict):
        return {"dict": _dump_value(list(value.items()))}
    if isinstance(value, UserFunction):
        return {"function": value.name}
    raise ValueError(
        f"The formula uses a {type(value).__name__}, which cannot be saved: only numbers, text, "
        "and lists, dicts and arrays of them can. Move it into a function of your own."
    )


class _AbsentFunction(ValueError):
    pass


def load_design(state: Any, env: Mapping[str, Any] | None = None, version: int = 2) -> Design:
    """Rebuild a design from `dump_design`, without running any code that the state names.

    Parameters
    ----------
    state : dict
    env : mapping, optional
        The user's own functions, under the names that the formula calls them by.
    version : {1, 2}
        The version of the file's format.
    """
    env = {} if env is None else env
    try:
        weights = None if version == 1 else state["weights"]
        predictors, responses = _texts(state["predictors"]), _texts(state["responses"])
        return Design(
            _typed(state["formula"], str),
            pd.Index(predictors),
            pd.Index(responses),
            _typed(state["intercept"], bool),
            _load_layout(state["right"], len(predictors), env),
            _load_layout(state["left"], len(responses), env),
            None if weights is None else _load_layout(weights, 1, env),
        )
    except _AbsentFunction as error:
        raise ValueError(str(error)) from None
    except (LookupError, OverflowError, RecursionError, TypeError, ValueError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"The saved formula is damaged: {fault}. Save the model again.") from error


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _typed(value: Any, *kinds: type) -> Any:
    if type(value) not in kinds:
        raise ValueError(f"{value!r:.40} is not of type {kinds[0].__name__}")
    return value


def _texts(values: Any) -> tuple[str, ...]:
    return tuple(_typed(value, str) for value in _typed(values, list))


def _load_layout(state: Any, width: int, env: Mapping[str, Any]) -> Layout:
    sources = tuple(_load_source(source, env) for source in _typed(state["sources"], list))
    products = None if state["products"] is None else np.array(state["products"])
    if products is not None:
        _require(products.ndim == 2 and products.dtype.kind == "i", "its products are no table")
        inside = products.min() >= -1 and products.max() < sum(source.width for source in sources)
        _require(inside and products[:, 0].min() >= 0, "a product is out of range")
    layout = Layout(sources, products)
    _require(layout.width == width > 0, f"it has {width} names for {layout.width} columns")
    return layout


def _load_source(state: Any, env: Mapping[str, Any]) -> Source:
    label, width = _typed(state["label"], str), _typed(state["width"], int)
    node = _load_node(state["node"], env)
    _require(width >= 0 and columns_in(node), f"{label} gives no columns")
    if isinstance(node, Columns):
        _require(width == len(node.names) and state["levels"] is None, "a width is wrong")
    if state["levels"] is None:
        return Source(label, node, width)
    levels = tuple(_typed(v, str, bool, int, float) for v in _typed(state["levels"], list))
    contrast = np.array(state["contrast"], dtype=float)
    fits = contrast.shape == (len(levels), width) and np.isfinite(contrast).all()
    _require(fits, f"the contrasts of {label} do not fit its levels")
    return Source(label, node, width, levels, contrast)


def _load_node(state: Any, env: Mapping[str, Any]) -> Node:
    if "column" in _typed(state, dict):
        return Column(_typed(state["column"], str))
    if "columns" in state:
        return Columns(_texts(state["columns"]))
    if "value" in state:
        return Value(_load_value(state["value"], env))
    function = _typed(_load_value(state["call"], env), str, UserFunction)
    known = isinstance(function, UserFunction) or function in FUNCTIONS
    _require(known, f"{function!r} is not a formula function")
    args = tuple(_load_node(arg, env) for arg in _typed(state["args"], list))
    keywords = _texts(state["keywords"])
    _require(columns_in(*args) and len(keywords) <= len(args), "a call lacks its columns")
    return Call(function, args, keywords)


def _load_value(state: Any, env: Mapping[str, Any]) -> Any:
    if isinstance(state, list):
        return [_load_value(item, env) for item in state]
    if not isinstance(state, dict):
        return _typed(state, float, int, str, bool, type(None))
    if "float" in state:
        return float(state["float"])
    if "array" in state:
        return np.array(_load_value(state["array"], env))
    if "dict" in state:
        return dict(_load_value(state["dict"], env))
    name = _typed(state["function"], str)
    if not callable(env.get(name)):
        raise _AbsentFunction(
            f"The formula calls {name}, which is not built in, and a saved model holds no code. "
            f"Hand the function in: env={{{name!r}: {name}}}."
        )
    return UserFunction(name, env[name])
