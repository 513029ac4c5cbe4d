"""Each SDK backend beside what that SDK's users would write, without noise and with it."""

from collections.abc import Callable, Iterator
from functools import partial, reduce

import numpy as np
import pennylane as qml
from qiskit.circuit.library import zz_feature_map
from qiskit_aer import AerSimulator
from qiskit_aer import noise as aer_noise
from qiskit_machine_learning.kernels import FidelityQuantumKernel
from qkcore_pennylane.gates import operation
from qkcore_qiskit.circuits import template_circuit

import qkcore as qk
from benchmarks import sdk_peers_cirq_braket as peers
from benchmarks.harness import Row, Timing, benchmark, difference, table, timed
from qkcore.backend import Op, Template

MAP = qk.maps.ZZ(reps=2, entanglement="linear")
NOISE = qk.NoiseModel(depolarizing_1q=1e-3, depolarizing_2q=1e-2, amplitude_damping=2e-3)
Peer = Callable[[Template, np.ndarray], np.ndarray]


def _ours(backend: str, X: np.ndarray, noise: qk.NoiseModel | None = None) -> Timing:
    kernel = qk.FidelityKernel(MAP, backend=backend, noise=noise, psd="none", progress=False)
    return timed(lambda: kernel(X))


def _noiseless(backend: str, name: str, peer: Callable[[np.ndarray], Callable[[], np.ndarray]]) -> Row:
    """The peer computes the upper triangle of the first 10 rows, and its time is scaled to all pairs."""
    X = table(100, 6)
    ours, theirs = _ours(backend, X), timed(peer(X[:10]))
    error = difference(ours.result[np.triu_indices(10, 1)], theirs.result)
    work = f"{backend}, ZZ linear, 6 qubits, 100 rows"
    return Row(work, name, ours.seconds, theirs.seconds * 4950 / 45, 20, ours.first, error, scaled=True)


def _noisy(backend: str, name: str, peer: Peer, n_qubits: int, n_rows: int) -> Row:
    X = np.unique(table(n_rows, n_qubits), axis=0)  # Sorted, since the smaller row is prepared first.
    i, j = np.triu_indices(n_rows)
    ours = _ours(backend, X, NOISE)
    theirs = timed(partial(peer, *peers.pair_circuits(MAP.circuit(n_qubits), X[i], X[j], NOISE)))
    work = f"{backend}, noisy ZZ linear, {n_qubits} qubits, {n_rows} rows"
    error = difference(ours.result[i, j], theirs.result)
    return Row(work, name, ours.seconds, theirs.seconds, 1 / 1.2, ours.first, error)


def _pair_loop(peer: Peer, X: np.ndarray) -> Callable[[], np.ndarray]:
    i, j = np.triu_indices(len(X), 1)
    return partial(peer, *peers.pair_circuits(MAP.circuit(X.shape[1]), X[i], X[j]))


def _qiskit_ml(X: np.ndarray) -> Callable[[], np.ndarray]:
    feature_map = zz_feature_map(X.shape[1], reps=2, entanglement="linear")
    kernel = FidelityQuantumKernel(feature_map=feature_map, enforce_psd=False)
    return lambda: kernel.evaluate(X)[np.triu_indices(len(X), 1)]


def _qml_kernels(X: np.ndarray) -> Callable[[], np.ndarray]:
    feature_map = qk.to_native(MAP.circuit(X.shape[1]), "pennylane")

    @qml.qnode(qml.device("default.qubit", wires=X.shape[1]), diff_method=None)
    def inversion_test(a: np.ndarray, b: np.ndarray) -> object:
        feature_map(a)
        qml.adjoint(feature_map)(b)
        return qml.probs()

    matrix = partial(qml.kernels.square_kernel_matrix, X, lambda a, b: inversion_test(a, b)[0], True)
    return lambda: matrix()[np.triu_indices(len(X), 1)]


