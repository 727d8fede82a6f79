"""The other tools, each in the fastest set-up that does the same job."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np


def toad_breaks(x, y):
    from toad.merge import QuantileMerge

    return QuantileMerge(x, n_bins=10)


def fastbinning_breaks(x, y):
    from fastbinning import NumericalBinning

    return [found.range[1] for found in NumericalBinning(10, 0.05, 0.15).fit(x, y) if not found.is_missing][:-1]


def optbinning_breaks(x, y):
    from optbinning import OptimalBinning

    settings = {"prebinning_method": "quantile", "max_n_prebins": 10, "monotonic_trend": None}
    return OptimalBinning(**settings).fit(x, y).splits


def held_out_values(breaks_of, x, y, folds):
    """One candidate's loop, with its folds on two threads: each learns breaks and scores its test rows in them."""

    def one(test):
        breaks = breaks_of(x[~test], y[~test])
        counts = np.bincount(2 * np.searchsorted(breaks, x[test]) + y[test], minlength=2 * len(breaks) + 2) + 0.5
        goods, bads = counts[::2] / counts[::2].sum(), counts[1::2] / counts[1::2].sum()
        return (bads - goods) @ np.log(bads / goods)

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(one, folds))


def toad_loop(x, y, folds):
    """The same with toad as its manual shows it, on one thread."""
    import pandas as pd
    import toad

    frame, values = pd.DataFrame({"x": x, "y": y}), []
    for test in folds:
        combiner = toad.transform.Combiner().fit(frame[~test], y="y", method="quantile", n_bins=10)
        values.append(toad.stats.IV(combiner.transform(frame[test])["x"], frame["y"][test], n_bins=10))
    return values


def scorecard(x, y):
    """optbinning's default bins and a logistic regression. Its process pool only pays on large data."""
    from optbinning import BinningProcess
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    transform = {name: {"metric_missing": "empirical"} for name in x}
    bins = BinningProcess(list(x), binning_transform_params=transform, n_jobs=2 if len(x) > 200_000 else None)
    return make_pipeline(bins, LogisticRegression(max_iter=1000)).fit(x, y)


def additive_ebm(x, y):
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    kind = ExplainableBoostingClassifier if y.nunique() == 2 else ExplainableBoostingRegressor
    return kind(interactions=0, n_jobs=2).fit(x, y)


def optbinning_encoder():
    from optbinning import BinningProcess

    def encode(x, y):
        settings = {"prebinning_method": "quantile", "max_n_prebins": 10, "monotonic_trend": None}
        bins = BinningProcess(list(x), binning_fit_params=dict.fromkeys(x, settings), n_jobs=2)
        return bins.fit_transform(x, y)

    return encode


def toad_encoder():
    import toad

    def encode(x, y):
        binned = toad.transform.Combiner().fit_transform(x, y, method="quantile", n_bins=10, empty_separate=True)
        return toad.transform.WOETransformer().fit_transform(binned, y)

    return encode
