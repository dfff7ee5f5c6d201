"""The keywords that all fitting functions share, and how they turn data into a study."""

from __future__ import annotations

import functools
import inspect
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from difflib import get_close_matches
from typing import Any, Literal, TypedDict, TypeVar, cast

import numpy as np
import pandas as pd

from contreg.core.problem import Problem
from contreg.formula import ModelFrame, capture, model_frame
from contreg.progress import Mode
from contreg.validation.folds import Folds, Scheme, Splitter, folds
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
        A number means that many random folds, and an array has each row's fold.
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
        scheme = scheme_of(self.cv, lambda labels: frame.align(labels, "cv"))
        problem = Problem(
            frame.X,
            frame.Y,
            frame.weights,
            intercept=frame.design.intercept,
            scale=bool(self.scale),
        )
        study = Study(
            problem,
            rescale=bool(self.scale) and self.scale != "once",
            scheme=scheme,
            groups=frame.groups,
            seed=int(self.seed),
            progress=self.progress,
            relearn=frame.refit if frame.learns else None,
        )
        if not isinstance(scheme, str):
            _ = study.splits  # a mistake in cv is reported now, even if nothing is searched
        return study


def scheme_of(cv: Any, align: Callable[[Any], np.ndarray]) -> Scheme:
    """Interpret `cv`. `align` gives an array of fold labels for the rows that are kept."""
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
    labels, names = pd.factorize(align(cv), sort=True)
    if len(names) < 2 or labels.min() < 0:
        raise ValueError("cv must give every row a fold label, and name at least 2 folds.")
    return labels


def takes_common(function: F) -> F:
    """Show the common keywords in a function's signature and docstring, and check them.

    The caller's scope is captured here, as `env`.
    """
    defaults = {field.name: field.default for field in fields(Options)}
    signature = inspect.signature(function)
    own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
    names = [*(p.name for p in own), *defaults]

    @functools.wraps(function)
    def checked(*args: Any, **keywords: Any) -> Any:
        for name in keywords.keys() - names:
            hint = "".join(f" Did you mean {n!r}?" for n in get_close_matches(name, names, 1))
            raise TypeError(
                f"{function.__name__}() got an unexpected keyword argument {name!r}.{hint}"
            )
        return function(*args, **{**keywords, "env": capture(keywords.get("env"), 1)})

    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
        for name, default in defaults.items()
    ]
    plain = [p.replace(annotation=p.empty) for p in own]
    vars(checked)["__signature__"] = signature.replace(parameters=[*plain, *shared])
    documented = textwrap.dedent(Options.__doc__ or "").strip()
    checked.__doc__ = inspect.cleandoc(function.__doc__ or "").replace("**common", documented)
    return cast(F, checked)
