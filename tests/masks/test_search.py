"""The automatic fit finds what was planted and nothing in noise."""

import numpy as np
import polars as pl
import pytest
from public_data import shared
from scipy.special import expit
from sklearn.metrics import r2_score

import varsmith as vs


def noise(rng, rows, columns):
    return {f"n{j}": rng.standard_normal(rows) for j in range(columns)}


@pytest.mark.parametrize("rows", [500, 5000])
@pytest.mark.parametrize("binary", [True, False])
def test_noise_wins_nothing(binary, rows):
    kept = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        y = rng.random(rows) < 0.2 if binary else rng.standard_normal(rows)
        kept.append(vs.fit(pl.DataFrame(noise(rng, rows, 30) | {"y": y}), "y").variables.height)
    assert np.mean(np.array(kept) <= 1) >= 0.9


def test_noise_histories_win_nothing():
    history, kept = vs.History("h", newest_first="n0..n11"), []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        frame = pl.DataFrame(noise(rng, 3000, 12) | {"y": rng.random(3000) < 0.2})
        kept.append(vs.fit(frame, "y", histories=[history]).variables.height)
    assert np.mean(np.array(kept) <= 1) >= 0.9


@pytest.mark.parametrize("family", ["binomial", "gaussian", "poisson", "gamma"])
def test_planted_shapes_are_found(family):
    rng, rows = np.random.default_rng(1), 20_000
    age, use, region = rng.integers(18, 80, rows), rng.random(rows), rng.choice(list("abcdef"), rows)
    truth = 0.9 * (age <= 27) + 3 * np.maximum(use - 0.6, 0) + 0.7 * np.isin(region, ["b", "e"]) - 1.5
    y = {
        "binomial": lambda: rng.random(rows) < expit(truth),
        "gaussian": lambda: rng.normal(truth),
        "poisson": lambda: rng.poisson(np.exp(truth)),
        "gamma": lambda: rng.gamma(2, np.exp(truth) / 2),
    }[family]()
    frame = pl.DataFrame({"age": age, "use": use, "region": region, "y": y} | noise(rng, rows, 5))
    model = vs.fit(frame, "y", family=family)
    assert r2_score(truth, model.fitted.outcome.family.linear(model.predict(frame))) > 0.96
    assert set(model.variables["variable"][:3]) == {"age", "use", "region"}
    assert model.variables["importance"][3:].sum() < 0.1
    by_age = model.fitted.outcome.family.linear(model.predict(frame[[0, 0]].with_columns(age=pl.Series([27, 28]))))
    assert by_age[0] - by_age[1] > 0.7


def test_a_weak_effect_is_found_beside_an_overwhelming_one():
    rng = np.random.default_rng(2)
    columns = noise(rng, 5000, 4)
    frame = pl.DataFrame(columns | {"y": 30 * np.sign(columns["n0"]) + 0.3 * columns["n1"] + rng.standard_normal(5000)})
    assert vs.fit(frame, "y").variables["variable"][:2].to_list() == ["n0", "n1"]


def test_the_size_curve_ends_at_a_constant_and_marks_the_model():
    model = vs.fit(shared("data/hmeq.csv"), "BAD")
    sizes = model.sizes
    assert sizes["coefficients"].is_sorted()
    assert (sizes["coefficients"][0], sizes["variables"][0]) == (1, 0)
    assert sizes["loss"].arg_max() == 0
    assert 0.85 <= model.n_coefficients / sizes.filter("chosen")["coefficients"].item() <= 1
    assert model.metrics["auc"][1] > 0.92


def test_many_categories_with_signal_are_grouped():
    rng = np.random.default_rng(4)
    region, x = rng.integers(0, 300, 30_000), rng.standard_normal(30_000)
    truth = region % 3 + 0.5 * x
    frame = pl.DataFrame({"region": region.astype(str), "x": x, "y": rng.normal(truth)})
    model = vs.fit(frame, "y")
    assert r2_score(truth, model.predict(frame)) > 0.975
    assert model.n_coefficients < 60


def test_a_fractional_special_code_is_recognised_in_single_precision():
    rng = np.random.default_rng(5)
    y = rng.random(2000) < 0.3
    frame = pl.DataFrame({"x": np.where(rng.random(2000) < 0.05 + 0.4 * y, -9.9, rng.normal(y)), "y": y})
    single = frame.cast({"x": pl.Float32})
    for fitted_on in (frame, single):
        model = vs.fit(fitted_on, "y", special={"x": [-9.9]})
        assert "-9.9" in model.pieces["level"]
        assert model.predict(single) == pytest.approx(model.predict(frame), abs=1e-6)
