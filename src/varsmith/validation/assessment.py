"""Judging a fitted model on its development and hold-out samples."""

import platform
from collections.abc import Sequence
from functools import cache
from importlib import metadata

from varsmith._version import __version__
from varsmith.engines.study import Study
from varsmith.model.assessment import Assessment
from varsmith.model.evidence import Learning
from varsmith.model.expr import columns_of
from varsmith.model.fitted import Fitted
from varsmith.model.variables import Variable
from varsmith.progress import doing
from varsmith.validation.figures import main_measure
from varsmith.validation.findings import findings
from varsmith.validation.groups import groupings
from varsmith.validation.performance import measure, sampled, score_cuts
from varsmith.validation.profiles import profiles
from varsmith.validation.rejected import rejected
from varsmith.validation.scored import RowScorer

_LIBRARIES = ("numpy", "scipy", "polars", "numba")
_version_of = cache(metadata.version)


def assess(study: Study, fitted: Fitted, learning: Learning, predictors: Sequence[Variable]) -> Assessment:
    """`predictors` are the candidates that the search saw, which the challengers learn from."""
    doing("Validating the model")
    scorer = RowScorer(fitted)
    offered = columns_of([fitted.catalogue.define(variable).value for variable in predictors])
    inside = sampled(study, scorer, "development", detail=True, also=offered)
    outside = sampled(study, scorer, "holdout") if learning.samples.holdout.rows else None
    groups = groupings(fitted.spec, [part.sample.columns for part in (inside, outside) if part])
    cuts = score_cuts(inside.scored)
    development = measure(study, "development", scorer, inside, cuts, groups)
    holdout = measure(study, "holdout", scorer, outside, cuts, groups, development.bands) if outside else None

    comparison = None
    if fitted.spec.challengers and holdout:
        from varsmith.validation.comparison import compare

        comparison = compare(study, fitted, scorer, predictors)
    libraries = [*_LIBRARIES, "scikit-learn"] if comparison else _LIBRARIES
    versions = {"varsmith": __version__, "python": platform.python_version()}
    assessment = Assessment(
        versions=versions | {name: _version_of(name) for name in libraries},
        measure=main_measure(study.family),
        sampled_rows=len(inside.sample.y),
        grouped=study.split.grouped,
        score_cuts=cuts.tolist(),
        development=development,
        holdout=holdout,
        profiles=profiles(fitted, inside),
        comparison=comparison,
        findings=(),
        rejected=tuple(rejected(fitted, predictors, inside.sample.columns)),
    )
    return assessment.model_copy(update={"findings": tuple(findings(fitted, learning, assessment))})
