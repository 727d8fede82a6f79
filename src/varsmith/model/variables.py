"""Variables: a column, or an aggregation of a history over a window, with its name, words and expressions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from varsmith.errors import VarsmithError, quote, unknown
from varsmith.model import limits
from varsmith.model.aggregations import AGGREGATIONS, NEVER, ZERO_DENOMINATOR, Inputs, observed
from varsmith.model.base import Record
from varsmith.model.expr import (
    FALSE,
    TRUE,
    Expr,
    any_of,
    apply,
    column,
    flag,
    named,
    text,
    where,
)
from varsmith.model.formula import Condition, number_text
from varsmith.model.series import build_series, codes_of, is_code, without_codes
from varsmith.model.spec import Spec

MISSING = "(missing)"
NOT_OPEN = "(not yet open)"
GAP = "(gap)"
CODED = "(special codes)"


class Column(Record):
    """A column as it stands. `code` is a category written as a number."""

    name: str
    kind: Literal["number", "category", "code"] = "number"


class Derived(Record):
    name: str
    history: str
    aggregation: str
    window: int
    condition: str | None = None

    @property
    def kind(self) -> Literal["number"]:
        return "number"


Variable = Column | Derived


@dataclass(frozen=True)
class Definition:
    """A variable's value and, for where that is null, the reasons: the first that holds applies."""

    value: Expr
    reasons: list[tuple[str, Expr]]

    @property
    def codes(self) -> list[str]:
        """The reasons that are declared special codes. Every other reason is words in brackets."""
        return [label for label, _ in self.reasons if not label.startswith("(")]


@dataclass(frozen=True)
class WindowFamily:
    """One aggregation of one history, over each of the windows to try."""

    history: str
    aggregation: str
    condition: str | None
    windows: tuple[int, ...]

    @property
    def label(self) -> str:
        """The aggregation with its condition: `mean`, `count >= 2`."""
        return f"{self.aggregation} {self.condition}" if self.condition else self.aggregation

    @property
    def name(self) -> str:
        tag = f"_{Condition.parse(self.condition).tag}" if self.condition else ""
        return f"{self.history}_{self.aggregation}{tag}"

    def name_at(self, window: int) -> str:
        return self.name if self.aggregation == "latest" else f"{self.name}_{window}"

    def variable(self, window: int) -> Derived:
        return Derived(
            name=self.name_at(window),
            history=self.history,
            aggregation=self.aggregation,
            window=window,
            condition=self.condition,
        )


