"""Where the rows are. A source does one thing: it applies a function to each batch and adds up the results."""

import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import reduce
from itertools import islice
from typing import Any, Protocol, TypeVar

import polars as pl

from varsmith.errors import counted
from varsmith.progress import so_far
from varsmith.stats.threads import thread_count, thread_map

T = TypeVar("T")

BATCH_ROWS = 65_536
_FEW_COLUMNS = 32
POSITION = "\0position"  # A source that isn't `Local` adds this column to each batch: its rows' places in the table.
PASSES = logging.getLogger("varsmith.passes")  # one record for each pass over data that isn't in memory


def add(a: Any, b: Any) -> Any:
    """The sum of two summaries: things with `+`, or lists, tuples or dicts of them."""
    if isinstance(a, dict):
        return a | {key: add(a[key], value) if key in a else value for key, value in b.items()}
    return type(a)(map(add, a, b)) if type(a) in (list, tuple) else a + b


class Source(Protocol):
    @property
    def schema(self) -> dict[str, pl.DataType]: ...

    def total(self, function: Callable[[pl.DataFrame], T], columns: Collection[str]) -> T:
        """One pass: the function of each batch, added up. There is at least one batch."""


class Local(ABC):
    """Rows that this process reads itself, always in the same order."""

    schema: dict[str, pl.DataType]

    @abstractmethod
    def map(self, function: Callable[[pl.DataFrame, int], T], columns: Collection[str]) -> Iterator[T]:
        """The function of each batch and its first row's position, in order. There is at least one batch."""

    def total(self, function: Callable[[pl.DataFrame], T], columns: Collection[str]) -> T:
        return reduce(add, self.map(lambda frame, _: function(frame), columns))


class InMemory(Local):
    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame, self.schema = frame, dict(frame.schema)

    def map(self, function: Callable[[pl.DataFrame, int], T], columns: Collection[str]) -> Iterator[T]:
        if self.frame.height <= BATCH_ROWS:
            return iter([function(self.frame, 0)])
        # Threads wait less for each other on long batches, which few columns allow. An even number shares out better.
        most = BATCH_ROWS * (2 if len(columns) <= _FEW_COLUMNS else 1)
        rows = math.ceil(self.frame.height / (2 * math.ceil(self.frame.height / most / 2)))
        return thread_map(lambda at: function(self.frame.slice(at, rows), at), range(0, self.frame.height, rows))


class Streamed(Local):
    """Rows too many for memory, read again for each pass. `read` takes the columns, or None for all of them."""

    def __init__(self, read: Callable[[Sequence[str] | None], Iterable[pl.DataFrame]]) -> None:
        self._read = read
        self.schema = dict(next(iter(read(None))).schema)

    def map(self, function: Callable[[pl.DataFrame, int], T], columns: Collection[str]) -> Iterator[T]:
        PASSES.debug("A pass over %d columns", len(columns))
        batches = self._numbered(list(columns) or list(self.schema)[:1])
        while group := list(islice(batches, 2 * thread_count())):
            yield from thread_map(lambda batch: function(*batch), group)
            so_far(counted(group[-1][1] + group[-1][0].height, "row"))

    def _numbered(self, columns: Sequence[str]) -> Iterator[tuple[pl.DataFrame, int]]:
        start = 0
        for frame in self._read(columns):
            for offset in range(0, max(frame.height, 1), BATCH_ROWS):
                yield frame.slice(offset, BATCH_ROWS), start + offset
            start += frame.height
