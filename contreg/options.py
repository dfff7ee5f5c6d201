"""The keywords that all fitting functions share, and how they turn data into a study."""

from __future__ import annotations

import functools
import inspect
import textwrap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields
from difflib import get_close_matches
from inspect import Parameter
from typing import Any, Literal, TypedDict, TypeVar, cast

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from contreg.core.problem import Problem
from contreg.formula import ModelFrame, capture, model_frame
from contreg.progress import Mode
from contreg.validation.folds import Folds, Pairs, Scheme, Splitter, folds
from contreg.validation.selection import Select
from contreg.validation.study import Study

F = TypeVar("F", bound=Callable[..., Any])


class Common(TypedDict, total=False):
    """`Options` as editors and type checkers need them."""

    scale: bool | Literal["once"]
    cv: str | int | Folds | Splitter | Iterable[Any]
    groups: str | Iterable[Any] | None
    select: Select
    weights: str | Iterable[float] | None
    subset: str | Iterable[bool] | None
    na_action: Literal["drop", "raise"]
    seed: int
    progress: Mode
    env: Any


@dataclass(frozen=True)
class Options:
    """
    scale : bool or "once"
        True scales the predictors to unit variance, anew in each fold. "once" scales on all
        rows, as textbooks do. Slopes are always reported in the data's units.
    cv : "auto", "loo", int, array, `folds` or scikit-learn splitter
        A number means that many random folds, and an array has each row's fold. A list of
        (train, test) positions works too.
        "auto" leaves one out up to 200 rows, and takes 10 folds beyond.
    groups : column name or array, optional
        Rows of a group, such as replicates, stay in one fold.
    select : {"one-se", "min", "gcv"}
        "one-se" takes the fewest factors whose MSEP is within one standard error of the overall
        minimum, then the best value for that number. "min" takes the minimum. "gcv" is for ridge.
    weights : column name or array, optional
        For the slopes, weight 2 is a repeated row and 0 an absent one.
    subset : boolean mask or expression, optional
        The rows to use, such as "train" or "x1 > 2".
    na_action : {"drop", "raise"}
        What to do about a row with a missing value in a column that is used.
    seed : int
        For the folds and any resampling. The same call always gives the same result.
    progress : bool or "auto"
        "auto" shows a bar once the work has lasted a second or two.
    env : mapping, optional
        Where the formula's functions and constants are found. By default, the caller's scope.
    """

    scale: bool | Literal["once"] = False
    cv: Any = "auto"
    groups: Any = None
    select: Select = "one-se"
    weights: Any = None
    subset: Any = None
    na_action: Literal["drop", "raise"] = "drop"
    seed: int = 0
    progress: Mode = "auto"
    env: Any = None

    def __post_init__(self) -> None:
        for name, word in [("scale", "once"), ("progress", "auto")]:
            value = getattr(self, name)
            if not (
                isinstance(value, bool | np.bool_) or (isinstance(value, str) and value == word)
            ):
                raise ValueError(f"{name}={value!r} is not True, False or {word!r}.")
        if not isinstance(self.seed, int | np.integer) or self.seed < 0:
            raise ValueError(f"seed={self.seed!r} is not a whole number of 0 or more.")

    def frame(self, formula: str, data: Any, subset: Any = None) -> ModelFrame:
        """Build the design. `subset` replaces the option of that name."""
        return model_frame(
            formula,
            data,
            weights=self.weights,
            groups=self.groups,
            subset=self.subset if subset is None else subset,
            na_action=self.na_action,
            env=self.env,
        )

    def study(self, frame: ModelFrame) -> Study:
        """Centre the frame's predictors, in place, and settle how they are validated."""
        scheme = scheme_of(self.cv, lambda labels: frame.align(labels, "cv"), frame.rows)
        problem = Problem(
            frame.X,
            frame.Y,
            frame.weights,
            intercept=frame.design.intercept,
            scale=bool(self.scale),
        )
        return self.study_of(problem, scheme, frame.groups, frame.refit if frame.learns else None)

    def study_of(
        self,
        problem: Problem,
        scheme: Scheme,
        groups: np.ndarray | None = None,
        relearn: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> Study:
        rescale = bool(self.scale) and self.scale != "once"
        study = Study(problem, rescale, scheme, groups, int(self.seed), self.progress, relearn)
        if not isinstance(scheme, str):
            _ = study.splits  # a mistake in cv is reported now, even if nothing is searched
        return study


def scheme_of(cv: Any, align: Callable[[Any], np.ndarray], rows: np.ndarray) -> Scheme:
    """Interpret `cv` for the kept `rows` of the data. `align` picks their fold labels."""
    if isinstance(cv, str) and cv.lower() in ("auto", "loo"):
        return "auto" if cv.lower() == "auto" else "loo"
    if isinstance(cv, int | np.integer) and not isinstance(cv, bool) and cv >= 2:
        return folds(int(cv))
    if isinstance(cv, Folds | Splitter):
        return cv
    if isinstance(cv, str) or not isinstance(cv, Iterable):
        raise ValueError(
            f"cv={cv!r} is not understood. Use 'auto', 'loo', a number of folds from 2 up, an "
            "array with each row's fold, contreg.folds(...) or a scikit-learn splitter."
        )
    cv = list(cv) if isinstance(cv, Iterator) else cv
    if isinstance(cv, list | tuple) and cv and is_list_like(cv[0]):
        kept = pd.Index(rows)
        places = [[kept.get_indexer(side) for side in pair] for pair in cv]
        return Pairs(tuple((train[train >= 0], test[test >= 0]) for train, test in places))
    labels, names = pd.factorize(align(cv), sort=True)
    if len(names) < 2 or labels.min() < 0:
        raise ValueError("cv must give every row a fold label, and name at least 2 folds.")
    return labels


def takes_common(**own_defaults: Any) -> Callable[[F], F]:
    """Show the common keywords in a function's signature and docstring, and check them.

    The caller's scope is captured here, as `env`.
    """
    defaults = {field.name: field.default for field in fields(Options)} | own_defaults
    shared = [Parameter(n, Parameter.KEYWORD_ONLY, default=value) for n, value in defaults.items()]
    documented = textwrap.dedent(Options.__doc__ or "").strip()

    def decorate(function: F) -> F:
        signature = inspect.signature(function)
        own = [p.replace(annotation=p.empty) for p in signature.parameters.values()][:-1]
        names = [p.name for p in own + shared]

        @functools.wraps(function)
        def checked(*args: Any, **keywords: Any) -> Any:
            for name in keywords.keys() - names:
                hint = "".join(f" Did you mean {n!r}?" for n in get_close_matches(name, names, 1))
                raise TypeError(
                    f"{function.__name__}() got an unexpected keyword argument {name!r}.{hint}"
                )
            keywords["env"] = capture(keywords.get("env"), 1)
            return function(*args, **(own_defaults | keywords))

        vars(checked)["__signature__"] = signature.replace(parameters=own + shared)
        checked.__doc__ = inspect.cleandoc(function.__doc__ or "").replace("**common", documented)
        return cast(F, checked)

    return decorate
