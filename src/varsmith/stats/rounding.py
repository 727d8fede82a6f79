"""Cuts that people can read and copy."""

import math

import numpy as np

from varsmith.stats.arrays import Floats
from varsmith.stats.jit import kernel

# A cut stays this far, relative to its size, from any observed value that it doesn't equal, and equals one
# only if float32 holds that exactly. So single precision or another order of adding can't change the piece.
_CLEARANCE = 2.0**-22
_TENS = np.array([float(f"1e{power}") for power in range(309)])


@kernel
def roundest(below: float, above: float, clear: bool | np.bool_) -> float:
    """The roundest number from `below` up to, but not including, `above`.

    Without `clear` it may be `below` give or take a rounding error, which is harmless where a shape only bends.
    """
    gap = above - below
    middle = below + gap / 2
    margin = min(_CLEARANCE * max(abs(below), abs(above)), gap / 4)
    # Coarsest first: the power of ten just above the gap holds any rounder number too.
    finest = max(math.floor(math.log10(gap) + 1e-6) - 1, -306)
    for extra, step in ((2, 1.0), (1, 5.0), (1, 1.0), (0, 5.0), (0, 1.0)):
        exponent = min(finest + extra, 308)
        scale = _TENS[abs(exponent)]
        nearest = np.ceil((middle * scale if exponent < 0 else middle / scale) / step - 0.500001)
        for count in (nearest, nearest - 1):
            # Dividing by a power of ten gives the double nearest the decimal; multiplying by 0.1 doesn't.
            value = count * step / scale if exponent < 0 else count * step * scale
            on_it = value == below and np.float32(below) == below if clear else abs(value - below) <= 1e-6 * gap
            if (on_it or value > below + margin) and value < above - margin:
                return value + 0.0  # Adding zero turns -0.0 into 0.0.
    return middle if middle < above else below


def round_between(below: Floats, above: Floats) -> Floats:
    """For each pair of neighbouring values, the roundest cut with `below <= cut < above`."""
    return np.array([roundest(a, b, True) for a, b in zip(below.tolist(), above.tolist(), strict=True)], float)
