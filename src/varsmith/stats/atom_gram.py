"""X'WX of some atoms, without forming X. `stats/atom_kernels.py` has the terms.

An atom is a function of a slot. So the totals of one weighted atom in a variable's slots give its product with every
atom of that variable, and the work for a row grows with atoms times variables, not with the square of the atoms.
"""

import numpy as np

from varsmith.stats.arrays import Bools, Floats, Ints
from varsmith.stats.atom_kernels import Slots, Table, add_atom, own_totals
from varsmith.stats.jit import kernel, plain
from varsmith.stats.lanes import add_at, aligned_zeros, load, store

WIDTH = 32  # atoms that are totalled together, in single precision
CROWDED = 1 / 64  # A slot with this share of the rows is emptied after each tile, before its rounding builds up.
_TILE = 512
_TOGETHER = 12  # variables: enough that no addition waits for the last, and few enough to stay in the cache


@kernel
def atom_gram(
    codes: Slots, base: Ints, position: Floats, crowded: Bools, atoms: Table, wanted: Ints, weight: Floats, spans: Ints
) -> Floats:
    """The rows and columns that are `wanted`, in order. Each variable's atoms are side by side.

    For each block of wanted atoms, `values` holds them by slot. A tile of rows looks them up there, and adds them to
    the `totals` of its slots in each variable.
    """
    variables, firsts, starts, owner = _in_use(atoms, base)
    count, full, fulls = len(variables), np.empty(starts[-1], np.int64), 0  # `full` lists the crowded slots.
    for u in range(count):
        for s in range(starts[u + 1] - starts[u]):
            full[fulls] = starts[u] + s
            fulls += crowded[base[variables[u]] + s]

    gram, products = np.zeros((len(atoms), len(atoms))), np.empty((len(atoms), WIDTH))
    values, totals = aligned_zeros(starts[count] * WIDTH), aligned_zeros(starts[count] * WIDTH)
    tile, carried, nothing = aligned_zeros(_TILE * WIDTH), aligned_zeros(fulls * WIDTH), aligned_zeros(WIDTH)
    places = np.empty((count, _TILE + 16), np.uint32)  # not a power of two apart, which would crowd the cache
    zero, sources = load(nothing, 0, WIDTH), np.empty(WIDTH, np.int64)
    for begun in range(0, len(wanted), WIDTH):
        block, used = wanted[begun : begun + WIDTH], 0
        for lane in range(len(block)):
            u = owner[block[lane]]
            if used == 0 or u != sources[used - 1]:
                sources[used], used = u, used + 1
                for s in range(starts[u], starts[u + 1]):
                    store(values, s, zero)
            its_lane = values[starts[u] * WIDTH + lane :]
            add_atom(atoms, block[lane], 1.0, position[base[variables[u]] :], its_lane, plain(WIDTH))
        lowest = sources[0] if len(wanted) == len(atoms) else 0  # Earlier blocks have done the earlier variables.
        groups = (count - lowest + _TOGETHER - 1) // _TOGETHER
        for span in range(len(spans)):
            for first in range(spans[span, 0], spans[span, 1], _TILE):
                rows = min(_TILE, spans[span, 1] - first)
                for u in range(lowest, count):
                    _place(codes[variables[u], first : first + rows], starts[u], places[u])
                _fill(places, sources[:used], values, weight[first : first + rows], tile)
                for group in range(groups):
                    u = lowest + (count - lowest) * group // groups
                    last = lowest + (count - lowest) * (group + 1) // groups
                    _spread(places[u:last], tile, rows, totals)
                for k in range(fulls):
                    add_at(carried, k, load(totals, full[k], WIDTH))
                    store(totals, full[k], zero)
        for k in range(fulls):
            store(totals, full[k], load(carried, k, WIDTH))
            store(carried, k, zero)
        for u in range(lowest, count):
            own = totals[starts[u] * WIDTH : starts[u + 1] * WIDTH]
            own_totals(atoms, firsts[u], firsts[u + 1], position[base[variables[u]] :], own, products)
            for s in range(starts[u], starts[u + 1]):
                store(totals, s, zero)
        for j in range(firsts[lowest], len(atoms)):
            for lane in range(len(block)):
                gram[j, block[lane]] = gram[block[lane], j] = products[j, lane]
    return gram


@kernel
def _in_use(atoms: Table, base: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """The atoms' variables; each one's first atom, and its first slot among theirs; and each atom's place in these."""
    owner, variables = np.empty(len(atoms), np.int64), np.empty(len(atoms), np.int64)
    firsts, starts, count = np.empty(len(atoms) + 1, np.int64), np.empty(len(atoms) + 1, np.int64), 0
    starts[0] = 0
    for j in range(len(atoms)):
        v = atoms[j].variable
        if j == 0 or v != atoms[j - 1].variable:
            variables[count], firsts[count], starts[count + 1] = v, j, starts[count] + base[v + 1] - base[v]
            count += 1
        owner[j] = count - 1
    firsts[count] = len(atoms)
    return variables[:count], firsts[: count + 1], starts[: count + 1], owner


@kernel
def _place(slots: Slots, start: int, places: Ints) -> None:
    for i in range(len(slots)):
        places[i] = start + slots[i]


@kernel
def _fill(places: Ints, sources: Ints, values: Floats, weight: Floats, tile: Floats) -> None:
    """Each row's atoms times its weight. An atom's lane is zero in the slots of the other variables."""
    first = places[sources[0]]
    for i in range(np.uint64(len(weight))):
        row = load(values, first[i], WIDTH)
        for k in range(np.uint64(1), np.uint64(len(sources))):
            row = row + load(values, places[np.uint64(sources[k]), i], WIDTH)
        store(tile, i, row * weight[i])


@kernel
def _spread(places: Ints, tile: Floats, rows: int, totals: Floats) -> None:
    """Add each row of the tile to its slot in each variable."""
    for i in range(np.uint64(rows)):
        row = load(tile, i, WIDTH)
        for u in range(np.uint64(len(places))):
            add_at(totals, places[u, i], row)
