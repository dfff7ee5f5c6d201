"""The caller's scope, and the functions that a formula borrows from it."""

import pickle
import sys
from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from patsy import EvalEnvironment

Environment = Mapping[str, Any]


class CallerScope(ChainMap):
    """Names that merely happen to be in scope. Unlike those of `env`, they hide no built-in."""


def capture(env: Any, depth: int) -> Environment:
    """Return the names that a formula may use besides the data's columns.

    Parameters
    ----------
    env : mapping, patsy.EvalEnvironment or None
        None stands for the scope of a calling function.
    depth : int
        Which one: 1 is the caller of the function that calls `capture`.
    """
    if env is None:
        frame = sys._getframe(depth + 1)
        return CallerScope(frame.f_locals, frame.f_globals)
    if isinstance(env, EvalEnvironment):
        return env.namespace
    if not isinstance(env, Mapping):
        raise TypeError(f"env must map names to values, as a dict does; got {env!r}.")
    return env


@dataclass(frozen=True)
class Borrowed:
    """Code of the user's, under the name that the formula gave it."""

    name: str

    def __deepcopy__(self, memo: dict[int, Any]) -> "Borrowed":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        # pickle stores a function or a class by name, which fails for a lambda and, in the next
        # process, for anything defined in a notebook. cloudpickle stores those by value.
        import cloudpickle

        return _unpickle, (type(self), cloudpickle.dumps(vars(self)))


def _unpickle(kind: type[Borrowed], fields: bytes) -> Borrowed:
    return kind(**pickle.loads(fields))


@dataclass(frozen=True)
class UserFunction(Borrowed):
    """A function that is not built in."""

    function: Callable[..., Any]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)
