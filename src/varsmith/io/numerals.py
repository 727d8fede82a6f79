"""Numbers as people and spreadsheets write them: 1,234.5, 1.234,5, (250), 12%, $40."""

import re

import polars as pl

MISSING_WORDS = (
    *("na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "(null)", "\\n", "nd"),
    *(".", "..", "?", "-", "--", "\u2013", "\u2014", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"),
)
UNIT = "[%$€£¥₹]"
GAP = "[ \u00a0\u202f\u2009'\u2019]"
OTHER_MARK = {".": ",", ",": "."}

_ROUGHLY = re.compile(rf"(?:[-+(\u2212 ]|{UNIT})*[.,]?[0-9](?:[0-9.,]|{GAP})*(?:[eE][-+]?[0-9]+)?(?:[-) ]|{UNIT})*")


def resembles_number(cell: str) -> bool:
    """A quick judgement of one cell, for telling data from column names."""
    return len(cell) < 60 and _ROUGHLY.fullmatch(cell) is not None


def is_missing_word(values: pl.Series) -> pl.Series:
    """Which values mean missing, if they stand among numbers or dates."""
    return values.str.to_lowercase().is_in(MISSING_WORDS)


def plain_numbers(values: pl.Series, mark: str, dtype: type[pl.DataType] = pl.Float64) -> pl.Series:
    """The values that are written with nothing but a sign and the decimal mark; null for the others. Fast."""
    if mark == "," and dtype == pl.Float64:
        values = values.str.replace(".", "?", literal=True) if "." in values.str.join().item() else values
        values = values.str.replace(",", ".", literal=True)
    numbers = values.cast(dtype, strict=False)
    return numbers.fill_nan(None) if dtype == pl.Float64 else numbers


def respelt(values: pl.Series, mark: str) -> pl.Series:
    """Each value as a program would write it, given the decimal mark; null where it isn't a number."""
    point, group = re.escape(mark), f"(?:{re.escape(OTHER_MARK[mark])}|{GAP})"
    # Groups of two before the last are the Indian style: 12,34,567.
    grouped = f"[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+{group}[0-9]{{3}}"
    digits = f"(?:(?:[0-9]+|{grouped})(?:{point}[0-9]*)?|{point}[0-9]+)"
    value = pl.col("value")
    signed = (
        value.str.replace_all("\u2212", "-", literal=True)
        .str.replace(rf"^([-+(]?)\s*{UNIT}\s*|\s*{UNIT}(\)?)$", "${1}${2}")
        .str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")
    )
    return (
        values.to_frame("value")
        .select(value=signed, percent=value.str.contains("%", literal=True))
        .select(
            pl.when(value.str.contains(f"^[-+]?(?:{digits}(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))$")).then(
                # An exponent, unlike a division, gives exactly the float that 0.071 would.
                value.str.replace_all(group, "").str.replace(",", ".", literal=True)
                + pl.when("percent").then(pl.lit("e-2")).otherwise(pl.lit(""))
            )
        )
        .select(pl.when(value.cast(pl.Float64, strict=False).is_not_null()).then(value))
        .to_series()
    )


def to_numbers(values: pl.Series, mark: str, dtype: type[pl.DataType]) -> pl.Series:
    """Text as Int64 or Float64; null where it isn't a number."""
    numbers = plain_numbers(values, mark, dtype)
    if numbers.null_count() == values.null_count():
        return numbers
    others = (numbers.is_null() & values.is_not_null()).arg_true()
    written = values.gather(others)
    distinct = written.unique()
    meanings = respelt(distinct, mark).cast(dtype, strict=False)
    return numbers.scatter(others, written.replace_strict(distinct, meanings, return_dtype=dtype))
