"""What to fit: a user's method, setting, ncomp and select, checked for what they are."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np

from contreg.core.method import Method
from contreg.core.methods.continuum import Continuum
from contreg.core.methods.criterion import Criterion
from contreg.core.methods.fixed_delta import FixedDelta
from contreg.core.parameter import Parameter
from contreg.core.problem import Problem
from contreg.validation.selection import RULES, Select

Grid = float | Iterable[float] | None
Counts = int | Iterable[int] | None
UNSET = np.empty(0)  # a method's values, until a request gives it some


@dataclass(frozen=True, eq=False)
class Request:
    """What to fit, in terms that hold for any data. A number is fixed, an array is searched."""

    method: Method  # its own values are ignored
    parameter: Parameter  # one of the method's
    values: float | np.ndarray | None  # of that parameter; None for the default grid
    ncomp: int | np.ndarray | None
    select: str = "auto"

    @property
    def is_least_squares(self) -> bool:
        """Whether least squares was named alone. There is then nothing to choose."""
        if self.ncomp is not None or not isinstance(self.values, float):
            return False
        return self.method.at([self.values]).is_least_squares

    @property
    def searches_values(self) -> bool:
        return not isinstance(self.values, float)

    @property
    def searches_ncomp(self) -> bool:
        return not (isinstance(self.ncomp, int) or self.is_least_squares)

    @property
    def searches(self) -> bool:
        return self.searches_values or self.searches_ncomp

    @property
    def cross_validates(self) -> bool:
        """Whether the choice needs the folds."""
        return self.searches and self.select in RULES

    @property
    def leaves_the_scale_open(self) -> bool:
        """Whether the user left a setting to the default, and gave none in the data's units."""
        if self.values is None:
            return True
        return self.ncomp is None and self.searches_ncomp and not self.parameter.has_units


def the_one_given(**options: Any) -> tuple[str | None, Any]:
    """The name and value of the only option that is not None."""
    given = [name for name, value in options.items() if value is not None]
    if len(given) > 1:
        raise ValueError(
            f"{' and '.join(given)} were given together, but each of them alone fixes the place "
            f"on the continuum. Give only one of {', '.join(options)}."
        )
    return (given[0], options[given[0]]) if given else (None, None)


def continuum_method(name: str | None, deflate: bool, criterion: Callable | None = None) -> Method:
    """The member of the continuum regression family that has a parameter of this name."""
    if not isinstance(deflate, bool | np.bool_):
        raise ValueError(f"deflate={deflate!r} must be True or False.")
    if name in ("delta", "eta"):
        return FixedDelta(UNSET, deflate)
    if name != "criterion":
        return Continuum(UNSET, deflate)
    if not callable(criterion):
        raise TypeError(
            f"criterion={criterion!r} is not a function. Give one of R² and the variance, such as "
            "criterion=lambda r2, var: r2 * var**0.5."
        )
    return Criterion(UNSET, criterion, deflate)


def set_by(method: Method, name: str) -> Method:
    """The method itself if it has a parameter of this name, or else its relative that has."""
    is_a_relative = name in ("gamma", "delta", "eta") and name not in _by_name(method)
    if method.on_the_continuum and is_a_relative:
        return continuum_method(name, method.deflates)
    return method


def _by_name(method: Method) -> dict[str, Parameter]:
    return {parameter.name: parameter for parameter in method.parameters}


def make_request(
    method: Method, name: str | None, values: Grid, ncomp: Counts, select: str
) -> Request:
    """Check the arguments. `name` is that of a parameter; by default, the method's own."""
    parameter = _by_name(method).get(name or method.parameter.name)
    if parameter is None:
        raise ValueError(
            f"{method.title} is not set by {name}. Give {method.parameter.name}, or use cr()."
        )
    _check_rule(select, method, values)
    grid = _grid(parameter, values) if parameter.numeric else 0.0
    return Request(method, parameter, grid, _counts(ncomp), select)


def _check_rule(select: str, method: Method, values: Grid) -> None:
    rules = [*RULES, *method.own_rules, *method.own_formulas]
    if method.parameter.name != "delta":
        rules.remove("one-se-delta")
    if select not in rules:
        hint = ""
        if select in get_args(Select):
            takers = "a search of delta" if select in RULES else "ridge"
            hint = f" {select!r} is for {takers} only."
        raise ValueError(f"select={select!r} is not one of {', '.join(map(repr, rules))}.{hint}")
    if select in method.own_formulas and values is not None:
        raise ValueError(
            f"select={select!r} works delta out by itself. Give it no value to search."
        )


def _numbers(name: str, given: Any, example: str) -> np.ndarray:
    listed = isinstance(given, Iterable) and not isinstance(given, str | np.ndarray)
    array = np.array(list(given) if listed else given)
    if array.dtype.kind not in "iuf" or array.ndim > 1 or not array.size:
        raise ValueError(
            f"{name}={given!r} is not a number or a sequence of numbers. Use one to fix it, such "
            f"as {name}={example}, several to search them, or None to search a default range."
        )
    return array.astype(float)


def _grid(parameter: Parameter, given: Grid) -> float | np.ndarray | None:
    if given is None:
        return None
    values = _numbers(parameter.name, given, "0.5") + 0.0  # no negative zero
    parameter.check(np.atleast_1d(values))
    return np.array(list(dict.fromkeys(values.tolist()))) if values.ndim else float(values)


def _counts(given: Counts) -> int | np.ndarray | None:
    if given is None:
        return None
    counts = _numbers("ncomp", given, "2")
    bad = ~((counts >= 0) & (counts == np.round(counts)) & (counts < 2**53))
    if bad.any():
        raise ValueError(
            f"ncomp={counts[bad][0]:g} is no number of factors. Use a whole number, 0 or more."
        )
    return np.unique(counts).astype(int) if counts.ndim else int(counts)


def within_reach(request: Request, problem: Problem) -> Request:
    """Fewer rows may have a lower rank or a larger eigenvalue. Take the limit, as a fold does."""
    if request.ncomp is not None and np.min(request.ncomp) > problem.rough_spectrum.rank:
        request = replace(request, ncomp=problem.rough_spectrum.rank)
    if request.values is not None:
        values = request.parameter.within_reach(np.asarray(request.values), problem)
        request = replace(request, values=values if values.ndim else float(values))
    return request
