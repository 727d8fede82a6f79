"""Cells as a text file or a sheet has them, before each column's type is known."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

import polars as pl

from varsmith.errors import counted, quote
from varsmith.io.options import ReadOptions

PADDING = " \t\n\r\0\u00a0\u202f\u2009\u3000\u200b\ufeff"
# What a spreadsheet would run. An id such as -Ab3 or a range such as -5+ is not among it.
FORMULA = r"\s*(?:=|[-+@](?s:.*)[(|!])"
TOTAL = r"(?i)^(?:(?:grand )?totals?|sum|summe|gesamt|totaal|totale):?$"
_END = pl.Series(["x"])


class Shortcut(NamedTuple):
    """A column may be parsed straight into numbers, which is faster."""

    dtype: type[pl.DataType]
    missing: str | None  # the word that it has for no value, such as NA


Shortcuts = Callable[[], Mapping[str, Shortcut]]  # asked before each block


@dataclass(frozen=True)
class Block:
    """Some rows of a table, with the line or sheet row of each."""

    cells: pl.DataFrame
    lines: pl.Series
    unit: str
    origin: str

    def place(self, line: int) -> str:
        return f"{self.unit} {line} of {self.origin}"

    def filter(self, keep: pl.Series) -> "Block":
        return self if keep.all() else replace(self, cells=self.cells.filter(keep), lines=self.lines.filter(keep))


@dataclass
class Notes:
    """What was decided where that wasn't plain."""

    decisions: list[str] = field(default_factory=list)
    empty_rows: int = 0
    ragged_rows: int = 0

    def phrases(self, options: ReadOptions) -> list[str]:
        done = "skipped" if options.ragged == "skip" else "filled"
        return [
            *dict.fromkeys(self.decisions),
            *([f"{counted(self.empty_rows, 'empty row')} skipped"] if self.empty_rows else []),
            *([f"{counted(self.ragged_rows, 'ragged row')} {done}"] if self.ragged_rows else []),
        ]


class Grid(Protocol):
    """A text file or a sheet whose header has been found."""

    names: list[str]
    unnamed: frozenset[str]
    usual_mark: str | None
    """The decimal mark to assume when no value shows it."""

    def blocks(self, shortcuts: Shortcuts, notes: Notes) -> Iterator[Block]:
        """The rows below the header, in at least one block."""


def nameless(column: pl.Series) -> pl.Series:
    """The column safe to work on: Polars takes a name such as ^x$ for a pattern, even in a series' methods."""
    return column.alias("")


def as_text(values: pl.Series) -> pl.Series:
    """Values as text, a whole number being the same whether it was stored as a float or not."""
    if values.dtype.is_float():
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return values.cast(pl.String)


def tidy(values: pl.Series, missing: Collection[str] = ()) -> pl.Series:
    """Text without padding, in one Unicode form, and null where it is blank or one of the `missing` words."""
    # One search of all the values joined is several times faster than one of each.
    if pl.concat([_END, values, _END]).str.join("|").str.contains(r"[^ -~]|\|[ '|]| \|").item():
        values = values.str.strip_chars(PADDING).str.normalize("NFC").str.replace(f"^'({FORMULA})", "${1}")
        values = values.str.replace_all("\u00a0", " ", literal=True).replace("", None)
    return without(values, missing)


def without(values: pl.Series, missing: Collection[str]) -> pl.Series:
    """Text or numbers, with null for the `missing` words. Among numbers, -999 also stands for -999.0."""
    if not missing or not (values.dtype == pl.String or values.dtype.is_numeric()):
        return values
    words = pl.Series(list(missing), dtype=pl.String)
    if values.dtype != pl.String:
        words = words.str.replace(r"\.0*$", "").cast(values.dtype, strict=False).drop_nulls()
    return values.set(values.is_in(words.implode()).fill_null(False), None)


def data_rows(blocks: Iterable[Block], options: ReadOptions, notes: Notes) -> Iterator[Block]:
    """One file's blocks without the rows that aren't data: empty ones, and totals and notes at the end."""
    held = None
    for block in blocks:
        if options.skip_lines:
            block = block.filter(~block.lines.is_in(options.skip_lines))
        if options.last_line:
            block = block.filter(block.lines <= options.last_line)
        # In a table of one column, an empty row is how a missing value is written.
        if block.cells.width > 1:
            rows = len(block.lines)
            block = block.filter(has_values(block.cells))
            notes.empty_rows += rows - len(block.lines)
        if held is None or len(block.lines):
            if held is not None and len(held.lines):
                yield held
            held = block
    if held is not None:
        yield held if options.last_line else _without_footer(held, notes)


def has_values(cells: pl.DataFrame) -> pl.Series:
    found = pl.repeat(False, cells.height, eager=True)
    for column in map(nameless, cells):
        # A row of dashes, as under the names in a database's printout, is as good as empty.
        filled = column.str.contains(f"[^-{PADDING}]") if column.dtype == pl.String else column.is_not_null()
        found |= filled.fill_null(False)
        if found.all():
            break
    return found


def _without_footer(block: Block, notes: Notes) -> Block:
    cells, lines = block.cells, block.lines
    if cells.is_empty():
        return block
    if cells.width == 1:
        filled = lines.filter(has_values(cells))
        return block.filter(lines <= (filled[-1] if len(filled) else 0))
    first = tidy(nameless(cells.to_series()).cast(pl.String))
    # Notes are prose in the first column only, and an empty row sets them off from the table.
    wide = has_values(cells[:, 1:]).arg_true()
    end = len(lines)
    if len(wide) and end - 20 <= (after := wide[-1] + 1) < end and lines[after] > lines[after - 1] + 1:
        prose = first.slice(after).str.contains(r"\pL{2}[ :]")
        if prose.any():
            notes.decisions.append(f"notes from {block.unit} {lines[after]} on left out")
            end = after
    if end > 2 and first.slice(end - 1, 1).str.contains(TOTAL).any() and (first == first[end - 1]).sum() == 1:
        end -= 1
        notes.decisions.append(f"{block.unit} {lines[end]} ({quote(first[end])}) left out")
    return block.filter(lines <= lines[end - 1])
