# mypy: allow-untyped-defs
"""The compiled inner loop of a sweep. An entry of an environment is four SIMD vectors of right rows."""

import numba

from qkcore.native.chain.sweep import LEFT, PAIR, PAIRED, RIGHT
from qkcore.native.lanes import load, multiply_add, spread, store
from qkcore.native.loops import compiled

_inlined = numba.njit(inline="always")
_at = numba.uintp


@_inlined
def _four(array, x):
    return load(array, x), load(array, x + 1), load(array, x + 2), load(array, x + 3)


@_inlined
def _operands(work, source, paired, left, right, offset, operands, product, kind):
    x, y = operands[_at(product), 0], operands[_at(product), 1]
    if kind == LEFT:
        value = spread(work, left[_at(offset + y)])
        return _four(work, source + 4 * x), (value, value, value, value)
    if kind == RIGHT:
        return _four(work, source + 4 * x), _four(right, 4 * (offset + y))
    if kind == PAIR:
        value = spread(work, left[_at(offset + x)])
        return (value, value, value, value), _four(right, 4 * (offset + y))
    return _four(work, source + 4 * x), _four(work, paired + 4 * y)


@_inlined
def _step(work, source, paired, target, left, right, code, step, operands, kind):
    offset, product, fan = code[step, 1], code[step, 2], code[step, 4]
    for x in range(target, target + 4 * code[step, 3], 4):
        u, v = _operands(work, source, paired, left, right, offset, operands, product, kind)
        a, b = multiply_add(u[0], v[0], None), multiply_add(u[1], v[1], None)
        c, d = multiply_add(u[2], v[2], None), multiply_add(u[3], v[3], None)
        for k in range(product + 1, product + fan):
            u, v = _operands(work, source, paired, left, right, offset, operands, k, kind)
            a, b = multiply_add(u[0], v[0], a), multiply_add(u[1], v[1], b)
            c, d = multiply_add(u[2], v[2], c), multiply_add(u[3], v[3], d)
        product += fan
        store(work, x, a)
        store(work, x + 1, b)
        store(work, x + 2, c)
        store(work, x + 3, d)


@compiled
def sweep(code, operands, left, packs, start, work, numbers, block, every, floor, upper, end):
    """Take `block` left rows at a time through the steps, against each pack of right rows.

    `work` holds two environments and a paired table for each of those rows, and the start.
    `numbers` is `work` with an axis for the parts.
    """
    lanes, room = numbers.shape[2], len(work) // (3 * block + 1)
    origin = 3 * block * room
    for pack in range(len(packs)):
        right, column = packs[pack], 4 * lanes * pack
        columns = min(4 * lanes, start.shape[1] - column)
        for entry in range(len(start)):
            for j in range(4 * lanes):
                for part in range(numbers.shape[1]):
                    value = start[entry, column + min(j, columns - 1), part]
                    numbers[origin + 4 * entry + j // lanes, part, j % lanes] = value
        for first in range(0, min(len(left), column + columns) if upper else len(left), block):
            rows, source, stride, target = min(block, len(left) - first), origin, 0, 0
            for step in range(len(code)):
                kind, size = code[step, 0], code[step, 3]
                for i in range(rows):
                    x, y, pair, row = (
                        source + i * stride,
                        target + i * room,
                        (2 * block + i) * room,
                        left[first + i],
                    )
                    # The kind is spelt out, so that each gets a loop without branches.
                    if kind == LEFT:
                        _step(work, x, pair, y, row, right, code, step, operands, LEFT)
                    elif kind == RIGHT:
                        _step(work, x, pair, y, row, right, code, step, operands, RIGHT)
                    elif kind == PAIR:
                        _step(work, x, pair, pair, row, right, code, step, operands, PAIR)
                    else:
                        _step(work, x, pair, y, row, right, code, step, operands, PAIRED)
                if kind == PAIR:
                    continue
                if (len(code) - 1 - step) % every == 0:
                    one, up, down = spread(work, 1.0), spread(work, floor), spread(work, -floor)
                    for i in range(rows):
                        for x in range(target + i * room, target + i * room + 4 * size):
                            store(work, x, multiply_add(one, multiply_add(one, load(work, x), up), down))
                source, stride, target = target, room, block * room - target
            for entry in range(len(end)):
                for i in range(rows):
                    for part in range(numbers.shape[1]):
                        for k in range(4):
                            x = source + i * stride + 4 * entry + k
                            for lane in range(min(lanes, columns - k * lanes)):
                                j = column + k * lanes + lane
                                end[_at(entry), _at(first + i), _at(j), _at(part)] = numbers[
                                    _at(x), _at(part), _at(lane)
                                ]
