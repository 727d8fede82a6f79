"""The challengers that can find interactions: scikit-learn's neural net and gradient boosting.

Neither takes an offset or knows every family, so each is given an equivalent task that it can learn.
"""

import warnings
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from threadpoolctl import threadpool_limits

from varsmith.errors import counted
from varsmith.progress import so_far
from varsmith.stats import folds
from varsmith.stats.arrays import Bools, Floats
from varsmith.stats.dealing import stratified
from varsmith.stats.families import Family
from varsmith.stats.grid import finest_cuts, padded, quantise
from varsmith.validation.challengers.additive import additive
from varsmith.validation.challengers.sample import Sample, Scales, common_levels

_CHECKING_SHARE = 0.15
_LEVEL_BUDGET = 200
_MOST_SPLIT_LEVELS = 32
_CODES, _ENCODING_FOLDS, _PRIOR_ROWS = 256, 5, 20
_NET_ROW_BUDGET = 1_000_000  # Rows times epochs, for each net.
_NET_PATIENCE = 6


@dataclass(frozen=True)
class _Task:
    """A target with no offset, whose fit times `scale`, plus `shift`, is the family's linear predictor."""

    loss: Literal["log_loss", "squared_error", "poisson", "gamma"]
    y: Floats
    weight: Floats
    shift: float = 0.0
    scale: float = 1.0

    @classmethod
    def of(cls, train: Sample, family: Family) -> "_Task":
        if family.link == "log":
            # The rate has the same deviance as the total, once it is weighted by its exposure.
            shift = train.constant(family)
            expected = np.exp(shift + train.offset)
            weight: Floats = train.weight * family.information(expected)
            # Poisson's loss estimates a Tweedie mean too, only with other weights.
            loss: Any = "gamma" if family.name == "gamma" else "poisson"
            return cls(loss, train.y / expected, weight / weight.mean(), shift)
        if family.binary and np.ptp(train.offset) == 0:
            return cls("log_loss", train.y, train.weight, -float(train.offset[0]))
        y, weight = train.y - train.offset, train.weight
        if family.binary:
            # One Newton step from the linear model turns log-odds with an offset into least squares.
            linear = additive(train, train, family, smooth=False)
            mu = family.mean(linear + train.offset)
            information = np.maximum(family.information(mu), 1e-3)
            y, weight = linear + (train.y - mu) / information, weight * information
        shift = float(np.average(y, weights=weight))
        scale = float(np.sqrt(np.average((y - shift) ** 2, weights=weight))) or 1.0
        return cls("squared_error", (y - shift) / scale, weight / weight.mean(), shift, scale)

    def checking_rows(self, seed: int) -> Bools:
        """The training rows that are kept back to tell when to stop."""
        strata = folds.outcome_strata(self.y, self.loss == "log_loss")
        cells = stratified(folds.mix(np.arange(len(self.y)), seed), strata, _CHECKING_SHARE, 1)
        return cells == folds.HOLDOUT

    def linear(self, model: Any, inputs: Floats) -> Floats:
        """A fitted model's predictions on the scale of this task's link."""
        if self.loss == "log_loss":
            return self.family.linear(np.clip(model.predict_proba(inputs)[:, 1].astype(float), 1e-7, 1 - 1e-7))
        predicted = model.predict(inputs).astype(float)
        return predicted if self.loss == "squared_error" else np.log(np.clip(predicted, 1e-10, 1e10))

    @property
    def family(self) -> Family:
        return Family(
            "binomial" if self.loss == "log_loss" else "gaussian" if self.loss == "squared_error" else self.loss
        )


def boosting(train: Sample, test: Sample, family: Family, seed: int) -> Floats:
    """The linear predictor for `test`, without its offset."""
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    task = _Task.of(train, family)
    known, unknown, categorical = _tree_inputs(train, test, task, seed)
    check = task.checking_rows(seed)
    # A column with no value among the learning rows can't be binned.
    kept = ~np.isnan(known[~check]).all(axis=0)
    if not kept.any():
        return np.full(len(test), train.constant(family))
    known, unknown = known[:, kept], unknown[:, kept]
    model = (HistGradientBoostingClassifier if task.loss == "log_loss" else HistGradientBoostingRegressor)(
        loss=task.loss,
        learning_rate=0.06,
        max_iter=500,
        max_leaf_nodes=15 if len(train) >= 2000 else 6,
        l2_regularization=5.0,
        max_features=0.5,
        categorical_features=categorical[kept],
        early_stopping=True,
        n_iter_no_change=20,
        random_state=seed % 2**32,
    )
    # OpenMP's threads spin while they wait for each other, which on a busy machine costs many times the work.
    with threadpool_limits(1, user_api="openmp"):
        trees = 20
        if check.any():
            model.fit(
                known[~check],
                task.y[~check],
                task.weight[~check],
                X_val=known[check],
                y_val=task.y[check],
                sample_weight_val=task.weight[check],
            )
            trees = max(int(np.argmax(model.validation_score_)), 1)
        so_far(f"again with {counted(trees, 'tree')}")
        # Fitted again with the rows that were kept back, it learns from as many as the model it challenges.
        model.set_params(early_stopping=False, max_iter=trees).fit(known, task.y, task.weight)
        return task.shift + task.scale * task.linear(model, unknown)


