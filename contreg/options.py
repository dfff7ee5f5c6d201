"""The keywords that all fitting functions share."""

from __future__ import annotations

import functools
import inspect
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields
from inspect import Parameter
from typing import Any, Literal, TypedDict, TypeVar, cast

import numpy as np

from contreg.core.scaling import Automatic, Scaling
from contreg.formula import ModelFrame, capture, model_frame
from contreg.hints import did_you_mean
from contreg.progress import Mode
from contreg.validation.folds import Folds, Splitter
from contreg.validation.request import Counts, Request
from contreg.validation.screening import counts_to_keep
from contreg.validation.selection import Select

F = TypeVar("F", bound=Callable[..., Any])


class Common(TypedDict, total=False):
    """`Options` as editors and type checkers need them."""

    scale: bool | Literal["auto", "once"]
    scale_y: bool
    cv: str | int | Folds | Splitter | Iterable[Any]
    groups: str | Iterable[Any] | None
    select: Select
    keep: Counts
    robust: bool
    priors: Mapping[Any, float] | Iterable[float] | Literal["equal"] | None
    weights: str | Iterable[float] | None
    subset: str | Iterable[bool] | None
    na_action: Literal["drop", "raise"]
    seed: int
    progress: Mode
    env: Any


@dataclass(frozen=True)
class Options:
    """
    scale : "auto", bool or "once"
        True scales the predictors to unit variance, anew in each fold. "once" scales on all
        rows, as textbooks do. "auto" scales a table in mixed units, if a setting is left to its
        default search and no delta is given: that is, where rows outnumber predictors and their
        spreads differ over tenfold. It never scales the channels of a spectrum. Slopes are always
        reported in the data's units.
    scale_y : bool
        Let several responses count alike, whatever their units: in the factors, anew in each
        fold, and in pooled errors. All figures for one response stay in its own units.
    cv : "auto", "loo", int, array, `folds` or scikit-learn splitter
        A number means that many random folds, and an array has each row's fold. A list of
        (train, test) positions works too.
        "auto" leaves one out up to 200 rows, and takes 10 folds beyond. It keeps exact repeats
        of a measured row in one fold.
    groups : column name or array, optional
        Rows of a group, such as replicates, stay in one fold, and errors are cluster-robust.
    select : {"auto", "one-se", "one-se-delta", "min", "gcv", "hkb", "lw"}
        "one-se" takes the fewest factors whose MSEP is within one standard error of the overall
        minimum, then the best value for that number. "auto" suits the margin to the search: half
        a standard error of the paired difference on one curve, two standard errors on the default
        grid of `cr` for one response, and one on other grids. Under both rules, zero factors win
        only at the minimum. "one-se-delta" takes the largest delta within one standard error, and
        "min" the minimum. Ridge also has generalised cross-validation, and the formulas of Hoerl,
        Kennard and Baldwin and of Lawless and Wang.
    keep : int or sequence, optional
        Use only so many of the predictors, selected anew in each fold. A sequence is searched.
        Unshrunk terms stay, and do not count. cv="auto" then takes 10 folds.
    robust : bool
        Downweight or reject rows with odd responses or odd predictors, anew in each fold, and
        weight the held-out errors alike; see ``row_weights``. cv="auto" then takes 10 folds.
    priors : "equal", dict or sequence, optional
        For a class as the response, how common each class is where the model will be used. By
        default, its share of the rows.
    weights : column name, expression or array, optional
        For the slopes, weight 2 is a repeated row and 0 an absent one.
    subset : boolean mask or expression, optional
        The rows to use, such as "train" or "x1 > 2".
    na_action : {"drop", "raise"}
        What to do about a row with a missing value in a column that is used.
    seed : int
        For the folds and any resampling. The same call always gives the same result.
    progress : bool or "auto"
        "auto" shows a bar on a terminal or in a notebook, once the work has lasted a while.
    env : mapping, optional
        Where the formula's functions and constants are found. By default, the caller's scope.
    """

    scale: bool | Literal["auto", "once"] = "auto"
    scale_y: bool = False
    cv: Any = "auto"
    groups: Any = None
    select: Select = "auto"
    keep: Any = None
    robust: bool = False
    priors: Any = None
    weights: Any = None
    subset: Any = None
    na_action: Literal["drop", "raise"] = "drop"
    seed: int = 0
    progress: Mode = "auto"
    env: Any = None

    def __post_init__(self) -> None:
        for name, words in [("scale", ["auto", "once"]), ("progress", ["auto"])]:
            value = getattr(self, name)
            is_a_word = isinstance(value, str) and value in words
            if not (is_a_word or isinstance(value, bool | np.bool_)):
                listed = " or ".join(map(repr, words))
                raise ValueError(f"{name}={value!r} is not True, False, {listed}.")
        for name in ("scale_y", "robust"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise ValueError(f"{name}={getattr(self, name)!r} is not True or False.")
        if not isinstance(self.seed, int | np.integer) or self.seed < 0:
            raise ValueError(f"seed={self.seed!r} is not a whole number of 0 or more.")
        if self.keep is not None:
            counts_to_keep(self.keep)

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

    def scaling(self, request: Request, channels: np.ndarray | None = None) -> Scaling:
        """`channels` (p,) marks the predictors that their names show to be a spectrum."""
        if self.scale == "auto" and request.leaves_the_scale_open:
            return Automatic(channels=channels, responses=self.scale_y)
        scales = self.scale != "auto" and bool(self.scale)
        return Scaling(scales, anew=scales and self.scale != "once", responses=self.scale_y)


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
            unknown = [name for name in keywords if name not in names]
            if unknown:
                raise TypeError(
                    f"{function.__name__}() got an unexpected keyword argument {unknown[0]!r}."
                    + did_you_mean(unknown[0], names)
                )
            keywords["env"] = capture(keywords.get("env"), 1)
            for name in ("cv", "keep"):
                if isinstance(keywords.get(name), Iterator):  # so that `update` can read it again
                    keywords[name] = list(keywords[name])
            return function(*args, **(own_defaults | keywords))

        vars(checked)["__signature__"] = signature.replace(parameters=own + shared)
        checked.__doc__ = inspect.cleandoc(function.__doc__ or "").replace("**common", documented)
        return cast(F, checked)

    return decorate
