"""From the evidence on a column to its type, or to the question that the user has to answer."""

from dataclasses import dataclass

import polars as pl

from varsmith.errors import VarsmithError, counted, listing, quote
from varsmith.io.cells import Shortcut, as_text, nameless, tidy, without
from varsmith.io.dates import readings
from varsmith.io.evidence import EXAMPLES, NUMBERS, WORDS, Evidence, to_timestamps
from varsmith.io.numerals import OTHER_MARK, to_numbers
from varsmith.io.options import ReadOptions, flag


@dataclass(frozen=True)
class Plan:
    """How to turn a column's cells into values."""

    dtype: type[pl.DataType]
    mark: str = "."
    date_format: str = ""
    shortcut: Shortcut | None = None
    remark: str = ""
    """What the user should hear about it; columns with the same remark are listed together."""

    def apply(self, cells: pl.Series, options: ReadOptions) -> pl.Series:
        return self._values(nameless(cells), options).alias(cells.name)

    def _values(self, cells: pl.Series, options: ReadOptions) -> pl.Series:
        if self.dtype == pl.Null:
            return pl.Series(dtype=pl.Null).extend_constant(None, len(cells))
        if self.dtype.is_numeric():
            if cells.dtype == pl.String:
                cells = to_numbers(tidy(cells, options.missing), self.mark, self.dtype)
            elif cells.dtype.is_float():
                cells = cells.fill_nan(None)
            return without(cells.cast(self.dtype), options.missing)
        values = tidy(as_text(cells), options.missing)
        if self.dtype == pl.String:
            return values
        if self.dtype == pl.Datetime:
            return to_timestamps(values)
        distinct = values.drop_nulls().unique()
        if self.dtype == pl.Boolean:
            meanings = distinct.str.to_lowercase().replace_strict({"true": 1, "false": 0}, default=None)
        else:
            meanings = readings(distinct, [self.date_format]).get(self.date_format, distinct.clear(len(distinct)))
        dtype = self.dtype
        return values.replace_strict(distinct, meanings.cast(dtype), default=None, return_dtype=dtype).cast(dtype)


TEXT = Plan(pl.String)


def shown_mark(column: Evidence) -> str | None:
    """The decimal mark that a column of numbers shows beyond doubt."""
    marks = [mark for mark in ".," if mark in column.seen]
    return marks[0] if len(marks) == 1 and not column.count(*WORDS) else None


def decide(name: str, column: Evidence, file_mark: str | None, numeric: bool) -> Plan:
    """The plan for a column. `file_mark` is what the other columns show; `numeric` rules out text."""
    numbers, words = column.count(*NUMBERS), column.count(*WORDS)
    if not numbers and not words:
        return Plan(pl.Float64 if numeric else pl.Null)
    if not numbers and "word" not in column.seen:
        return Plan(pl.Boolean)
    if words and (numeric or _has_strays(column)):
        raise _strays(name, column, numeric)
    if words:
        mixed = numbers >= words or (numbers and len(column.examples(*WORDS)) <= 3)
        return Plan(pl.String, remark="numbers and words, so text") if mixed else _text(column)
    if column.digits_only and not numeric:
        if column.padded:
            return Plan(pl.String, remark="leading zeros, so text")
        if column.fractional and any(len(value) > 18 for value in column.examples("number")):
            return Plan(pl.String, remark="too long for integers, so text")
    _check_units(name, column)
    mark = _mark(name, column, file_mark)
    remarks = {
        "decimal comma": mark == "," and column.count(",", "either"),
        "commas between thousands": mark == "." and any("," in v for v in column.examples("either")),
        "percentages as fractions": "%" in column.units,
        f"{listing(sorted(column.examples('missing')), 3)} as missing": "missing" in column.seen,
    }
    remark = ", ".join(text for text, applies in remarks.items() if applies)
    dtype = pl.Float64 if mark in column.fractional else pl.Int64
    shortcut = column.shortcut()
    return Plan(dtype, mark, shortcut=shortcut if shortcut and shortcut.dtype == dtype else None, remark=remark)


def _text(column: Evidence) -> Plan:
    formats = column.date_formats or []
    if column.count(*NUMBERS) or not formats:
        return TEXT
    if column.timed:
        return Plan(pl.Datetime)
    if formats[0] == column.options.date_format:
        return Plan(pl.Date, date_format=formats[0])
    # Dates that could be read two ways stay text, and are refused only if something needs them.
    if len(formats) > 1:
        return TEXT
    order = {"%d-%m": "day first", "%m-%d": "month first"}.get(formats[0][:5], "")
    return Plan(pl.Date, date_format=formats[0], remark=order)


def _has_strays(column: Evidence) -> bool:
    """Whether a mix is numbers with stray words, rather than categories such as 0, 1, 2 and 3+."""
    numbers, words = column.count(*NUMBERS), column.count(*WORDS)
    levels, spellings = len(column.examples(*NUMBERS)), len(column.examples(*WORDS))
    if column.padded and column.digits_only:
        return False
    if levels < EXAMPLES and numbers >= 2 * levels and not column.fractional:
        return numbers > words and (words == 1 or 100 * words < numbers)
    return numbers > words or spellings <= min(3, levels // 2)


def _strays(name: str, column: Evidence, numeric: bool) -> VarsmithError:
    first = min((column.seen[kind] for kind in WORDS if kind in column.seen), key=lambda seen: seen.line)
    value, others = first.examples[0], column.count(*WORDS) - 1
    fixes = [f"mark it as missing ({flag('missing', value)})"]
    if not numeric:
        fixes.append(f"read the column as categories ({flag('text', name)})")
    if not others and all(seen.line >= first.line for seen in column.seen.values()):
        fixes.append(f"if it is a row of units or names, leave it out (--skip-lines {first.line})")
    more = f", and there is text in {counted(others, 'more row')}" if others else ""
    return VarsmithError(
        f"Column {quote(name)} {'should hold' if numeric else 'holds'} numbers, but {first.place} has "
        f"{quote(value)}{more}. "
        f"Correct it, or {', or '.join(fixes)}."
    )


def _check_units(name: str, column: Evidence) -> None:
    units = {unit: seen for unit, seen in column.units.items() if unit or "%" in column.units}
    if len(units) > 1:
        one, other, *_ = units.values()
        raise VarsmithError(
            f"Column {quote(name)} mixes units: {one.place} has {quote(one.examples[0])} and {other.place} has "
            f"{quote(other.examples[0])}. Write them alike, or read them as categories: {flag('text', name)}"
        )


def _mark(name: str, column: Evidence, file_mark: str | None) -> str:
    given: str | None = column.options.decimal
    mark = given or max(".,", key=column.count)
    if wrong := column.seen.get(OTHER_MARK[mark]):
        right = column.seen.get(mark)
        rival = f"{right.place} has {quote(right.examples[0])}" if right else f"the option is --decimal {mark}"
        raise VarsmithError(
            f"Column {quote(name)} has two decimal marks: {wrong.place} has {quote(wrong.examples[0])}, but "
            f"{rival}. Write them alike, or read them as categories: {flag('text', name)}"
        )
    if given or mark in column.seen or "either" not in column.seen:
        return mark
    if file_mark:
        return file_mark
    either = column.seen["either"]
    raise VarsmithError(
        f"Column {quote(name)} has {quote(either.examples[0])} in {either.place}, which could have three "
        "decimals or be in the thousands. Say which is the decimal mark: --decimal . or --decimal ,"
    )
