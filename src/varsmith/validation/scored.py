"""Rows with what the model makes of them. Everything here can be sent to another machine."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from varsmith.engines.columns import Columns
from varsmith.engines.keys import key_hashes
from varsmith.engines.study import Rows
from varsmith.model.evaluate import Labels, Program
from varsmith.model.expr import column, constant
from varsmith.model.fitted import Fitted
from varsmith.stats.arrays import Floats, Ints, read_only
from varsmith.stats.families import Family
from varsmith.stats.folds import Hashes, mix
from varsmith.stats.metrics_kernels import absorb, lane_totals

_LabelHashes = dict[str, tuple[list[str], Floats]]  # each text column's labels in the last batch, and their hashes


@dataclass(frozen=True)
class Scored:
    rows: Rows
    family: Family
    linear: Floats  # the linear predictor without the exposure
    exposure: Floats
    slots: list[Ints]  # for each variable, the row's piece or level; one past them if never seen in fitting
    values: list[Floats | Labels]  # with `contributions`, kept only on request
    contributions: list[Floats]
    fingerprint: int

    @cached_property
    def score(self) -> Floats:
        return self.family.mean(self.linear)

    @cached_property
    def prediction(self) -> Floats:
        return self.score * self.exposure

    @cached_property
    def lanes(self) -> Floats:
        """Each row's part of the columns of a `Tallies`, with a variance in place of the error."""
        y, weight, mu = self.rows.y, self.rows.weight, self.prediction
        stands_for = getattr(self.rows, "inflation", np.ones(len(y)))
        noise = (y - mu) ** 2
        if not self.family.has_dispersion:  # Residuals alone understate the noise of a bin with few events.
            noise = (noise + self.family.variance(mu)) / 2
        return np.column_stack(
            [stands_for, weight * self.exposure, weight * y, weight * mu, weight**2 * noise / stands_for]
        )

    @cached_property
    def classes(self) -> tuple[Floats, Floats]:
        """Each row's weight as a bad and as a good; for other targets its outcome and its exposure."""
        y, weight = self.rows.y, self.rows.weight
        return weight * y, weight * (1 - y if self.family.binary else self.exposure)

    @cached_property
    def ranks(self) -> tuple[Floats, Ints]:
        """The distinct scores, and each row's place among them."""
        return np.unique(self.score, return_inverse=True)

    def totals(self, slot: Ints, slots: int) -> Floats:
        return lane_totals(slot.astype(np.uint16, copy=False), self.lanes, slots)


class RowScorer:
    def __init__(self, fitted: Fitted) -> None:
        spec = fitted.spec
        outputs = []
        for term in fitted.terms:
            definition = fitted.definitions[term.name]
            outputs += [definition.value, term.slot(definition), fitted.contributions[term.name]]
        linear = sum(fitted.contributions.values(), constant(fitted.intercept))
        linear = linear + column(spec.offset) if spec.offset else linear
        self._program = Program([*outputs, linear, column(spec.exposure) if spec.exposure else constant(1)])
        self.columns = self._program.columns
        self.family = fitted.outcome.family
        self.names = [term.name for term in fitted.terms]
        self.sizes = [len(term.pieces) + len(term.levels) + 1 for term in fitted.terms]
        self._salts = dict(zip(self.columns, key_hashes(pl.Series(self.columns, dtype=pl.String), 0), strict=True))
        self._known: _LabelHashes = {}

    def __call__(self, rows: Rows, detail: bool = False) -> Scored:
        table = _Hashing(rows.columns, self._salts, self._known)
        outputs = self._program.run(table)
        slots, values, contributions = [], [], []
        for size in self.sizes:
            value, slot, contribution = next(outputs), next(outputs), next(outputs)
            slots.append(np.fmin(slot, size - 1).astype(np.uint16))
            if detail:
                values.append(value)
                contributions.append(contribution)
        linear, exposure = outputs
        table.add(rows.y, np.uint64(1))
        table.add(rows.weight, np.uint64(2))
        fingerprint = int(mix(table.state, 0).sum())
        return Scored(rows, self.family, linear, exposure, slots, values, contributions, fingerprint)


class _Hashing:
    """A table that hashes each column as it is read, so that the fingerprint needs no pass of its own."""

    def __init__(self, columns: Columns, salts: dict[str, np.uint64], known: _LabelHashes) -> None:
        self._columns, self._salts, self._known = columns, salts, known
        self.state: Hashes = np.zeros(len(columns), np.uint64)

    def __len__(self) -> int:
        return len(self._columns)

    def add(self, values: Floats, salt: np.uint64) -> None:
        absorb(self.state, read_only(np.asarray(values, float)), salt)

    def numbers(self, name: str) -> tuple[Floats, bool]:
        values, complete = self._columns.numbers(name)
        self.add(values, self._salts[name])
        return values, complete

    def labels(self, name: str) -> Labels:
        found = self._columns.labels(name)
        distinct, hashes = self._known.get(name, (None, np.empty(0)))
        if distinct != found.distinct:
            hashes = np.append(key_hashes(pl.Series(found.distinct, dtype=pl.String), 0) >> np.uint64(11), np.nan)
            self._known[name] = found.distinct, hashes
        self.add(hashes[found.places], self._salts[name])
        return found
