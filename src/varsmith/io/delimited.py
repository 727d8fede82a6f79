"""CSV and its relatives, as blocks of cells.

Polars splits a block that is provably regular. Any other block goes through the `csv` module, which is slower
but can say which line is at fault.
"""

import csv
import re
from collections import deque
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from varsmith.errors import VarsmithError, counted, quote
from varsmith.io.cells import Block, Notes, Shortcut, Shortcuts, has_values, nameless
from varsmith.io.header import HEAD_ROWS
from varsmith.io.layout import find_layout
from varsmith.io.options import ReadOptions
from varsmith.io.text import BLOCK_BYTES, text_blocks
from varsmith.stats.threads import thread_map

SLOW_CELLS = 1_000_000
_PART_BYTES = 2**21


class DelimitedFile:
    """A text file as a `Grid`."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self.options, self.origin = path, options, quote(path)
        self.layout = find_layout(self._head(), options, self.origin)
        self.dialect = self.layout.dialect
        self.names, self.unnamed = self.layout.header.names, self.layout.header.unnamed
        self.usual_mark = "." if self.dialect.separator == "," else None

    def blocks(self, shortcuts: Shortcuts, notes: Notes) -> Iterator[Block]:
        notes.decisions += self.layout.remarks
        yield self._block([], [])
        done, header_end, last = 0, self.layout.header.end, self.options.last_line
        with closing(text_blocks(self.path, self.options.encoding)) as texts:
            for text in texts:
                if done < header_end:
                    *above, text = text.split(b"\n", header_end - done)
                    done += len(above)
                if last and done >= last:
                    break
                cells = self._split_regular(text, shortcuts())
                if cells is None:
                    done = yield from self._split_any(text, texts, done, notes)
                else:
                    lines = pl.int_range(done + 1, done + 1 + cells.height, eager=True)
                    yield Block(cells, lines, "line", self.origin)
                    done += cells.height

    def _head(self) -> list[str]:
        lines: list[str] = []
        wanted, size = HEAD_ROWS + (self.options.header_line or 0), 0
        with closing(text_blocks(self.path, self.options.encoding)) as texts:
            for text in texts:
                lines += [line.decode() + "\n" for line in text.split(b"\n", wanted - len(lines))[:-1]]
                size += len(text)
                if len(lines) >= wanted - HEAD_ROWS // 2 or size > BLOCK_BYTES:
                    break
        return lines

    def _split_regular(self, text: bytes, shortcuts: Mapping[str, Shortcut]) -> pl.DataFrame | None:
        separator, mark = self.dialect.separator, self.dialect.quote
        if separator == " " or not text:
            return None
        s, quoted = f"\\x{ord(separator):02x}", mark.encode() in text
        integers = {name for name, shortcut in shortcuts.items() if shortcut.dtype == pl.Int64}
        parts = _in_parts(text) if quoted or integers else []
        value = f"(?:{mark}(?:[^{mark}\n]|{mark}{mark})*{mark}|[^{mark}{s}\n]*)"
        if quoted and not all(_found(rf"\A(?:{value}[{s}\n])*\z", parts)):
            return None
        # Parsing would drop the zeros of 007 unseen.
        if integers and any(_found(f"[{s}\n{mark} \t]0[0-9]+[{s}\n{mark} ]", parts)):
            shortcuts = {name: shortcut for name, shortcut in shortcuts.items() if name not in integers}
        for tried in (shortcuts, {}) if shortcuts else ({},):
            schema = {name: tried[name].dtype if name in tried else pl.String for name in self.names}
            missing = {name: shortcut.missing for name, shortcut in tried.items() if shortcut.missing}
            try:
                cells = pl.read_csv(
                    text,
                    has_header=False,
                    schema=schema,
                    separator=separator,
                    quote_char=mark,
                    null_values=missing or None,
                )
            except (pl.exceptions.PolarsError, OSError):
                continue
            # As nulls, a row of NA would pass for an empty one, or for a note below the table.
            if missing and (cells.width == 1 or not has_values(cells[:, 1:]).all()):
                continue
            # Polars fills a short row without a word, so account for every separator.
            codes = np.frombuffer(text, np.uint8)
            spare = np.count_nonzero(codes == ord(separator)) - cells.height * (cells.width - 1)
            if spare > 0 and quoted:
                texts = (column for column in cells if column.dtype == pl.String)
                spare -= sum(int(nameless(column).str.count_matches(separator, literal=True).sum()) for column in texts)
            return cells if spare == 0 else None
        return None

    def _split_any(self, text: bytes, texts: Iterator[bytes], done: int, notes: Notes) -> Generator[Block, None, int]:
        """Split the text, and further texts while a quoted value runs on. Returns the last line read."""
        waiting = deque(_lines(text))
        record: list[str] = []

        def feed() -> Iterator[str]:
            while waiting:
                record.append(waiting.popleft())
                yield record[-1]
                if not waiting:
                    waiting.extend(_lines(next(texts, b"")))

        reader, last = self.dialect.split(feed()), self.options.last_line
        rows: list[list[str]] = []
        lines: list[int] = []
        while waiting and not (last and done >= last):
            line = done + 1
            try:
                cells = next(reader)
                if len(record) > 1 or (cells and cells[-1].endswith("\n")):
                    list(self.dialect.split(record, strict=True))
            except csv.Error:
                raise VarsmithError(
                    f"Line {line} of {self.origin} has a quotation mark that is never closed, or a value beyond "
                    f"the limit of {csv.field_size_limit():,} characters. Correct that line."
                ) from None
            done += len(record)
            record.clear()
            if len(cells) == len(self.names) or (cells := self._fitted(cells, line, notes)):
                rows.append(cells)
                lines.append(line)
            if len(rows) * len(self.names) >= SLOW_CELLS:
                yield self._block(rows, lines)
                rows, lines = [], []
        yield self._block(rows, lines)
        return done

    def _fitted(self, cells: list[str], line: int, notes: Notes) -> list[str]:
        """A row of the wrong width, cut or filled to the right one, or no cells if it is to be skipped."""
        width = len(self.names)
        fitted = (cells + [""] * width)[:width]
        surplus = any(map(str.strip, cells[width:]))
        named = all(name in self.unnamed for name in self.names[len(cells) :])
        if line in self.options.skip_lines or not any(map(str.strip, cells)) or (len(cells) < width and named):
            return fitted
        if self.options.ragged == "skip" or (self.options.ragged == "fill" and not surplus):
            notes.ragged_rows += 1
            return [] if self.options.ragged == "skip" else fitted
        if len(cells) > width:
            fix = "Put quotes around a value that holds the separator, or leave such rows out (--ragged skip)."
        else:
            fix = (
                "Leave such rows out (--ragged skip), fill them with missing values (--ragged fill), or, if "
                f"the table has ended, say so (--last-line {line - 1})."
            )
        raise VarsmithError(
            f"Line {line} of {self.origin} has {counted(len(cells), 'value')}, but the header has {width:,}: "
            f"{quote(self.dialect.separator.join(cells))}. {fix}"
        )

    def _block(self, rows: list[list[str]], lines: list[int]) -> Block:
        columns = zip(*rows, strict=True) if rows else [()] * len(self.names)
        cells = {name: pl.Series(values, dtype=pl.String) for name, values in zip(self.names, columns, strict=True)}
        return Block(pl.DataFrame(cells), pl.Series(lines, dtype=pl.Int64), "line", self.origin)


def _in_parts(text: bytes) -> list[pl.Series]:
    """Runs of whole lines, each after a line end, for threads to search."""
    ends = sorted({text.find(b"\n", at) + 1 for at in range(_PART_BYTES, len(text), _PART_BYTES)} | {0, len(text)})
    return list(
        thread_map(lambda span: pl.Series([b"\n" + memoryview(text)[slice(*span)]]).cast(pl.String), pairwise(ends))
    )


def _found(pattern: str, parts: list[pl.Series]) -> Iterator[bool]:
    return thread_map(lambda part: part.str.contains(pattern).item(), parts)


def _lines(text: bytes) -> list[str]:
    return re.findall(".*\n", text.decode())
