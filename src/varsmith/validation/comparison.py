"""The model against its challengers: learnt from the same development rows, scored on the same hold-out rows."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from varsmith.engines.study import Sample, Study
from varsmith.model.assessment import Challenger, Comparison
from varsmith.model.evaluate import Labels, Program
from varsmith.model.expr import Expr
from varsmith.model.fitted import Fitted
from varsmith.model.terms import Term
from varsmith.model.variables import Column, Variable
from varsmith.model.wording import CHALLENGERS
from varsmith.progress import doing
from varsmith.stats.arrays import Floats, Ints
from varsmith.stats.metrics import Ranking, ratio_influence
from varsmith.validation import challengers
from varsmith.validation.figures import Baseline, Sampling, estimate, losses, main_measure, stored
from varsmith.validation.scored import RowScorer, Scored

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 50_000, 10_000, 3_000_000
_MOST_LEVELS = 249


def compare(study: Study, fitted: Fitted, scorer: RowScorer, predictors: Sequence[Variable]) -> Comparison | None:
    """None where the hold-out can't tell models apart, because its outcome never varies."""
    numbers, categories = _inputs(fitted, predictors)
    program = Program([*numbers, *categories])
    limit = int(np.clip(_MOST_CELLS // max(len(predictors), 1), _FEWEST_ROWS, _MOST_ROWS))
    test = study.sample(limit, [*program.columns, *scorer.columns], "holdout")
    if np.ptp(test.y) == 0:
        return None
    train = study.sample(limit, program.columns)
    known, unknown = _encoded(program, len(numbers), train, test)
    predictions = challengers.challenge(
        known,
        unknown,
        study.family,
        fitted.spec.seed,
        lambda name: doing(f"Fitting a challenger: {CHALLENGERS[name].lower()}"),
    )
    scored = scorer(test)
    sampling, baseline = Sampling(scored, test, study.split.grouped), Baseline.of(test, study.family)
    ours, influence = _main_figure(scored, baseline)
    found = []
    for name, mu in predictions.items():
        theirs, own = _main_figure(replace(scored, linear=study.family.linear(mu / scored.exposure)), baseline)
        error = sampling.error(own - influence, whole=False) if sampling.enough(slice(None)) else math.nan
        found.append(
            Challenger(name=name, value=stored(theirs, 8), difference=estimate(stored(theirs - ours, 6), error))
        )
    return Comparison(
        measure=main_measure(study.family),
        model=stored(ours),
        predictors=len(predictors),
        training_rows=len(train.y),
        test_rows=len(test.y),
        challengers=tuple(found),
    )


def _main_figure(scored: Scored, baseline: Baseline) -> tuple[float, Floats]:
    """Its value, and each row's influence on it."""
    if scored.family.binary:
        own = scored.ranks[1], *scored.classes
        ranking = Ranking.of(*own)
        return ranking.auc, ranking.auc_influence(*own)
    parts = losses(scored, baseline)
    left, null = parts["deviance"], parts["yy" if scored.family.link == "identity" else "null"]
    return 1 - left.sum() / null.sum(), -ratio_influence(left, null)


def _inputs(fitted: Fitted, predictors: Sequence[Variable]) -> tuple[list[Expr], list[Expr]]:
    """The numbers and the categories. A column's special codes are a category of their own."""
    numbers: list[Expr] = []
    categories: list[Expr] = []
    for variable in predictors:
        definition = fitted.catalogue.define(variable)
        (numbers if variable.kind == "number" else categories).append(definition.value)
        if isinstance(variable, Column) and len(definition.reasons) > 1:
            categories.append(Term.blank(variable, definition).slot(definition))
    return numbers, categories


def _encoded(program: Program, numeric: int, train: Sample, test: Sample) -> list[challengers.Sample]:
    known, unknown = (list(program.run(sample.columns)) for sample in (train, test))
    codes = list(map(_codes, known[numeric:], unknown[numeric:]))
    return [
        challengers.Sample(
            np.array(values[:numeric], float).reshape(-1, len(sample.y)).T,
            np.array([pair[side] for pair in codes], np.int16).reshape(-1, len(sample.y)).T,
            sample.y,
            sample.weight,
            sample.offset,
        )
        for side, (sample, values) in enumerate([(train, known), (test, unknown)])
    ]


def _codes(known: Labels | Floats, unknown: Labels | Floats) -> list[Ints]:
    """The commonest training levels, numbered. The rest share a code, and a missing or new one has -1."""
    first, second = _labelled(known), _labelled(unknown)
    counts = np.bincount(first.places + 1, minlength=len(first.distinct) + 1)[1:]
    code = {first.distinct[i]: min(rank, _MOST_LEVELS) for rank, i in enumerate(np.argsort(-counts, kind="stable"))}
    return [np.array([*(code.get(label, -1) for label in distinct), -1])[index] for distinct, index in (first, second)]


def _labelled(values: Labels | Floats) -> Labels:
    if isinstance(values, Labels):
        return values
    distinct = np.unique(values[~np.isnan(values)])
    return Labels(list(map(repr, distinct.tolist())), np.where(np.isnan(values), -1, distinct.searchsorted(values)))
