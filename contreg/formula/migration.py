"""A design in format version 1, rewritten so that it predicts exactly as it did.

Version 1 turned every number into float64 before and after each call, dropped a row if any of
its columns was missing, and took a comparison with an undefined value to be false.
"""

from typing import Any

from contreg.formula.elementwise import COMPARISONS
from contreg.formula.functions import AS_FLOATS


def from_version_1(design: dict[str, Any]) -> dict[str, Any]:
    layouts = {side: _layout(design[side]) for side in ("left", "right")}
    return {**design, **layouts, "weights": None, "matrices": {}}


def _layout(layout: dict[str, Any]) -> dict[str, Any]:
    sources = [
        {**source, "node": _node(source["node"]), "decides_gaps": False}
        for source in layout["sources"]
    ]
    return {**layout, "sources": sources, "terms": None}


def _node(node: dict[str, Any]) -> dict[str, Any]:
    if "column" in node:
        return {**node, "kind": "widened", "order": []}
    if "call" not in node:
        return node
    call = {**node, "args": [_node(arg) for arg in node["args"]]}
    if node["call"] in (*COMPARISONS, ".between"):
        return _call(".fillna", call, {"value": node["call"] == "!="})
    return _call(AS_FLOATS, call)


def _call(function: str, *args: dict[str, Any]) -> dict[str, Any]:
    return {"call": function, "args": list(args), "keywords": []}
