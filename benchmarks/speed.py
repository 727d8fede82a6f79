"""varsmith beside its peers, and on its own as the data grows. Linux only; needs the `benchmark` extra.

python benchmarks/speed.py [scan] [fit] [predict] [growth] [inputs] [reading] [estimators] [calls]
    [commands] [cut] [events]
"""

import sys
from functools import partial

import events
import numpy as np
import peers
import single_cut
import tables
import waits
from harness import duration, heading, measure, row
from sklearn.metrics import roc_auc_score

import varsmith as vs

FOLDS = 10


def our_scan(accounts, aggregations, months=24):
    frame, history = tables.monthly(accounts, months), vs.History("x", newest_first=f"x1..x{months}")
    settings = {"histories": [history], "aggregations": aggregations, "cv": FOLDS, "holdout": 0}
    return lambda: vs.scan_windows(frame, "y", **settings).table, lambda table: table


def peer_scan(accounts, loop):
    frame = tables.monthly(accounts)
    x, y = frame[:, :7].to_numpy().mean(axis=1), frame["y"].to_numpy().astype(np.int32)
    return partial(loop, x, y, [np.arange(accounts) % FOLDS == fold for fold in range(FOLDS)]), np.mean


def scan():
    """A peer's loop is timed on one candidate and multiplied."""
    heading("accounts", "candidates", "varsmith", "MB", "peer", "its time", "times faster", "our IV, its IV")
    for accounts in (1_000_000, 20_000):
        tools = {
            "toad": peers.toad_breaks,
            "fastbinning": peers.fastbinning_breaks,
            "optbinning": peers.optbinning_breaks,
        }
        mean, every, plain, *tuned = measure(
            (our_scan, accounts, ["mean"]),
            (our_scan, accounts, None),
            (peer_scan, accounts, peers.toad_loop),
            *((peer_scan, accounts, partial(peers.held_out_values, tool)) for tool in tools.values()),
        )
        name, fastest = min(zip(tools, tuned, strict=True), key=lambda pair: pair[1].seconds)
        for ours in (mean, every):
            count, iv = ours.quality.height, ours.quality.filter(variable="x_mean_7")["iv_refit"].item()
            mine = f"{accounts:,}", count, duration(ours.seconds), f"{ours.megabytes:.0f}"
            for label, peer in (("toad", plain), (f"{name}, tuned", fastest)):
                loop = peer.seconds * count
                row(*mine, label, duration(loop), f"{loop / ours.seconds:.0f}", f"{iv:.3f}, {peer.quality:.3f}")


def parts(name, *size):
    """Three quarters to fit on and one to test on, in pandas as the peers need."""
    frame = (tables.public(name) if name in tables.PUBLIC else tables.applicants(*size)).to_pandas()
    test = np.arange(len(frame)) % 4 == 0
    return frame[~test].reset_index(drop=True), frame[test].reset_index(drop=True)


def fitted(tool, train):
    """The fitted model's way of scoring."""
    if tool is None:
        return vs.fit(train, "y", holdout=0).predict
    model = tool(train.drop(columns="y"), train["y"])
    return lambda x: model.predict_proba(x)[:, 1]


def fitting(tool, *data):
    train, test = parts(*data)
    return partial(fitted, tool, train), lambda predict: roc_auc_score(test["y"], predict(test.drop(columns="y")))


def fit():
    heading("data", "varsmith", "MB", "AUC", "peer", "its time", "its MB", "its AUC", "times faster")
    cases = {
        "Taiwan": (["taiwan"], [peers.scorecard, peers.additive_ebm]),
        "HMEQ": (["hmeq"], [peers.scorecard]),
        "German": (["german"], [peers.scorecard]),
        "Adult": (["adult"], [peers.scorecard]),
        "1M x 20": (["simulated", 1_333_334], [peers.scorecard]),
    }
    for label, (data, tools) in cases.items():
        ours, *theirs = measure(*((fitting, tool, *data) for tool in (None, *tools)))
        for tool, peer in zip(tools, theirs, strict=True):
            mine, its = ([duration(r.seconds), f"{r.megabytes:.0f}", f"{r.quality:.4f}"] for r in (ours, peer))
            row(
                label,
                *mine,
                tool.__name__.replace("scorecard", "optbinning"),
                *its,
                f"{peer.seconds / ours.seconds:.1f}",
            )


def predicting(tool, rows):
    predict = fitted(tool, parts("taiwan")[0])
    return partial(predict, parts("taiwan")[1].drop(columns="y").sample(rows, replace=True, random_state=0)), len


def predict():
    heading("rows of Taiwan", "varsmith", "optbinning", "times faster")
    for rows in (1_000_000, 1):
        ours, peer = measure(*((predicting, tool, rows) for tool in (None, peers.scorecard)))
        row(f"{rows:,}", duration(ours.seconds), duration(peer.seconds), f"{peer.seconds / ours.seconds:.1f}")


def our_fit(rows, columns, categories, months=0):
    frame = tables.monthly(rows, months) if months else tables.applicants(rows, columns, categories)
    histories = [vs.History("x", newest_first=f"x1..x{months}")] if months else []
    return partial(vs.fit, frame, "y", histories=histories), lambda _: None


def growth():
    heading("job", "usual size", "MB", "ten times it", "MB")
    jobs = {
        "scan, 100,000 accounts": (our_scan, (100_000, None), (1_000_000, None)),
        "scan, 24 periods": (our_scan, (50_000, None), (50_000, None, 240)),
        "fit, 100,000 rows": (our_fit, (100_000, 20, 0), (1_000_000, 20, 0)),
        "fit, 20 columns": (our_fit, (30_000, 20, 0), (30_000, 200, 0)),
        "fit, 100 categories": (our_fit, (100_000, 20, 100), (100_000, 20, 1000)),
        "fit with a history, 100,000 accounts": (our_fit, (100_000, 0, 0, 24), (1_000_000, 0, 0, 24)),
    }
    for label, (job, *sizes) in jobs.items():
        runs = measure(*((job, *size) for size in sizes), turns=3)
        row(label, *(cell for run in runs for cell in (duration(run.seconds), f"{run.megabytes:.0f}")))


if __name__ == "__main__":
    JOBS = {job.__name__: job for job in (scan, fit, predict, growth, *waits.JOBS)}
    JOBS |= {"cut": single_cut.main, "events": events.main}
    for name in sys.argv[1:] or JOBS:
        JOBS[name]()
