"""One variable's part of a fitted model: its pieces and levels, and the expression that scores them."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Self

from pydantic import Field, model_validator

from varsmith.errors import quote
from varsmith.model.base import Record, Size, refuse_faults
from varsmith.model.expr import LARGEST, NULL, Expr, coalesce, first_of, is_null, lookup, piecewise, where
from varsmith.model.variables import Definition, Variable


class Piece(Record):
    intercept: float
    slope: float


class Level(Record):
    """Categories that share a value, or the reasons for a variable having no value: a special code, `(missing)`."""

    labels: tuple[str, ...] = Field(min_length=1)
    value: float
    absent: bool = False  # The labels are reasons, not categories.


class Term(Record):
    """A variable's contribution to the linear predictor, which averages zero over the development sample.

    Whatever it doesn't list was never seen in fitting, and contributes that average.
    """

    variable: Variable
    cuts: tuple[float, ...] = ()
    pieces: tuple[Piece, ...] = ()  # (lower, upper] between the cuts
    levels: tuple[Level, ...] = ()
    n_coefficients: Size
    searched: bool

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        numeric = self.variable.kind == "number"
        labels = [(level.absent, label) for level in self.levels for label in level.labels]
        numbers = [
            *(x for piece in self.pieces for x in (piece.intercept, piece.slope)),
            *(v.value for v in self.levels),
        ]
        faults = {
            "cuts out of order": any(a >= b for a, b in pairwise(self.cuts)),
            "pieces that don't match its cuts": len(self.pieces) != len(self.cuts) + 1
            and bool(self.pieces or self.cuts),
            "pieces, though it is a category": self.pieces and not numeric,
            "categories, though it is a number": numeric and not all(absent for absent, _ in labels),
            "a coefficient too large to score with": any(abs(x) > LARGEST**2 for x in numbers),
            "a level listed twice": len(set(labels)) < len(labels),
        }
        refuse_faults(f"Variable {quote(self.name)}", faults)
        self._categories([0.0] * len(self.levels))
        return self

    @classmethod
    def blank(
        cls,
        variable: Variable,
        definition: Definition,
        cuts: Sequence[float] = (),
        groups: Sequence[Sequence[str]] = (),
    ) -> "Term":
        """A term of zeros, to sort rows by `slot`: into pieces or category groups, then each reason for no value."""
        pieces = [Piece(intercept=0, slope=0)] * (len(cuts) + 1) if variable.kind == "number" else []
        levels = [Level(labels=tuple(group), value=0) for group in groups]
        levels += [Level(labels=(label,), value=0, absent=True) for label, _ in definition.reasons]
        return cls(
            variable=variable,
            cuts=tuple(cuts),
            pieces=tuple(pieces),
            levels=tuple(levels),
            n_coefficients=0,
            searched=False,
        )

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def bounds(self) -> list[tuple[float, float]]:
        """Each piece's (lower, upper]."""
        return list(pairwise([-math.inf, *self.cuts, math.inf])) if self.pieces else []

    def contribution(self, definition: Definition) -> Expr:
        """Null for what was never seen in fitting."""
        lines = [(piece.intercept, piece.slope) for piece in self.pieces]
        return self._table(definition, lines, [level.value for level in self.levels])

    def slot(self, definition: Definition) -> Expr:
        """Which of `pieces + levels` a row falls in. Null for what was never seen in fitting."""
        lines = [(float(i), 0.0) for i in range(len(self.pieces))]
        return self._table(definition, lines, range(len(lines), len(lines) + len(self.levels)))

    def slot_and_value(self, definition: Definition) -> tuple[Expr, Expr]:
        """The value is null for a category."""
        return self.slot(definition), definition.value if self.pieces else NULL

    def _table(self, definition: Definition, lines: list[tuple[float, float]], values: Sequence[float]) -> Expr:
        pairs = zip(self.levels, values, strict=True)
        absent = {label: value for level, value in pairs if level.absent for label in level.labels}
        without = first_of((holds, absent.get(label)) for label, holds in definition.reasons)
        if lines:
            return coalesce(piecewise(definition.value, self.cuts, *zip(*lines, strict=True)), without)
        known = lookup(definition.value, self._categories(values))
        return known if without is NULL else where(is_null(definition.value), without, known)

    def _categories(self, values: Sequence[float]) -> dict[Any, float]:
        read = float if self.variable.kind == "code" else str
        pairs = zip(self.levels, values, strict=True)
        return {read(label): value for level, value in pairs if not level.absent for label in level.labels}
