"""The data that the benchmarks run on. Each table's outcome is `y`."""

from pathlib import Path

import numpy as np
import polars as pl

import varsmith as vs

SHARED = Path(__file__).resolve().parents[2] / "shared"
PUBLIC = {
    "taiwan": ("taiwan_credit.csv", "default payment next month", 1),
    "hmeq": ("hmeq.csv", "BAD", 1),
    "german": ("credit_german.csv", "class", "bad"),
    "adult": ("adult.csv.gz", "income_status", ">50K"),
    "california": ("california_housing.csv", "median_house_value", None),
}


def public(name):
    file, target, event = PUBLIC[name]
    frame = vs.read(SHARED / "data" / file)
    y = pl.col(target) if event is None else (pl.col(target) == event).cast(pl.Int64)
    return frame.with_columns(y=y).drop(target, "ID", strict=False)


def monthly(accounts, months=24):
    """Skewed balances `x1`, `x2`... whose mean over seven months drives the risk."""
    rng = np.random.default_rng(0)
    level, columns = rng.standard_normal(accounts), {}
    for month in range(1, months + 1):
        level = 0.6 * level + 0.8 * rng.standard_normal(accounts)
        columns[f"x{month}"] = np.exp(7 + 0.5 * level).round(2)
    risk = np.log(sum(columns[f"x{month}"] for month in range(1, 8)))
    y = (risk - risk.mean()) / risk.std() * 0.6 + rng.logistic(size=accounts) > 2.5
    return pl.DataFrame(columns | {"y": y.astype(np.int64)})


def applicants(rows, columns=20, categories=0):
    """Normal, skewed, counted and half-missing columns, of which three in five act through a line, bend, U or step."""
    rng = np.random.default_rng(0)
    common, risk, table = rng.standard_normal(rows), np.zeros(rows), {}
    shapes = [lambda z: 0.3 * z, lambda z: 0.6 * np.maximum(z - 0.5, 0), lambda z: 0.15 * z**2, lambda z: 0.5 * (z > 1)]
    for j in range(columns):
        z = 0.4 * common + 0.9 * rng.standard_normal(rows)
        risk += shapes[j // 2 % 4](z) * (j % 5 < 3) * (-1) ** j * min(1, np.sqrt(20 / columns))
        kinds = [z, np.exp(8 + z).round(), np.maximum(np.floor(2 * z), 0), np.where(rng.random(rows) < 0.2, np.nan, z)]
        table[f"x{j}"] = kinds[j % 4]
    if categories:
        region = rng.integers(0, categories, rows)
        risk += 0.3 * rng.standard_normal(categories)[region]
        table["region"] = pl.Series(region).cast(pl.String) + "r"
    return pl.DataFrame(table | {"y": (risk - risk.mean() + rng.logistic(size=rows) > 2).astype(np.int64)})


def bureau(rows):
    """`applicants` as a bank would extract it: with an id, a date, categories, whole numbers and rounded amounts."""
    rng, frame = np.random.default_rng(1), applicants(rows).fill_nan(None)
    words = {
        "tenure": ["owner", "tenant", "with parents"],
        "channel": ["branch", "broker", "web", "phone"],
        "region": [f"Region {i}" for i in range(40)],
    }
    return frame.with_columns(
        pl.nth(*range(0, 20, 4), *range(3, 20, 4)).round(4),
        pl.nth(*range(1, 20, 4), *range(2, 20, 4)).cast(pl.Int64),
        account="A" + pl.Series(rng.permutation(rows) + 10**7).cast(pl.String),
        opened=pl.Series(rng.integers(17_000, 20_000, rows), dtype=pl.Int32).cast(pl.Date),
        **{name: pl.Series(levels).gather(rng.integers(0, len(levels), rows)) for name, levels in words.items()},
    )
