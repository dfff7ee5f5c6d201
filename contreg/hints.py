"""Suggestions for a misspelt name. A wrong one misleads, so only near misses get one."""

import difflib
import re
from collections.abc import Iterable

_LEAST_LIKENESS = 0.75  # One letter in four may differ: "lag" is not a slip for "log".


def closest(word: str, choices: Iterable[str]) -> str | None:
    """Return the choice that `word` is probably a slip for, if there is one."""
    typed = _folded(word)
    # Other digits make another name, not a slip: nm1101 is not nm1011, and x5 is not x1.
    digits = re.findall(r"\d+", typed)
    candidates = {
        _folded(choice): choice for choice in choices if re.findall(r"\d+", choice) == digits
    }
    near = difflib.get_close_matches(typed, candidates, n=1, cutoff=_LEAST_LIKENESS)
    # Swapping two letters of a short word leaves too little for difflib to match.
    near += [name for name in candidates if name[:1] == typed[:1] and sorted(name) == sorted(typed)]
    return candidates[near[0]] if near else None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a sentence to append to a message, or "" if no choice is close.

    Examples
    --------
    >>> did_you_mean("scael", ["scale", "seed"])
    " Did you mean 'scale'?"
    >>> did_you_mean("lag", ["log"])
    ''
    """
    choice = closest(word, choices)
    return "" if choice is None else f" Did you mean {choice!r}?"


def _folded(name: str) -> str:
    return name.strip().casefold()
