"""Every noisy path against the dense reference, on random gate lists with random channels."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from reference import random_template

from qkcore.backend import Channel, Op, Template, Workspace, pauli_observable
from qkcore.circuit import Circuit, Gate
from qkcore.native import NativeBackend
from qkcore.native.noisy import contraction, halves, means, order, pairs
from qkcore.testing import reference

ROOMY = Workspace(2**30)
BACKEND = NativeBackend()
close = partial(np.testing.assert_allclose, rtol=0, atol=1e-12)


def random_channel(rng, qubits):
    size, count = 2 ** len(qubits), int(rng.integers(1, 4))
    kraus = 0.1 * rng.normal(size=(count * size, size, 2)) @ [1, 1j] + np.eye(count * size, size)
    return Channel.of("kraus", tuple(map(int, qubits)), np.linalg.qr(kraus)[0].reshape(count, size, size))


def with_noise(rng, ops):
    for op in ops:
        yield op
        for _ in range(rng.integers(3)):
            yield random_channel(rng, rng.permutation(op.qubits)[: rng.integers(1, 3)])


def noisy_template(rng, n_qubits, n_gates):
    template = random_template(rng, n_qubits, n_gates)
    ops = *with_noise(rng, template.ops), random_channel(rng, rng.permutation(n_qubits)[:2])
    measured = rng.permutation(n_qubits)[: rng.integers(1, n_qubits + 1)]
    return replace(template, ops=ops, measured=tuple(measured.tolist()))


def random_observable(rng, n_qubits, share=0.7):
    return tuple((q, tuple(rng.uniform(-1, 1, 4).tolist())) for q in range(n_qubits) if rng.random() < share)


def moved(ops, qubits, columns):
    return [
        replace(op, qubits=tuple(q + qubits for q in op.qubits), column=op.column + columns)
        if op.column is not None
        else replace(op, qubits=tuple(q + qubits for q in op.qubits))
        for op in ops
    ]


@pytest.fixture(params=["chosen", *range(len(order._STRATEGIES))])
def strategy(request, monkeypatch):
    """The order that is chosen, and then each order that could be, on threads and in tiles of one row."""
    if request.param != "chosen":
        monkeypatch.setattr(order, "_STRATEGIES", order._STRATEGIES[request.param :][:1])
        monkeypatch.setattr(contraction, "THREADED_SECONDS", 0)
        monkeypatch.setattr(halves, "THREADED_SECONDS", 0)
        monkeypatch.setitem(contraction._TILE_BYTES, "cpu", 1)
    for cached in means._passes, means._measurement, halves.halves:
        cached.cache_clear()
    return np.random.default_rng(9 if request.param == "chosen" else request.param)


@pytest.mark.parametrize(("n_qubits", "n_gates"), [(1, 9), (2, 0), (2, 25), (3, 20), (4, 4), (5, 25)])
def test_probabilities_and_expectations(strategy, n_qubits, n_gates):
    rng = strategy
    template, angles = noisy_template(rng, n_qubits, n_gates), rng.normal(size=(2, 5))
    close(BACKEND.probabilities(template, angles), reference.distributions(template, angles))
    strings = ["".join(rng.choice(list("IXYZ"), n_qubits)) for _ in range(3)]
    for observables in (
        [(), *(random_observable(rng, n_qubits) for _ in range(6))],
        [pauli_observable(string) for string in strings],
        [()],
    ):
        found = BACKEND.expectations(template, angles, observables, ROOMY)
        close(found, reference.means(template, angles, observables))


def pair_template(rng, kind):
    n = 2 if kind == "swap" else 4
    first, second = (random_template(rng, n, 3 if kind == "sparse" else 12).ops for _ in range(2))
    ops = [*first, *moved(second, n * (kind == "swap"), 5)]
    if kind == "interleaved":
        ops = [ops[i] for i in rng.permutation(len(ops))][:8]
    if kind == "swap":
        tail = Circuit(5, [Gate("h", 4), Gate("cswap", [4, 0, 2]), Gate("cswap", [4, 1, 3]), Gate("h", 4)])
        ops += [Op(gate.name, gate.qubits) for gate in tail.lower()]
    ops = ops if kind == "noiseless" else with_noise(rng, ops)
    width = 5 if kind == "swap" else n
    observable = ((4, (0.1, 0.0, 0.0, 0.9)),) if kind == "swap" else random_observable(rng, n, 0.9)
    return Template(width, tuple(ops), 10, ()), observable


@pytest.mark.parametrize("kind", ["inversion", "swap", "interleaved", "sparse", "noiseless"])
def test_pairs_by_halves_and_whole(strategy, monkeypatch, kind):
    template, observable = pair_template(strategy, kind)
    rows = strategy.normal(size=(3, 5)), strategy.normal(size=(2, 5))
    joined = np.array([[*a, *b] for a in rows[0] for b in rows[1]])
    expected = reference.means(template, joined, [observable]).reshape(3, 2)
    close(BACKEND.pair_expectations(template, *rows, observable, ROOMY), expected)
    for way in (lambda job, *_: (job.halves, 1.0)), (lambda *_: (None, 1.0)):
        monkeypatch.setattr(pairs._Job, "choose", way)
        for budget, left in (2**30, slice(3)), (1, slice(3)), (2**30, slice(1)):
            shares = []
            workspace = Workspace(budget, shares.append)
            close(
                BACKEND.pair_expectations(template, rows[0][left], rows[1], observable, workspace),
                expected[left],
            )
            assert sum(shares) == pytest.approx(1)


def test_a_side_without_columns_and_an_empty_observable(rng):
    template, angles, none = noisy_template(rng, 3, 15), rng.normal(size=(4, 5)), np.empty((30, 0))
    observable = random_observable(rng, 3, 1)
    expected = reference.means(template, angles, [observable]).repeat(30, axis=1)
    close(BACKEND.pair_expectations(template, angles, none, observable, ROOMY), expected)
    close(BACKEND.pair_expectations(template, none, angles, observable, ROOMY), expected.T)
    close(BACKEND.pair_expectations(template, angles, none, (), ROOMY), np.ones((4, 30)))


def test_a_diagonal_observable_on_many_noiseless_qubits(rng):
    template, angles = random_template(rng, 8, 60), rng.normal(size=(2, 5))
    states = np.array([reference.template_state(template, row) for row in angles])
    observable = tuple((q, (0.5, 0.0, 0.0, 0.1 * q + 0.1)) for q in range(8) if q != 2)
    expected = abs(states) ** 2 @ reference.observable_matrix(8, observable).diagonal().real
    close(BACKEND.expectations(template, angles, [observable], ROOMY)[:, 0], expected)


def test_samples_follow_the_distribution_and_their_seeds(rng):
    template, angles, seeds = noisy_template(rng, 3, 15), rng.normal(size=(2, 5)), np.array([4, 5])
    counts = BACKEND.sample(template, angles, 10**6, seeds)
    for tally, expected in zip(counts, reference.distributions(template, angles), strict=True):
        found = [tally.get(f"{i:0{len(template.measured)}b}", 0) / 10**6 for i in range(len(expected))]
        close(found, expected, atol=3e-3)
    assert BACKEND.sample(template, angles[1:], 10**6, seeds[1:]) == counts[1:]


def test_single_precision(rng):
    template, observable = pair_template(rng, "inversion")
    rows = rng.normal(size=(2, 40, 5))
    single, double = (
        NativeBackend(precision=precision).pair_expectations(template, *rows, observable, ROOMY)
        for precision in ("single", "double")
    )
    assert 1e-12 < abs(single - double).max() < 1e-5
