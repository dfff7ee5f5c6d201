"""A progress bar that appears only once the work has shown itself to be long."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, TypeVar

Mode = bool | Literal["auto"]
T = TypeVar("T")

_PATIENCE = 1.5  # seconds


def _is_long(elapsed: float, done: int, total: int) -> bool:
    """Whether the work has lasted a while, and enough is left for a bar to be read."""
    return elapsed > _PATIENCE and elapsed * (total - done) > _PATIENCE / 3 * done


def _is_watched() -> bool:
    """Whether a person is likely to see a bar. In a log file it would be only clutter."""
    # A notebook's stream is no terminal, and its kernel is known by its module.
    in_notebook = type(sys.stderr).__module__.startswith(("ipykernel", "marimo", "pyodide_kernel"))
    return in_notebook or (hasattr(sys.stderr, "isatty") and sys.stderr.isatty())


def _wants_a_bar(mode: Mode, elapsed: float, done: int, total: int) -> bool:
    if sys.stderr is None or getattr(sys.stderr, "closed", False):  # as in a windowed program
        return False
    return _is_long(elapsed, done, total) and _is_watched() if mode == "auto" else bool(mode)


def track(
    items: Iterable[T], total: int, label: str, mode: Mode, size: Callable[[T], int] = lambda _: 1
) -> Iterator[T]:
    """Pass `items` on, counting each as `size(item)` of `total` fits."""
    start, done, bar = time.monotonic(), 0, None
    try:
        for item in items:
            yield item
            done += size(item)
            if bar is not None:
                bar.update(size(item))
            elif _wants_a_bar(mode, time.monotonic() - start, done, total):
                from tqdm import tqdm

                bar = tqdm(total=total, initial=done, desc=label, unit="fit", leave=False)
    finally:
        if bar is not None:
            bar.close()
