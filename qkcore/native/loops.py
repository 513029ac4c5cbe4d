# mypy: allow-untyped-defs
"""The compiled inner loops for the CPU. They allocate nothing, and run without the GIL.

`(i - mask) & mask` steps through the subsets of a mask in rising order, and ends at 0.
"""

import math

import numba

from qkcore.native.lanes import (
    conjugate,
    is_odd,
    load,
    load_imaginary,
    load_real,
    multiply_add,
    spread,
    store,
)

COMPLEX, REAL, EXCHANGE, SIGNED, PHASES, START, TERM, DOUBLE = range(8)
"""The kinds of instruction. See `dense_lanes` for their operands."""


def compiled(function):
    options = {"nogil": True, "fastmath": {"contract"}, "error_model": "numpy", "no_cfunc_wrapper": True}
    options["_nrt"] = False  # No reference counts on the views of arrays in inner loops.
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # No folder can be written to, so each process compiles.
        return numba.njit(function, **options)


@compiled
def prepare(angles, row, columns, rates, turns, matrices, waves, mixes):
    """For the rows from `row` on, fill `waves` with each exp(iφ) and `mixes` with each 2×2 matrix.

    The first four items of `mixes` are scratch.
    """
    for wave in range(len(columns)):
        for lane in range(waves.shape[2]):
            angle = rates[wave] * angles[min(row + lane, len(angles) - 1), columns[wave]]
            waves[wave, 0, lane] = math.cos(angle)
            waves[wave, 1, lane] = math.sin(angle)
    previous = -1
    for turn in range(len(turns)):
        slot = turns[turn, 0]
        cos, sin = load_real(waves, turns[turn, 1]), load_imaginary(waves, turns[turn, 1])
        for entry in range(4):
            value = multiply_add(
                spread(waves, matrices[turn, 1, entry]), cos, spread(waves, matrices[turn, 0, entry])
            )
            value = multiply_add(spread(waves, matrices[turn, 2, entry]), sin, value)
            store(mixes, entry if slot == previous else slot + entry, value)
        if slot == previous:
            for column in range(slot, slot + 2):
                x, y = load(mixes, column), load(mixes, column + 2)
                store(mixes, column, multiply_add(load(mixes, 0), x, multiply_add(load(mixes, 1), y, None)))
                store(
                    mixes, column + 2, multiply_add(load(mixes, 2), x, multiply_add(load(mixes, 3), y, None))
                )
        previous = slot


@compiled
def sweep(code, stages, stage, share, shares, waves, mixes, state, buffer, table):
    """Run one stage on every `shares`-th chunk of the state, gathering each into the cache first."""
    local, outer, size = stages[stage, 0], stages[stage, 1], stages[stage, 2]
    gathered = local != size - 1
    base, count = 0, 0
    while True:
        if count % shares == share:
            if gathered:
                i = 0
                for k in range(size):
                    store(buffer, k, load(state, base | i))
                    i = (i - local) & local
            s = buffer if gathered else state[base:]
            for line in range(stages[stage, 3], stages[stage, 4]):
                kind, slot, free, value, flip = (
                    code[line, 0],
                    code[line, 1],
                    code[line, 2],
                    code[line, 3],
                    code[line, 4],
                )
                odd = is_odd(base & code[line, 6])
                i = 0
                if base & code[line, 7] != code[line, 8]:
                    continue
                if kind == COMPLEX:
                    a, b, c, d = (
                        load(mixes, slot),
                        load(mixes, slot + 1),
                        load(mixes, slot + 2),
                        load(mixes, slot + 3),
                    )
                    while True:
                        x, y = load(s, i | value), load(s, (i | value) ^ flip)
                        store(s, i | value, multiply_add(a, x, multiply_add(b, y, None)))
                        store(s, (i | value) ^ flip, multiply_add(c, x, multiply_add(d, y, None)))
                        i = (i - free) & free
                        if not i:
                            break
                elif kind == REAL:
                    e, f = load_real(mixes, slot), load_real(mixes, slot + 1)
                    g, h = load_real(mixes, slot + 2), load_real(mixes, slot + 3)
                    while True:
                        x, y = load(s, i | value), load(s, (i | value) ^ flip)
                        store(s, i | value, multiply_add(e, x, multiply_add(f, y, None)))
                        store(s, (i | value) ^ flip, multiply_add(g, x, multiply_add(h, y, None)))
                        i = (i - free) & free
                        if not i:
                            break
                elif kind == EXCHANGE:
                    while True:
                        x, y = load(s, i | value), load(s, (i | value) ^ flip)
                        store(s, i | value, y)
                        store(s, (i | value) ^ flip, x)
                        i = (i - free) & free
                        if not i:
                            break
                elif kind == SIGNED:
                    # A Pauli rotation: cos on the diagonal.
                    e, signs = load_real(mixes, slot), code[line, 5]
                    minus = spread(s, -1.0)
                    store(table, 0, load(mixes, slot + 1))
                    store(table, 1, load(mixes, slot + 2))
                    store(table, 2, multiply_add(minus, load(mixes, slot + 1), None))
                    store(table, 3, multiply_add(minus, load(mixes, slot + 2), None))
                    while True:
                        k = 2 * (odd ^ is_odd(i & signs))
                        x, y = load(s, i), load(s, i ^ flip)
                        store(s, i, multiply_add(load(table, k), y, multiply_add(e, x, None)))
                        store(s, i ^ flip, multiply_add(load(table, k + 1), x, multiply_add(e, y, None)))
                        i = (i - free) & free
                        if not i:
                            break
                elif kind == START:
                    store(table, slot, spread(s, 1.0))
                elif kind == TERM:
                    a = conjugate(load(waves, value)) if odd else load(waves, value)
                    store(table, slot, multiply_add(load(table, slot), a, None))
                elif kind == DOUBLE:
                    half = code[line, 5]
                    for k in range(half - 1, -1, -1):
                        a, b = load(table, slot + (k & value)), load(table, free + (k & flip))
                        store(table, slot + k, multiply_add(a, b, None))
                        store(table, slot + half + k, multiply_add(a, conjugate(b), None))
                else:
                    while True:
                        j = i
                        for k in range(slot):
                            store(s, j, multiply_add(load(s, j), load(table, k), None))
                            j = i | ((j - i - value) & value)
                        i = (i - free) & free
                        if not i:
                            break
            if gathered:
                i = 0
                for k in range(size):
                    store(state, base | i, load(buffer, k))
                    i = (i - local) & local
        count += 1
        base = (base - outer) & outer
        if not base:
            break


