"""Rival shapes for one variable, each fitted to all the rows and again inside every fold."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from varsmith.errors import counted
from varsmith.masks.cuts import CutRules
from varsmith.masks.one_variable import Observations
from varsmith.masks.smooth_shapes import Gam, Net
from varsmith.model.mask import mask_contrasts
from varsmith.stats.arrays import Floats, Ints
from varsmith.stats.folds import Folds
from varsmith.stats.piecewise import Piecewise, fit_smoothed
from varsmith.stats.threads import WORTH_THREADS, map_for

MODELS = ("linear", "masked", "searched", "gam", "neural_net")


class Shape(Protocol):
    def linear(self, x: Floats) -> Floats:
        """The fit on the scale of the link."""


@dataclass(frozen=True)
class Rivals:
    """How each model is fitted."""

    cuts: Floats
    n_cuts: int
    rules: CutRules
    gam_df: float | None
    hidden: int
    seed: int

    def fit(self, model: str, rows: Observations) -> Shape:
        if model == "searched":
            return self.rules.fit(rows, self.n_cuts)
        if model == "gam":
            return Gam.of(rows, self.gam_df)
        if model == "neural_net":
            return Net.of(rows, self.hidden, self.seed)
        cuts = _occupied(rows, self.cuts if model == "masked" else np.empty(0))
        return fit_smoothed(rows.points, cuts, self.rules.jump, rows.family.binary)


def _occupied(rows: Observations, cuts: Floats) -> Floats:
    """The cuts, less any whose piece a fold leaves empty. The next piece then covers its range."""
    edges = rows.points.edges(cuts)
    return cuts[(np.diff(edges)[:-1] > 0) & (edges[1:-1] < edges[-1])]


@dataclass(frozen=True)
class Comparison:
    """Each model's shape, and its out-of-fold predictions: NaN for a row that no fold tests."""

    shapes: dict[str, Shape]
    held_out: dict[str, Floats]
    notes: list[str]


def compare(
    rows: Observations, rivals: Rivals, models: list[str], folds: Folds, progress: Callable[[str], None] | None
) -> Comparison:
    shapes = {model: rivals.fit(model, rows) for model in models}
    held_out = {model: np.full(len(rows), np.nan) for model in models}

    def test(round_: int) -> tuple[bool, bool]:
        """Fill in one fold's predictions. Says whether nothing varied, and whether a given piece was empty."""
        training, testing = folds.rows(round_)
        train, x = rows.take(training), rows.x[testing]
        if len(train.points) < 2 or np.ptp(train.y) == 0:
            # Half a bad and half a good keep a probability away from 0 and 1.
            mean = (train.y.sum() + 0.5) / (len(train) + 1) if rows.family.binary else train.mean(train.y)[0]
            for predicted in held_out.values():
                predicted[testing] = mean
            return True, False
        for model in models:
            held_out[model][testing] = rows.family.mean(rivals.fit(model, train).linear(x))
        return False, "masked" in models and len(_occupied(train, rivals.cuts)) < len(rivals.cuts)

    flat = merged = 0
    # A binary outcome's search for a cut is a long kernel, so threads pay on fewer rows.
    tests = map_for(len(rows), 5_000 if rows.family.binary else WORTH_THREADS)(test, range(folds.rounds))
    for round_ in range(folds.rounds):
        if progress:
            progress(f"Fold {round_ + 1} of {folds.rounds}")
        constant, emptied = next(tests)
        flat, merged = flat + constant, merged + emptied
    notes = []
    searched = shapes.get("searched")
    if isinstance(searched, Piecewise) and len(searched.cuts) < rivals.n_cuts:
        notes.append(f"Pieces of the smallest size leave room for only {counted(len(searched.cuts), 'searched cut')}.")
    if merged:
        notes.append(
            f"In {merged} of {folds.rounds} folds a piece of the given mask had no training rows, "
            "so its neighbour's line stood in."
        )
    if flat:
        notes.append(
            f"In {flat} of {folds.rounds} folds the variable or the outcome did not vary in the training rows, "
            "so every model predicted their mean."
        )
    return Comparison(shapes, held_out, notes)


def correlation(rows: Observations, predicted: Floats) -> float | None:
    """The weighted correlation with the outcome, if both vary."""
    if np.ptp(predicted) == 0 or np.ptp(rows.y) == 0:
        return None
    covariance = np.cov(predicted, rows.y, aweights=rows.weight, ddof=0)
    return float(np.clip(covariance[0, 1] / np.sqrt(covariance[0, 0] * covariance[1, 1]), -1, 1))


def mask_terms(fit: Piecewise, rows: Observations, jump: bool) -> list[tuple[str, float, float | None]]:
    """Each term's name, estimate and standard error, as a regression on the masked columns gives them.

    A mask's coefficient is its piece's intercept less the lowest piece's. Joined pieces have no such term.
    """
    count = len(fit.centres)
    intercepts = np.hstack((np.eye(count), -np.diag(fit.centres)))
    slopes = np.eye(2 * count)[count:]
    terms = {"intercept": intercepts[0], **mask_contrasts(intercepts, slopes, jump)}
    spare = len(rows) - fit.parameters
    dispersion = 1.0 if rows.family.binary else fit.loss / spare if spare > 0 else 0.0
    beta = np.concatenate((fit.levels, fit.slopes))
    # A piece of a single value has no slope to estimate, and so no standard error.
    return [
        (name, float(row @ beta), float(np.sqrt(max(dispersion * (row @ fit.covariance @ row), 0))) or None)
        for name, row in terms.items()
    ]


def score_shapes(
    rows: Observations, comparison: Comparison, clusters: Ints | None
) -> list[dict[str, str | float | None]]:
    """Each model's figures. The out-of-fold ones pool the tested rows of all the folds."""
    tested = ~np.isnan(comparison.held_out["linear"])
    test = rows.take(tested)
    line, records = test.losses(comparison.held_out["linear"][tested]), []
    for model, shape in comparison.shapes.items():
        predicted = comparison.held_out[model][tested]
        gain, error = test.mean(line - test.losses(predicted), None if clusters is None else clusters[tested])
        record: dict[str, str | float | None] = {
            "model": model,
            "cor": correlation(rows, rows.family.mean(shape.linear(rows.x))),
            "cv_cor": correlation(test, predicted),
            "cv_loss": test.mean(test.losses(predicted))[0],
            "cv_rmse": test.mean((test.y - predicted) ** 2)[0] ** 0.5,
            "cv_gain": gain,
            "cv_gain_se": error,
        }
        records.append(record)
    return records
