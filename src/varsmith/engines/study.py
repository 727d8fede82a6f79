"""A source with each row's outcome, weight and fold: all that the learning code sees of the data."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal, TypeVar

import numpy as np
import polars as pl

from varsmith.engines.columns import Columns, kind_of, numbers
from varsmith.engines.ledger import Marks, open_ledger
from varsmith.engines.outcome import Classes, class_counts, decide_outcome, outcome_values
from varsmith.engines.source import Source
from varsmith.engines.source import add as add
from varsmith.engines.splitting import Split, leave_out, repeats, set_aside, split_rows
from varsmith.errors import VarsmithError, counted, quote
from varsmith.model.evaluate import Program
from varsmith.model.evidence import Count, Samples
from varsmith.model.fitted import Outcome, offset_of
from varsmith.model.spec import Spec
from varsmith.stats.arrays import Bools, Floats, Ints, read_only
from varsmith.stats.dealing import cell_totals, drawn
from varsmith.stats.folds import HOLDOUT, UNUSED, Folds, Hashes

T = TypeVar("T")
Part = Literal["development", "holdout"]


@dataclass(frozen=True)
class Rows:
    """Some rows of one part of the data."""

    columns: Columns
    y: Floats
    weight: Floats
    offset: Floats
    cell: Ints


@dataclass(frozen=True)
class Sample(Rows):
    """A bounded sample that keeps rare events. `weight` is already multiplied by `inflation`."""

    inflation: Floats  # how many rows each one stands for
    account: Hashes
    position: Ints

    @property
    def complete(self) -> bool:
        return bool((self.inflation == 1).all())


@dataclass(frozen=True)
class _Drawn:
    """Sampled rows with their outcome, weight, offset, cell, hash and position. Adding joins them."""

    parts: list[tuple[Any, ...]]

    def __add__(self, other: "_Drawn") -> "_Drawn":
        return _Drawn(self.parts + other.parts)


class Study:
    """Pass `outcome` for new data under a fitted model: nothing is then held out, and there is one fold.

    A function given to `total` may be sent to another machine, so it must not hold the study or a sample.
    """

    def __init__(self, source: Source, spec: Spec, outcome: Outcome | None = None) -> None:
        if spec.target is None:
            raise VarsmithError("Name the target: the column to predict.")
        self.source, self.spec = source, spec
        roles: list[Any] = [spec.target, spec.weight, spec.offset, spec.exposure]
        roles += [spec.holdout, spec.cv, spec.date] if outcome is None else []
        self._ledger = ledger = open_ledger(source, roles, spec.key, spec.seed)
        if outcome is None:
            ledger.apply(partial(set_aside, spec))
        classes, repeated = ledger.total(partial(_survey, spec, outcome is None))
        self.outcome = outcome or _decide(classes, spec)
        self.family = self.outcome.family
        ledger.apply(partial(_read_outcomes, spec, self.outcome))
        if outcome is None:
            self.split = split_rows(spec, ledger, self.family.binary, repeated > 0)
        else:
            self.split = Split(Folds.rotating(ledger.cells, 1), repeated > 0 and spec.group, "")
        self._cell_totals, self._excluded = ledger.total(partial(_tally, self.folds.cells))
        self.rows = int(self._cell_totals[0].sum())
        if outcome is None:
            self._require_enough()

    @property
    def folds(self) -> Folds:
        return self.split.folds

    def total(self, function: Callable[[Rows], T], columns: Collection[str], part: Part = "development") -> T:
        """One pass: the function of each batch of one part's rows, added up in a fixed order."""

        def visit(frame: pl.DataFrame, marks: Marks) -> T:
            among = _in(part, marks.cell)
            inside = None if among.all() else np.flatnonzero(among)
            return function(Rows(Columns(frame, inside), *_at(marks, inside)))

        return self._ledger.visit(visit, columns)

    def sample(self, limit: int, columns: Collection[str], part: Part = "development") -> Sample:
        """About `limit` rows at most, chosen and ordered by their hashes."""
        rare, inflation = self.family.link != "identity", np.ones(2)
        rows, *_, events = self._cell_totals[:, _in(part, np.arange(UNUSED, self.folds.cells))].sum(axis=1)
        if rows > limit:
            sizes = np.array([rows - events * rare, events * rare])
            kept = np.minimum(sizes, np.maximum(limit / 2, limit - sizes[::-1]))
            inflation = np.maximum(sizes, 1) / np.maximum(kept, 1)
        bar, event_bar = (int((2**32 - 1) / factor) for factor in (inflation[0], inflation[int(rare)]))
        names = list(dict.fromkeys(columns)) or [str(self.spec.target)]

        def draw(frame: pl.DataFrame, marks: Marks) -> _Drawn:
            at = drawn(read_only(marks.hashes), read_only(marks.y), _in(part, marks.cell), bar, event_bar)
            return _Drawn([(frame[names][at], *_at(marks, at), marks.hashes[at], marks.position(at))])

        frames, *parts = zip(*self._ledger.visit(draw, names).parts, strict=True)
        arrays = list(map(np.concatenate, parts))
        order = np.lexsort((arrays[-1], arrays[-2])) if self.split.grouped else np.argsort(arrays[-2])
        y, weight, offset, cell, hashes, position = (values[order] for values in arrays)
        factor = np.where((y > 0) & rare, inflation[1], inflation[0])
        frame = pl.concat(frames, rechunk=True)[order]
        return Sample(Columns(frame), y, weight * factor, offset, cell, factor, hashes, position)

    @cached_property
    def samples(self) -> Samples:
        def count(cells: Any) -> Count:
            rows, weight, outcome = self._cell_totals[:3, 2:][:, cells].reshape(3, -1).sum(axis=1)
            return Count(rows=int(rows), weight=weight, outcome=outcome)

        rows, weight, outcome = self._cell_totals[:3, HOLDOUT - UNUSED]
        return Samples(
            rows=self.rows,
            excluded={reason: n for reason, n in self._excluded.items() if n},
            development=count(slice(None)),
            holdout=Count(rows=int(rows), weight=weight, outcome=outcome),
            folds=tuple(map(count, self.folds.tests)),
            method=self.split.method,
        )

    def _require_enough(self) -> None:
        rows, weight, outcome, events = self._cell_totals[:, 2:]
        folds, target = self.folds, quote(self.spec.target)
        for cells in (folds.tests, folds.trains):
            lacking = cells @ rows < 1
            if self.family.binary:
                lacking |= (cells @ outcome <= 0) | (cells @ (weight - outcome) <= 1e-12 * weight.sum())
            elif self.family.link == "log" and cells is folds.trains:
                lacking |= cells @ outcome <= 0
            if lacking.any():
                which = f", of which {int(events.sum()):,} are events" if self.family.link != "identity" else ""
                raise VarsmithError(
                    f"Target {target} has {counted(int(rows.sum()), 'development row')}{which}: too few for each of"
                    f" {folds.rounds} folds to have {'both classes' if self.family.binary else 'some'}."
                    " Use fewer folds (--cv), a smaller hold-out (--holdout) or more data."
                )


