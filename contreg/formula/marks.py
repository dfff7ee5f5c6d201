"""unshrunk(...) and offset(...), which say how a term is fitted and not how it is computed."""

import re
from dataclasses import dataclass

from contreg.formula.syntax import pieces

MARKS = ("unshrunk", "offset")


@dataclass(frozen=True)
class Marks:
    """The terms that are marked, by the numbers of their factors."""

    unshrunk: frozenset[frozenset[int]] = frozenset()
    offsets: frozenset[int] = frozenset()


NO_MARKS = Marks()


def argument_of(mark: str, operand: str) -> str | None:
    """Return what is inside the brackets, if the operand is a call of this mark."""
    found = re.fullmatch(rf"{mark}\s*\((.*)\)", operand, re.DOTALL)
    if found is None:
        return None
    if not found[1].strip():
        raise ValueError(f"{mark}() is empty. Put a term in it, as in {mark}(x).")
    return found[1].strip()


def without_unshrunk(text: str) -> tuple[str, list[tuple[str, bool]]]:
    """Turn each unshrunk(...) into plain brackets.

    Return that formula, and for each what was in it and whether it is subtracted.

    Examples
    --------
    >>> without_unshrunk("unshrunk(a + b) * c")
    ('(a + b) * c', [('a + b', False)])
    """
    if "unshrunk" not in text:
        return text, []
    parts, marked = pieces(text), []
    for i, part in enumerate(parts):
        if (inside := argument_of("unshrunk", part)) is None:
            continue
        if ":" in parts[max(i - 1, 0) : i + 2]:
            raise ValueError(
                f"{part} is only part of an interaction, so it marks no term. Put the whole term "
                "inside, as in unshrunk(a:b)."
            )
        inside = without_unshrunk(inside)[0]
        parts[i] = f"({inside})"
        marked.append((inside, i > 0 and parts[i - 1] == "-"))
    return " ".join(parts), marked


def offset_arguments(text: str) -> list[str]:
    """Return what is inside each offset(...) of a formula."""
    arguments = (argument_of("offset", part) for part in pieces(text)) if "offset" in text else ()
    return [argument for argument in arguments if argument]
