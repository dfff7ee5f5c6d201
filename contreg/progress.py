"""A progress bar that appears only once the work has shown itself to be long."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, TypeVar

Mode = bool | Literal["auto"]
T = TypeVar("T")

_PATIENCE = 1.5  # seconds


def track(
    items: Iterable[T], total: int, label: str, mode: Mode, size: Callable[[T], int] = lambda _: 1
) -> Iterator[T]:
    """Pass `items` on, counting each as `size(item)` of `total` fits."""
    deadline = time.monotonic() + {"auto": _PATIENCE, True: -1.0, False: float("inf")}[mode]
    done, bar = 0, None
    try:
        for item in items:
            yield item
            done += size(item)
            if bar is not None:
                bar.update(size(item))
            elif time.monotonic() > deadline and (done < total or mode is True):
                from tqdm import tqdm

                bar = tqdm(total=total, initial=done, desc=label, unit="fit", leave=False)
    finally:
        if bar is not None:
            bar.close()