def _in(part: Part, cell: Ints) -> Bools:
    return cell >= 0 if part == "development" else cell == HOLDOUT


def _at(marks: Marks, rows: Ints | None) -> tuple[Floats, Floats, Floats, Ints]:
    """Of the given rows, or of all."""
    at = slice(None) if rows is None else rows
    y = marks.y[at]
    weight = np.ones(len(y)) if marks.weight is None else marks.weight[at]
    return y, weight, np.zeros(len(y)) if marks.offset is None else marks.offset[at], marks.cell[at]


def _survey(spec: Spec, deciding: bool, marks: Marks) -> tuple[Classes, int]:
    """The target's values outside any hold-out that is already known, and the rows whose key is repeated."""
    target = marks.roles[str(spec.target)]
    counts = class_counts(target.filter(marks.cell == 0) if marks.cell.any() else target) if deciding else {}
    return Classes(counts, kind_of(target.dtype) in ("number", "boolean")), repeats(marks) if spec.key else 0


def _decide(classes: Classes, spec: Spec) -> Outcome:
    family = spec.family or ("poisson" if spec.exposure and not spec.event and len(classes.counts) > 2 else None)
    return decide_outcome(str(spec.target), classes.counts, classes.numeric, spec.event, family, spec.tweedie_power)


def _read_outcomes(spec: Spec, outcome: Outcome, marks: Marks) -> None:
    marks.weight = checked_weights(marks.roles[spec.weight]) if spec.weight else None
    marks.y = outcome_values(marks.roles[str(spec.target)], outcome)
    marks.offset = checked_offsets(marks.roles, spec, outcome)
    leave_out(marks, np.isnan(marks.y), "target is missing")
    if marks.weight is not None:
        leave_out(marks, (marks.cell != UNUSED) & (marks.weight == 0), "weight is zero")


def _tally(cells: int, marks: Marks) -> tuple[Floats, dict[str, int]]:
    """Rows, weight, weighted outcome and events in `UNUSED`, `HOLDOUT` and then each cell; and the rows left out."""
    weight = np.empty(0) if marks.weight is None else marks.weight
    return cell_totals(marks.cell, read_only(marks.y), read_only(weight), cells).T, marks.excluded


def _refuse_rows(wrong: Bools, series: pl.Series, role: str, rule: str) -> None:
    if wrong.any():
        example = series[int(wrong.argmax())]
        raise VarsmithError(
            f"{role} {quote(series.name)} must be {rule}, and isn't in {counted(int(wrong.sum()), 'row')}"
            f" (the first is {'missing' if example is None else quote(example)}). Correct or remove them."
        )


def checked_weights(series: pl.Series) -> Floats:
    weight = numbers(series)
    _refuse_rows(~(weight >= 0), series, "Weight", "zero or more")
    return weight


def checked_offsets(roles: pl.DataFrame, spec: Spec, outcome: Outcome) -> Floats | None:
    if spec.exposure:
        if outcome.family.link != "log":
            raise VarsmithError('An exposure needs the family "poisson", "gamma" or "tweedie". Name one (--family).')
        _refuse_rows(~(numbers(roles[spec.exposure]) > 0), roles[spec.exposure], "Exposure", "above zero")
    if spec.offset:
        _refuse_rows(np.isnan(numbers(roles[spec.offset])), roles[spec.offset], "Offset", "a number")
    offset = offset_of(spec)
    return None if offset is None else next(Program([offset]).run(Columns(roles)))
