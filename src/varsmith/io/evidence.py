"""What the values of a column have shown so far. It adds up over blocks, so a late surprise counts too."""

from dataclasses import dataclass, field

import polars as pl

from varsmith.io.cells import Block, Shortcut, nameless, tidy
from varsmith.io.dates import FORMATS, TIME, readings
from varsmith.io.numerals import UNIT, is_missing_word, plain_numbers, respelt
from varsmith.io.options import ReadOptions

EXAMPLES = 13
TIMESTAMP = "%Y-%m-%d %H:%M:%S%.f"
# Kinds of value. "." and "," are numbers with that decimal mark only; "either" is 1.201 or 1,201.
NUMBERS = ("number", ".", ",", "either")
WORDS = ("word", "boolean")


@dataclass
class Seen:
    """The values of one kind: how many, where the first is, and the first few that differ."""

    place: str
    line: int
    count: int = 0
    examples: list[str] = field(default_factory=list)


@dataclass
class Evidence:
    """One column's values, by kind."""

    options: ReadOptions
    seen: dict[str, Seen] = field(default_factory=dict)
    fractional: set[str] = field(default_factory=set)
    """The decimal marks under which some value is no Int64."""
    units: dict[str, Seen] = field(default_factory=dict)
    """The numbers other than zero, by their percent or currency sign, which may be empty."""
    padded: bool = False
    """Whether an integer has leading zeros."""
    digits_only: bool = True
    """Whether every number is a bare run of digits, as an id is."""
    dressed: bool = False
    """Whether a number has more to it than a sign and a decimal point."""
    date_formats: list[str] | None = None
    """The formats that fit every word."""
    timed: bool = False

    def count(self, *kinds: str) -> int:
        return sum(self.seen[kind].count for kind in kinds if kind in self.seen)

    def examples(self, *kinds: str) -> list[str]:
        return [value for kind in kinds if kind in self.seen for value in self.seen[kind].examples]

    def shortcut(self) -> Shortcut | None:
        """How Polars can parse the next block, if the column goes on as it began."""
        kinds, missing = set(self.seen) - {"missing"}, self.examples("missing")
        if self.dressed or self.padded or not kinds or not kinds <= {"number", ".", "either"} or len(missing) > 1:
            return None
        if self.fractional and ("." not in kinds or self.options.decimal == ","):
            return None
        return Shortcut(
            pl.Float64 if self.fractional else pl.Int64, next(iter([*missing, *self.options.missing]), None)
        )

    def add(self, block: Block, name: str) -> None:
        values = nameless(block.cells[name])
        if values.dtype != pl.String:
            if values.dtype.is_float():
                self.fractional |= {".", ","}
            self.digits_only = self.digits_only and values.dtype.is_integer() and not (values < 0).any()
            return self._add_plain("number", block, values, values)
        if len(self.examples("word")) == EXAMPLES and self.date_formats == [] and not self.count(*NUMBERS):
            return None
        for kind in WORDS:  # A few categories usually make up the column, and need only be counted.
            if kind in self.seen and len(self.seen[kind].examples) < EXAMPLES:
                known = values.is_in(self.seen[kind].examples).fill_null(False)
                self.seen[kind].count += int(known.sum())
                values = values.set(known, None)
        if values.null_count() == len(values):
            return None
        values = tidy(values, self.options.missing)
        integers = values.cast(pl.Int64, strict=False)
        if integers.null_count() < len(integers):
            self._add_plain("number", block, values, integers)
            self.padded |= (values.str.contains("^0[0-9]") & integers.is_not_null()).any()
            self.digits_only &= not (integers < 0).any()
        rest = values.is_not_null() & integers.is_null()
        # Once the column has shown its mark, most values need no closer look.
        for mark in ".,":
            if rest.any() and (mark in self.seen or _shows(values, mark)):
                numbers = plain_numbers(values, mark).set(~rest, None)
                self._add_plain(mark, block, values, numbers)
                self.fractional.add(mark)
                self.digits_only = False
                self.dressed |= mark == ","
                rest &= numbers.is_null()
        if rest.any():
            rows = pl.DataFrame({"value": values, "line": block.lines}).filter(rest)
            self._add_others(block, rows.group_by("value").agg(pl.col("line").min(), pl.len()).sort("line"))
        return None

    def _add_plain(self, kind: str, block: Block, values: pl.Series, numbers: pl.Series) -> None:
        count = len(numbers) - numbers.null_count()
        if not count:
            return
        if kind in self.seen and len(self.seen[kind].examples) == EXAMPLES:
            self.seen[kind].count += count
        else:
            present = numbers.is_not_null()
            examples = values.filter(present).unique(maintain_order=True).head(EXAMPLES).cast(pl.String)
            _record(self.seen, kind, block, block.lines[present.arg_max() or 0], count, examples)
        if "" not in self.units and len(others := (numbers != 0).arg_true()):
            at = others[0]
            _record(self.units, "", block, block.lines[at], 1, values.slice(at, 1).cast(pl.String))

    def _add_others(self, block: Block, rows: pl.DataFrame) -> None:
        values = rows["value"]
        some_digits = values.str.contains("[0-9]|(?i:inf)").any()
        spelt = {mark: respelt(values, mark) if some_digits else values.clear(len(values)) for mark in ".,"}
        point, comma = (spelt[mark].cast(pl.Float64) for mark in ".,")
        rows = rows.with_columns(
            kind=pl.when(is_missing_word(values))
            .then(pl.lit("missing"))
            .when(values.str.to_lowercase().is_in(["true", "false"]))
            .then(pl.lit("boolean"))
            .when(point.is_null() & comma.is_null())
            .then(pl.lit("word"))
            .when(comma.is_null())
            .then(pl.lit("."))
            .when(point.is_null())
            .then(pl.lit(","))
            .when(point == comma)
            .then(pl.lit("number"))
            .otherwise(pl.lit("either")),
            unit=pl.when(point.fill_null(comma) != 0).then(values.str.extract(UNIT, 0).fill_null("")),
        )
        for key, tally in (("kind", self.seen), ("unit", self.units)):
            for (kind,), group in rows.drop_nulls(key).group_by(key, maintain_order=True):
                _record(tally, kind, block, group["line"][0], int(group["len"].sum()), group["value"])
        for mark, text in spelt.items():
            if text.cast(pl.Int64, strict=False).null_count() > text.null_count():
                self.fractional.add(mark)
        numbers = values.filter(rows["kind"].is_in(NUMBERS))
        self.digits_only &= numbers.str.contains("^[0-9]+$").all()
        self.dressed |= plain_numbers(numbers, ".").has_nulls()
        if len(words := values.filter(rows["kind"].is_in(WORDS))):
            self._narrow_dates(words)

    def _narrow_dates(self, words: pl.Series) -> None:
        if self.date_formats is None:
            given = self.options.date_format
            self.date_formats = list(dict.fromkeys([given, *FORMATS] if given else FORMATS))
        # Most text fails on its first value.
        for part in (words.head(1), words):
            found = readings(part, self.date_formats) if self.date_formats else {}
            self.date_formats = [form for form, dates in found.items() if not dates.has_nulls()]
        if self.date_formats and (timed := words.str.contains(TIME)).any():
            self.timed = True
            # Other times stay as they were written, since reading them could lose a zone or an hour.
            if to_timestamps(words.filter(timed)).has_nulls():
                self.date_formats = []


def _shows(values: pl.Series, mark: str) -> bool:
    """Whether some value has the mark where it can't be separating thousands."""
    if mark not in values.str.join().item():
        return False
    return values.str.contains(rf"^-?(?:[0-9]+[{mark}](?:[0-9]{{1,2}}|[0-9]{{4,}})|0?[{mark}][0-9]+)$").any()


def to_timestamps(values: pl.Series) -> pl.Series:
    """ISO dates, with or without a time of day but with no zone; null for other text."""
    values = values.str.replace("T", " ", literal=True).str.replace("^(.{10})$", "${1} 00:00")
    return values.str.replace("^(.{16})$", "${1}:00").str.to_datetime(TIMESTAMP, time_unit="us", strict=False)


def _record(tally: dict[str, Seen], kind: str, block: Block, line: int, count: int, values: pl.Series) -> None:
    seen = tally.setdefault(kind, Seen(block.place(line), line))
    seen.count += count
    seen.examples = list(dict.fromkeys([*seen.examples, *values.head(EXAMPLES)]))[:EXAMPLES]
