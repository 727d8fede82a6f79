"""A fitted model's masks as the columns of an ordinary regression."""

import math
from collections.abc import Callable, Iterator
from functools import reduce

import numpy as np
import polars as pl

from varsmith.engines.columns import Columns
from varsmith.engines.source import InMemory, add
from varsmith.model.evaluate import Program
from varsmith.model.fitted import Fitted
from varsmith.model.formula import number_text
from varsmith.model.mask import Mask
from varsmith.model.terms import Term
from varsmith.stats.arrays import Floats, Ints


def mask_columns(fitted: Fitted, frame: pl.DataFrame, unseen: Floats) -> Floats:
    """The matrix. A value never seen in fitting gets `unseen` in its variable's columns."""
    matrix, walk = np.empty((len(unseen), frame.height)), _walker(fitted)

    def fill(batch: pl.DataFrame, start: int) -> None:
        for (_, values, unknown), column, instead in zip(walk(batch), matrix, unseen, strict=True):
            column[start : start + batch.height] = values
            column[start + unknown] = instead

    list(InMemory(frame).map(fill, fitted.columns))
    return matrix.T


def column_means(fitted: Fitted, frame: pl.DataFrame, weight: Floats) -> tuple[list[str], Floats]:
    """Each column's name, and its mean over the rows that it knows."""
    walk = _walker(fitted)

    def totals(batch: pl.DataFrame, start: int) -> Floats:
        own = weight[start : start + batch.height]
        whole = own.sum()
        sums = [
            (np.einsum("i,i", own, values) - own[unknown] @ values[unknown], whole - own[unknown].sum())
            for _, values, unknown in walk(batch)
        ]
        return np.array(sums).reshape(-1, 2).T

    above, below = reduce(add, InMemory(frame).map(totals, fitted.columns))
    return [name for name, *_ in walk(frame.head(1))], above / below


def _walker(fitted: Fitted) -> Callable[[pl.DataFrame], Iterator[tuple[str, Floats, Ints]]]:
    """Of some rows: each column's name and values, and the rows where its variable has a value never seen."""
    program = Program([e for term in fitted.terms for e in term.slot_and_value(fitted.definitions[term.name])])

    def walk(frame: pl.DataFrame) -> Iterator[tuple[str, Floats, Ints]]:
        results = program.run(Columns(frame))
        for term, slot, x in zip(fitted.terms, results, results, strict=True):
            unknown = np.flatnonzero(np.isnan(slot))
            for suffix, values in _of_term(term, fitted.spec.masks.get(term.name, Mask()), slot, x):
                yield f"{term.name}_{suffix}", values, unknown

    return walk


def _of_term(term: Term, mask: Mask, slot: Floats, x: Floats) -> Iterator[tuple[str, Floats]]:
    """A step for each jump, a ramp for each slope, and a flag for each level but the one they are measured from."""
    absent = np.flatnonzero(np.isnan(x))
    for i, ((lower, upper), piece) in enumerate(zip(term.bounds, term.pieces, strict=True)):
        if i:
            before = term.pieces[i - 1]
            parts = piece.intercept, piece.slope * lower, -before.intercept, -before.slope * lower
            if mask.jump and abs(math.fsum(parts)) > 1e-12 * sum(map(abs, parts)):
                yield f"above_{number_text(lower)}", (x > lower).astype(float)
        if piece.slope:
            start = lower if i else upper if term.cuts else 0
            ends = [
                f"{word}_{number_text(end)}" for word, end in (("from", lower), ("to", upper)) if math.isfinite(end)
            ]
            ramp = np.clip(x, lower, upper) - start
            ramp[absent] = 0
            yield "_".join(["slope", *ends]), ramp
    for i, level in enumerate(term.levels, len(term.pieces)):
        if i:
            label = level.labels[0].strip("()") if level.absent else level.labels[0]
            more = f"_or_{len(level.labels) - 1}_more" if len(level.labels) > 1 else ""
            yield f"{'with' if level.absent else 'is'}_{label}{more}", (slot == i).astype(float)
