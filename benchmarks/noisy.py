"""Noisy kernels, beside Aer's density matrices: one parametrised circuit, bound to a batch of rows."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
from qiskit_aer import AerSimulator
from qiskit_aer import noise as aer_noise
from qkcore_qiskit.channels import append_fused
from qkcore_qiskit.circuits import append_ops, template_circuit

import qkcore as qk
from benchmarks.harness import Row, Timing, benchmark, difference, once, table, timed
from qkcore.backend import Channel
from qkcore.circuit.evaluation import evaluate
from qkcore.execution.experiment import Experiment
from qkcore.kernels.circuits import pauli_measurements
from qkcore.kernels.fidelity import TESTS

NOISE = qk.NoiseModel(
    depolarizing_1q=1e-3, depolarizing_2q=1e-2, amplitude_damping=2e-3, readout=(0.01, 0.03)
)
PEER = "Aer density matrix"
OPTIONS = [
    {"fusion_enable": fused, "max_parallel_experiments": 0, "runtime_parameter_bind_enable": late}
    for fused, late in product((False, True), repeat=2)
] + [{"fusion_enable": True, "fusion_threshold": 1, "max_parallel_experiments": 0}, {}]


def _aer_model(one_qubit_gates: list[str]) -> aer_noise.NoiseModel:
    model, damping = aer_noise.NoiseModel(), aer_noise.amplitude_damping_error(NOISE.amplitude_damping)
    one = aer_noise.depolarizing_error(NOISE.depolarizing_1q, 1).compose(damping)
    two = aer_noise.depolarizing_error(NOISE.depolarizing_2q, 2).compose(damping.tensor(damping))
    model.add_all_qubit_quantum_error(one, one_qubit_gates)
    model.add_all_qubit_quantum_error(two, ["cx"])
    return model


def _aer_calls(experiment: Experiment) -> Iterator[Callable[[np.ndarray], np.ndarray]]:
    """Ways to get true probabilities from angles: with Aer's noise model, or with fused superoperators."""
    template = experiment.program(None).template
    gates = [op for op in template.ops if not isinstance(op, Channel)]
    plain = template_circuit(template, lambda circuit, _, columns: append_ops(circuit, gates, columns))
    model = _aer_model(sorted({op.name for op in gates} - {"cx"}))

    def call(simulator: AerSimulator, circuit, angles: np.ndarray) -> np.ndarray:
        binds = {parameter: angles[:, parameter.index].tolist() for parameter in circuit.parameters}
        results = simulator.run(circuit, [binds], shots=1).result().results
        return np.array([result.data.probabilities for result in results])

    for circuit, own in (template_circuit(template, append_fused), {}), (plain, {"noise_model": model}):
        circuit.save_probabilities(template.measured[::-1])
        for options in OPTIONS:
            yield partial(call, AerSimulator(method="density_matrix", **own, **options), circuit)


def _aer(experiment: Experiment, first: np.ndarray, second: np.ndarray) -> Timing:
    """The chances of the bits that are read, `(rows, 2, 2, …)`, by the way that wins on a few rows."""
    program = experiment.program(None)
    angles = np.hstack([evaluate(program.first, first), evaluate(program.second, second)])
    trial = angles[: max(len(angles) // 25, 2)]
    timing = once(
        partial(min(_aer_calls(experiment), key=lambda call: once(partial(call, trial)).seconds), angles)
    )
    read, (up, down) = timing.result.reshape(len(angles), *[2] * len(experiment.measured)), NOISE.readout
    for _ in experiment.measured:
        read = np.tensordot(read, [[1 - up, up], [down, 1 - down]], (1, 0))
    return Timing(timing.seconds, timing.first, read)


def _fidelity(
    test: str, qubits: int, rows: int, pairs: int, target: float, entanglement: str = "linear"
) -> Row:
    X, feature_map = table(rows, qubits), qk.maps.ZZ(reps=2, entanglement=entanglement)
    kernel = qk.FidelityKernel(feature_map, test=test, noise=NOISE, psd="none", progress=False)
    ours = timed(lambda: kernel(X))
    rising = np.lexsort(X.T[::-1])
    i, j = rising[np.sort(np.random.default_rng(1).integers(rows, size=(2, pairs)), axis=0)]
    aer = _aer(TESTS[test](feature_map.circuit(qubits), NOISE, 1), X[i], X[j])
    zeros = aer.result.reshape(pairs, -1)[:, 0]
    error = difference(ours.result[i, j], 2 * zeros - 1 if test == "swap" else zeros)
    work = f"Noisy {test} test, ZZ {entanglement}, {qubits} qubits, {rows} rows"
    seconds = aer.seconds * rows * (rows + 1) / 2 / pairs
    return Row(work, PEER, ours.seconds, seconds, target, ours.first, error, scaled=True)


@benchmark
def noisy_inversion() -> Iterator[Row]:
    yield _fidelity("inversion", 6, 200, pairs=1000, target=400)
    yield _fidelity("inversion", 8, 200, pairs=200, target=200)


@benchmark
def noisy_full() -> Iterator[Row]:
    yield _fidelity("inversion", 8, 200, pairs=20, target=2, entanglement="full")


@benchmark
def noisy_swap() -> Iterator[Row]:
    yield _fidelity("swap", 4, 200, pairs=20, target=2)


@benchmark
def noisy_projected(qubits: int = 8, rows: int = 1000, sample: int = 100) -> Iterator[Row]:
    X, feature_map = table(rows, qubits), qk.maps.ZZ(reps=2, entanglement="linear")
    kernel = qk.ProjectedKernel(feature_map, noise=NOISE, progress=False)
    ours = timed(lambda: kernel.features(X))
    bloch = tuple("I" * q + letter + "I" * (qubits - 1 - q) for q in range(qubits) for letter in "XYZ")
    experiments, order = pauli_measurements(feature_map.circuit(qubits), NOISE, 1, bloch)
    timings = [_aer(experiment, X[:sample], X[:sample]) for experiment in experiments]
    means = [
        np.einsum(t.result, range(qubits + 1), [0, 1 + q]) @ [1, -1] for t in timings for q in range(qubits)
    ]
    error = difference(ours.result[:sample], np.array(means)[order].T)
    seconds = sum(timing.seconds for timing in timings) * rows / sample
    work = f"Noisy Bloch vectors, ZZ linear, {qubits} qubits, {rows:,} rows"
    yield Row(work, PEER, ours.seconds, seconds, 2, ours.first, error, scaled=True)