class Catalogue:
    """Every variable that a spec can give."""

    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.histories = {h.name: h for h in spec.histories}
        self.series = build_series(spec.histories, spec.special)
        self._defined: dict[Variable, Definition] = {}

    @cached_property
    def families(self) -> list[WindowFamily]:
        """The families to scan."""
        families: list[WindowFamily] = []
        for name, history in self.histories.items():
            asked = history.aggregations or self.spec.aggregations
            if too_long := [w for w in history.windows or () if w > len(self.series[name])]:
                raise VarsmithError(
                    f"History {quote(name)} has {len(self.series[name])} periods, so no window of {too_long[0]}."
                )
            names = [a for a, rule in AGGREGATIONS.items() if rule.default] if asked is None else asked
            for aggregation in AGGREGATIONS if "all" in names else names:
                families += self._families(name, aggregation, history.windows)
            self._refuse_unused(history.aggregations, [f for f in families if f.history == name])
            if history.conditions and not any(f.condition for f in families if f.history == name):
                raise VarsmithError(f'History {quote(name)} has conditions, but no aggregation such as "count".')
            count = sum(len(f.windows) for f in families)
            limits.refuse_above(count, limits.CANDIDATES, "candidates", "Name fewer aggregations or windows.")
        if any(h.aggregations is None for h in self.histories.values()):
            self._refuse_unused(self.spec.aggregations, families)
        return families

    def _families(self, history: str, aggregation: str, wanted: Sequence[int] | None) -> list[WindowFamily]:
        rule, series = AGGREGATIONS[aggregation], self.series[history]
        shortest = self.short(history) + 1 if aggregation == "short_over_long" else rule.shortest
        windows = tuple(w for w in range(shortest, len(series) + 1) if not wanted or w in wanted)
        if aggregation == "latest":
            windows = (1,)
        if not windows or (aggregation == "ratio_of_sums" and series.ratio is None):
            return []
        conditions = self.histories[history].conditions if rule.conditional else (None,)
        return [WindowFamily(history, aggregation, condition, windows) for condition in conditions]

    @staticmethod
    def _refuse_unused(asked: Sequence[str] | None, families: Sequence[WindowFamily]) -> None:
        for name in set(asked or ()) - {"all", *(f.aggregation for f in families)}:
            need = "a formula that is a ratio" if name == "ratio_of_sums" else "a longer window"
            need = 'a condition, such as ">= 2"' if AGGREGATIONS[name].conditional else need
            raise VarsmithError(f"The aggregation {quote(name)} needs a history with {need}.")

    @cached_property
    def derivable(self) -> dict[str, tuple[WindowFamily, int]]:
        """Each derived variable by name, whether or not the spec's aggregations would scan it."""
        families = (f for h in self.histories for a in AGGREGATIONS for f in self._families(h, a, None))
        return {f.name_at(w): (f, w) for f in families for w in f.windows}

    def derived(self, name: str) -> Derived:
        if name not in self.derivable:
            raise unknown("variable", name, self.derivable)
        family, window = self.derivable[name]
        return family.variable(window)

    def short(self, history: str) -> int:
        return self.histories[history].short or min(3, max(len(self.series[history]) // 3, 1))

    def periods_needed(self, history: str, aggregation: str, window: int) -> int:
        """How many of a window's periods must have a value."""
        if aggregation == "observed":
            return 0
        rule = AGGREGATIONS[aggregation]
        share = self.histories[history].coverage or (1.0 if rule.total else 0.5)
        return max(math.ceil(share * window - 1e-9), rule.shortest)

    def windows(self, family: WindowFamily | Derived, depth: int) -> list[tuple[Expr, Expr]]:
        """For each window up to `depth`: the value, and whether enough of its periods have one."""
        series, rule = self.series[family.history], AGGREGATIONS[family.aggregation]
        x = series.values[:depth]
        if family.aggregation == "latest":
            return [(x[0], TRUE)]
        condition = Condition.parse(family.condition) if family.condition else None
        met = [apply(condition.op, v, condition.threshold) for v in x] if condition else []
        above, below = (part[:depth] for part in series.ratio or ([], []))
        short = self.short(family.history)
        values = rule.windows(Inputs(family.history, x, met, above, below, short))
        counts = observed(above if family.aggregation == "ratio_of_sums" else x)
        result = []
        for w, (value, count) in enumerate(zip(values, counts, strict=True), 1):
            needed = self.periods_needed(family.history, family.aggregation, w)
            covered = apply("ge", count, needed) if needed else TRUE
            if family.aggregation == "short_over_long":
                covered &= apply("ge", counts[min(short, depth) - 1], 1)
            # Something seen to happen did happen, however thin the rest of the window.
            result.append((value if rule.undefined == NEVER else where(covered, value), covered))
        return result

    def define(self, variable: Variable) -> Definition:
        if variable not in self._defined:
            self._defined[variable] = self._define(variable)
        return self._defined[variable]

    def _define(self, variable: Variable) -> Definition:
        if isinstance(variable, Column):
            if variable.kind == "category":
                return Definition(text(variable.name), [(MISSING, TRUE)])
            codes = self.spec.special.get(variable.name, ())
            value = without_codes(variable.name, codes)
            return Definition(value, [*_code_reasons(variable.name, codes), (MISSING, TRUE)])
        history, series, w = self.histories[variable.history], self.series[variable.history], variable.window
        value, covered = self.windows(variable, w)[-1]
        reasons = [(undefined, covered)] if (undefined := AGGREGATIONS[variable.aggregation].undefined) else []
        reasons.append((NOT_OPEN, apply("eq", flag(series.open[w - 1]), 0)))
        if variable.aggregation == "latest" and history.columns and not history.events:
            first = history.columns[0]
            reasons += _code_reasons(first, codes_of(history, first, self.spec.special))
        else:
            if undefined != ZERO_DENOMINATOR:
                reasons.append((ZERO_DENOMINATOR, any_of(series.zero[:w])))
            reasons.append((CODED, any_of(series.coded[:w])))
        reasons = [(label, holds) for label, holds in reasons if holds is not FALSE]
        return Definition(named(variable.name, value), [*reasons, (GAP, TRUE)])

    def words(self, variable: Variable) -> str:
        """What the variable is, for a reader."""
        if isinstance(variable, Column):
            return variable.name
        return AGGREGATIONS[variable.aggregation].words.format(**self._blanks(variable))

    def formula(self, variable: Derived) -> str:
        """The arithmetic, with x1 for the history's latest period."""
        return AGGREGATIONS[variable.aggregation].formula.format(**self._blanks(variable))

    def _blanks(self, variable: Derived) -> dict[str, object]:
        period, short = self.series[variable.history].period, self.short(variable.history)

        def last(n: int) -> str:
            return f"the last {period}" if n == 1 else f"the last {n} {period}s"

        return {
            "h": variable.history,
            "w": variable.window,
            "p": period,
            "last": last(variable.window),
            "short": short,
            "short_last": last(short),
            "c": variable.condition and Condition.parse(variable.condition).words,
            "sign": variable.condition,
        }


def _code_reasons(name: str, codes: Sequence[float]) -> list[tuple[str, Expr]]:
    return [(number_text(code), is_code(column(name), [code])) for code in codes]
