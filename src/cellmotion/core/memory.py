"""Handing freed memory back to the system."""

import ctypes
import platform


def release_freed_memory() -> None:
    """Call between stages of a long job.

    glibc keeps what was freed for the next request of the same thread. The next stage seldom fits into those holes, so
    without this, the peaks of the stages would add up. Other systems' allocators give memory back unasked.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
