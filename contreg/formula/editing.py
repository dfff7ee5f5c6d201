"""A formula written in terms of an earlier one, as in R's update(fit, ". ~ . + x")."""

import re

from contreg.formula.design import Design
from contreg.formula.diagnosis import quoted
from contreg.formula.marks import argument_of
from contreg.formula.syntax import TOKEN, pieces, sides


def edited(design: Design, change: str) -> str:
    """Return the formula in which each `.` of `change` stands for that side of the design's."""
    if isinstance(change, str) and change.lstrip().startswith("~"):
        change = ". " + change
    (old_left, old_right), (left, right) = sides(design.formula), sides(change)
    left = "".join(old_left if token == "." else token for token in TOKEN.findall(left))
    # The old `.` left out the old responses, and they must not slip in as predictors now.
    if "." in TOKEN.findall(old_right):
        named = {token.strip("`") for token in TOKEN.findall(f"{left} {old_right}")}
        if left != old_left:
            gone = [name for name in design.left.columns if name not in named]
            old_right = " - ".join([old_right, *map(quoted, gone)])
    return f"{left} ~ {_substituted(right, old_right, design.intercept)}"


def _substituted(right: str, old: str, intercept: bool) -> str:
    if re.match(r"\.\s*([-+]|$)", right) and pieces(right).count(".") == 1:
        return old + right[1:]
    old, offsets = _without_offsets(old)
    tokens, calls = TOKEN.findall(right), []
    text, previous, used = "", "", False
    for token in tokens:
        if token == "(":
            calls.append(previous.isidentifier() and previous != "unshrunk")
        elif token == ")" and calls:
            calls.pop()
        # Inside a function, as in snv(.), the dot is still the data's columns.
        is_the_old_side = token == "." and not any(calls)
        text += f"({old})" if is_the_old_side else token
        previous, used = previous if token.isspace() else token, used or is_the_old_side
    text = " + ".join([text, *offsets]) if used else text
    # A `- 1` inside brackets is lost on what stands before them.
    return f"0 + {text}" if used and not intercept else text


def _without_offsets(right: str) -> tuple[str, list[str]]:
    """Split off the offsets that are added, which must stay out of any product with the rest."""
    kept, offsets = ["+"], []
    for part in pieces(right):
        if kept[-1:] == ["+"] and argument_of("offset", part):
            offsets.append(part)
            kept.pop()
        else:
            kept.append(part)
    return (" ".join(kept).removeprefix("+ ") or "1") if offsets else right, offsets
