"""What else users wait for: other kinds of input, reading files, the estimators, the other calls and the commands."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import peers
import polars as pl
import tables
from harness import duration, heading, measure, row

import varsmith as vs

ROWS = 1_000_000
HISTORIES = [vs.History("x", newest_first="x1..x24")]
X = pl.col("^x[0-9]+$")


def unjudged(function, *arguments, **settings):
    return partial(function, *arguments, **settings), lambda _: None


def with_gaps(frame, rng):
    return frame.with_columns(pl.when(pl.Series(rng.random(ROWS) > 0.1)).then(c).alias(c) for c in frame.columns[:-1])


# Each makes a table, and any settings that it needs, from the plain one.
INPUTS = {
    "Polars": lambda frame, rng: (frame, {}),
    "pandas": lambda frame, rng: (frame.to_pandas(), {}),
    "weights": lambda frame, rng: (frame.with_columns(w=rng.lognormal(0, 0.5, ROWS)), {"weight": "w"}),
    "a text key": lambda frame, rng: (
        frame.with_columns(k="A" + pl.Series(rng.permutation(ROWS)).cast(str)),
        {"key": "k"},
    ),
    "a tenth of the values missing": lambda frame, rng: (with_gaps(frame, rng), {}),
    "skewed: each value to the 7th power": lambda frame, rng: (frame.with_columns(X**7), {}),
    "tied: each value rounded to its spread": lambda frame, rng: (
        frame.with_columns((X / X.drop_nans().std()).round()),
        {},
    ),
    "a continuous outcome": lambda frame, rng: (frame.with_columns(pl.col("y") + pl.Series(rng.random(ROWS))), {}),
}


def given_input(kind, job):
    data, settings = INPUTS[kind](
        tables.monthly(ROWS) if job == "scan" else tables.applicants(ROWS), np.random.default_rng(0)
    )
    if job == "scan":
        return unjudged(lambda: vs.scan_windows(data, "y", histories=HISTORIES, **settings).table)
    fit = partial(vs.fit, data, "y", **settings)
    return unjudged(fit) if job == "fit" else unjudged(fit().predict, data)


def inputs():
    heading("a million rows", "scan, 119 candidates", "MB", "fit, 20 columns", "MB", "predict")
    for kind in INPUTS:
        scan, fit, predict = measure(*((given_input, kind, job) for job in ("scan", "fit", "predict")), turns=2)
        row(
            kind,
            *(c for run in (scan, fit) for c in (duration(run.seconds), f"{run.megabytes:.0f}")),
            duration(predict.seconds),
        )


FILES = {
    "plain": {},
    "as R writes it: NA and quotes": {"null_value": "NA", "quote_style": "non_numeric"},
    "as a German spreadsheet does": {
        "separator": ";",
        "decimal_comma": True,
        "line_terminator": "\r\n",
        "date_format": "%d.%m.%Y",
    },
}


def reader(tool, path, written):
    """The peers are told how the file was written. varsmith has to find out."""
    import pandas as pd

    separator, comma = written.get("separator", ","), written.get("decimal_comma", False)
    if tool == "Polars":
        settings = {"decimal_comma": comma, "null_values": written.get("null_value"), "try_parse_dates": True}
        return unjudged(pl.read_csv, path, separator=separator, **settings)
    if tool == "pandas":
        dates = {"parse_dates": ["opened"], "date_format": written.get("date_format", "%Y-%m-%d")}
        return unjudged(pd.read_csv, path, sep=separator, decimal="," if comma else ".", **dates)
    return unjudged(vs.read, path)


def reading():
    tools, frame = ("varsmith", "Polars", "pandas"), tables.bureau(ROWS)
    heading(f"CSV of a million rows and {frame.width} columns", "MB", *tools)
    with tempfile.TemporaryDirectory() as folder:
        for label, written in FILES.items():
            frame.write_csv(path := Path(folder, "accounts.csv"), **written)
            runs = measure(*((reader, tool, path, written) for tool in tools), turns=3)
            row(label, f"{path.stat().st_size / 2**20:.0f}", *(duration(run.seconds) for run in runs))


def estimator(name, rows):
    from varsmith import sklearn

    frame = (tables.monthly(rows) if name == "WindowSelector" else tables.applicants(rows)).to_pandas()
    if callable(name):
        method = name()
    else:
        ours = getattr(sklearn, name)(*[HISTORIES] * (name == "WindowSelector"))
        method = getattr(ours, "fit_transform", ours.fit)
    return unjudged(method, frame.drop(columns="y"), frame["y"])


def estimators():
    """`fit_transform` where there is one, and otherwise `fit`."""
    sizes = 20_000, ROWS
    heading("estimator", *(f"{rows:,} rows" for rows in sizes))
    names = [
        "MaskedClassifier",
        "MaskEncoder",
        "WindowSelector",
        "WoeEncoder",
        peers.toad_encoder,
        peers.optbinning_encoder,
    ]
    columns = [measure(*((estimator, name, rows) for name in names), turns=2) for rows in sizes]
    for name, *runs in zip(names, *columns, strict=True):
        row(getattr(name, "__name__", name), *(duration(run.seconds) for run in runs))


CALLS = {
    "`fit` with challengers": lambda data, model, out: vs.fit(data, "y", challengers=True),
    "`model.report`": lambda data, model, out: model.report(out),
    "`monitor`": lambda data, model, out: vs.monitor(model, data),
    "`model.score` with points and reasons": lambda data, model, out: model.score(data, points=True, reasons=3),
    "`compare_shapes`": lambda data, model, out: vs.compare_shapes(data, target="y", variable="x0", cuts=[0]),
}


def call(label, rows, folder):
    data = tables.applicants(rows)
    return unjudged(CALLS[label], data, vs.fit(data, "y"), Path(folder, f"{rows}.html"))


def calls():
    sizes = 20_000, ROWS
    heading("call, on 20 columns", *(f"{rows:,} rows" for rows in sizes))
    with tempfile.TemporaryDirectory() as folder:
        for label in CALLS:
            runs = measure(*((call, label, rows, folder) for rows in sizes), turns=2)
            row(label, *(duration(run.seconds) for run in runs))


def commands():
    """From starting Python to its exit."""
    heading("command", "time")
    taiwan, command = str(tables.SHARED / "data/taiwan_credit.csv"), [sys.executable, "-m", "varsmith"]
    job = [taiwan, "--target", "default payment next month", "--newest-first", "bill=BILL_AMT1..BILL_AMT6"]
    lines = {
        "`import varsmith`": [sys.executable, "-c", "import varsmith"],
        "`varsmith --help`": [*command, "--help"],
        "`varsmith fit` on Taiwan, the first time after installing": [*command, "fit", *job, "--out", "run"],
        "the same again": [*command, "fit", *job, "--out", "run"],
        "the same with `--no-challengers`": [*command, "fit", *job, "--out", "run", "--no-challengers"],
        "`varsmith windows`": [*command, "windows", *job],
        "`varsmith score`": [*command, "score", "run/model.json", taiwan, "--out", "scores.csv"],
        "`varsmith monitor`": [*command, "monitor", "run/model.json", taiwan, "--out", "monitor.html"],
    }
    with tempfile.TemporaryDirectory() as folder:
        settings = {"cwd": folder, "env": os.environ | {"NUMBA_CACHE_DIR": folder}, "capture_output": True}
        for label, words in lines.items():
            start = time.perf_counter()
            subprocess.run(words, check=True, **settings)
            row(label, duration(time.perf_counter() - start))


JOBS = inputs, reading, estimators, calls, commands
