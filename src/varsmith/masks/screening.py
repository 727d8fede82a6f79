"""Which columns and derived variables can be predictors at all. Only development rows are looked at."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from varsmith.engines.columns import numbers
from varsmith.engines.study import Sample
from varsmith.errors import VarsmithError, quote
from varsmith.io.dates import looks_like_dates, resembles_date
from varsmith.masks.slots import RARE_ROWS, Slotted, as_labels, slotted
from varsmith.model import limits
from varsmith.model.evaluate import Labels, Program
from varsmith.model.evidence import LeftOut
from varsmith.model.mask import Mask
from varsmith.model.variables import Catalogue, Column, Definition, Variable
from varsmith.progress import so_far
from varsmith.stats.arrays import Floats, Ints
from varsmith.stats.threads import map_for

DATES = "dates: derive a number from them, such as an age"
_AT_ONCE = 16
_ENOUGH_ROWS = 20  # With fewer, a measurement is easily all distinct and in order.


@dataclass(frozen=True)
class Entrant:
    """A variable offered to the search."""

    variable: Variable
    mask: Mask
    named: bool  # The analyst asked for it by name, so it isn't left out for looking like a date or an id.
    handicaps: Floats


def screen(
    entrants: Sequence[Entrant], catalogue: Catalogue, sample: Sample
) -> tuple[list[Slotted], Floats, list[LeftOut]]:
    """The usable candidates by name, their handicaps as a column for each, and the columns left out."""
    entrants = sorted(entrants, key=_precedence)
    definitions = [catalogue.define(entrant.variable) for entrant in entrants]
    pending = zip(entrants, definitions, Program([d.value for d in definitions]).run(sample.columns), strict=True)
    kept: dict[str, tuple[Slotted, Floats]] = {}
    owners: dict[bytes, str] = {}
    left_out = []
    while jobs := list(islice(pending, _AT_ONCE)):
        so_far(f"{len(kept):,} kept")
        examined = map_for(len(sample.y))(lambda job: _examined(*job, sample), jobs)
        for (entrant, *_), found in zip(jobs, examined, strict=True):
            name, asked = entrant.variable.name, entrant.mask.required
            if isinstance(found, str):
                if asked:
                    raise VarsmithError(f"{quote(name)} can't be given a mask or forced in: it is unusable ({found}).")
                reason = found
            elif (owner := owners.setdefault(found[1], name)) == name or asked:
                kept[name] = found[0], entrant.handicaps
                continue
            else:
                twin, handicaps = kept[owner]
                both = np.array([handicaps, entrant.handicaps])
                kept[owner] = twin, np.where(both.all(axis=0), both.min(axis=0), both.max(axis=0))
                reason = f"the same as {owner}"
            if isinstance(entrant.variable, Column) or entrant.named:
                left_out.append(LeftOut(name=name, reason=reason))
    ordered = [kept[name] for name in sorted(kept)]
    return [candidate for candidate, _ in ordered], np.array([handicaps for _, handicaps in ordered]).T, left_out


def _precedence(entrant: Entrant) -> tuple[bool, bool, bool, str]:
    """Of two that are always equal the first is kept: the analyst's own, then columns by name, then as offered."""
    derived = not isinstance(entrant.variable, Column)
    return not entrant.mask.required, not entrant.named, derived, "" if derived else entrant.variable.name


def _examined(entrant: Entrant, definition: Definition, values: Any, sample: Sample) -> tuple[Slotted, bytes] | str:
    """The candidate and a fingerprint that it shares with any copy of it, or why it can't be used."""
    if reason := _unusable(entrant, values, sample):
        return reason
    variable, mask = entrant.variable, entrant.mask
    candidate = slotted(variable, definition, mask, values, sample)
    if np.count_nonzero(candidate.rows) < 2:
        if not candidate.rows[: candidate.present].any():
            return "no value in any row"
        if len(as_labels(values).distinct) < 2:
            return "constant"
        if mask.groups:
            return "every row is in the same group"
        if candidate.groups == [list(as_labels(values).distinct)]:
            return f"no category has {RARE_ROWS} rows"
        if mask.cuts is None:
            return "the same value in nearly every row"
    bare = slotted(variable, definition, Mask(), values, sample) if mask.given or mask.capped else candidate
    return candidate, hashlib.sha1(bare.codes.data, usedforsecurity=False).digest() + bare.means.tobytes()


def _unusable(entrant: Entrant, values: Any, sample: Sample) -> str | None:
    variable = entrant.variable
    if not isinstance(variable, Column):
        return None
    series = sample.columns.series(variable.name)
    if not entrant.named and holds_dates(series):
        return DATES
    if series.dtype.is_integer() and variable.kind == "number" and (values > 2**53).any():
        values = numbers(series - series.min())  # As floats, neighbouring ids that large are equal.
    if variable.kind == "number":
        return None if entrant.named else identifying_numbers(values, sample.position)
    return identifying_labels(as_labels(values), entrant.mask.given)


def identifying_labels(labels: Labels, grouped: bool = False) -> str | None:
    """Why the categories are too many to learn from, if they are. `grouped` says that the analyst has pooled them."""
    distinct, places = labels
    if len(distinct) > limits.CATEGORIES:
        return f"more than {limits.CATEGORIES:,} categories"
    if not grouped and len(distinct) > max(np.count_nonzero(places >= 0) / 2, _ENOUGH_ROWS):
        return "an identifier or free text: most values occur once"
    return None


def holds_dates(series: pl.Series) -> bool:
    """The first values settle it for most columns, far sooner than trying every way of writing a date."""
    first = [value for value in series.head(20).to_list() if value is not None]
    if series.dtype == pl.String:
        plausible = not first or any(map(resembles_date, first))
    else:
        plausible = series.dtype.is_integer() and all(1e5 <= value <= 1e8 for value in first)
    return plausible and looks_like_dates(series)


def identifying_numbers(values: Floats, position: Ints) -> str | None:
    """Why the numbers look like an id, if they do. `position` is each one's row in the data."""
    head = values[:500]
    if len(values) < _ENOUGH_ROWS or (head != np.floor(head)).any() or len(np.unique(head)) < len(head):
        return None
    order = np.argsort(values)
    if not (np.diff(values[order]) >= 1).all():
        return None
    steps = np.diff(position[order])
    if (steps > 0).all() or (steps < 0).all():
        return "a row counter or running id"
    # Were these measurements, about this many pairs of rows would share a value.
    return "an identifier: whole numbers that never repeat" if len(values) ** 2 >= 20 * np.ptp(values) else None
