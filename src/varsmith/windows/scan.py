"""Scanning every window of every family."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from varsmith.engines.study import Rows, Study
from varsmith.errors import VarsmithError, counted, quote
from varsmith.model.evaluate import Program
from varsmith.model.expr import columns_of
from varsmith.model.fitted import Fitted
from varsmith.model.variables import Catalogue, WindowFamily
from varsmith.progress import doing
from varsmith.stats.arrays import Floats
from varsmith.stats.families import Family
from varsmith.stats.histograms import coarsen
from varsmith.stats.threads import thread_map
from varsmith.windows.choice import FamilyScan, Setting
from varsmith.windows.counting import count, grid_family, longest_fillable
from varsmith.windows.scores import Lanes, deviance_saved

F = TypeVar("F", WindowFamily, FamilyScan)

SAMPLE_ROWS = 25_000  # for the grids and the uncertainty; the scores use every row
_HISTOGRAMS_PER_PASS = 5_000  # candidates x folds, at 4 kB each in every batch under way


def scan_families(study: Study, catalogue: Catalogue, families: Sequence[WindowFamily]) -> list[FamilyScan]:
    if not families:
        return []
    spec = study.spec
    score = spec.score or ("iv" if study.family.binary else "deviance")
    if score != "deviance" and not study.family.binary:
        raise VarsmithError(f'The score {quote(score)} needs a binary target. Use score="deviance".')
    doing(f"Scanning {counted(sum(len(f.windows) for f in families), 'candidate')}")
    histories = list(dict.fromkeys(f.history for f in families))
    read = columns_of([e for h in histories for e in (*catalogue.series[h].values, *catalogue.series[h].open)])
    sample = study.sample(SAMPLE_ROWS, read)
    folds = replace(study.folds, cell=sample.cell)
    setting = Setting(folds, spec.bins, score, Lanes.of(sample, study.family), sample, study.split.grouped, spec.seed)
    fillable = {history: longest_fillable(catalogue, history, sample) for history in histories}
    scans: list[FamilyScan] = []
    for group in _passes(families, folds.cells):
        gridded = list(thread_map(lambda f: grid_family(catalogue, f, sample, fillable[f.history]), group))
        counts = count(study, catalogue, sample, gridded, setting.lanes)
        scans += thread_map(
            lambda pair: FamilyScan(pair[0], *pair[1], catalogue.series[pair[0].family.history].period, setting),
            zip(gridded, counts, strict=True),
        )
    return scans


def add_value_given(study: Study, catalogue: Catalogue, scans: Sequence[FamilyScan], fitted: Fitted) -> None:
    """Set each scan's `added`: the share of the deviance that each window would explain beyond the model.

    That is the held-out gain of one Newton step on the model's residuals, with a constant in each bin.
    """
    if not scans:
        return
    setting, family = scans[0].setting, study.family
    program, mean_weight = Program([fitted.prediction]), setting.lanes.mean_weight
    scale = setting.lanes.spread if family.link == "identity" else 1.0

    def lanes(rows: Rows) -> Floats:
        mu, weight = next(program.run(rows.columns)), rows.weight / mean_weight
        return np.column_stack([weight * family.information(mu), weight * family.residual(rows.y, mu) / scale])

    sample = study.sample(SAMPLE_ROWS, program.columns)  # The same rows, with the model's columns.
    per_row = lanes(sample)[:, 0].sum() / setting.lanes(sample)[:, 0].sum() / setting.lanes.null_deviance
    for group in _passes(scans, setting.folds.cells):
        counts = count(study, catalogue, sample, [scan.gridded for scan in group], lanes, program.columns)
        for scan, (histograms, _) in zip(group, counts, strict=True):
            folds = setting.folds
            train, test, _ = coarsen(np.ascontiguousarray(histograms), folds.trains, folds.tests, setting.bins)
            scan.added = per_row * deviance_saved(Family("gaussian"), train, test, setting.lanes.prior).mean(axis=1)


def _passes(items: Sequence[F], cells: int) -> Iterator[list[F]]:
    group: list[F] = []
    size = 0
    for item in items:
        group.append(item)
        size += cells * len((item.family if isinstance(item, FamilyScan) else item).windows)
        if size >= _HISTOGRAMS_PER_PASS:
            yield group
            group, size = [], 0
    if group:
        yield group
