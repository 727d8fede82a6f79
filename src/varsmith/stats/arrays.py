"""The kinds of array that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

# Until glibc has seen a large block freed, it hands memory back to the system after almost every temporary array, and
# fetching it again takes up to a third of a small job. This block is never touched, so it costs nothing.
np.empty(2**25 - 2**16, np.uint8)


def read_only(values: NDArray[Any]) -> NDArray[Any]:
    """Contiguous and not to be written to, so that one compiled kernel serves Polars' arrays and our own."""
    frozen = np.ascontiguousarray(values).view()
    frozen.flags.writeable = False
    return frozen
