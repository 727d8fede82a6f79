"""The comparison of shapes against R's results on the Federal Reserve data, and against other fitters."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from public_data import shared
from scipy.interpolate import make_smoothing_spline

from varsmith import VarsmithError
from varsmith.api.shapes import compare_shapes, find_cuts
from varsmith.masks.one_variable import Observations
from varsmith.masks.smooth_shapes import Gam, Net
from varsmith.report.style import to_svg
from varsmith.stats.families import Family

CARDS = "Charge-off rate on credit card loans"
MORTGAGES = "Charge-off rate on single family residential mortgages"
GAUSSIAN = Family("gaussian")


@pytest.fixture(scope="module")
def fed():
    text = shared("data/FRB_CHGDEL.csv").read_bytes().replace(b"\r", b"\n")
    return pl.read_csv(text, infer_schema_length=None).select(x=CARDS, y=MORTGAGES)


@pytest.fixture(scope="module")
def shapes(fed):
    return compare_shapes(fed, "y", "x", [5], cv=3)


def figures(shapes, column):
    return dict(shapes.table.select("model", column).rows())


def sample(rows=200, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, rows)
    bad = rng.random(rows) < 1 / (1 + np.exp(-np.sin(x)))
    return pl.DataFrame({"x": x, "y": np.sin(x) + rng.normal(size=rows) / 2, "bad": bad, "w": rng.integers(1, 4, rows)})


def test_correlations_match_r(shapes):
    cor = figures(shapes, "cor")
    assert list(cor) == ["linear", "masked", "searched", "gam", "neural_net"]
    assert list(cor.values())[:3] == pytest.approx([0.7706394, 0.8133998, 0.8334983], abs=1e-7)
    assert cor["gam"] == pytest.approx(0.8161, abs=1e-4)
    assert (shapes.rows, shapes.searched_cuts, shapes.gam_df) == (85, [6.3], pytest.approx(4))


def test_coefficients_match_r(shapes):
    masked = shapes.coefficients.filter(model="masked")
    assert masked["term"].to_list() == ["intercept", "mask", "high", "low"]
    assert masked["estimate"].to_list() == pytest.approx([-0.0210043049, -1.9837542522, 0.4355774302, 0.0574012517])
    assert masked["standard_error"].to_list() == pytest.approx([0.4296564931, 0.5144856779, 0.0416392448, 0.1019504769])


def test_leave_one_out_matches_r_and_repeats_the_search(fed):
    found = compare_shapes(fed, "y", "x", [5], folds="leave_one_out", models=["searched"])
    x, y = fed.drop_nulls().to_numpy().T
    errors = [y[i] - find_cuts(np.delete(x, i), np.delete(y, i)).predict(x[i : i + 1]) for i in range(85)]
    expected = [0.4591940, 0.4272436, np.sqrt(np.mean(np.square(errors)))]
    assert found.table["cv_rmse"].to_list() == pytest.approx(expected, abs=1e-7)


@pytest.mark.filterwarnings("ignore:lbfgs failed to converge")
def test_the_net_fits_on_every_seed(fed):
    x, y = fed.drop_nulls().to_numpy().T
    for seed in range(10):
        assert np.corrcoef(Net.of(Observations(x, y, None, GAUSSIAN), 3, seed).linear(x), y)[0, 1] >= 0.78


@pytest.mark.parametrize("jump", [True, False])
@pytest.mark.parametrize(("target", "family"), [("y", sm.families.Gaussian()), ("bad", sm.families.Binomial())])
def test_weighted_coefficients_match_statsmodels(jump, target, family):
    data = sample()
    found = compare_shapes(data, target, "x", [7, 3, 3], jump=jump, weight="w", models=[], cv=2)
    x = data["x"].to_numpy()
    inside = [np.searchsorted([3, 7], x) == piece for piece in range(3)]
    joined = [np.minimum(x, 3), np.clip(x, 3, 7) - 3, np.maximum(x - 7, 0)]
    columns = np.column_stack([np.ones(200), *([*inside[1:], *(x * m for m in inside)] if jump else joined)])
    reference = sm.GLM(data[target].to_numpy() * 1.0, columns, family, var_weights=data["w"].to_numpy()).fit()
    masked = found.coefficients.filter(model="masked")
    assert masked["estimate"].to_numpy() == pytest.approx(reference.params, abs=1e-6)
    assert masked["standard_error"].to_numpy() == pytest.approx(reference.bse, rel=1e-4)


def test_the_gam_is_a_smoothing_spline():
    x, y = sample(30).sort("x").select("x", "y").to_numpy().T
    df = np.trace(make_smoothing_spline(x, np.eye(30), lam=0.5)(x)) - 1
    gam = Gam.of(Observations(x, y, None, GAUSSIAN), df)
    assert gam.linear(x) == pytest.approx(make_smoothing_spline(x, y, lam=0.5)(x), abs=1e-6)


def test_the_gam_chooses_a_line_for_a_line_and_bends_for_a_wave():
    x, y = sample(5000).select("x", "y").to_numpy().T
    assert Gam.of(Observations(x, y - np.sin(x) + x, None, GAUSSIAN), None).df < 2.5
    for scale, shift in ((1, 1e9), (1e-9, 0)):
        wave = Gam.of(Observations(x * scale + shift, y, None, GAUSSIAN), None)
        assert np.std(wave.linear(x * scale + shift) - np.sin(x)) < 0.04


@pytest.mark.parametrize("folds", ["blocked", "forward"])
def test_time_folds_match_a_loop(folds):
    data = sample(120)
    x, y = data.select("x", "y").to_numpy().T
    block, errors = np.arange(120) // (30 if folds == "blocked" else 24), []
    for own in np.unique(block)[folds == "forward" :]:
        train = block != own if folds == "blocked" else block < own
        errors.extend(y[block == own] - np.polyval(np.polyfit(x[train], y[train], 1), x[block == own]))
    found = compare_shapes(data, "y", "x", cv=4, folds=folds, models=[])
    assert found.table["cv_loss"][0] == pytest.approx(np.mean(np.square(errors)))
    if folds == "blocked":
        labelled = compare_shapes(data.with_columns(fold=block.astype(str)), "y", "x", cv="fold", models=[])
        assert labelled.table.equals(found.table)


def test_noise_wins_nothing_out_of_fold():
    data = sample(300).with_columns(y=np.random.default_rng(5).normal(size=300))
    table = compare_shapes(data, "y", "x", cv=4).table
    assert (table["cv_gain"] <= 2 * table["cv_gain_se"]).all()


def test_folds_that_lack_a_piece_or_any_variation_are_noted():
    data = pl.DataFrame({"x": np.maximum(np.arange(60), 20), "y": np.sin(np.arange(60))})
    found = compare_shapes(data, "y", "x", [50], folds="forward", cv=2)
    assert found.table["cv_loss"].is_finite().all()
    assert len(found.notes) == 2


@pytest.mark.parametrize("target", ["y", "bad"])
def test_charts_keep_names_as_text(target):
    name = "$x^$ </script>"
    found = compare_shapes(sample().rename({"x": name}), target, name, [5], cv=2, models=["gam"])
    cuts = find_cuts(sample()["x"].alias(name), sample()[target], interval=True, min_rows=30)
    for figure in (found.plot(), found.plot_gam(), cuts.plot()):
        assert "$x^$ &lt;/script&gt;" in to_svg(figure)
    assert len(found.plot_predictions(out_of_fold=True).axes) == 3
    assert "</script>" not in found.to_html()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"variable": "xx"}, 'Did you mean "x"'),
        ({"variable": "y"}, "both the target and the variable"),
        ({"cuts": [5, 50]}, r"piece \(50, inf\]"),
        ({"cuts": ["a"]}, "list of numbers"),
        ({"cuts": [float("nan")]}, "finite"),
        ({"folds": "block"}, 'Did you mean "blocked"'),
        ({"cv": "w", "folds": "forward"}, "already sets the folds"),
        ({"cv": "x"}, "2 to 100 labels"),
        ({"models": ["masked"]}, "needs your cuts"),
        ({"gam_df": 0}, "from 1 to 30"),
    ],
)
def test_mistakes_are_named(change, message):
    with pytest.raises(VarsmithError, match=message):
        compare_shapes(sample(), **{"target": "y", "variable": "x", **change})
