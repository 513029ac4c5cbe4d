"""What the analysis finds in a gate list."""

import numpy as np

from qkcore.backend import Op, Template, Workspace, pauli_observable
from qkcore.native import NativeBackend
from qkcore.native.fusion import fuse, without_fixed_tail
from qkcore.native.groups import connected_groups
from qkcore.native.program import Phases

AMPLE = Workspace(2**30)


def template(n_qubits, ops, measured=None):
    columns = 1 + max((op.column for op in ops if op.column is not None), default=-1)
    return Template(n_qubits, tuple(ops), columns, tuple(range(n_qubits)) if measured is None else measured)


def test_cx_ladders_around_rz_become_one_diagonal():
    ladder = [Op("cx", (0, 1)), Op("cx", (1, 2))]
    ops = [*(Op("h", (q,)) for q in range(3)), *ladder, Op("rz", (2,), 0), *ladder[::-1], Op("cp", (0, 2), 1)]
    *mixes, diagonal = fuse(template(3, ops)).steps
    assert len(mixes) == 3
    assert isinstance(diagonal, Phases)
    assert {mask for mask, _ in diagonal.terms} == {0b111, 0b101}


def test_real_gates_keep_real_arithmetic():
    ops = [Op("ry", (0,), 0), Op("h", (1,)), Op("cz", (0, 1)), Op("cry", (1, 0), 0)]
    assert fuse(template(2, ops)).real
    assert not fuse(template(2, [*ops, Op("s", (0,))])).real


def test_a_fixed_tail_cancels_even_behind_diagonal_gates(rng):
    n = 60
    first, last = [Op("ry", (q,), q) for q in range(n)], [Op("rz", (q,), q) for q in range(n)]
    bonds = [[Op(name, (q, q + 1)) for q in range(n - 1)] for name in ("cz", "cx")]
    whole = template(n, first + bonds[0] + last + bonds[1])
    assert without_fixed_tail(whole).ops == (*first, *last)
    assert NativeBackend().footprint("overlaps", whole, (5, 5)).method == "factored"
    assert NativeBackend().footprint("statevectors", whole, (5,)).min_bytes > 2**60


def test_groups_built_alike_have_equal_templates():
    ops = [Op("rzz", (3, 0), 2), Op("rzz", (4, 1), 0)]
    a, b, idle = connected_groups(template(5, ops))
    assert (a.qubits, a.columns, b.qubits, b.columns, idle.qubits) == ((0, 3), (2,), (1, 4), (0,), (2,))
    assert a.template == b.template


def test_a_thousand_unconnected_qubits(rng):
    n, backend = 1000, NativeBackend()
    wide = template(n, [op for q in range(n) for op in (Op("h", (q,)), Op("rz", (q,), q))])
    angles = rng.normal(size=(6, n)) / 20
    expected = (np.cos((angles[:, None] - angles) / 2) ** 2).prod(axis=2)
    np.testing.assert_allclose(backend.overlaps(wide, angles, None, AMPLE), expected, atol=1e-12)
    observables = [pauli_observable("X" * n), pauli_observable("I" * 999 + "Y")]
    expected = np.column_stack([np.cos(angles).prod(axis=1), np.sin(angles[:, -1])])
    np.testing.assert_allclose(backend.expectations(wide, angles, observables, AMPLE), expected, atol=1e-12)
    far = backend.overlaps(wide, 100 * angles, None, AMPLE)
    np.testing.assert_allclose(far, np.eye(6), atol=1e-300)


def test_samples_follow_the_measured_order_and_their_own_seed():
    angles, seeds, shots = np.array([[1.0], [2.0]]), np.array([5, 6]), 4000
    for n in 3, 40:  # Outcomes listed together, and drawn group by group.
        ops = [Op("ry", (0,), 0), Op("cx", (0, 2)), Op("x", (1,))]
        circuit = template(n, ops, measured=(1, 2, *range(3, n), 0))
        counts = NativeBackend().sample(circuit, angles, shots, seeds)
        off, on = "10" + "0" * (n - 3) + "0", "11" + "0" * (n - 3) + "1"
        for (angle,), row in zip(angles, counts, strict=True):
            assert row.keys() == {off, on}
            assert row[off] + row[on] == shots
            assert abs(row[on] / shots - np.sin(angle / 2) ** 2) < 0.03
        assert NativeBackend().sample(circuit, angles[1:], shots, seeds[1:]) == counts[1:]
