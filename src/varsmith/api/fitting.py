"""`fit`: from a table to a validated model."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from varsmith.api.candidates import Offer
from varsmith.api.model import Model
from varsmith.api.opening import open_to_learn
from varsmith.api.settings import Access, Reading, SpecSource, gather
from varsmith.engines.columns import Columns, kind_of
from varsmith.engines.study import Sample, Study
from varsmith.errors import VarsmithError, VarsmithWarning
from varsmith.masks.fitting import fit_masks
from varsmith.masks.screening import screen
from varsmith.masks.search import FOLDS
from varsmith.model import limits
from varsmith.model.document import Document
from varsmith.model.evidence import Learning
from varsmith.model.expr import columns_of
from varsmith.model.fitted import Fitted
from varsmith.model.spec import Spec
from varsmith.model.variables import Catalogue, Variable
from varsmith.progress import doing
from varsmith.stats.threads import serial_blas
from varsmith.validation.assessment import assess
from varsmith.windows.scan import add_value_given, scan_families

SEARCH_ROWS = 100_000
_FEWEST_SEARCH_ROWS = 25_000
_SEARCH_CELLS = 20_000_000  # rows x candidates
_WARNED = ("leakage", "separation", "smoothed", "flat")


def fit(
    data: Any,
    target: str | None = None,
    *,
    spec: SpecSource = None,
    tables: Mapping[str, Any] | None = None,
    read: Reading = None,
    **settings: Any,
) -> Model:
    """Derive variables, choose their windows and masks by cross-validation, fit a GLM and validate it.

    Parameters
    ----------
    data
        A pandas, Polars or Arrow table, a file's path, or a Spark DataFrame: one row for each observation.
    target : str
        The column to predict.
    spec : path or dict, optional
        Settings, as in a spec file. Those given in the call replace them.
    tables : dict, optional
        The long tables that histories read, by name.
    read : dict, optional
        How to read files, as for `read`.
    **settings
        Any setting of docs/spec.md, such as ``event``, ``histories``, ``exclude``, ``weight``, ``masks``,
        ``special``, ``max_variables``, ``holdout``, ``key`` and ``seed``.

    Returns
    -------
    Model
    """
    model = fit_model(data, *gather(spec, tables, read, {"target": target, **settings}))
    for finding in model.document.learning.findings + model.document.assessment.findings:
        if finding.kind in _WARNED:
            warnings.warn(finding.message, VarsmithWarning, stacklevel=2)
    return model


def fit_model(data: Any, spec: Spec, access: Access) -> Model:
    with serial_blas():
        study = Study(*open_to_learn(data, spec, access))
        fitted, learning, predictors = learn(study)
        return Model(Document(fitted=fitted, learning=learning, assessment=assess(study, fitted, learning, predictors)))


def learn(study: Study) -> tuple[Fitted, Learning, list[Variable]]:
    """The model, the record of how it was found, and the candidates that the search saw."""
    spec, schema = study.spec, study.source.schema
    if spec.points and not study.family.binary:
        raise VarsmithError("Points go with a binary target.")
    catalogue, folds = Catalogue(spec), study.folds.merged(FOLDS)
    offer = Offer(catalogue, schema)
    entrants, left_out = offer.columns(folds.rounds)
    limits.refuse_above(len(entrants), limits.PREDICTORS, "predictor columns", "Name some in include.")
    scans = scan_families(study, catalogue, offer.families)
    entrants += offer.windows(scans, folds)

    doing("Preparing the candidates")
    definitions = [catalogue.define(entrant.variable) for entrant in entrants]
    read = columns_of([e for d in definitions for e in (d.value, *(holds for _, holds in d.reasons))])
    rows = np.clip(_SEARCH_CELLS // max(len(entrants), 1), _FEWEST_SEARCH_ROWS, SEARCH_ROWS)
    sample = _by_cell(study.sample(int(rows), read))
    candidates, handicaps, unusable = screen(entrants, catalogue, sample)
    left_out += unusable
    if not candidates:
        reasons = "; ".join(f"{item.name} ({item.reason})" for item in left_out[:8])
        raise VarsmithError(
            f"No column is left to predict with.{' Left out: ' * bool(reasons)}{reasons}{'.' * bool(reasons)}"
        )
    final, search = fit_masks(study, sample, candidates, handicaps, folds)

    fitted = Fitted(spec=spec, outcome=study.outcome, inputs={}, intercept=final.intercept, terms=tuple(final.terms))
    inputs = {name: kind_of(dtype) for name, dtype in offer.schema.items() if name in fitted.columns}
    fitted = fitted.model_copy(update={"inputs": dict(sorted(inputs.items()))})
    add_value_given(study, catalogue, scans, fitted)
    learning = Learning(
        samples=study.samples,
        left_out=tuple(left_out),
        windows=tuple(scan.record() for scan in scans),
        search=search,
        coefficients=tuple(final.coefficients),
        findings=tuple(final.findings),
    )
    return fitted, learning, [c.variable for c, offered in zip(candidates, handicaps[-1], strict=True) if offered]


def _by_cell(sample: Sample) -> Sample:
    """With each fold's rows together."""
    order = np.argsort(sample.cell, kind="stable")
    arrays = {name: value[order] for name, value in vars(sample).items() if name != "columns"}
    return replace(sample, columns=Columns(sample.columns.frame[order]), **arrays)
