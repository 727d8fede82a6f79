"""The kinds of array that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def read_only(values: NDArray[Any]) -> NDArray[Any]:
    """Contiguous and not to be written to, so that one compiled kernel serves Polars' arrays and our own."""
    frozen = np.ascontiguousarray(values).view()
    frozen.flags.writeable = False
    return frozen
