"""A long stage says how far it has come."""

import logging

import numpy as np
import polars as pl

import varsmith as vs
from varsmith.engines import source
from varsmith.io import batches


def test_each_pass_over_a_file_counts_its_rows_under_its_stage(tmp_path, monkeypatch, caplog):
    rng = np.random.default_rng(0)
    x = rng.standard_normal(20_000)
    pl.DataFrame({"x": x, "y": rng.normal(x)}).write_parquet(tmp_path / "data.parquet")
    monkeypatch.setattr(batches, "LARGE_BYTES", 0)
    monkeypatch.setattr(source, "BATCH_ROWS", 2500)
    monkeypatch.setenv("VARSMITH_THREADS", "2")
    caplog.set_level(logging.DEBUG, "varsmith.progress")
    vs.fit(tmp_path / "data.parquet", "y")
    for stage in ("Reading the data", "Preparing the candidates", "Validating the model"):
        assert {f"{stage}: 10,000 rows", f"{stage}: 20,000 rows"} <= set(caplog.messages)