def _tree_inputs(train: Sample, test: Sample, task: _Task, seed: int) -> tuple[Floats, Floats, Bools]:
    """Both samples as matrices of bins, and which of their columns are categories.

    Trees find a flattering split among many levels of pure noise, so such a column becomes its levels'
    shrunken mean outcomes. For a training row these come from the other folds.
    """
    known, unknown = (np.hstack((s.numbers, np.where(s.categories < 0, np.nan, s.categories))) for s in (train, test))
    categorical = np.arange(train.columns) >= train.numbers.shape[1]
    fold = (folds.mix(np.arange(len(train)), seed + 1) % _ENCODING_FOLDS).astype(int)
    excess = task.weight * (task.y - np.average(task.y, weights=task.weight))
    for i, codes in enumerate(train.categories.T + np.int64(1), train.numbers.shape[1]):
        if len(np.unique(codes)) > _MOST_SPLIT_LEVELS:
            sums, weights = np.zeros((2, _CODES, _ENCODING_FOLDS))
            np.add.at(sums, (codes, fold), excess)
            np.add.at(weights, (codes, fold), task.weight)
            total, weight = sums.sum(axis=1), weights.sum(axis=1) + _PRIOR_ROWS
            known[:, i] = (total[codes] - sums[codes, fold]) / (weight[codes] - weights[codes, fold])
            unknown[:, i] = (total / weight)[np.nan_to_num(unknown[:, i], nan=-1).astype(int) + 1]
            categorical[i] = False
    for i in np.flatnonzero(~categorical).tolist():  # With weights, scikit-learn's binning is slower than its trees.
        cuts = padded(finest_cuts(known[:, i]))
        for values in (known[:, i], unknown[:, i]):
            values[:] = np.where(np.isnan(values), np.nan, quantise(values, cuts))
    return known, unknown, categorical


def neural_net(train: Sample, test: Sample, family: Family, seed: int) -> Floats:
    """The linear predictor for `test`, without its offset: the mean of a few nets that stop on other rows."""
    task = _Task.of(train, family)
    scales, levels = [Scales.of(column) for column in train.numbers.T], common_levels(train, _LEVEL_BUDGET)

    def inputs(sample: Sample) -> Floats:
        columns = [np.zeros(len(sample))]
        for x, scale in zip(sample.numbers.T, scales, strict=True):
            columns.append(np.clip(scale.standard(x), -5, 5))
            columns += [(scale.rank(x) - 0.5) * 4] if len(scale.values) > 2 else []
            columns += [np.isnan(x)] if scale.has_missing else []
        columns += [codes[:, None] == own for codes, own in zip(sample.categories.T, levels, strict=True)]
        return np.column_stack(columns).astype(np.float32)

    known, unknown = inputs(train), inputs(test)
    seeds = range(seed, seed + (3 if len(train) < 10_000 else 2 if known.size < 3_000_000 else 1))
    nets = [_trained_net(task, known, own % 2**32) for own in seeds]
    return task.shift + task.scale * np.mean([task.linear(net, unknown) for net in nets], axis=0)


def _trained_net(task: _Task, inputs: Floats, seed: int) -> Any:
    """Stopped by deviance. scikit-learn's own rule watches accuracy, which says little when bads are rare."""
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    check = task.checking_rows(seed)
    learn = ~check
    check = check if check.any() else learn
    x, y, weight = inputs[learn], task.y[learn].astype(np.float32), task.weight[learn].astype(np.float32)
    batch = min(int(np.clip(len(x) // 20, 32, 256)), len(x))
    settings = {
        "hidden_layer_sizes": (48,),
        "alpha": min(20 * batch / len(x), 1.0),  # It is divided by the batch's size, not the sample's.
        "batch_size": batch,
        "learning_rate_init": 0.004,
        "random_state": np.random.RandomState(seed),
    }
    if task.loss == "log_loss":
        net, classes = MLPClassifier(**settings), {"classes": [0, 1]}
    else:
        net, classes = MLPRegressor("squared_error" if task.loss == "squared_error" else "poisson", **settings), {}
    best, least, waited, average = net, np.inf, 0, None
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Training interrupted")  # Otherwise Ctrl-C would end only one epoch.
        for epoch in range(min(_NET_ROW_BUDGET // len(x), 80)):
            so_far(f"epoch {epoch + 1}")
            try:
                net.partial_fit(x, y, sample_weight=weight, **classes)
            except UserWarning:
                raise KeyboardInterrupt from None
            average = _blended(average, net)
            mu = task.family.mean(task.linear(average, inputs[check]))
            loss, waited = float(task.weight[check] @ task.family.deviance(task.y[check], mu)), waited + 1
            if loss < least:
                best, least, waited = average, loss, 0
            elif waited >= _NET_PATIENCE:
                break
    return best


def _blended(average: Any, net: Any) -> Any:
    """A running average of the weights across epochs, which steadies the noise of small batches."""
    blend = deepcopy(net)
    if average is not None:
        for new, old in zip(blend.coefs_ + blend.intercepts_, average.coefs_ + average.intercepts_, strict=True):
            new += 0.6 * (old - new)
    return blend
