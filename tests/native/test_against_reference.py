"""Every method, on every path, against plain dense simulation of random gate lists."""

import numpy as np
import pytest
from reference import ALL_GATES, observable_matrix, random_template, template_state

from qkcore.backend import Op, Template, Workspace, pauli_observable
from qkcore.native import NativeBackend, state_expectations, state_overlaps

GATE_SETS = {
    "all": (*ALL_GATES, "rxyzyx", "ryyyy", "rzzzzz"),
    "real": ("ry", "cry", "h", "cx", "cz", "x", "z", "ch", "swap", "ccx", "cswap", "rxy", "ryyy", "id"),
    "ladders": ("cx", "cx", "cx", "cx", "rz", "rzz", "cp", "t", "h"),
    "lone": ("h", "rx", "ry", "rz", "p", "sx", "y"),
    "pairs": ("h", "rx", "ry", "rz", "ry", "rx", "s", "rxx"),
}
AMPLE = Workspace(2**30)


def cases(rng, names, count=12):
    for _ in range(count):
        template = random_template(
            rng, int(rng.integers(1, 8)), int(rng.integers(40)), names=GATE_SETS[names]
        )
        angles = rng.normal(size=(int(rng.integers(1, 12)), template.n_columns))
        yield template, angles, np.array([template_state(template, row) for row in angles])


def random_observables(rng, n_qubits):
    strings = [pauli_observable("".join(rng.choice(list("IXYZ"), n_qubits))) for _ in range(8)]
    general = [
        tuple((q, tuple(rng.normal(size=4) / 2)) for q in range(n_qubits) if rng.random() < chance)
        for chance in (0, 0.3, 0.6, 1)
    ]
    return [*strings, *general, strings[0], ((0, (0, 0, 0, 0)),)]


def means(states, n_qubits, observables):
    matrices = [observable_matrix(n_qubits, observable) for observable in observables]
    return np.array([((states.conj() @ matrix) * states).sum(axis=1).real for matrix in matrices]).T


@pytest.mark.parametrize("names", GATE_SETS)
def test_states_and_overlaps(rng, engine, names):
    backend = NativeBackend()
    for template, angles, states in cases(rng, names):
        ours = backend.statevectors(template, angles)
        phases = (ours.conj() * states).sum(axis=1, keepdims=True)
        np.testing.assert_allclose(ours * phases, states, atol=1e-12)
        expected = abs(states.conj() @ states.T) ** 2
        shares = []
        workspace = Workspace(int(rng.choice([1, 3_000, 20_000, 2**30])), shares.append)
        matrix = backend.overlaps(template, angles, None, workspace)
        np.testing.assert_allclose(matrix, expected, atol=1e-12)
        assert np.array_equal(matrix, matrix.T)
        assert (matrix.diagonal() == 1).all()
        for rows, columns in (slice(3), slice(None)), (slice(None), slice(2)):
            block = backend.overlaps(template, angles[rows], angles[columns], workspace)
            np.testing.assert_allclose(block, expected[rows, columns], atol=1e-12)
            assert 0 <= block.min() <= block.max() <= 1
        assert sum(shares) == pytest.approx(3)


@pytest.mark.parametrize("names", ["all", "real", "pairs"])
def test_expectations_and_probabilities(rng, engine, names):
    backend = NativeBackend()
    for template, angles, states in cases(rng, names, 8):
        n, shares = template.n_qubits, []
        observables = random_observables(rng, n)
        workspace = Workspace(int(rng.choice([1, 100_000, 2**30])), shares.append)
        ours = backend.expectations(template, angles, observables, workspace)
        np.testing.assert_allclose(ours, means(states, n, observables), atol=1e-12)
        assert sum(shares) == pytest.approx(1)

        measured = rng.permutation(n)[: rng.integers(n + 1)].tolist()
        expected = np.einsum(abs(states.reshape(-1, *(2,) * n)) ** 2, [n, *range(n)], [n, *measured])
        ours = backend.probabilities(Template(n, template.ops, template.n_columns, tuple(measured)), angles)
        np.testing.assert_allclose(ours, expected.reshape(len(angles), -1), atol=1e-12)


def test_nested_ladders_around_diagonals(rng, engine):
    for _ in range(25):
        ops = [Op("ry", (q,), q) for q in range(5)]
        for _ in range(3):
            ladder = random_template(rng, 5, 4, names=["cx"]).ops
            middle = random_template(rng, 5, 4, names=["rz", "rzz", "cp", "s", "cz", "rz", "rx"]).ops
            ops += [*ladder, *middle, *reversed(ladder)]
        template, angles = Template(5, tuple(ops), 5, ()), rng.normal(size=(1, 5))
        overlap = np.vdot(
            NativeBackend().statevectors(template, angles)[0], template_state(template, angles[0])
        )
        assert abs(overlap) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("engine", ["arrays", "chunked"], indirect=True)
def test_single_precision(rng, engine):
    backend = NativeBackend(precision="single")
    template, angles = random_template(rng, 6, 60), rng.normal(size=(11, 5))
    states, observables = (
        np.array([template_state(template, row) for row in angles]),
        random_observables(rng, 6),
    )
    error = abs(backend.overlaps(template, angles, None, AMPLE) - abs(states.conj() @ states.T) ** 2).max()
    assert 1e-12 < error < 1e-5
    ours = backend.expectations(template, angles, observables, AMPLE)
    np.testing.assert_allclose(ours, means(states, 6, observables), atol=1e-5)


@pytest.mark.parametrize("n_qubits", [13, 17])
def test_wide_states_on_the_default_path(rng, n_qubits):
    ops = random_template(rng, n_qubits, 50).ops
    layer = tuple(Op("ry", (q,), q % 5) for q in range(n_qubits))
    everywhere = Op("r" + "xy" * 6 + "z", tuple(range(13)), 0)
    template, angles = Template(n_qubits, layer + ops, 5, ()), rng.normal(size=(5, 5))
    expected = template_state(template, angles[4])
    turned = expected.reshape((2,) * 13 + (-1,))
    for q, letter in enumerate(everywhere.name[1:].upper()):
        pauli = observable_matrix(1, pauli_observable(letter))
        turned = np.moveaxis(np.tensordot(pauli, turned, (1, q)), 0, q)
    expected = np.cos(angles[4, 0] / 2) * expected - 1j * np.sin(angles[4, 0] / 2) * turned.ravel()
    ours = NativeBackend().statevectors(Template(n_qubits, (*template.ops, everywhere), 5, ()), angles)
    assert abs(np.vdot(ours[4], expected)) == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize(("held", "once"), [(14, True), (6, False)])
def test_states_from_an_sdk(rng, held, once):
    template, angles = random_template(rng, 6, 30), rng.normal(size=(14, 5))
    simulated = []

    def simulate(rows):
        simulated.append(len(rows))
        return np.array([template_state(template, row) for row in rows])

    states, workspace = simulate(angles), Workspace(held * 16 * 2**6)
    expected = abs(states.conj() @ states.T) ** 2
    for left, right, block in (angles, None, expected), (angles[:9], angles[9:], expected[:9, 9:]):
        simulated.clear()
        np.testing.assert_allclose(state_overlaps(simulate, left, right, 6, workspace), block, atol=1e-12)
        assert (sum(simulated) == 14) == once
    simulated.clear()
    observables = random_observables(rng, 6)
    ours = state_expectations(simulate, angles, 6, observables, workspace)
    np.testing.assert_allclose(ours, means(states, 6, observables), atol=1e-12)
    assert sum(simulated) == 14
