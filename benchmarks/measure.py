"""Timing, and running cases in processes of their own."""

import multiprocessing
import re
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd


def timed(work, *arguments):
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def peak_gigabytes(children=False):
    """Of this process, or of its largest child, on Linux. Its own `ru_maxrss` would start from its parent's."""
    if children:
        return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 2**20


def reset_peak():
    Path("/proc/self/clear_refs").write_text("5")


def line(what, seconds, peer="", peer_seconds=float("nan")):
    return {
        "what": what,
        "seconds": seconds,
        "peak GB": peak_gigabytes(),
        "peer": peer,
        "speed": peer_seconds / seconds,
    }


def alone(work, *arguments):
    """In a fresh process, so that nothing is compiled or cached beforehand."""
    with _pool(1) as pool:
        return pool.submit(work, *arguments).result()


def gathered(work, cases, jobs):
    """A frame of the lines that `work(*case)` returns for each case. Only for work that is not timed."""
    with _pool(jobs) as pool:
        return pd.DataFrame([line for lines in pool.map(work, *zip(*cases, strict=True)) for line in lines])


def show(title, table):
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)


def _pool(jobs):
    return ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), warnings.simplefilter, ("ignore",))
