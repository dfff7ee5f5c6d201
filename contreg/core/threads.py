"""How the cores are used.

BLAS spreads one product or decomposition over its threads, which pays only for large ones. On
small ones the threads cost more than they save, most of all when the pools of NumPy and SciPy
take turns and each spins while the other works. Many small tasks therefore get a thread each, and
BLAS gets one. There are never more threads than BLAS was allowed, so OPENBLAS_NUM_THREADS,
threadpoolctl and joblib govern these too.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_LARGE = 2e8  # multiplications, from which one decomposition gains from several threads
_MOST_WORKERS = 4  # more would mostly wait for the interpreter's lock


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _Limit:
    """The limit holds for the whole process, so the last thread to need it must lift it."""

    def __init__(self) -> None:
        self._lock, self._holders = threading.Lock(), 0
        self._limiter: Any = None

    @contextmanager
    def held(self) -> Iterator[int]:
        """Keep BLAS to one thread, and give the number that it had."""
        with self._lock:
            if not self._holders:
                self._limiter = _blas().limit(limits=1)
            self._holders += 1
            allowed = self._limiter.get_original_num_threads().get("blas") or 1
        try:
            yield allowed
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limiter.restore_original_limits()


_LIMIT, _THIS_THREAD = _Limit(), threading.local()


def blas_for(multiplications: float) -> AbstractContextManager[Any]:
    """Keep BLAS to one thread, unless each call is about this much work and that is a lot."""
    return nullcontext() if multiplications >= _LARGE else _LIMIT.held()


def _as_worker() -> None:
    _THIS_THREAD.is_worker = True


def in_threads(task: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Map in order. Only a few results are ever waiting, so memory stays bounded."""
    items = list(items)
    if len(items) < 2 or getattr(_THIS_THREAD, "is_worker", False):
        yield from map(task, items)
        return
    with _LIMIT.held() as allowed:
        workers = min(allowed, _MOST_WORKERS, len(items))
        if workers == 1:
            yield from map(task, items)
            return
        with ThreadPoolExecutor(workers, initializer=_as_worker) as pool:
            running = deque(pool.submit(task, item) for item in items[:workers])
            for item in items[workers:]:
                running.append(pool.submit(task, item))
                yield running.popleft().result()
            while running:
                yield running.popleft().result()
