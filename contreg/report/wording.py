"""Names and counts in words, for summaries and plots alike."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

GAP = "..."


def one_line(text: object) -> str:
    return " ".join(str(text).split())


def shorten(text: object, width: int) -> str:
    """One line of at most `width` characters. Both ends stay, since names differ at either."""
    line = one_line(text)
    tail = (width - len(GAP)) // 2
    return line if len(line) <= width else line[: width - len(GAP) - tail] + GAP + line[-tail:]


def shorten_all(texts: Iterable[object], width: int) -> list[str]:
    """Shorten names so that different ones stay different."""
    names = list(map(str, texts))
    short = {name: shorten(_bare_factors(name, width), width) for name in names}
    # Names that are alike at both ends are shown from just before the place where they part.
    for alike in _collisions(short):
        start, head = _shared_length(list(map(one_line, alike))), width // 4
        for name in alike:
            line = one_line(name)
            if len(line) > width and start > head + 3:
                short[name] = line[:head] + GAP + _cut(line[start - 3 :], width - head - len(GAP))
    still_alike = {name for alike in _collisions(short) for name in alike}
    for number, name in enumerate([name for name in short if name in still_alike], 1):
        mark = f" #{number}"
        short[name] = _cut(short[name], width - len(mark)) + mark
    return [short[name] for name in names]


def _bare_factors(name: str, width: int) -> str:
    """In a name that is too long, factor(cyl)[T.6] says no more than cyl[T.6]."""
    return re.sub(r"\b(?:factor|C)\((\w+)\)\[", r"\1[", name) if len(name) > width else name


def _shared_length(lines: list[str]) -> int:
    places = enumerate(zip(*lines, strict=False))
    return next((i for i, letters in places if len(set(letters)) > 1), min(map(len, lines)))


def _cut(line: str, width: int) -> str:
    return line if len(line) <= width else line[: width - len(GAP)] + GAP


def _collisions(short: dict[str, str]) -> list[list[str]]:
    names = defaultdict(list)
    for name, shortened in short.items():
        names[shortened].append(name)
    return [alike for alike in names.values() if len(alike) > 1]


def count(number: int, noun: str) -> str:
    """Such as "1 row" or "1,000 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"
