"""Each kernel of the fit against the same sum over a dense design, or a solver of another make."""

import pickle
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import block_diag
from sklearn.linear_model import Lasso

from varsmith.stats import atom_kernels as kernels
from varsmith.stats.atom_gram import CROWDED, atom_gram
from varsmith.stats.piece_kernels import add_lines, crossed_lines, power_totals
from varsmith.stats.pruning import VARIABLE_COST, prune
from varsmith.stats.quadratic import solve_lasso

SEEDS = st.integers(0, 2**32 - 1)


def random_atoms(rng, variables, count, rows):
    """Codes, base, position, atoms, and the design that they stand for as (atom, row)."""
    base = np.cumsum([0, *rng.integers(1, 90, variables)])
    codes = np.array([(size * rng.random(rows) ** rng.integers(1, 9)) for size in np.diff(base)]).astype(np.uint16)
    position, atoms, dense = rng.random(base[-1]), np.zeros(count, kernels.ATOM), []
    for j, v in enumerate(rng.permutation(variables)[np.sort(rng.integers(0, variables, count))]):
        start, stop, end = np.sort(rng.integers(0, base[v + 1] - base[v] + 1, 3))
        origin, rate, centre = rng.random(3) * [1, 1, rng.integers(2)]
        atoms[j], slot = (v, start, stop, end, origin, rate, centre), codes[v]
        rising = (position[base[v] + slot] - origin) * rate
        dense.append(np.select([slot < start, slot < stop, slot < end], [-centre, rising - centre, 1 - centre]))
    return codes, base, position, atoms, np.array(dense)


@settings(max_examples=40)
@given(SEEDS, st.integers(1, 30), st.integers(1, 100), st.booleans())
def test_sums_over_atoms(seed, variables, count, every):
    rng = np.random.default_rng(seed)
    codes, base, position, atoms, dense = random_atoms(rng, variables, count, 1301)
    spans, inside = np.array([[0, 33], [50, 1301]]), np.r_[0:33, 50:1301]
    values, beta, dense = rng.random(1301), rng.standard_normal(count) * (rng.random(count) < 0.7), dense[:, inside]

    totals = kernels.slot_totals(codes, base, np.arange(variables), spans, values)
    assert kernels.atom_totals(atoms, base, position, totals) == pytest.approx(dense @ values[inside], abs=1e-9)
    total = np.zeros(1301)
    kernels.add_atoms(codes, base, position, atoms, beta, spans, total)
    assert total[inside] == pytest.approx(beta @ dense)
    assert not total[33:50].any()
    wanted = np.flatnonzero(every | (rng.random(count) < 0.4))
    gram = atom_gram(codes, base, position, totals > CROWDED * values.sum(), atoms, wanted, values, spans)
    assert (gram == gram.T).all()
    np.testing.assert_allclose(gram[wanted], (dense[wanted] * values[inside]) @ dense.T, atol=5e-3)


def test_rounding_does_not_build_up_in_a_crowded_slot():
    rows, atoms = 200_000, np.array([(0, 0, 0, 1, 0, 0, 0)], kernels.ATOM)
    arguments = np.zeros((1, rows), np.uint16), np.array([0, 1]), np.zeros(1), np.ones(1, bool), atoms, np.arange(1)
    for weight in (0.1, 1 / 3, 0.7, 1.1):
        gram = atom_gram(*arguments, np.full(rows, weight), np.array([[0, rows]]))
        assert gram.item() == pytest.approx(rows * weight, rel=1e-5)


@given(SEEDS, st.integers(1, 6))
def test_sums_over_lines_within_slots(seed, variables):
    rng = np.random.default_rng(seed)
    base, columns = np.cumsum([0, *rng.integers(1, 6, variables)]), np.cumsum([0, *rng.integers(0, 4, variables)])
    slots = np.array([rng.integers(low, high, 60) for low, high in pairwise(base)], np.uint32)
    past, weight = rng.standard_normal(slots.shape), rng.random(50)
    own = block_diag(*map(np.ones, zip(np.diff(columns), np.diff(base), strict=True)))
    lines = own[..., None] * rng.integers(-1, 3, (*own.shape, 2))
    dense = (lines[:, slots, 0] + lines[:, slots, 1] * past).sum(axis=1)[:, 7:57]

    half = np.einsum("ist,jst->ij", crossed_lines(slots, past, 7, weight, lines, base, columns), lines)
    np.testing.assert_allclose(half + half.T, (dense * weight) @ dense.T, atol=1e-9)
    totals = power_totals(slots, past, 7, weight, base[-1])
    np.testing.assert_allclose(np.einsum("jst,st->j", lines, totals[:, :2]), dense @ weight, atol=1e-9)
    assert totals[:, 3].tolist() == np.bincount(slots[:, 7:57].ravel(), minlength=base[-1]).tolist()
    total = np.zeros(50)
    add_lines(slots, past, 7, lines.sum(axis=0), total)
    np.testing.assert_allclose(total, dense.sum(axis=0), atol=1e-9)


@given(SEEDS)
def test_each_pruning_is_the_cheapest_and_equals_a_refit(seed):
    rng, variable = np.random.default_rng(seed), np.array([0, 1, 1, 2, 3, 3, 3, 3])
    x, y, category = rng.standard_normal((40, 8)), rng.standard_normal(40), variable == 3

    def refit(leader):
        shared = leader[:, None] == np.unique(leader[leader >= 0])
        beta = shared @ np.linalg.lstsq(x @ shared, y)[0]
        return beta, ((y - x @ beta) ** 2).sum()

    betas, leaders, costs = np.empty((9, 8)), np.empty((9, 8), np.int32), np.zeros(9)
    betas[0], leaders[0], signs = refit(np.arange(8))[0], np.arange(8), np.zeros(8, np.int8)
    assert prune(betas, leaders, costs, np.linalg.inv(x.T @ x), variable, variable > 0, category, signs) == 7
    for step, leader in enumerate(leaders[:7]):
        alive, before = np.unique(leader[leader > 0]), refit(leader)[1]
        levels = sorted(alive[category[alive]], key=lambda j: betas[step, j])
        options = [refit(np.where(leader == a, b, leader))[1] - before for a, b in pairwise(levels)]
        for a in alive:
            last = np.count_nonzero(variable[alive] == variable[a]) == 1
            options.append((refit(np.where(leader == a, -1, leader))[1] - before) / (1 + VARIABLE_COST * last))
        assert costs[step + 1] == pytest.approx(min(options), abs=1e-9)
        assert betas[step + 1] == pytest.approx(refit(leaders[step + 1])[0], abs=1e-9)


@pytest.mark.parametrize("positive", [False, True])
def test_the_lasso_solver_agrees_with_scikit_learn(positive):
    rng = np.random.default_rng(3)
    x = rng.standard_normal((200, 25)).cumsum(axis=1)
    y = x[:, 3] - x[:, 9] + 0.5 * x[:, 20] + rng.standard_normal(200)
    expected = Lasso(0.1, fit_intercept=False, positive=positive, tol=1e-14, max_iter=10**6).fit(x, y).coef_
    found = solve_lasso(x.T @ x, x.T @ y, np.full(25, 20.0), np.full(25, positive, np.int8), rng.standard_normal(25))
    assert found == pytest.approx(expected, abs=1e-7)


def test_a_kernel_is_sent_to_another_process_by_name():
    sent = pickle.dumps(power_totals)
    assert len(sent) < 100
    assert pickle.loads(sent) is power_totals
