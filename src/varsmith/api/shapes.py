"""The one-variable tools: finding cuts, and setting a mask beside its rivals."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np

from varsmith.api.settings import Access, Reading
from varsmith.api.shape_inputs import column, cut_rules, given_cuts, labelled_folds, observations, real, whole
from varsmith.api.shape_results import Cuts, Shapes
from varsmith.errors import VarsmithError, VarsmithWarning, counted, quote, require_columns, unknown
from varsmith.io.tables import as_table, column_names
from varsmith.masks.cuts import try_counts
from varsmith.masks.shapes import MODELS, Rivals, Shape, compare
from varsmith.masks.smooth_shapes import MAX_GAM_DF
from varsmith.model.formula import number_text
from varsmith.stats.cut_inference import cut_intervals, cut_p_value
from varsmith.stats.piecewise import Piecewise
from varsmith.stats.threads import serial_blas

_MAX_CUTS = 20
_MAX_SEED = 2**63 - 1


def find_cuts(
    x: Any,
    y: Any,
    n_cuts: int | Literal["auto"] = 1,
    jump: bool = True,
    *,
    weight: Any = None,
    event: Any = None,
    family: Literal["gaussian", "binomial"] | None = None,
    min_rows: int = 5,
    min_share: float = 0.02,
    max_cuts: int = 5,
    cv: int = 5,
    interval: bool | float = False,
    test: bool = False,
    resamples: int = 999,
    seed: int = 0,
) -> Cuts:
    """Find where to cut `x` so that a line on each piece fits `y` best.

    A single least-squares cut is exact over all the observed values. Cuts are the roundest numbers that split
    the rows in the same way and leave the loss unharmed. Incomplete rows are left out and counted.

    Parameters
    ----------
    x, y : array, list or series
        Matched by position. A `y` of two classes is fitted by logistic lines.
    n_cuts : int or "auto"
        "auto" takes the fewest cuts, perhaps none, within one standard error of the best in cross-validation.
    jump : bool
        Whether the lines may jump at a cut. If not, they join.
    weight : array, list or series, optional
    event : optional
        The class of `y` that counts as 1, unless it is 0/1 or boolean.
    family : {"gaussian", "binomial"}, optional
        "gaussian" fits even a 0/1 outcome by least squares.
    min_rows, min_share
        Each piece holds at least this many rows and this share of the rows, whatever their weights.
    max_cuts, cv : int
        The most cuts, and the number of folds, for "auto".
    interval : bool or float
        Give each cut a confidence interval: at 95%, or at this level.
    test : bool
        Test one straight line against a cut anywhere, allowing for the search and for uneven noise.
    resamples, seed : int
        The resamples behind the test, and the seed for them and for the folds.

    Returns
    -------
    Cuts
        With `cuts`, `pieces`, `loss`, `cor`, `intervals`, `p_value`, `predict` and `plot`.

    Examples
    --------
    >>> x = list(range(20))
    >>> find_cuts(x, [v if v <= 12 else 40 - v for v in x]).cuts
    [12.0]
    """
    rules, seed = cut_rules(jump, min_rows, min_share), whole("seed", seed, 0, _MAX_SEED)
    level = 0.95 if isinstance(interval, bool) else real("interval", interval, 0.5, 0.9999)
    resamples = whole("resamples", resamples, 19, 10**6)
    variable, target = column(x, "x"), column(y, "y")
    weights = None if weight is None else column(weight, "weight")
    rows, _ = observations(variable, target, weights, event, family)
    trial = intervals = p_value = None
    with serial_blas():
        if n_cuts == "auto":
            folds = rows.folds("shuffled", whole("cv", cv, 2, 100), seed)
            trial = try_counts(rows, rules, whole("max_cuts", max_cuts, 1, _MAX_CUTS), folds)
        count = trial.chosen if trial else whole('n_cuts, unless "auto",', n_cuts, 0, _MAX_CUTS)
        rules.require_room(rows, max(count, bool(test)))
        fit = rules.fit(rows, count)
        if interval:
            intervals = cut_intervals(rules.search(rows), fit, rows.x, rows.y, rows.weight, level)
        if test:
            rng = np.random.default_rng(seed)
            p_value = cut_p_value(rules.search(rows), rows.x, rows.y, rows.weight, resamples, rng)
    _warn_of_smoothing("searched", fit)
    left_out = len(variable) - len(rows)
    return Cuts(target.name, variable.name, left_out, rules.jump, rows, fit, trial, level, intervals, p_value)


def compare_shapes(
    data: Any,
    target: str,
    variable: str,
    cuts: Sequence[float] | None = None,
    *,
    n_cuts: int = 1,
    jump: bool = True,
    gam_df: float | Literal["auto"] = 4,
    hidden_units: int = 3,
    models: Sequence[str] | None = None,
    cv: int | str = 10,
    folds: Literal["shuffled", "blocked", "forward", "leave_one_out"] = "shuffled",
    weight: str | None = None,
    event: Any = None,
    family: Literal["gaussian", "binomial"] | None = None,
    min_rows: int = 5,
    min_share: float = 0.02,
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
    read: Reading = None,
) -> Shapes:
    """Set a line, your mask, a searched mask, a GAM and a small neural net side by side on one variable.

    Every model is fitted to all the complete rows, and again inside each fold, search included.

    Parameters
    ----------
    data : table or path
    target, variable : str
        The columns of the outcome and the predictor.
    cuts : list of float, optional
        Your own cuts. Without them there is no "masked" model.
    n_cuts : int
        How many cuts the searched mask has.
    jump : bool
        Whether the lines of both masks may jump at a cut.
    gam_df : float or "auto"
        The spline's degrees of freedom, 1 being a line. "auto" chooses them by restricted likelihood.
    hidden_units : int
        The size of the net's one hidden layer.
    models : list of str, optional
        Fit only these of "masked", "searched", "gam" and "neural_net" beside "linear".
    cv : int or str
        The number of folds, or a column of fold labels.
    folds : {"shuffled", "blocked", "forward", "leave_one_out"}
        For rows in order of time, "blocked" tests runs of consecutive rows, and "forward" tests each run by a
        model of the earlier rows alone.
    weight : str, optional
        A column of weights.
    event, family, min_rows, min_share
        As for `find_cuts`. The smallest piece applies to the searched mask only.
    seed : int
        For the folds and the net's starts.
    progress : callable, optional
        Given a few words as each fold starts.
    read : dict, optional
        How to read a file, as for `read`.

    Returns
    -------
    Shapes
        With `table`, `coefficients`, `searched_cuts`, `predict`, `plot`, `plot_predictions` and `plot_gam`.
    """
    rules, seed = cut_rules(jump, min_rows, min_share), whole("seed", seed, 0, _MAX_SEED)
    if target == variable:
        raise VarsmithError(f"{quote(target)} is both the target and the variable. Name two different columns.")
    needed = [variable, target, *([] if weight is None else [weight]), *([cv] if isinstance(cv, str) else [])]
    options = Access.of(None, read).options
    table = as_table(data, options, numeric=[variable, *([weight] if weight else [])], columns=needed)
    if not set(needed) <= set(table.columns):
        require_columns(needed, column_names(data, options))
    rows, used = observations(table[variable], table[target], table[weight] if weight else None, event, family)
    rivals = Rivals(
        cuts=given_cuts(cuts, rows, variable),
        n_cuts=whole("n_cuts", n_cuts, 1, _MAX_CUTS),
        rules=rules,
        gam_df=None if gam_df == "auto" else real('gam_df, unless "auto",', gam_df, 1, MAX_GAM_DF),
        hidden=whole("hidden_units", hidden_units, 1, 100),
        seed=seed,
    )
    if isinstance(cv, str):
        if folds != "shuffled":
            raise VarsmithError(f"Column {quote(cv)} already sets the folds. Leave out folds={quote(folds)}.")
        plan, kind = labelled_folds(table[cv].filter(used)), "labelled"
    else:
        plan, kind = rows.folds(folds, whole("cv", cv, 2, 100), seed), folds.replace("_", "-")
    with serial_blas(), warnings.catch_warnings():
        # The net's limit on iterations is deliberate. Threads share the filters, so this is set before they start.
        warnings.filterwarnings("ignore", "lbfgs failed to converge")
        comparison = compare(rows, rivals, _chosen(models, len(rivals.cuts) > 0), plan, progress)
    for model, shape in comparison.shapes.items():
        _warn_of_smoothing(model, shape)
    described = counted(plan.rounds, f"{kind} fold")
    # Rows that are kept together in a fold are kept so because they are not independent.
    clusters = None if kind in ("shuffled", "leave-one-out") else plan.cell
    left_out = table.height - len(rows)
    return Shapes(target, variable, left_out, rules.jump, rows, comparison, described, clusters)


def _chosen(models: Sequence[str] | None, has_cuts: bool) -> list[str]:
    if models is None:
        return [model for model in MODELS if has_cuts or model != "masked"]
    wanted = [models] if isinstance(models, str) else list(models)
    for model in wanted:
        if model not in MODELS:
            raise unknown("model", model, MODELS)
    if "masked" in wanted and not has_cuts:
        raise VarsmithError('The "masked" model needs your cuts, such as cuts=[5].')
    return [model for model in MODELS if model in ("linear", *wanted) or (model == "masked" and has_cuts)]


def _warn_of_smoothing(model: str, shape: Shape) -> None:
    if isinstance(shape, Piecewise) and shape.smoothed.any():
        bounds = [number_text(bound) for bound in (-np.inf, *shape.cuts, np.inf)]
        pieces = " and ".join(f"({bounds[i]}, {bounds[i + 1]}]" for i in np.flatnonzero(shape.smoothed))
        message = (
            f"In the {model} fit, {pieces} has one class, or classes that don't overlap. "
            "Half a bad and half a good were added to keep the log-odds finite."
        )
        warnings.warn(message, VarsmithWarning, stacklevel=3)
