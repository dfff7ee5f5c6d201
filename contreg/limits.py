"""Refuse at once what cannot fit in memory."""

from __future__ import annotations

import os


def check_memory(nbytes: float, what: str, remedy: str) -> None:
    """Raise a MemoryError if `what` needs more than the machine has."""
    limit = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if nbytes > limit:
        raise MemoryError(f"{what} needs {nbytes / 1e9:,.1f} GB of {limit / 1e9:,.1f}. {remedy}")
