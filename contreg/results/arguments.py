"""Checks of the arguments that a result's methods share."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any, get_args


def check_choice(name: str, value: Any, choices: Any) -> None:
    """`choices` is a Literal type."""
    if not (isinstance(value, str) and value in get_args(choices)):
        listed = ", ".join(map(repr, get_args(choices)))
        raise ValueError(f"{name}={value!r} is not understood. Use one of {listed}.")


def check_share(name: str, value: Any, example: float) -> None:
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise ValueError(
            f"{name}={value!r} is not between 0 and 1. Use a share, such as {example}."
        )


def check_count(name: str, value: Any, least: int) -> None:
    if not (isinstance(value, Integral) and int(value) >= least):
        raise ValueError(f"{name}={value!r} is not a whole number of at least {least}.")


def level_of(level: float | None, alpha: float | None, positional: float | None = None) -> float:
    """The confidence level, from whichever way it was given. By default 0.95."""
    if sum(value is not None for value in (level, alpha, positional)) > 1:
        raise ValueError("level and alpha are one minus each other. Give only one of them.")
    if positional is not None:
        check_share("alpha", positional, 0.05)
        if positional > 0.5:
            raise ValueError(
                f"By position the value is alpha, so {positional:g} would give a "
                f"{100 * (1 - positional):g}% interval. Write level={positional:g} for a "
                f"{100 * positional:g}% interval, or alpha={positional:g} if you mean it."
            )
        return 1 - positional
    if alpha is not None:
        check_share("alpha", alpha, 0.05)
        return 1 - alpha
    check_share("level", 0.95 if level is None else level, 0.95)
    return 0.95 if level is None else level
