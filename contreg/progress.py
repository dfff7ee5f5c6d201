"""A progress bar that appears only once the work has shown itself to be long."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, TypeVar

Mode = bool | Literal["auto"]
T = TypeVar("T")

_PATIENCE = 1.5  # seconds


def _is_long(elapsed: float, done: int, total: int) -> bool:
    """Whether the work has lasted a while, and enough is left for a bar to be read."""
    return elapsed > _PATIENCE and elapsed * (total - done) > _PATIENCE / 3 * done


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
            elif _is_long(time.monotonic() - start, done, total) if mode == "auto" else mode:
                from tqdm import tqdm

                bar = tqdm(total=total, initial=done, desc=label, unit="fit", leave=False)
    finally:
        if bar is not None:
            bar.close()
