"""Compiling the kernels. Only modules that learn import this, so scoring never loads Numba.

A new install waits for this, so kernels keep to plain loops: one `argsort` or assignment to a slice costs a second. A
constant passed from one kernel to another is written `plain(0)`, or the second is compiled again for that value.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from varsmith.progress import meanwhile

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be regrouped, which lets them use vector instructions. NaN and infinity keep their meaning.
_REGROUP = {"reassoc", "contract", "nsz"}

plain = cast(Callable[[int], int], np.int64)

# Until glibc has seen a large block freed, it hands memory back to the system after almost every temporary array, and
# fetching it again takes up to a third of a small job. This block is never touched, so it costs nothing.
np.empty(2**25 - 2**16, np.uint8)


def _compile(function: F, **options: Any) -> F:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher = numba.njit(**options)(function)
    # Sent to Spark's executors by name, a kernel comes from their cache. Numba would send a copy to compile afresh.
    dispatcher.__reduce_ex__ = lambda _: function.__name__
    with suppress(RuntimeError):  # A read-only install with no home folder has nowhere to keep a cache.
        dispatcher.enable_caching()
    return cast(F, dispatcher)


class _Announcer(event.Listener):
    def on_start(self, started: Any) -> None:
        function = started.data["dispatcher"].py_func
        if function.__module__.startswith("varsmith."):
            name = function.__name__.strip("_").replace("_", " ")
            meanwhile(f"Compiling for this machine, which happens once: {name}")

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


def kernel(function: F) -> F:
    """Compile with exact IEEE arithmetic, releasing the GIL."""
    return _compile(function)


def summing_kernel(function: F) -> F:
    """Compile a kernel whose sums may be added in another order.

    Call it only from Python or from its like. In an exact kernel, a fresh and a cached copy can round differently.
    """
    return _compile(function, fastmath=_REGROUP)
