"""Spreading independent pieces of work over the cores."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from varsmith.errors import VarsmithError, quote

T = TypeVar("T")
R = TypeVar("R")

WORTH_THREADS = 40_000  # rows, for work that is all short array operations


def thread_count() -> int:
    """The cores that this process may use, or `VARSMITH_THREADS`."""
    if setting := os.environ.get("VARSMITH_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise VarsmithError(f"VARSMITH_THREADS is {quote(setting)}. Set it to a whole number, 1 or more.")
        return int(setting)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _helpers(count: int, _process: int) -> ThreadPoolExecutor:
    """Threads that are kept from call to call, and with them their warm memory. A forked process needs its own."""
    return ThreadPoolExecutor(count, "varsmith")


def thread_map(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` on all cores, in order. The work must release the GIL to gain from it.

    The calling thread takes any item that no helper has begun, so calls may nest.
    """
    items, threads = list(items), thread_count()
    if min(threads, len(items)) <= 1:
        yield from map(function, items)
        return
    futures: dict[int, Future[R]] = {i: Future() for i in range(len(items))}
    with suppress(RuntimeError):  # Once Python has begun to exit, the calling thread is left to do it all.
        pool = _helpers(threads - 1, os.getpid())
        for i in range(1, len(items)):
            futures[i] = pool.submit(function, items[i])
    unclaimed = iter(range(len(items)))
    try:
        for i in range(len(items)):
            while not futures[i].done() and (own := next(unclaimed, None)) is not None:
                if own in futures and futures[own].cancel():  # That fails if a helper has begun it.
                    futures[own] = _done(function, items[own])
            yield futures.pop(i).result()
    finally:
        for future in futures.values():  # Ctrl-C must not wait for the queue to drain.
            future.cancel()


def map_for(rows: int, least: int = WORTH_THREADS) -> Callable[[Callable[[T], R], Iterable[T]], Iterator[R]]:
    """`thread_map`, or `map` on fewer than `least` rows, where threads would mostly wait for Python's lock."""
    return thread_map if rows >= least else map


def _done(function: Callable[[T], R], item: T) -> "Future[R]":
    """An error waits its turn too, so that the one raised doesn't depend on timing."""
    future: Future[R] = Future()
    try:
        future.set_result(function(item))
    except Exception as error:
        future.set_exception(error)
    return future


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  SciPy brings a BLAS of its own, which must be loaded to be found.

    return ThreadpoolController()


_lock = threading.Lock()
_limits: list[Any] = []


def _aside(function: Callable[[], R]) -> R:
    """threadpoolctl lets only the thread that first set a limit change it, for as long as that thread lives."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread: our own threads fill the cores, and sums keep one order on any machine."""
    controller = _blas()
    with _lock:
        _limits.append(None if _limits else _aside(lambda: controller.limit(limits=1, user_api="blas")))
    try:
        yield
    finally:
        with _lock:
            # Whichever caller leaves last pops the first entry, which remembers the user's own setting.
            if limit := _limits.pop():
                _aside(limit.restore_original_limits)
