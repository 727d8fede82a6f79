"""Turning what a user passes as data into a source of rows, with dates read and long tables pivoted."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import itemgetter
from typing import Any

import polars as pl

from varsmith.api.settings import Access
from varsmith.engines.source import BATCH_ROWS, InMemory, Source, Streamed
from varsmith.engines.spool import spooled
from varsmith.errors import counted, listing, quote, require_columns
from varsmith.io.batches import is_large, read_batches
from varsmith.io.dates import as_dates
from varsmith.io.frames import is_spark
from varsmith.io.options import ReadOptions
from varsmith.io.paths import find_files, is_location
from varsmith.io.tables import UNTYPED, as_table, column_names
from varsmith.model.fitted import Fitted
from varsmith.model.history import History
from varsmith.model.spec import Spec
from varsmith.progress import doing, so_far

STREAMED_ROWS = 4 * BATCH_ROWS
_STREAMED_CELLS = 2**22  # rows x columns, before the rows are rounded up to a power of two
BLOCK_CELLS = 2**25  # observations x periods pivoted at once. The long table is read again for each such block.
_LONG_ROWS = 32 * BATCH_ROWS


@dataclass(frozen=True)
class Wanted:
    """What a call needs of the observations."""

    spec: Spec
    histories: Sequence[History]  # the long ones to pivot
    dates: Collection[str]
    hints: dict[str, Any] = field(default_factory=dict)  # for `as_table`
    required: Collection[str] = ()
    strict: bool = False

    @classmethod
    def to_learn(cls, spec: Spec, columns: Collection[str] | None = None) -> "Wanted":
        long = [history for history in spec.histories if history.table]
        numeric = [c for history in spec.histories if history.columns for c in spec.history_columns(history)]
        numeric += filter(None, (spec.weight, spec.exposure, spec.offset))
        dates = [name for name in (spec.date, *(history.opened for history in long)) if name]
        ignore = [*spec.exclude, *dates, *filter(None, [spec.key])]
        return cls(spec, long, dates, {"numeric": numeric, "ignore": ignore, "columns": columns}, strict=True)

    @classmethod
    def to_score(cls, fitted: Fitted, others: Collection[str] = ()) -> "Wanted":
        """`others` are read too, if the data has them, but nothing in them can stop the scoring."""
        spec, long = fitted.spec, fitted.long_histories
        dates = [name for name in (spec.date, *(history.opened for history in long)) if name and long]
        joined = [str(spec.key), *dates] if long else []
        kinds = {kind: [name for name, own in fitted.inputs.items() if own == kind] for kind in ("text", "number")}
        required = [*fitted.inputs, *joined]
        hints = {"text": kinds["text"], "numeric": kinds["number"], "columns": [*required, *others]}
        ignore = [name for name in (*joined, *others) if name not in fitted.inputs]
        return cls(spec, long, dates, hints | {"ignore": ignore}, required)

    @classmethod
    def to_monitor(cls, fitted: Fitted) -> "Wanted":
        spec = fitted.spec
        wanted = cls.to_score(fitted, [*filter(None, (spec.target, spec.weight, spec.key, spec.date)), *spec.segment])
        ignore = [name for name in wanted.hints["ignore"] if name not in (spec.target, spec.weight)]
        return replace(
            wanted, dates=[*wanted.dates, *filter(None, [spec.date])], hints=wanted.hints | {"ignore": ignore}
        )

    def batches(self, data: Any, access: Access) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """The rows as they are read, and as the model reads them: whole, unless they are too many to hold."""
        if not self.histories:
            for frame in self._read(data, access):
                yield frame, _with_dates(frame, self.dates, access)
            return
        from varsmith.engines.pivot import pivot_block, require_found

        block = max(BLOCK_CELLS // sum(history.periods + 2 for history in self.histories), 1)
        read, found, rows, keys = partial(self._read_long, access), Counter[str](), 0, pl.Series()
        for frame in self._read(data, access, block):
            for part in frame.iter_slices(block) if is_location(data) and frame.height else [frame]:
                dated = _with_dates(part, self.dates, access)
                columns, own = pivot_block(dated, self.histories, self.spec, read)
                found, rows, keys = found | Counter(own), rows + part.height, keys if rows else part[str(self.spec.key)]
                yield part, dated.with_columns(columns)
                del columns
        require_found(found, self.histories, self.spec, rows, lambda: keys, read, self.strict)

    def source(self, data: Any, access: Access) -> Source:
        doing("Reading the data")
        if is_spark(data):
            from varsmith.api.on_spark import spark_source

            require_columns(self.required, data.columns)
            return spark_source(data, access, self.spec, self.histories, self.hints["columns"], self.dates, self.strict)
        if not self.histories and is_location(data) and find_files(data).kind not in UNTYPED and is_large(data):
            return Streamed(partial(self._read_again, data, access))
        # Text is slow to parse, a pivot is slow to make, and a LazyFrame's rows may come in another order each time.
        frames = map(itemgetter(1), self.batches(data, access))
        several = is_large(data) or (self.histories and is_location(data))
        return spooled(frames) if several else InMemory(*frames)

    def _read(self, data: Any, access: Access, rows: int | None = None) -> Iterator[pl.DataFrame]:
        for frame in _frames(data, access.options, self.hints, rows):
            if not set(frame.columns).issuperset(self.required):
                require_columns(self.required, column_names(data, access.options))
            yield frame

    def _read_again(self, data: Any, access: Access, columns: Sequence[str] | None) -> Iterator[pl.DataFrame]:
        narrow = self if columns is None else replace(self, hints=self.hints | {"columns": columns}, required=())
        return (_with_dates(frame, self.dates, access) for frame in narrow._read(data, access))

    def _read_long(self, access: Access, name: str, columns: list[str], dates: list[str]) -> Iterator[pl.DataFrame]:
        table, options = access.table(name), access.options.for_other_tables()
        doing(f"Reading table {quote(name)}")
        require_columns(columns, column_names(table, options), f"in table {quote(name)}")
        values = [history.value for history in self.histories if history.table == name and history.value]
        hints = {"columns": columns, "numeric": values, "ignore": [c for c in columns if c not in values]}
        rows = 0
        for part in _frames(table, options, hints, _LONG_ROWS):
            yield _with_dates(part, dates, access)
            so_far(counted(rows := rows + part.height, "row"))


def _frames(data: Any, options: ReadOptions, hints: dict[str, Any], rows: int | None) -> Iterable[pl.DataFrame]:
    """Large data in batches of `rows`, or by default of fewer rows the more columns there are."""
    if not is_large(data):
        return [as_table(data, options, **hints)]
    width = len(hints["columns"] or column_names(data, options))
    rows = rows or min(STREAMED_ROWS, 2 ** (_STREAMED_CELLS // max(width, 1)).bit_length())
    return read_batches(data, options, rows=rows, **hints)


def _with_dates(frame: pl.DataFrame, names: Collection[str], access: Access) -> pl.DataFrame:
    if not names:
        return frame
    present = [name for name in dict.fromkeys(names) if name in frame.columns]
    return frame.with_columns(as_dates(frame[name], access.options.date_format) for name in present)


def open_to_learn(data: Any, spec: Spec, access: Access, histories_only: bool = False) -> tuple[Source, Spec]:
    """The source, and the spec checked against its columns."""
    spec = spec.among(column_names(data, access.options))
    _echo_histories(spec)
    needed = [*spec.roles, *(column for history in spec.histories for column in spec.history_columns(history))]
    return Wanted.to_learn(spec, needed if histories_only else None).source(data, access), spec


def _echo_histories(spec: Spec) -> None:
    """Say which columns each range turned out to be, while there is still time to stop."""
    for history in spec.histories:
        if columns := history.newest_first or history.oldest_first:
            shown = listing(columns) if len(columns) <= 6 else f"{listing(columns[:3])} ... {listing(columns[-2:])}"
            order = "newest" if history.newest_first else "oldest"
            logging.getLogger("varsmith").info(
                f"History {history.name}, {order} first: {shown} ({len(columns)} periods)"
            )
