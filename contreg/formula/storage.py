"""A design as JSON data, and back.

The data may come from anyone. It can name built-in formula functions and keys of the `env`
that the user hands in, and nothing else: no name is imported or followed through attributes.
"""

from collections.abc import Mapping
from typing import Any, get_args

import numpy as np
import pandas as pd

from contreg.formula.columns import Level
from contreg.formula.constants import NotHandedIn, dump_value, load_value, of_type
from contreg.formula.design import Design, Layout, Source
from contreg.formula.functions import FUNCTIONS
from contreg.formula.migration import from_version_1
from contreg.formula.model_terms import Membership
from contreg.formula.saved_steps import dump_step, load_step
from contreg.formula.scope import UserFunction
from contreg.formula.steps import Step
from contreg.formula.tree import Call, Column, ColumnKind, Columns, Node, Value, columns_in


def dump_design(design: Design) -> dict[str, Any]:
    """Return a design as data that JSON can hold."""
    return {
        "formula": design.formula,
        "predictors": design.predictors.tolist(),
        "responses": design.responses.tolist(),
        "intercept": design.intercept,
        "right": _dump_layout(design.right),
        "left": _dump_layout(design.left),
        "weights": None if design.weights is None else _dump_node(design.weights),
        "matrices": dict(design.matrices),
    }


def _dump_layout(layout: Layout) -> dict[str, Any]:
    sources = [
        {
            "label": source.label,
            "node": _dump_node(source.node),
            "width": source.width,
            "levels": None if source.levels is None else list(source.levels),
            "contrast": None if source.contrast is None else source.contrast.tolist(),
            "decides_gaps": source.decides_gaps,
        }
        for source in layout.sources
    ]
    products = None if layout.products is None else layout.products.tolist()
    terms = layout.membership and _dump_membership(layout.membership)
    return {"sources": sources, "products": products, "terms": terms}


def _dump_membership(membership: Membership) -> dict[str, list[int]]:
    return {
        "owners": membership.owners.tolist(),
        "unshrunk": list(membership.unshrunk),
        "offsets": list(membership.offsets),
    }


def _dump_node(node: Node) -> dict[str, Any]:
    if isinstance(node, Column):
        return {"column": node.name, "kind": node.kind, "order": list(node.order)}
    if isinstance(node, Columns):
        return {"columns": list(node.names)}
    if isinstance(node, Value):
        return {"value": dump_value(node.value)}
    assert isinstance(node, Call)
    args = [_dump_node(arg) for arg in node.args]
    function = node.function
    call = dump_step(function) if isinstance(function, Step) else dump_value(function)
    return {"call": call, "args": args, "keywords": list(node.keywords)}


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
        state = from_version_1(state) if version == 1 else state
        weights, matrices = state["weights"], of_type(state["matrices"], dict)
        predictors, responses = _texts(state["predictors"]), _texts(state["responses"])
        return Design(
            of_type(state["formula"], str),
            pd.Index(predictors),
            pd.Index(responses),
            of_type(state["intercept"], bool),
            _load_layout(state["right"], len(predictors), env),
            _load_layout(state["left"], len(responses), env),
            None if weights is None else _load_node(weights, env),
            {name: list(_texts(fields)) for name, fields in matrices.items()},
        )
    except NotHandedIn as error:
        raise ValueError(str(error)) from None
    except (LookupError, OverflowError, RecursionError, TypeError, ValueError) as error:
        fault = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"The saved formula is damaged: {fault}. Save the model again.") from error


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _texts(values: Any) -> tuple[str, ...]:
    return tuple(of_type(value, str) for value in of_type(values, list))


def _levels(values: Any) -> tuple[Level, ...]:
    return tuple(of_type(value, str, bool, int, float) for value in of_type(values, list))


def _load_layout(state: Any, width: int, env: Mapping[str, Any]) -> Layout:
    sources = tuple(_load_source(source, env) for source in of_type(state["sources"], list))
    products = None if state["products"] is None else np.array(state["products"])
    if products is not None:
        _require(products.ndim == 2 and products.dtype.kind == "i", "its products are no table")
        inside = products.min() >= -1 and products.max() < sum(source.width for source in sources)
        _require(inside and products[:, 0].min() >= 0, "a product is out of range")
    membership = None if state["terms"] is None else _load_membership(state["terms"], width)
    layout = Layout(sources, products, membership)
    _require(layout.width == width > 0, f"it has {width} names for {layout.width} columns")
    return layout


def _load_membership(state: Any, width: int) -> Membership:
    owners, unshrunk, offsets = (
        tuple(of_type(place, int) for place in of_type(state[name], list))
        for name in ("owners", "unshrunk", "offsets")
    )
    in_range = all(0 <= j < width for j in (*unshrunk, *offsets))
    _require(len(owners) == width and in_range, "its terms do not fit its columns")
    return Membership(np.array(owners, dtype=np.intp), unshrunk, offsets)


def _load_source(state: Any, env: Mapping[str, Any]) -> Source:
    label, width = of_type(state["label"], str), of_type(state["width"], int)
    node = _load_node(state["node"], env)
    _require(width >= 0 and columns_in(node), f"{label} gives no columns")
    if isinstance(node, Columns):
        _require(width == len(node.names) and state["levels"] is None, "a width is wrong")
    decides_gaps = of_type(state["decides_gaps"], bool)
    if state["levels"] is None:
        return Source(label, node, width, decides_gaps=decides_gaps)
    levels = _levels(state["levels"])
    contrast = np.array(state["contrast"], dtype=float)
    fits = contrast.shape == (len(levels), width) and np.isfinite(contrast).all()
    _require(fits, f"the contrasts of {label} do not fit its levels")
    return Source(label, node, width, levels, contrast, decides_gaps)


def _load_node(state: Any, env: Mapping[str, Any]) -> Node:
    if "column" in of_type(state, dict):
        _require(state["kind"] in get_args(ColumnKind), "a column is of an unknown kind")
        return Column(of_type(state["column"], str), state["kind"], _levels(state["order"]))
    if "columns" in state:
        return Columns(_texts(state["columns"]))
    if "value" in state:
        return Value(load_value(state["value"], env))
    function = _load_function(state["call"], env)
    args = tuple(_load_node(arg, env) for arg in of_type(state["args"], list))
    keywords = _texts(state["keywords"])
    _require(columns_in(*args) and len(keywords) <= len(args), "a call lacks its columns")
    return Call(function, args, keywords)


def _load_function(state: Any, env: Mapping[str, Any]) -> str | UserFunction | Step:
    if isinstance(state, dict) and "step" in state:
        return load_step(state, env)
    function = of_type(load_value(state, env), str, UserFunction)
    known = isinstance(function, UserFunction) or function in FUNCTIONS
    _require(known, f"{function!r} is not a formula function")
    return function
