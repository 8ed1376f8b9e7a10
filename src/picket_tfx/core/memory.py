"""Memory that the process has freed, handed back to the system."""

import ctypes
import gc
import platform


def release_freed_memory() -> None:
    """glibc keeps what each thread frees for that thread. After XLA's compiler has run, that is hundreds of MB."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
