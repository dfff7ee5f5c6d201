"""Refuse work that cannot fit in memory, before the machine starts to swap."""

import os
import sys
from functools import cache


@cache
def physical_memory() -> int:
    """Return the machine's memory in bytes."""
    if sys.platform == "win32":
        import ctypes

        kilobytes = ctypes.c_ulonglong()
        ctypes.windll.kernel32.GetPhysicallyInstalledSystemMemory(ctypes.byref(kilobytes))
        return kilobytes.value * 1024 or sys.maxsize  # Some virtual machines do not say.
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def check_memory(nbytes: float, what: str, remedy: str) -> None:
    """Raise a MemoryError if `nbytes` is more than the machine has.

    Parameters
    ----------
    nbytes : float
        The size of what is about to be allocated.
    what : str
        Its description, as the subject of a sentence.
    remedy : str
        A sentence that says how to ask for less.
    """
    limit = physical_memory()
    if nbytes > limit:
        raise MemoryError(
            f"{what[:1].upper()}{what[1:]} would need {nbytes / 1e9:,.1f} GB, "
            f"and this machine has {limit / 1e9:,.1f} GB. {remedy}"
        )
