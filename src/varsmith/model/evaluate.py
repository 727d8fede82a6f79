"""Running expressions on arrays.

A value travels with whether it is known to hold no null, and one that is the same for every row stays a
scalar. So on complete data all the bookkeeping for gaps costs nothing.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from varsmith.model.expr import Expr, columns_of, walk
from varsmith.stats.arrays import Floats, Ints

Value = tuple[Any, bool]
_NAN = np.float64("nan")
_MOST_COMPARISONS = 48


class Labels(NamedTuple):
    """A text column: its distinct values, and each row's place among them (-1 for null)."""

    distinct: list[str]
    places: Ints


class Table(Protocol):
    def __len__(self) -> int: ...

    def numbers(self, name: str) -> tuple[Floats, bool]:
        """The column with NaN for null, and whether it has no null."""

    def labels(self, name: str) -> Labels: ...


class Program:
    """Expressions made ready to run on one table after another."""

    def __init__(self, outputs: Sequence[Expr]) -> None:
        nodes = list(walk(outputs))
        self.columns = columns_of([expr for expr in nodes if not expr.args])
        place = {expr: i for i, expr in enumerate(nodes)}
        emitted: list[list[int]] = [[] for _ in nodes]
        last_use = list(range(len(nodes)))
        for i, expr in enumerate(nodes):
            for arg in expr.args:
                last_use[place[arg]] = i
        at = 0
        for output in outputs:
            at = max(at, place[output])
            emitted[at].append(place[output])
            last_use[place[output]] = max(last_use[place[output]], at)
        freed: list[list[int]] = [[] for _ in nodes]
        for i, last in enumerate(last_use):
            freed[last].append(i)
        self._steps = [
            (_operation(expr), [place[a] for a in expr.args] or [len(nodes)], emitted[i], freed[i])
            for i, expr in enumerate(nodes)
        ]

    def run(self, table: Table) -> Iterator[Any]:
        """Each output in turn, as an array that must not be written to. Nothing is kept beyond its last use."""
        values: list[Any] = [None] * len(self._steps) + [table]
        for i, (operation, args, emitted, freed) in enumerate(self._steps):
            values[i] = operation(*[values[a] for a in args])
            for j in emitted:
                data = values[j][0]
                yield data if isinstance(data, np.ndarray | Labels) else np.full(len(table), data)
            for j in freed:
                values[j] = None


def _operation(expr: Expr) -> Callable[..., Value]:
    value = expr.value
    match expr.op:
        case "column":
            return lambda table: table.numbers(value)
        case "text":
            return lambda table: (table.labels(value), False)
        case "constant":
            fixed = (_NAN, False) if value is None else (np.array(value)[()], True)
            return lambda _: fixed
        case "piecewise":
            return _piecewise(*map(np.array, value))
        case "lookup":
            return _lookup(*value)
    return _OPERATIONS[expr.op]


def _scalar(data: Any) -> bool:
    return not isinstance(data, np.ndarray)


def _arithmetic(function: Callable[[Any, Any], Any]) -> Callable[[Value, Value], Value]:
    return lambda a, b: (function(a[0], b[0]), a[1] and b[1])


def _comparison(function: Callable[[Any, Any], Any]) -> Callable[[Value, Value], Value]:
    return lambda a, b: (function(a[0], b[0]), True)


def _skipping(function: Callable[[Any, Any], Any]) -> Callable[[Value, Value], Value]:
    return lambda a, b: (function(a[0], b[0]), a[1] or b[1])


def _divide(a: Value, b: Value) -> Value:
    zero = b[0] == 0
    if not zero.any():
        return a[0] / b[0], a[1] and b[1]
    return a[0] / np.where(zero, _NAN, b[0])[()], False


def _is_null(a: Value) -> Value:
    if a[1]:
        return np.False_, True
    return a[0].places < 0 if isinstance(a[0], Labels) else np.isnan(a[0]), True


def _where(condition: Value, a: Value, b: Value) -> Value:
    holds = condition[0]
    if _scalar(holds):
        return a if holds else b
    count = np.count_nonzero(holds)
    if count in (0, len(holds)):
        return a if count else b
    if 500 < count < len(holds) - 500 and a[0].dtype == b[0].dtype == np.float64:
        # `np.where` branches on each row, which on scattered gaps takes several times as long as choosing by bits.
        bits = a[0].view(np.int64) ^ (other := b[0].view(np.int64))
        bits = bits * holds if _scalar(bits) else np.multiply(bits, holds, out=bits)
        return np.bitwise_xor(bits, other, out=bits).view(np.float64), a[1] and b[1]
    return np.where(holds, a[0], b[0]), a[1] and b[1]


def _coalesce(a: Value, b: Value) -> Value:
    if a[1]:
        return a
    return _where(_is_null(a), b, (a[0], True))


def _piecewise(cuts: Floats, intercepts: Floats, slopes: Floats) -> Callable[[Value], Value]:
    sloped = slopes.any()

    def operation(a: Value) -> Value:
        x = a[0]
        if np.size(x) < 500 or len(cuts) > _MOST_COMPARISONS:
            piece: Any = cuts.searchsorted(x)
        else:  # Many rows against a few cuts: comparing with each is several times faster than searching.
            count = np.zeros(len(x), np.uint8)
            for cut in cuts:
                count += (x > cut).view(np.uint8)
            piece = count.astype(np.intp)
        result = intercepts.take(piece, mode="clip")
        if sloped or not a[1]:  # Multiplying by a zero slope still passes a null on.
            result += slopes.take(piece, mode="clip") * x
        return result, a[1]

    return operation


def _lookup(keys: tuple[Any, ...], results: tuple[float, ...]) -> Callable[[Value], Value]:
    table = dict(zip(keys, results, strict=True))

    def operation(a: Value) -> Value:
        distinct, index = a[0] if isinstance(a[0], Labels) else np.unique(a[0], return_inverse=True)
        return np.array([*(table.get(key, _NAN) for key in distinct), _NAN])[index], False

    return operation


_OPERATIONS: dict[str, Callable[..., Value]] = {
    "add": _arithmetic(operator.add),
    "sub": _arithmetic(operator.sub),
    "mul": _arithmetic(operator.mul),
    "div": _divide,
    "sqrt": lambda a: (np.sqrt(a[0]), a[1]),
    "exp": lambda a: (np.exp(a[0]), a[1]),
    "log": lambda a: (np.log(np.where(a[0] > 0, a[0], _NAN)[()]), False),
    "least": _skipping(np.fmin),
    "greatest": _skipping(np.fmax),
    "coalesce": _coalesce,
    **{op: _comparison(getattr(operator, op)) for op in ("gt", "ge", "lt", "le", "eq")},
    "ne": _comparison(lambda a, b: (a < b) | (a > b)),
    "and": lambda a, b: (b if a[0] else a) if _scalar(a[0]) else (a[0] & b[0], True),
    "or": lambda a, b: (a if a[0] else b) if _scalar(a[0]) else (a[0] | b[0], True),
    "is_null": _is_null,
    "not_null": lambda a: (~_is_null(a)[0], True),
    "flag": lambda a: (a[0].astype(np.float64), True),
    "where": _where,
    "named": lambda a: a,
}
