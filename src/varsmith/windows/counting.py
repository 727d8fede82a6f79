"""The one pass over the data: every candidate's histogram by fold."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from varsmith.engines.study import Rows, Sample, Study
from varsmith.model.evaluate import Program
from varsmith.model.expr import TRUE, Expr
from varsmith.model.variables import Catalogue, WindowFamily
from varsmith.stats.arrays import Bools, Floats, Ints
from varsmith.stats.grid import BINS, Codes, finest_cuts, padded, quantise
from varsmith.stats.histograms import tally
from varsmith.stats.threads import thread_map

# A window is tried only if this share of the accounts with any history have been open for all of it.
LEAST_OPEN = 0.25
_AT_ONCE = 12  # windows whose values are held


@dataclass(frozen=True)
class Gridded:
    """A family made ready to count, from the sample."""

    family: WindowFamily
    too_long: tuple[int, ...]  # the windows that too few accounts can fill
    cuts: Floats  # window x padded cuts
    codes: Codes  # window x sample row
    compared: Bools  # the sample rows open for all of the longest window


def _outputs(catalogue: Catalogue, family: WindowFamily) -> list[Expr]:
    """Which rows are compared, then each window's value."""
    longest = family.windows[-1]
    windows = catalogue.windows(family, longest)
    # Counting the periods observed is meant to spot new accounts. No other aggregation may win by that.
    compared = TRUE if family.aggregation == "observed" else catalogue.series[family.history].open[longest - 1]
    return [compared, *(windows[w - 1][0] for w in family.windows)]


def grid_family(catalogue: Catalogue, family: WindowFamily, sample: Sample, fillable: int) -> Gridded:
    windows = tuple(w for w in family.windows if w <= fillable) or family.windows[:1]
    too_long, family = family.windows[len(windows) :], replace(family, windows=windows)
    outputs = Program(_outputs(catalogue, family)).run(sample.columns)
    compared = next(outputs)
    everyone = compared.all()
    cuts, codes = np.empty((len(windows), BINS)), np.empty((len(windows), len(compared)), np.uint8)

    def grid(job: tuple[int, Floats]) -> None:
        i, values = job
        cuts[i] = padded(finest_cuts(values if everyone else values[compared]))
        codes[i] = quantise(values, cuts[i])

    jobs = enumerate(outputs)
    while list(thread_map(grid, islice(jobs, _AT_ONCE))):
        pass
    return Gridded(family, too_long, cuts, codes, compared)


def longest_fillable(catalogue: Catalogue, history: str, sample: Sample) -> int:
    opened = [sample.inflation @ is_open for is_open in Program(catalogue.series[history].open).run(sample.columns)]
    return sum(int(rows >= LEAST_OPEN * opened[0]) for rows in opened)


def count(
    study: Study,
    catalogue: Catalogue,
    sample: Sample,
    gridded: Sequence[Gridded],
    lanes: Callable[[Rows], Floats],
    also: Sequence[str] = (),
) -> list[tuple[Floats, int]]:
    """For each family, its histograms as (window, cell, bin, lane) and the rows that they cover.

    `also` names the columns that `lanes` reads.
    """
    cells = study.folds.cells

    def histograms(
        codes: Iterator[Codes], windows: int, compared: Bools, cell: Ints, added: Floats
    ) -> tuple[Floats, int]:
        totals, rows = np.zeros((windows, cells + 1, BINS, 2)), int(np.count_nonzero(compared))
        cell = (cell if rows == len(cell) else np.where(compared, cell, np.int8(cells))).view(np.uint8)
        for histogram in totals:
            tally(next(codes), cell, added, histogram)
        return totals[:, :cells], rows

    if sample.complete:
        added = lanes(sample)
        return [histograms(iter(g.codes), len(g.cuts), g.compared, sample.cell, added) for g in gridded]
    program = Program([expr for g in gridded for expr in _outputs(catalogue, g.family)])
    tables = [g.cuts for g in gridded]

    def visit(rows: Rows) -> list[tuple[Floats, int]]:
        outputs, added = program.run(rows.columns), lanes(rows)
        return [
            histograms((quantise(next(outputs), t) for t in cuts), len(cuts), next(outputs), rows.cell, added)
            for cuts in tables
        ]

    return study.total(visit, list(dict.fromkeys([*program.columns, *also])))
