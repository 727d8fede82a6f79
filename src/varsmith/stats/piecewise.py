"""Fitting lines to the pieces of one variable, when the cuts are known."""

from dataclasses import dataclass, replace

import numpy as np

from varsmith.stats.arrays import Bools, Floats
from varsmith.stats.families import Family
from varsmith.stats.glm import fit_glm, inverse
from varsmith.stats.points import Points
from varsmith.stats.running_lines import piece_lines

_BINOMIAL = Family("binomial")
_EXTREME_LOG_ODDS = 12.0


@dataclass(frozen=True)
class Piecewise:
    """A line on each piece (lower, upper], held by its level at a central value so that no digits cancel."""

    cuts: Floats
    centres: Floats
    levels: Floats
    slopes: Floats
    loss: float  # The weighted deviance.
    covariance: Floats  # Of the levels and then the slopes, for a dispersion of 1.
    parameters: int
    smoothed: Bools

    def linear(self, x: Floats) -> Floats:
        piece = np.searchsorted(self.cuts, x)
        return self.levels[piece] + self.slopes[piece] * (x - self.centres[piece])

    @property
    def intercepts(self) -> Floats:
        return self.levels - self.slopes * self.centres


def fit_pieces(points: Points, cuts: Floats, jump: bool, binary: bool) -> Piecewise:
    """The unpenalised fit. Every piece must hold a point."""
    if binary:
        return _logistic(points, cuts, jump)
    return from_lines(piece_lines(points.x, points.y, points.weight, points.edges(cuts)), cuts, jump, points)


def from_lines(lines: Floats, cuts: Floats, jump: bool, points: Points) -> Piecewise:
    """The least-squares fit from each piece's own line, with no further pass over the points."""
    centres, levels, slopes, losses, weights, spreads = lines
    free, precision = np.concatenate((levels, slopes)), np.concatenate((weights, spreads))
    spread = _spreading(centres, cuts, jump)
    covariance = spread @ inverse(spread.T * precision @ spread) @ spread.T
    fitted = free
    if not jump:
        base = np.repeat([levels[0], 0.0], len(centres))
        fitted = base + covariance @ (precision * (free - base))
    loss = float(points.scatter + losses.sum() + precision @ (fitted - free) ** 2)
    count, parameters = len(centres), round(float(np.diag(covariance) @ precision))
    return Piecewise(cuts, centres, fitted[:count], fitted[count:], loss, covariance, parameters, np.zeros(count, bool))


def fit_smoothed(points: Points, cuts: Floats, jump: bool, binary: bool) -> Piecewise:
    """As `fit_pieces`, adding half a bad and half a good to each piece whose log-odds would be infinite."""
    plain = fit_pieces(points, cuts, jump, binary)
    if not binary:
        return plain
    edges = points.edges(cuts)
    starts, sizes = edges[:-1], np.diff(edges)
    smoothed = np.maximum.reduceat(np.abs(plain.linear(points.x)), starts) > _EXTREME_LOG_ODDS
    for piece in np.flatnonzero(smoothed):
        part = points.between(edges[piece], edges[piece + 1])
        bads, goods = part.x[part.y > 0], part.x[part.y < 1]
        smoothed[piece] = not (len(bads) and len(goods)) or bads[0] >= goods[-1] or goods[0] >= bads[-1]
    if not smoothed.any():
        return plain
    extra = np.repeat(smoothed / sizes, sizes) * points.weight.sum() / points.rows
    weight = points.weight + extra
    fit = _logistic(replace(points, y=(points.weight * points.y + extra / 2) / weight, weight=weight), cuts, jump)
    x, y, weight = points.as_rows(binary=True)
    return replace(fit, loss=float(weight @ _BINOMIAL.deviance(y, _BINOMIAL.mean(fit.linear(x)))), smoothed=smoothed)


def _spreading(centres: Floats, cuts: Floats, jump: bool) -> Floats:
    """The matrix that turns the free coefficients into each piece's level, then each piece's slope."""
    count = len(centres)
    if jump:
        return np.eye(2 * count)
    spread = np.zeros((2 * count, count + 1))
    spread[:count, 0] = 1
    for piece, cut in enumerate(cuts):
        spread[piece + 1 : count, piece + 1] += cut - centres[piece]
        spread[piece + 1 : count, piece + 2] += centres[piece + 1] - cut
    spread[count:, 1:] = np.eye(count)
    return spread


def _logistic(points: Points, cuts: Floats, jump: bool) -> Piecewise:
    edges = points.edges(cuts)
    centres = points.x[(edges[:-1] + edges[1:]) // 2]
    count, spread = len(centres), _spreading(centres, cuts, jump)
    x, y, weight = points.as_rows(binary=True)
    piece = np.searchsorted(cuts, x)
    past = x - centres[piece]
    design = np.array([column[:count][piece] + column[count:][piece] * past for column in spread.T]).T
    start = np.zeros(spread.shape[1])
    start[: count if jump else 1] = _BINOMIAL.linear(
        np.clip(np.average(y, weights=weight, keepdims=True), 1e-6, 1 - 1e-6)
    )
    fit = fit_glm(design, y, _BINOMIAL, weight, start=start, tolerance=1e-12)
    levels, slopes = np.split(spread @ np.where(design.any(axis=0), fit.beta, 0.0), 2)
    covariance, parameters = spread @ fit.covariance @ spread.T, round(fit.degrees_of_freedom)
    return Piecewise(cuts, centres, levels, slopes, fit.moments.deviance, covariance, parameters, np.zeros(count, bool))


def working_points(points: Points, fit: Piecewise) -> Points:
    """The points whose squared loss approximates the binomial deviance near `fit`."""
    eta = np.clip(fit.linear(points.x), -_EXTREME_LOG_ODDS, _EXTREME_LOG_ODDS)
    mu = _BINOMIAL.mean(eta)
    variance = _BINOMIAL.variance(mu)
    return replace(points, y=fit.linear(points.x) + (points.y - mu) / variance, weight=points.weight * variance)