@compiled
def reset(state, start, stop):
    for i in range(start, stop):
        store(state, i, spread(state, 0.0 if i else 1.0))


@compiled
def unpack(lanes, start, stop, planes, row):
    """Copy amplitudes `start` to `stop` from `(size, parts, lanes)` into `(parts, rows, size)`."""
    for first in range(start, stop, 128):
        for part in range(len(planes)):
            for lane in range(min(lanes.shape[2], planes.shape[1] - row)):
                for i in range(numba.uintp(first), numba.uintp(min(first + 128, stop))):
                    planes[part, numba.uintp(row + lane), i] = lanes[i, part, lane]


@compiled
def simulate(
    angles,
    start,
    stop,
    planes,
    columns,
    rates,
    turns,
    matrices,
    code,
    stages,
    waves,
    mixes,
    state,
    lanes,
    buffer,
    table,
):
    """Simulate the rows `start` to `stop` into `planes`. `lanes` is `state` with an axis for the parts."""
    first = numba.intp(0)
    for row in range(start, stop, lanes.shape[2]):
        prepare(angles, row, columns, rates, turns, matrices, waves, mixes)
        reset(state, first, len(state))
        for stage in range(len(stages)):
            sweep(code, stages, stage, first, first + 1, waves, mixes, state, buffer, table)
        unpack(lanes, first, len(state), planes, row)


@compiled
def bloch_products(left, right, out):
    """`out[i, j]` is the product over qubits of (1 + r_i · r_j) / 2, for `(3 * qubits, rows)` vectors."""
    half = out.dtype.type(0.5)
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = 1
        for q in range(0, len(left), 3):
            x, y, z = half * left[q, i], half * left[q + 1, i], half * left[q + 2, i]
            xs, ys, zs = right[q], right[q + 1], right[q + 2]
            for j in range(out.shape[1]):
                out[i, j] *= half + x * xs[j] + y * ys[j] + z * zs[j]


@compiled
def pauli_sums(planes, start, stop, flips, ends, strings, walsh, state, products, halves, sums):
    """Σ ±conj(ψ[i ^ flip]) ψ[i] for each string, over the i whose lowest flipped bit is 0.

    Strings that share a flip share the products. A string is its sign mask, without that bit, and whether
    it takes the imaginary part. `halves` is `products` with each part as an item. `start` and `stop`
    count vectors of rows, as does the first axis of `sums`.
    """
    size, block, zero = len(state), len(walsh), spread(state, 0.0)
    for pack in range(start, stop):
        row, totals = pack * state.shape[2], sums[pack]
        for first in range(0, size, 128):
            for part in range(len(planes)):
                for lane in range(min(state.shape[2], planes.shape[1] - row)):
                    for i in range(numba.uintp(first), numba.uintp(min(first + 128, size))):
                        state[i, part, lane] = planes[part, numba.uintp(row + lane), i]
        for group in range(len(flips)):
            flip = flips[group]
            below = (flip & -flip) - 1
            for first in range(0, size // 2 if flip else size, block):
                for k in range(block):
                    j = (first + k & below) | (first + k & ~below) << 1
                    store(products, k, multiply_add(conjugate(load(state, j ^ flip)), load(state, j), None))
                for string in range(ends[group], ends[group + 1]):
                    low, imaginary = numba.uintp(strings[string, 0] & block - 1), strings[string, 1]
                    a = b = c = d = zero
                    for k in range(0, block, 4):
                        at, j = numba.uintp(k), 2 * k + imaginary
                        sign = spread(state, walsh[low, at])
                        a = multiply_add(sign, load(halves, j), a)
                        b = multiply_add(sign, load(halves, j + 2), b)
                        c = multiply_add(sign, load(halves, j + 4), c)
                        d = multiply_add(sign, load(halves, j + 6), d)
                    second, third = spread(state, walsh[low, 1]), spread(state, walsh[low, 2])
                    a = multiply_add(third, multiply_add(second, d, c), multiply_add(second, b, a))
                    sign = spread(state, -1.0 if is_odd(first & strings[string, 0]) else 1.0)
                    store(totals, string, multiply_add(sign, a, load(totals, string)))


@compiled
def path_sums(lines, weights, shared, factors, values, means):
    """Run the lines of `paths.Paths` for each cone, whose factors are those numbered `shared[cone]`."""
    for cone in range(len(shared)):
        for value in range(len(values)):
            for row in range(values.shape[1]):
                values[value, row] = value == 0
        for line in range(len(lines)):
            target, source, weight = values[lines[line, 0]], values[lines[line, 1]], weights[line]
            factor = factors[shared[cone, lines[line, 2]]]
            for row in range(len(target)):
                target[row] += weight * source[row] * factor[row]
        for mean in range(means.shape[1]):
            for row in range(values.shape[1]):
                means[cone, mean, row] = values[mean + 1, row]
