"""Weight of evidence as a transformer."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.utils import ClassifierTags, Tags

from varsmith.engines.columns import Columns, kind_of
from varsmith.engines.source import InMemory
from varsmith.engines.study import Study, checked_weights
from varsmith.errors import VarsmithError, quote, require_columns
from varsmith.masks.slots import RARE_ROWS
from varsmith.model.evaluate import Labels, Program
from varsmith.model.spec import Spec
from varsmith.model.terms import Term
from varsmith.model.variables import Catalogue, Column
from varsmith.sklearn.base import TARGET, WEIGHT, Encoder, two_classes
from varsmith.stats.arrays import Floats, Ints
from varsmith.stats.grid import BINS, NO_VALUE, finest_cuts, padded, quantise
from varsmith.stats.histograms import coarsen
from varsmith.stats.threads import thread_map
from varsmith.stats.woe import weight_of_evidence


class WoeEncoder(Encoder):
    """Each column as the weight of evidence of its bin or category: positive where the later class is commoner.

    `fit_transform` is cross-fitted, so it differs from `fit` followed by `transform`.

    Parameters
    ----------
    bins : int
        How many bins of equal weight a number gets. A spike, each special code and missing values have their own.
    special, key
        As for `varsmith.fit`. The key keeps an account's rows in one fold, and is not encoded.
    cv : int, str or splitter, optional
        A number of folds, a column of fold labels, or a scikit-learn splitter such as KFold.
    random_state : int, RandomState or None
        Decides the folds.

    Attributes
    ----------
    table_ : polars.DataFrame
        Each variable's bins (lower, upper] and levels, with their bads, goods and weight of evidence.
    """

    def __init__(
        self,
        *,
        bins: int = 10,
        special: Mapping[str, Any] | None = None,
        cv: Any = None,
        key: str | None = None,
        random_state: Any = 0,
    ) -> None:
        self.bins = bins
        self.special = special
        self.cv = cv
        self.key = key
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags

    def _target(self, y: Any) -> Floats:
        self.classes_ = two_classes(y)
        return super()._target(y)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from every row. To encode these same rows, use `fit_transform`."""
        self._fit(X, y, sample_weight)
        return self

    def fit_transform(self, X: Any, y: Any, sample_weight: Any = None) -> Floats:
        """Fit, and encode each row with the outcomes of the other folds alone."""
        table, classes, slots = self._fit(X, y, sample_weight)
        folds = Study(InMemory(table), self._spec).folds
        # Each row is encoded by the round that tests it. A row of no weight is in no fold, and is encoded by all.
        cell = np.where(folds.cell < 0, folds.cells, folds.cell).astype(np.intp)
        encoded = np.empty((len(slots), table.height))

        def encode(j: int) -> None:
            size = _size(self._bins[j]) + 1
            at = cell * size + slots[j]
            totals = _totals(at, classes, (folds.cells + 1) * size).reshape(2, -1, size)[:, :-1]
            by_cell = np.tile(self._woe[j], (folds.cells + 1, 1))
            rounds, cells = np.nonzero(folds.tests)
            by_cell[cells] = weight_of_evidence(*(folds.trains @ totals))[rounds]
            by_cell.take(at, out=encoded[j], mode="clip")

        list(thread_map(encode, range(len(slots))))
        return encoded.T

    def transform(self, X: Any) -> Floats:
        """A value never seen in fitting is no evidence either way, and gets zero."""
        slots = self._slots(table := self._table(X))
        encoded = np.empty((len(slots), table.height))
        list(thread_map(lambda j: self._woe[j].take(slots[j], out=encoded[j], mode="clip"), range(len(slots))))
        return encoded.T

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> tuple[pl.DataFrame, Floats, list[Ints]]:
        """The table, each row's weight as a bad and as a good, and its slots."""
        table, roles = self._problem(X, y, sample_weight)
        self._spec = spec = Spec(bins=self.bins, special=self.special, key=self.key, **roles).among(table.columns)
        self._outputs = [name for name in self._names() if name not in spec.roles]
        numeric = [name for name in self._outputs if table[name].dtype != pl.String]
        require_columns(spec.special, numeric, "of numbers, for special codes")
        weight = checked_weights(table[WEIGHT]) if spec.weight else np.ones(table.height)
        bad = table[TARGET].to_numpy()
        classes = weight * np.array([bad, 1 - bad])
        used, weight = (table, weight) if weight.all() else (table.filter(weight > 0), weight[weight > 0])
        self._bins = list(thread_map(lambda name: _binned(name, used, weight, spec), self._outputs))
        slots = self._slots(table)
        totals = list(thread_map(lambda j: _totals(slots[j], classes, _size(self._bins[j]) + 1), range(len(slots))))
        self._woe = [weight_of_evidence(*own) for own in totals]
        self.table_ = pl.concat(map(_described, self._bins, totals, self._woe))
        return table, classes, slots

    def _slots(self, table: pl.DataFrame) -> list[Ints]:
        """Values never seen in fitting are in one more slot, which holds no weight."""
        catalogue = Catalogue(self._spec)

        def slots(term: Term) -> Ints:
            found = next(Program([term.slot(catalogue.define(term.variable))]).run(Columns(table)))
            return np.fmin(found, _size(term)).astype(np.int32)

        return list(thread_map(slots, self._bins))


def _binned(name: str, table: pl.DataFrame, weight: Floats, spec: Spec) -> Term:
    """Bins that owe nothing to the outcome."""
    kind = kind_of(table[name].dtype)
    if kind is None:
        raise VarsmithError(f"Column {quote(name)} must be a string or a real number, not {table[name].dtype}.")
    variable = Column(name=name, kind="category" if kind == "text" else "number")
    definition = Catalogue(spec).define(variable)
    values = next(Program([definition.value]).run(Columns(table)))
    if isinstance(values, Labels):
        rows = np.bincount(values.places + 1, minlength=len(values.distinct) + 1)[1:]
        common = [[label] for label, n in zip(values.distinct, rows, strict=True) if n >= RARE_ROWS]
        rare = [label for label, n in zip(values.distinct, rows, strict=True) if n < RARE_ROWS]
        return Term.blank(variable, definition, groups=[*common, rare] if rare else common)
    fine = finest_cuts(values)
    histogram, every = np.zeros((1, 1, BINS, 2)), np.ones((1, 1), bool)
    histogram[0, 0, :, 0] = np.bincount(quantise(values, padded(fine)), weight, BINS)
    coarse = coarsen(histogram, every, every, spec.bins)[2][0, 0]
    return Term.blank(variable, definition, fine[np.flatnonzero(np.diff(coarse[:NO_VALUE]))].tolist())


def _size(term: Term) -> int:
    return len(term.pieces) + len(term.levels)


def _totals(slot: Ints, classes: Floats, size: int) -> Floats:
    slot = slot.astype(np.intp, copy=False)
    return np.array([np.bincount(slot, weight, size) for weight in classes], float)


def _described(term: Term, totals: Floats, woe: Floats) -> pl.DataFrame:
    places: list[tuple[Any, ...]] = [(*bounds, None) for bounds in term.bounds]
    places += [(None, None, list(level.labels)) for level in term.levels]
    rows = [(term.name, *place, *totals[:, i], woe[i]) for i, place in enumerate(places) if totals[:, i].any()]
    schema = {"variable": str, "lower": float, "upper": float, "levels": list[str]}
    return pl.DataFrame(rows, schema=schema | dict.fromkeys(("bads", "goods", "woe"), float), orient="row")
