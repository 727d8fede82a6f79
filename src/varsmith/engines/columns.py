"""A table's columns as the arrays that expressions read."""

import numpy as np
import polars as pl

from varsmith.errors import VarsmithError, counted, quote
from varsmith.model.evaluate import Labels
from varsmith.model.expr import LARGEST
from varsmith.model.fitted import ColumnKind
from varsmith.stats.arrays import Floats, Ints

_FEW_ROWS = 64


def kind_of(dtype: pl.DataType) -> ColumnKind | None:
    """None for what can't be a predictor, such as a date or a list."""
    if dtype.is_numeric() or dtype == pl.Null:
        return "number"
    return "boolean" if dtype == pl.Boolean else "text" if dtype == pl.String else None


def numbers(series: pl.Series) -> Floats:
    """The column as float64, with NaN for null, NaN, infinity and anything of size `LARGEST` or more."""
    return _numbers(series)[0]


def _numbers(series: pl.Series, rows: Ints | None = None) -> tuple[Floats, bool]:
    dtype = series.dtype
    whole = dtype.is_integer() and dtype != pl.Int128 and not series.has_nulls()
    if dtype != pl.Float64 and not whole:
        if kind_of(dtype) not in ("number", "boolean") and series.null_count() < len(series):
            raise _not_numbers(series)
        series = series.cast(pl.Float64)
    if series.has_nulls():  # Several times faster than leaving them to `to_numpy`.
        series = series.fill_null(np.nan)
    values = series.to_numpy() if rows is None else series.to_numpy().take(rows, mode="clip")
    if whole:
        return values.astype(np.float64), True
    if values.min(initial=0) > -LARGEST and values.max(initial=0) < LARGEST:
        return values, True
    if np.fmin.reduce(values) > -LARGEST and np.fmax.reduce(values) < LARGEST:
        return values, False
    return np.where(np.abs(values) < LARGEST, values, np.nan), False


def _not_numbers(series: pl.Series) -> VarsmithError:
    values = series.drop_nulls()
    if series.dtype != pl.String:
        return VarsmithError(f"Column {quote(series.name)} must hold numbers, not {series.dtype}.")
    words = values.filter(values.cast(pl.Float64, strict=False).is_null())
    found = f"{counted(len(words), 'value')} such as {quote(words[0])}" if len(words) else "numbers kept as text"
    return VarsmithError(f"Column {quote(series.name)} must hold numbers, but it has text: {found}.")


def as_text(series: pl.Series) -> pl.Series:
    """Values as text, with a whole number written the same way whether it is held as an integer or a float."""
    if series.dtype.is_float():
        return series.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if series.dtype.is_nested() or series.dtype in (pl.Object, pl.Binary):
        raise VarsmithError(f"Column {quote(series.name)} must hold text or numbers, not {series.dtype}.")
    return series.cast(pl.String)


def labels(series: pl.Series) -> Labels:
    series = series if series.dtype == pl.String else as_text(series)
    if len(series) <= _FEW_ROWS:  # Polars' fixed costs would be most of the time taken to score one row.
        values = series.to_list()
        distinct = sorted({value for value in values if value is not None})
        return Labels(distinct, np.array([-1 if v is None else distinct.index(v) for v in values], np.intp))
    distinct = series.drop_nulls().unique().sort().to_list()
    places = series.cast(pl.Enum(distinct)).to_physical()
    if places.has_nulls():
        places = places.cast(pl.Int64).fill_null(-1)
    return Labels(distinct, places.to_numpy().astype(np.intp))


class Columns:
    """A table, or only the given rows of it, for `Program.run`."""

    def __init__(self, frame: pl.DataFrame, rows: Ints | None = None) -> None:
        self.frame, self.rows = frame, rows
        self._labels: dict[str, Labels] = {}

    def __len__(self) -> int:
        return self.frame.height if self.rows is None else len(self.rows)

    def series(self, name: str) -> pl.Series:
        series = self.frame.get_column(name)
        return series if self.rows is None else series.gather(self.rows)

    def numbers(self, name: str) -> tuple[Floats, bool]:
        return _numbers(self.frame.get_column(name), self.rows)

    def labels(self, name: str) -> Labels:
        if name not in self._labels:
            self._labels[name] = labels(self.series(name))
        return self._labels[name]
