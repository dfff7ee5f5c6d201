"""Clocks, memory gauges and tables for the benchmarks.

A time is the best of several runs, since whatever else the machine does can only add to it.
"""

import os
import platform
import time
import tracemalloc
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

Row = dict[str, str]

# NumPy and SciPy each have a BLAS pool whose threads spin for a while after a call, and would
# take cores from the next contestant.
PAUSE = 0.2
REPEAT_FOR = 0.5
TOLERANCE = 1e-6
MISSED = "**no**"
DISAGREES = "**disagrees**"


@dataclass(frozen=True)
class Timing:
    """How long a contestant took and what it answered."""

    name: str
    seconds: float
    answer: Any = None
    peak_bytes: int | None = None


def clock(
    name: str, work: Callable[..., Any], fresh: Callable[[], tuple] = tuple, *, once: bool = False
) -> Timing:
    """Time ``work(*fresh())`` without `fresh`, which keeps cached results out of later runs."""
    time.sleep(PAUSE)
    times = []
    began = time.perf_counter()
    while True:
        arguments = fresh()
        start = time.perf_counter()
        answer = work(*arguments)
        end = time.perf_counter()
        times.append(end - start)
        # The first run may have paid for imports or for fresh memory, so it never stands alone.
        if once or (len(times) > 1 and end - began > REPEAT_FOR):
            return Timing(name, min(times), answer)


def profile(work: Callable[..., Any], fresh: Callable[[], tuple] = tuple) -> Timing:
    """Time a contreg call, then trace its allocations in a further run, as tracing is slow."""
    timing = clock("contreg", work, fresh)
    arguments = fresh()
    tracemalloc.start()
    work(*arguments)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return replace(timing, peak_bytes=peak)


def versus(work: str, ours: Timing, peer: Timing, limit: float | None = None) -> Row:
    """Compare times, with `limit` the highest ratio allowed, and answers if the peer has one."""
    ratio = ours.seconds / peer.seconds
    row = {
        "Work": work,
        "contreg": duration(ours.seconds),
        "Against": peer.name,
        "Its time": duration(peer.seconds),
        "Ratio": f"{ratio:.3g}",
    }
    if limit is not None:
        row |= verdict(ratio, limit)
    if peer.answer is not None:
        gap = np.max(np.abs(ours.answer - peer.answer)) / np.max(np.abs(peer.answer))
        row["Difference"] = f"{gap:.0e}" if gap <= TOLERANCE else f"{gap:.0e} {DISAGREES}"
    if ours.peak_bytes is not None:
        row["Peak"] = megabytes(ours.peak_bytes)
    return row


def verdict(value: float, limit: float) -> Row:
    """Give the cells that say whether a value is within its limit."""
    return {"Target": f"≤ {limit:.4g}", "Met": "yes" if value <= limit else MISSED}


def duration(seconds: float) -> str:
    """Write a time to three digits."""
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{1000 * seconds:.3g} ms"


def megabytes(size: float) -> str:
    """Write a number of bytes."""
    return f"{size / 1e6:,.1f} MB"


def markdown(rows: Iterable[Mapping[str, str]]) -> str:
    """Lay out a table that also reads well as plain text; a missing cell stays empty."""
    rows = list(rows)
    header = list(dict.fromkeys(column for row in rows for column in row))
    cells = [header, *([row.get(column, "") for column in header] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in cells)


def machine(*packages: str) -> str:
    """Describe the hardware and the versions that a table was measured with."""
    processor = platform.processor() or platform.machine()
    if (cpuinfo := Path("/proc/cpuinfo")).exists():
        models = (line for line in cpuinfo.read_text().splitlines() if "model name" in line)
        processor = next(models, processor).split(": ")[-1]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    threads = os.environ.get("OPENBLAS_NUM_THREADS", "unset")
    versions = ", ".join(f"{p} {version(p)}" for p in ("numpy", "scipy", "pandas", *packages))
    return (
        f"{processor}, {os.cpu_count()} cores, {memory:.0f} GiB, {platform.system()}; "
        f"OPENBLAS_NUM_THREADS {threads}.\nPython {platform.python_version()}, {versions}."
    )
