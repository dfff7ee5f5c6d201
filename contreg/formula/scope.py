"""The caller's scope, and the functions that a formula borrows from it.

pickle stores a function by name, which fails for a lambda and, in the next process, for
anything defined in a notebook. Such functions are stored by value here.
"""

import importlib
import io
import marshal
import pickle
import sys
from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

from patsy import EvalEnvironment

Environment = Mapping[str, Any]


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
        return ChainMap(frame.f_locals, frame.f_globals)
    if isinstance(env, EvalEnvironment):
        return env.namespace
    if not isinstance(env, Mapping):
        raise TypeError(f"env must map names to values, as a dict does; got {env!r}.")
    return env


@dataclass(frozen=True)
class UserFunction:
    """A function that is not built in, under the name that the formula gave it."""

    name: str
    function: Callable[..., Any]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    def __deepcopy__(self, memo: dict[int, Any]) -> "UserFunction":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        stream = io.BytesIO()
        _ByValue(stream).dump(self.function)
        return _unpickle, (self.name, stream.getvalue())


def _unpickle(name: str, pickled: bytes) -> UserFunction:
    return UserFunction(name, pickle.loads(pickled))


class _ByValue(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, ModuleType):
            return importlib.import_module, (obj.__name__,)
        if not isinstance(obj, FunctionType):
            return NotImplemented
        if obj.__module__ not in ("__main__", None) and "<" not in obj.__qualname__:
            return NotImplemented
        used = {name: obj.__globals__[name] for name in _names(obj.__code__) & set(obj.__globals__)}
        cells = [cell.cell_contents for cell in obj.__closure__ or ()]
        # Filled in a second step, because a function may refer to itself.
        state = used, cells, obj.__defaults__, obj.__kwdefaults__
        code = sys.implementation.cache_tag, marshal.dumps(obj.__code__)
        return _empty_function, code, state, None, None, _fill_function


def _names(code: CodeType) -> set[str]:
    inner = (_names(const) for const in code.co_consts if isinstance(const, CodeType))
    return set(code.co_names).union(*inner)


def _empty_function(python: str, marshalled: bytes) -> FunctionType:
    if python != sys.implementation.cache_tag:
        raise pickle.UnpicklingError(
            f"The formula's own function was pickled by {python} and runs only there. "
            "To move a model between versions of Python, use save() and load()."
        )
    code = marshal.loads(marshalled)
    return FunctionType(code, {}, closure=tuple(CellType() for _ in code.co_freevars))


def _fill_function(function: FunctionType, state: tuple[Any, ...]) -> None:
    used, cells, function.__defaults__, function.__kwdefaults__ = state
    function.__globals__.update(used)
    for cell, value in zip(function.__closure__ or (), cells, strict=True):
        cell.cell_contents = value
