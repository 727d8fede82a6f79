"""Text files and sheets to typed tables: look at every value, settle each column's type, then convert."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from varsmith.errors import VarsmithError, counted, listing
from varsmith.io.cells import Block, Grid, Notes, Shortcut, Shortcuts, data_rows
from varsmith.io.evidence import Evidence
from varsmith.io.options import ReadOptions
from varsmith.io.plans import TEXT, Plan, decide, shown_mark
from varsmith.progress import meanwhile
from varsmith.stats.threads import thread_map

log = logging.getLogger("varsmith")


@dataclass(frozen=True)
class Request:
    """What a caller wants of a table. See `as_table`."""

    options: ReadOptions
    text: Collection[str] = ()
    numeric: Collection[str] = ()
    ignore: Collection[str] = ()
    columns: Collection[str] | None = None

    def wanted(self, names: Sequence[str]) -> list[str]:
        return list(names) if self.columns is None else [name for name in names if name in self.columns]

    def is_numeric(self, name: str) -> bool:
        return name in self.numeric or name in self.options.numeric

    def needs(self, name: str) -> bool:
        """Whether a doubt about the column should stop the run."""
        return name not in self.ignore or self.is_numeric(name)

    def is_text(self, name: str) -> bool:
        return name not in self.numeric and (name in self.text or name in self.options.text)


def read_grids(grids: Sequence[Grid], request: Request, label: str) -> pl.DataFrame:
    """The whole table, in one pass unless a column turns out late not to be numbers."""
    kept: list[Block] = []
    plans = survey(grids, request, label, kept)
    if any(plan.dtype == pl.String != block.cells[name].dtype for block in kept for name, plan in plans.items()):
        kept.clear()
        return pl.concat(converted(grids, request, plans))
    frames = []
    while kept:
        frames.append(_convert(kept.pop(), plans, request.options))
    return pl.concat(frames[::-1])


def converted(grids: Sequence[Grid], request: Request, plans: dict[str, Plan]) -> Iterator[pl.DataFrame]:
    """The table a block at a time, once `survey` has made the plans."""
    shortcuts = {name: plan.shortcut for name, plan in plans.items() if plan.shortcut}
    for block in _blocks(grids, request.options, lambda: shortcuts, Notes()):
        yield _convert(block, plans, request.options)


def parse_text(values: pl.Series, request: Request) -> pl.Series:
    """A column of text from a table in memory, read by the rules for a column of a file."""
    column = Evidence(request.options)
    rows = pl.int_range(1, len(values) + 1, eager=True)
    column.add(Block(values.to_frame(), rows, "row", "the data"), values.name)
    return _plan(values.name, column, ".", request).apply(values, request.options)


def survey(grids: Sequence[Grid], request: Request, label: str, keep: list[Block] | None = None) -> dict[str, Plan]:
    """A plan for each wanted column, from one pass over all rows. Logs what wasn't plain."""
    options, names = request.options, grids[0].names
    wanted = request.wanted(names)
    # Unwanted columns are watched too, so that asking for fewer columns can't change the decimal mark.
    evidence = {name: Evidence(options) for name in names}
    notes, rows = Notes(), 0

    def shortcuts() -> dict[str, Shortcut]:
        found = {name: column.shortcut() for name, column in evidence.items() if not request.is_text(name)}
        return {name: shortcut for name, shortcut in found.items() if shortcut}

    for block in _blocks(grids, options, shortcuts, notes):
        list(thread_map(partial(_observe, block), evidence.items()))
        meanwhile(f"Reading the data: {counted(rows := rows + len(block.lines), 'row')} checked")
        if keep is not None:
            keep.append(Block(block.cells[wanted], block.lines, block.unit, block.origin))

    marks = {mark for column in evidence.values() if (mark := shown_mark(column))}
    file_mark = marks.pop() if len(marks) == 1 else None if marks else grids[0].usual_mark
    plans = {
        name: _plan(name, evidence[name], file_mark, request)
        for name in wanted
        if evidence[name].seen or name not in grids[0].unnamed
    }
    remarks = defaultdict(list)
    for name, plan in plans.items():
        if plan.remark and name not in request.ignore:
            remarks[plan.remark].append(name)
    phrases = notes.phrases(options) + [f"{remark} in {listing(of, 3)}" for remark, of in remarks.items()]
    if phrases:
        log.info("Read %s: %s.", label, "; ".join(phrases))
    return plans


def _plan(name: str, column: Evidence, file_mark: str | None, request: Request) -> Plan:
    if request.is_text(name):
        return TEXT
    try:
        return decide(name, column, file_mark, request.is_numeric(name))
    except VarsmithError:
        if request.needs(name):
            raise
        return TEXT


def _blocks(grids: Sequence[Grid], options: ReadOptions, shortcuts: Shortcuts, notes: Notes) -> Iterator[Block]:
    for grid in grids:
        yield from data_rows(grid.blocks(shortcuts, notes), options, notes)


def _observe(block: Block, column: tuple[str, Evidence]) -> None:
    column[1].add(block, column[0])


def _convert(block: Block, plans: dict[str, Plan], options: ReadOptions) -> pl.DataFrame:
    columns = thread_map(lambda name: plans[name].apply(block.cells[name], options), plans)
    return pl.DataFrame(dict(zip(plans, columns, strict=True)))
