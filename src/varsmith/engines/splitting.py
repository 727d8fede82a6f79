"""Deciding which rows are held out, and the folds of the rest."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from varsmith.engines.columns import as_text, labels
from varsmith.engines.keys import require_values
from varsmith.engines.ledger import Ledger, Marks
from varsmith.errors import VarsmithError, counted, listing, quote
from varsmith.model import limits
from varsmith.model.spec import Spec
from varsmith.stats import dealing
from varsmith.stats.arrays import Bools, Floats, Ints
from varsmith.stats.folds import HOLDOUT, UNUSED, Folds, Hashes, band_ranks, fold_ranks, mix, strata_at

DEFAULT_FOLDS = 10
_MOST_TIME_FOLDS = 30
_MARKS = {**dict.fromkeys(("1", "true", "yes"), True), **dict.fromkeys(("0", "false", "no"), False)}


@dataclass(frozen=True)
class Split:
    folds: Folds
    grouped: bool
    method: str
    labels: list[str] | None = None  # the folds' own names, where a column gives them


def holdout_marks(series: pl.Series) -> Bools:
    require_values(series, "Hold-out column")
    if series.dtype == pl.Boolean:
        return series.to_numpy()
    marks = as_text(series).str.to_lowercase().replace_strict(_MARKS, default=None, return_dtype=pl.Boolean)
    if marks.has_nulls():
        found = listing(series.filter(marks.is_null()).unique(maintain_order=True)[:4])
        raise VarsmithError(f"Hold-out column {quote(series.name)} must be true or false (or 1 or 0), not {found}.")
    return marks.to_numpy()


def set_aside(spec: Spec, marks: Marks) -> None:
    """Hold out the rows that a column or a date names."""
    if isinstance(spec.holdout, str):
        marks.cell[holdout_marks(marks.roles[spec.holdout])] = HOLDOUT
    if spec.holdout_from or spec.cv_by_time:
        require_values(marks.roles[str(spec.date)], "Date")
    if spec.holdout_from:
        marks.cell[(marks.roles[str(spec.date)] >= spec.holdout_from).to_numpy()] = HOLDOUT


def leave_out(marks: Marks, rows: Bools, reason: str) -> None:
    marks.cell[rows] = UNUSED
    marks.excluded[reason] = int(np.count_nonzero(rows))


def repeats(marks: Marks) -> int:
    """The rows that share their hash with an earlier one."""
    ordered = np.sort(marks.hashes)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def split_rows(spec: Spec, ledger: Ledger, binary: bool, repeated: bool) -> Split:
    """Give every row its cell. Those set aside or left out are marked already, and the others are in cell 0."""
    together, share = repeated and spec.group, spec.holdout_share
    how = ", grouped by account" if together else ""
    if repeated and not together:
        ledger.apply(partial(_separate, spec.seed))
    if spec.holdout_from:
        ledger.apply(partial(_part_by_date, spec, together))
        if not all(ledger.total(lambda m: ((m.cell == HOLDOUT).any(), (m.cell == 0).any()))):
            raise VarsmithError(f"holdout_from={spec.holdout_from} leaves no rows on one side of that date.")
        held_out, share = f"Out-of-time hold-out from {spec.holdout_from}{how}", 0.0
    elif isinstance(spec.holdout, str):
        if together:
            _refuse_straddling(ledger, HOLDOUT, spec.holdout)
        held_out = f"Hold-out marked by {spec.holdout}"
    else:
        held_out = f"Stratified {share * 100:g}% hold-out{how}" if share else "No hold-out"

    count = _stratify(spec, ledger, binary, together, share)
    folds, names, folded = Folds.rotating(ledger.cells, count), None, f"{count} stratified folds{how}"
    if isinstance(spec.cv, str):
        folds, names = _labelled(ledger, spec.cv)
        if together:
            _refuse_straddling(ledger, 0, spec.cv)
        folded = f"{len(names)} folds labelled by {spec.cv}"
    elif spec.cv_by_time:
        folds = _forward(ledger, str(spec.date), count, spec.gap_months, together)
        folded = f"{folds.rounds} forward-in-time folds{how}"
    return Split(folds, together, f"{held_out}; {folded}", names)


def _separate(seed: int, marks: Marks) -> None:
    position = marks.position(np.arange(len(marks.cell)))
    marks.hashes = mix(np.add(marks.hashes, position.astype(np.uint64)), seed)


def _part_by_date(spec: Spec, together: bool, marks: Marks) -> None:
    cell, hashes = marks.cell, marks.hashes
    opens = _months_earlier(pl.Series([spec.holdout_from]), spec.gap_months)[0]
    leave_out(marks, (cell == 0) & (_days(marks, str(spec.date)) >= opens), "in the gap before the hold-out")
    if together:
        # An account seen on both sides of the date goes to one side by lot, and gives up its other rows.
        both = np.isin(hashes, np.intersect1d(hashes[cell == 0], hashes[cell == HOLDOUT]))
        held = hashes < np.uint64(spec.holdout_share * 2.0**64)
        reason = "account is on the other side of the hold-out date"
        leave_out(marks, both & (cell == np.where(held, 0, HOLDOUT)), reason)


def _stratify(spec: Spec, ledger: Ledger, binary: bool, together: bool, share: float) -> int:
    """Cut each stratum of accounts at its own hash quantiles into the hold-out and the folds. Returns their number."""
    count = spec.cv if isinstance(spec.cv, int) else _default_folds(ledger, binary, share, spec.cv_by_time)
    edges = None
    if not binary:
        (edges,) = ledger.select(lambda m: [m.y[m.cell == 0]], 1, lambda sizes: [band_ranks(*sizes)], np.float64)
    ledger.apply(partial(_mark_strata, edges, together))
    strata = 2 if edges is None else len(edges) + 1

    def hashes(marks: Marks) -> list[Hashes]:
        return [marks.hashes.compress(marks.counted & (marks.stratum == stratum)) for stratum in range(strata)]

    starts = ledger.select(hashes, strata, lambda sizes: fold_ranks(sizes, share, count), np.uint64)
    ledger.apply(lambda marks: dealing.deal(marks.hashes, marks.stratum, starts, marks.cell))
    return count


def _mark_strata(edges: Floats | None, together: bool, marks: Marks) -> None:
    """An account takes its highest stratum, and counts once."""
    marks.counted = marks.cell == 0
    rows = slice(None) if marks.counted.all() else np.flatnonzero(marks.counted)
    own = strata_at(marks.y[rows], edges)
    marks.stratum = np.full(len(marks.cell), -1, np.int8)
    if together:
        order = np.argsort(hashes := marks.hashes[rows])
        ordered, first = hashes[order], np.ones(len(order), bool)
        first[1:] = ordered[1:] != ordered[:-1]
        account, highest = np.cumsum(first) - 1, np.zeros(len(order), np.int8)
        np.maximum.at(highest, account, own[order])
        own[order], leads = highest[account], np.zeros(len(order), bool)
        leads[order.compress(first)] = True
        marks.counted[rows] = leads
    marks.stratum[rows] = own


def _default_folds(ledger: Ledger, binary: bool, share: float, by_time: bool) -> int:
    """Ten, or five where a fold would have too few rows or events to be scored."""
    if by_time:
        return DEFAULT_FOLDS // 2
    rows, events = ledger.total(lambda m: (np.count_nonzero(m.cell == 0), np.count_nonzero((m.cell == 0) & (m.y > 0))))
    rarer = min(events, rows - events) if binary else rows
    return DEFAULT_FOLDS if rarer * (1 - share) >= 3 * DEFAULT_FOLDS else DEFAULT_FOLDS // 2


def _days(marks: Marks, column: str) -> Ints:
    return marks.roles[column].to_physical().to_numpy()


def _months_earlier(dates: pl.Series, months: int) -> Ints:
    return dates.dt.offset_by(f"-{months}mo").to_physical().to_numpy()


def _refuse_straddling(ledger: Ledger, lowest: int, column: str) -> None:
    """Among the cells from `lowest` up, each account must keep to one."""

    def straddling(marks: Marks) -> int:
        hashes, side = (values[marks.cell >= lowest] for values in (marks.hashes, marks.cell))
        order = np.argsort(hashes)
        split = (np.diff(hashes[order]) == 0) & (np.diff(side[order]) != 0)
        return len(np.unique(hashes[order][1:][split]))

    if accounts := ledger.total(straddling):
        raise VarsmithError(
            f"Column {quote(column)} puts {counted(accounts, 'account')} on both sides of a split, which would"
            " flatter the model. Give each account one value, or allow it with group=False (--no-group)."
        )


def _labelled(ledger: Ledger, column: str) -> tuple[Folds, list[str]]:
    def refuse_many(count: int) -> None:
        limits.refuse_above(count, limits.FOLDS, f"fold labels in {quote(column)}", "Use fewer.")

    def distinct(marks: Marks) -> dict[tuple[Any, str], int]:
        own = marks.roles[column].filter(marks.cell >= 0)
        require_values(own, "Fold column")
        refuse_many(len(own := own.unique()))
        return dict.fromkeys(zip(own, as_text(own), strict=True), 1)

    names = [name for _, name in sorted(ledger.total(distinct))]
    refuse_many(len(names))
    if len(names) < 2:
        raise VarsmithError(f"Fold column {quote(column)} needs at least two different labels.")

    def deal(marks: Marks) -> None:
        found, index = labels(marks.roles[column].filter(development := marks.cell >= 0))
        marks.cell[development] = np.array([names.index(name) for name in found], np.int8)[index]

    ledger.apply(deal)
    return Folds.rotating(ledger.cells, len(names)), names


def _forward(ledger: Ledger, column: str, count: int, gap_months: int, together: bool) -> Folds:
    """Each block of dates is tested by a model of the rows at least the gap before it."""
    limits.refuse_above(count, _MOST_TIME_FOLDS, "forward-in-time folds", "Use fewer.")
    too_short = VarsmithError(f"The dates in {quote(column)} span too little for forward-in-time folds with that gap.")

    def ranks(sizes: list[int]) -> list[Ints]:
        if not sizes[0]:
            raise too_short
        return [np.ceil((sizes[0] - 1) * (np.arange(count + 2) / (count + 1))).astype(int)]

    days = ledger.select(lambda m: [_days(m, column)[m.cell >= 0]], 1, ranks, np.float64)[0].astype(np.int32)
    first, starts, last = days[0], np.unique(days[1:-1]), days[-1]
    stops = _months_earlier(pl.Series(starts).cast(pl.Date), gap_months)
    starts, stops = starts[stops > first], stops[stops > first]
    if len(starts) < 2:
        raise too_short
    edges = np.union1d(starts, stops)
    begins = np.append(first, edges)
    trains = begins < stops[:, None]
    tests = (begins >= starts[:, None]) & (begins < np.append(starts[1:], last + 1)[:, None])
    if together:  # The accounts form two halves, which take turns to be tested.
        tested = (np.arange(len(starts))[:, None] + np.arange(2 * len(begins))) % 2 == 0
        trains, tests = trains.repeat(2, axis=1) & ~tested, tests.repeat(2, axis=1) & tested

    def deal(marks: Marks) -> None:
        block = edges.searchsorted(_days(marks, column)[development := marks.cell >= 0], side="right")
        half = (marks.hashes[development] & np.uint64(1)).astype(int)
        marks.cell[development] = 2 * block + half if together else block

    ledger.apply(deal)
    return Folds(ledger.cells, trains, tests)
