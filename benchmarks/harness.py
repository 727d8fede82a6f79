"""Timing each tool in a process of its own, so that neither memory nor threads carry over from another."""

import gc
import re
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from joblib.externals.loky import get_reusable_executor

TURNS, TURN_SECONDS = 5, 0.7


class Run(NamedTuple):
    seconds: float
    megabytes: float  # the peak, beyond what the process held before the first call
    quality: Any


def _megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


_state = {}


def _prepare(prepare, *arguments):
    warnings.simplefilter("ignore")
    call, judge = prepare(*arguments)
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")  # Linux then forgets the peak so far.
    held = _megabytes("VmRSS")
    _state.update(call=call, held=held, quality=judge(call()), seconds=[])


def _turn():
    spent = 0
    while spent < TURN_SECONDS:
        start = time.perf_counter()
        _state["call"]()
        _state["seconds"].append(time.perf_counter() - start)
        spent += _state["seconds"][-1]
    return Run(float(np.median(_state["seconds"])), _megabytes("VmHWM") - _state["held"], _state["quality"])


def _finish():
    """A process that ends would otherwise wait five minutes for a peer's idle workers."""
    get_reusable_executor().shutdown(kill_workers=True)


def measure(*jobs, turns=TURNS):
    """A `Run` for each job: a function that returns the call to time and a judge of its result, and its arguments.

    After one warm-up each, the jobs take turns, so that a slow spell of the machine falls on all of them.
    """
    with ExitStack() as stack:
        pools = [stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"))) for _ in jobs]
        for pool, job in zip(pools, jobs, strict=True):
            stack.callback(pool.submit, _finish)
            pool.submit(_prepare, *job).result()
        return [[pool.submit(_turn).result() for pool in pools] for _ in range(turns)][-1]


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def heading(*names):
    print()
    row(*names)
    print("|---" * len(names) + "|")


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"
