"""The final GLM's design over all the development rows, which is only ever held as each row's slots."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import pairwise
from typing import TypeVar

import numpy as np

from varsmith.engines.study import Rows, Sample, Study, add
from varsmith.masks.layout import Layout
from varsmith.model.evaluate import Program
from varsmith.stats.arrays import Floats, Ints, read_only
from varsmith.stats.families import Family
from varsmith.stats.glm import Moments
from varsmith.stats.piece_kernels import AllSlots, add_lines, crossed_lines, place, power_totals
from varsmith.stats.threads import thread_map

T = TypeVar("T")

_CHUNK = 16_384  # rows
_SLACK = 0.03  # in any one variable's contribution


@dataclass(frozen=True)
class _Placed:
    """Some rows, in the terms of `stats/piece_kernels.py`."""

    slots: AllSlots
    past: Floats
    first: int
    y: Floats
    weight: Floats
    offset: Floats

    def totals(self, values: Floats, size: int) -> Floats:
        return power_totals(self.slots, self.past, self.first, values, size)


class Design:
    def __init__(self, study: Study, sample: Sample, layouts: Sequence[Layout]) -> None:
        self.study, self.sample = study, sample
        # The intercept comes first, as a variable with one slot.
        self._base = np.cumsum([0, 1, *(layout.size for layout in layouts)])
        self._firsts = np.cumsum([0, 1, *(len(layout.parts) for layout in layouts)])
        self._lines = np.zeros((self._firsts[-1], self._base[-1], 2))
        self._lines[0, 0, 0] = 1
        for layout, j, s in zip(layouts, self._firsts[1:], self._base[1:], strict=False):
            self._lines[j : j + len(layout.parts), s : s + layout.size] = np.dstack([layout.constants, layout.slopes])
        # Unless the analyst asked for some variable, the Newton steps need only be nearly exact.
        self.asked = any(layout.candidate.mask.required for layout in layouts)
        self._grams: dict[bool, tuple[Floats, Floats]] = {}
        program = Program([e for layout in layouts for e in layout.blank.slot_and_value(layout.candidate.definition)])
        self._columns, self._place = program.columns, partial(_place, program, [x.origin for x in layouts], self._base)
        self._placed = list(self._place(sample))

    def total(self, function: Callable[[_Placed], T], sampled: bool = False) -> T:
        """The function of all the development rows, or of the sample that stands for them."""
        if sampled or self.sample.complete:
            return reduce(add, thread_map(function, self._placed))
        placed = self._place
        return self.study.total(lambda rows: reduce(add, map(function, placed(rows))), self._columns)

    def census(self) -> list[Floats]:
        """For each variable and slot: the rows, weight, outcome, and the weighted sums of `past` and its square."""
        size = self._base[-1]

        def visit(rows: _Placed) -> Floats:
            weight, first, second, count = rows.totals(rows.weight, size).T
            outcome = rows.totals(rows.weight * rows.y, size)[:, 0]
            return np.array([count, weight, outcome, first, second])

        return np.split(self.total(visit), self._base[1:], axis=1)[1:-1]

    def moments(self, beta: Floats, sampled: bool = False) -> Moments:
        """X'WX is most of the work, and is made again only if the rows' weights have moved far enough to matter."""
        family, sums = self.study.family, partial(_moments, self._lines, self._base, self._firsts, beta)
        if sampled in self._grams:
            then, gram = self._grams[sampled]
            moved = np.abs((beta - then) @ self._lines[..., 0]).max()
            if family.constant_information or (moved < _SLACK and not self.asked):
                return replace(self.total(partial(sums, family, False), sampled), gram=gram)
        moments = self.total(partial(sums, family, True), sampled)
        self._grams[sampled] = beta, moments.gram
        return moments


def _place(program: Program, origins: Sequence[Floats], base: Ints, rows: Rows) -> Iterator[_Placed]:
    count, results = len(rows.y), program.run(rows.columns)
    shape = len(origins) + 1, count + 24  # Variables that lie a power of two apart would crowd each other in the cache.
    slots, past = np.empty(shape, np.uint32), np.empty(shape)
    slots[0] = past[0] = 0
    for v, origin in enumerate(origins, 1):
        place(next(results), read_only(next(results)), origin, base[v], slots[v], past[v])
    for first, last in pairwise(np.linspace(0, count, count // _CHUNK + 2, dtype=int)):
        yield _Placed(slots, past, first, rows.y[first:last], rows.weight[first:last], rows.offset[first:last])


def _moments(
    lines: Floats, base: Ints, firsts: Ints, beta: Floats, family: Family, curved: bool, rows: _Placed
) -> Moments:
    """Unless `curved`, its `gram` is left empty."""
    flat, eta = lines.reshape(len(beta), -1), rows.offset.copy()
    add_lines(rows.slots, rows.past, rows.first, (beta @ flat).reshape(-1, 2), eta)

    def gram(weight: Floats) -> Floats:
        if not curved:
            return np.empty(0)
        crossed = crossed_lines(rows.slots, rows.past, rows.first, weight, lines, base, firsts)
        half = crossed.reshape(flat.shape) @ flat.T
        return half + half.T

    return Moments.at(eta, family, rows.y, rows.weight, gram, lambda r: flat @ rows.totals(r, base[-1])[:, :2].ravel())
