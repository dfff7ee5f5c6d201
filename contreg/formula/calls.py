"""Making the node for a call or an operator, once its arguments are trees.

Whatever involves no column is computed at once, and the several spellings of a summary or a
factor become one.
"""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from contreg.formula.aggregates import SUMMARIES, summarise
from contreg.formula.columns import Level
from contreg.formula.elementwise import COMPARISONS
from contreg.formula.expression import apply, arguments, computing
from contreg.formula.functions import (
    ALONG_ROWS,
    FACTORS,
    LEARNERS,
    SINGLE_PRECISION,
    SUMMARY,
)
from contreg.formula.scope import UserFunction
from contreg.formula.steps import Step, is_step
from contreg.formula.table import Table
from contreg.formula.tree import Call, Node, Value, columns_in

Chain = list[tuple[str, Node]]  # Operands, each with the sign before it. The first sign is "".

_R_FUNCTIONS = {"%%": "%", "%/%": "//", "%in%": ".isin"}
_COMPARING = (*COMPARISONS, ".isin", ".map", ".between")
_LONGEST_SUM = 32  # A longer one is added up in parts, which keeps its tree shallow.


def combine(*items: Any) -> list[Any]:
    """R's c(), which flattens its arguments."""
    return [part for item in items for part in (item if np.ndim(item) == 1 else [item])]


def call_of(
    function: str | UserFunction | Step, args: tuple[Node, ...], keywords: tuple[str, ...]
) -> Node:
    call = Call(function, args, keywords)
    if isinstance(function, UserFunction) and is_step(function.function) and columns_in(*args):
        raise ValueError(
            f"{function.name} is a class. Make a step of it first, as in step = "
            f"{function.name}(), and call step(...) in the formula."
        )
    if isinstance(function, str) and function in SUMMARIES:
        with computing(f"{function}()"):
            call = _summary(function, call)
    elif function == "factor" and _has_contrast(call):
        call = Call("C", args, keywords)
    elif function == ".map" and isinstance(table := args[-1], Value) and table.labels:
        by_label = dict(zip(table.labels, table.value.tolist(), strict=True))
        call = Call(function, (args[0], Value(by_label)))
    return folded(call)


def _summary(name: str, call: Call) -> Call:
    if len(call.args) == len(call.keywords):
        raise ValueError("it needs a column")
    spelling, (data, *others) = SUMMARIES[name], call.args
    settings: dict[str, Node] = {"axis": Value(None), "skipna": Value(False)}
    settings |= {word: Value(value) for word, value in spelling.defaults.items()}
    settings |= dict(zip(spelling.name(len(others), call.keywords), others, strict=True))
    axis = getattr(settings.pop("axis"), "value", ...)
    if axis in (1, -1, "columns"):
        function = ALONG_ROWS
    elif axis in (None, 0, "index"):
        function, settings["axis"] = SUMMARY, Value(axis)
        del settings["skipna"]  # Down a column, gaps are always passed over.
    else:
        raise ValueError("axis must be 0 for each column, or 1 for each row")
    settings["statistic"] = Value(spelling.statistic)
    return Call(function, (data, *settings.values()), tuple(settings))


def _has_contrast(call: Call) -> bool:
    """After its column, R's factor() takes levels. Anything else there is a contrast."""
    args, kwargs = arguments(call, call.args)
    second = args[1] if len(args) > 1 else None
    return "contrast" in kwargs or (isinstance(second, Value) and np.ndim(second.value) != 1)


def folded(call: Call) -> Node:
    """Compute at once a call that involves no column."""
    constants = [arg for arg in call.args if isinstance(arg, Value)]
    if len(constants) < len(call.args):
        return call
    name = call.function if isinstance(call.function, str) else call.function.name
    with computing(f"{name}() of constants"):
        if isinstance(call.function, Step) or call.function in (*LEARNERS, *FACTORS, "C"):
            raise ValueError("it needs a column, named bare or in backticks")
        labels = next((constant.labels for constant in constants if constant.labels), None)
        values = [_in_order(constant, labels, call) for constant in constants]
        if call.function == SUMMARY:
            (x,), options = arguments(call, values)
            return Value(summarise(np.asarray(x, dtype=float), np.ones(len(x)), **options))
        result = apply(call, values)
    # 1 / s has the labels of s.
    cell_for_cell = labels and isinstance(result, np.ndarray) and result.shape == (len(labels),)
    return Value(result, labels if cell_for_cell else None)


def _in_order(constant: Value, labels: tuple[Level, ...] | None, call: Call) -> Any:
    """Return a constant's value. Two Series meet by their labels."""
    if constant.labels in (None, labels) or not isinstance(call.function, str):
        return constant.value
    assert constant.labels is not None and labels is not None
    if set(constant.labels) != set(labels):
        raise ValueError("two Series have different labels")
    by_label = dict(zip(constant.labels, constant.value, strict=True))
    return np.array([by_label[label] for label in labels])


def _binary(sign: str, left: Node, right: Node) -> Node:
    return folded(Call(_R_FUNCTIONS.get(sign, sign), (left, right)))


def joined(sign: str, args: list[Node]) -> Node:
    return reduce(lambda left, right: _binary(sign, left, right), args)


def _from_the_left(chain: Chain) -> Node:
    sign, total = chain[0]
    if sign == "-":
        total = folded(Call("negative", (total,)))
    for sign, node in chain[1:]:
        total = _binary(sign, total, node)
    return total


def sum_of(chain: Chain) -> Node:
    while len(chain) > _LONGEST_SUM:
        starts = range(0, len(chain), _LONGEST_SUM)
        chain = [("+", _from_the_left(chain[i : i + _LONGEST_SUM])) for i in starts]
    return _from_the_left(chain)


def product_of(chain: Chain, table: Table) -> Node:
    """As in R, `:` binds most tightly, then %% and its kind, and then * and /."""
    for tighter in ((":",), tuple(_R_FUNCTIONS)):
        looser: Chain = []
        for sign, node in chain:
            if sign in tighter:
                before, left = looser.pop()
                sign, node = before, in_own_precision(_binary(sign, left, node), table)
            looser.append((sign, node))
        chain = looser
    return _from_the_left(chain)


def in_own_precision(node: Node, table: Table) -> Node:
    """Arithmetic is in float64, but what comes from float32 columns is compared in float32."""
    if not isinstance(node, Call) or node.function not in _COMPARING:
        return node
    if not table.all_float32(table.locate(columns_in(node))):
        return node
    return replace(node, args=tuple(map(_in_single_precision, node.args)))


def _in_single_precision(node: Node) -> Node:
    if isinstance(node, Value) and isinstance(node.value, dict):
        # The keys stay as they were too, since the levels of a factor are not rounded.
        rounded = {float(np.float32(k)): v for k, v in node.value.items() if isinstance(k, float)}
        return Value(rounded | node.value)
    return folded(Call(SINGLE_PRECISION, (node,)))
