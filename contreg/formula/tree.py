"""The expressions in a formula, as trees of plain records. Nothing runs their text as code."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from contreg.formula.columns import Level
from contreg.formula.scope import UserFunction
from contreg.formula.steps import Step

# What a column was in the training rows. New rows are brought to that, so that 6.0 is 6 again.
# "widened" reads every number as float64 and polars' times as UTC, as format version 1 did.
ColumnKind = Literal["any", "integer", "real", "ordered", "widened"]

# A + outside I(), where it may have been meant to join. `learn` checks it, and makes it a +.
BARE_PLUS = "bare +"


@dataclass(frozen=True)
class Column:
    """One column, of any type. An ordered one has its levels in `order`."""

    name: str
    kind: ColumnKind = "any"
    order: tuple[Level, ...] = ()


@dataclass(frozen=True)
class Columns:
    """A matrix of numeric columns."""

    names: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Value:
    """A constant. One that was a Series has its `labels`, to match it to a matrix's columns."""

    value: Any
    labels: tuple[Level, ...] | None = None


@dataclass(frozen=True)
class Call:
    """A call whose last arguments are named by `keywords`."""

    function: str | UserFunction | Step
    args: tuple["Node", ...]
    keywords: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Known:
    """A part that learns nothing, with its values for the rows of the fit."""

    values: Any
    replay: "Node"


Node = Column | Columns | Value | Call | Known


def walk(node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node, Call):
        for arg in node.args:
            yield from walk(arg)


def functions_in(node: Node) -> list[str | UserFunction | Step]:
    return [part.function for part in walk(node) if isinstance(part, Call)]


def columns_in(*nodes: Node) -> list[str]:
    names: list[str] = []
    for part in (part for node in nodes for part in walk(node)):
        if isinstance(part, Column):
            names.append(part.name)
        elif isinstance(part, Columns):
            names += part.names
    return names


def depth_of(node: Node) -> int:
    depth, level = 0, [node]
    while level := [arg for part in level if isinstance(part, Call) for arg in part.args]:
        depth += 1
    return depth