def _aer_batch(template: Template, angles: np.ndarray, shots: int | None = None) -> np.ndarray:
    """One run with `parameter_binds`, and a noise model that holds one composed error for each gate."""
    gates = tuple(op for op in template.ops if isinstance(op, Op))
    circuit = template_circuit(Template(template.n_qubits, gates, template.n_columns, template.measured))
    circuit.measure_all() if shots else circuit.save_amplitudes_squared([0], label="zeros")
    model, damping = aer_noise.NoiseModel(), aer_noise.amplitude_damping_error(NOISE.amplitude_damping)
    for width, strength in ((1, NOISE.depolarizing_1q), (2, NOISE.depolarizing_2q)):
        error = aer_noise.depolarizing_error(strength, width).compose(
            reduce(aer_noise.QuantumError.tensor, [damping] * width)
        )
        names = sorted({op.name for op in gates if len(op.qubits) == width})
        model.add_all_qubit_quantum_error(aer_noise.QuantumError(error.to_quantumchannel()), names)
    binds = {parameter: angles[:, parameter.index].tolist() for parameter in circuit.parameters}
    job = AerSimulator(method="density_matrix", noise_model=model).run(circuit, [binds], shots=shots or 1)
    found = (result.data for result in job.result().results)
    return np.array([data.counts.get("0x0", 0) / shots if shots else data.zeros[0] for data in found])


def _aer_sampled(sampling: str, shots: int = 1000) -> Row:
    X, (i, j) = table(30, 4), np.triu_indices(30)
    kernel = qk.FidelityKernel(
        MAP, backend="qiskit.aer", noise=NOISE, shots=shots, sampling=sampling, psd="none"
    )
    ours = timed(partial(kernel.set_params(progress=False), X))
    theirs = timed(partial(_aer_batch, *peers.pair_circuits(MAP.circuit(4), X[i], X[j], NOISE), shots))
    work = f"qiskit.aer, noisy, 4 qubits, 30 rows, {sampling} shots"
    return Row(work, "Aer parameter_binds", ours.seconds, theirs.seconds, 1 / 1.2, ours.first)


def _pennylane_broadcast(template: Template, angles: np.ndarray) -> np.ndarray:
    """One tape with array angles on default.mixed."""
    operations = [
        operation(op.name, op.qubits, *op.args(angles.T))
        if isinstance(op, Op)
        else qml.QubitChannel(list(op.kraus), op.qubits)
        for op in template.ops
    ]
    tape = qml.tape.QuantumScript(operations, [qml.probs(template.measured)])
    device = qml.device("default.mixed", wires=template.n_qubits)
    return qml.execute([tape], device, diff_method=None)[0][:, 0]


@benchmark
def sdk_qiskit() -> Iterator[Row]:
    yield _noiseless("qiskit.aer", "FidelityQuantumKernel", _qiskit_ml)
    for size in ((4, 8), (4, 30), (6, 12)):
        yield _noisy("qiskit.aer", "Aer parameter_binds", _aer_batch, *size)
    yield from map(_aer_sampled, ("core", "backend"))


@benchmark
def sdk_pennylane() -> Iterator[Row]:
    yield _noiseless("pennylane", "qml.kernels", _qml_kernels)
    for size in ((4, 10), (6, 3)):
        yield _noisy("pennylane", "default.mixed, broadcast", _pennylane_broadcast, *size)


@benchmark
def sdk_cirq() -> Iterator[Row]:
    yield _noiseless("cirq", "a loop over pairs", partial(_pair_loop, peers.cirq_pair_loop))
    yield _noisy("cirq", "simulate_sweep", peers.cirq_noisy_sweep, 4, 4)


@benchmark
def sdk_braket() -> Iterator[Row]:
    yield _noiseless("braket.local", "a loop over pairs", partial(_pair_loop, peers.braket_pair_loop))
    yield _noisy("braket.local", "DensityMatrixSimulation", peers.braket_noisy_direct, 4, 6)
