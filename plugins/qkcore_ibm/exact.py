"""The exact distribution from which a fake device's Sampler draws, by Aer's density matrices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Instruction
from qiskit.quantum_info import Kraus
from qiskit_aer import AerSimulator
from qiskit_aer.noise.device import basic_device_gate_errors, basic_device_readout_errors
from qkcore_qiskit.channels import append_fused
from qkcore_qiskit.circuits import template_circuit

from qkcore.backend import Channel, Footprint, Op, Template, Workspace
from qkcore.circuit.gates import PAULIS
from qkcore.errors import BackendError, TooLargeError, UnsupportedError
from qkcore_ibm.compiler import Placed, Region

Steps = tuple[Op | Channel, ...]

_MAX_QUBITS = 12
_BYTES_PER_OP = 16_384
_BATCH = 128


@dataclass(frozen=True, eq=False)
class _Noisy:
    """A circuit as channels and rz gates. The angles of those are `row @ slopes + offsets`."""

    n_qubits: int
    steps: Steps
    slopes: np.ndarray
    offsets: np.ndarray


def footprint(method: str, template: Template, shape: tuple[int, ...]) -> Footprint:
    if template.n_qubits > _MAX_QUBITS:
        raise TooLargeError(
            f"A fake device has exact values for up to {_MAX_QUBITS} qubits, not {template.n_qubits}. Use "
            "fewer features, or set shots with sampling='backend'."
        )
    state, bound = 16 * 4**template.n_qubits, _BYTES_PER_OP * len(template.ops)
    if method == "probabilities":
        return Footprint(2 * state, 2 * state + bound)
    if len(template.measured) < template.n_qubits:
        raise UnsupportedError("On a fake device, this route serves only circuits that measure every qubit.")
    return Footprint(8 * state, 4 * state * sum(shape) + bound * min(max(shape), _BATCH))


def probabilities(part: Placed, angles: np.ndarray) -> np.ndarray:
    noisy = _noisy(part, angles.shape[1])
    circuit = _circuit(noisy, noisy.steps).copy()
    circuit.save_probabilities(part.measured[::-1], label="saved")
    return _run(circuit, angles @ noisy.slopes + noisy.offsets)


def pair_means(
    part: Placed,
    left: np.ndarray,
    right: np.ndarray,
    factors: Mapping[int, Sequence[float]],
    space: Workspace,
) -> np.ndarray:
    """Tr(E ρ): ρ is a left row's state, and E the observable taken backwards through a right row's gates."""
    split = left.shape[1]
    noisy = _noisy(part, split + right.shape[1])
    halves = _halves(noisy, split)
    first, second = halves or (noisy.steps, ())
    forward = _circuit(noisy, first).copy()
    backward = _starting_as(noisy.n_qubits, factors).compose(_circuit(noisy, _adjoint(second)))
    forward.save_density_matrix(label="saved")
    backward.save_density_matrix(label="saved")
    left, right = left @ noisy.slopes[:split] + noisy.offsets, right @ noisy.slopes[split:] + noisy.offsets
    if halves is None:
        operator = _run(backward, right[:1])[0].conj()
        return np.array(
            [[_run(forward, (a + b - noisy.offsets)[None])[0] @ operator for b in right] for a in left]
        ).real
    means, size = np.empty((len(left), len(right))), max(1, space.memory_bytes // (128 * 4**noisy.n_qubits))
    for i in range(0, len(left), size):
        states = _run(forward, left[i : i + size]).view(float)
        for j in range(0, len(right), size):
            means[i : i + size, j : j + size] = block = (
                states @ _run(backward, -right[j : j + size]).view(float).T
            )
            space.advance(block.size / means.size)
    return means


@lru_cache(maxsize=64)
def _errors(region: Region) -> dict[tuple[str, tuple[int, ...]], np.ndarray]:
    """The Kraus operators that follow each gate, in Qiskit's order of qubits."""
    errors = {
        (name, tuple(qubits)): np.array(Kraus(error.to_quantumchannel()).data)
        for name, qubits, error in basic_device_gate_errors(target=region.target)
    }
    for qubits, error in basic_device_readout_errors(target=region.target):
        (zero, up), (down, one) = np.sqrt(error.probabilities)
        errors["measure", tuple(qubits)] = np.array(
            [np.diag([zero, one]), [[0, 0], [up, 0]], [[0, down], [0, 0]]]
        )
    return errors


@lru_cache(maxsize=64)
def _noisy(part: Placed, n_columns: int) -> _Noisy:
    errors, slopes, offsets = _errors(part.region), list[np.ndarray](), list[float]()
    steps: list[Op | Channel] = []
    for step in part.gates.data:
        qubits = tuple(part.gates.find_bit(q).index for q in step.qubits)
        if step.is_parameterized():
            (angle,), slope = step.params, np.zeros(n_columns)
            for parameter in angle.parameters:
                slope[parameter.index] = float(angle.gradient(parameter))
            steps.append(Op(step.name, qubits, len(slopes)))
            slopes.append(slope)
            offsets.append(float(angle.bind(dict.fromkeys(angle.parameters, 0))))
        elif step.name != "barrier":
            kraus = errors.get((step.name, qubits), np.eye(len(step.matrix))[None])
            steps.append(Channel.of(step.name, qubits[::-1], kraus @ step.matrix))
    steps += [Channel.of("readout", (q,), errors["measure", (q,)]) for q in part.measured]
    matrix = np.reshape(slopes, (len(slopes), n_columns)).T
    return _Noisy(part.gates.num_qubits, tuple(steps), matrix, np.array(offsets))


def _halves(noisy: _Noisy, split: int) -> tuple[Steps, Steps] | None:
    """The steps that no right column precedes, and the others. None if swaps interleave the two rows."""
    halves: tuple[list[Op | Channel], ...] = ([], [])
    reached: set[int] = set()
    for step in noisy.steps:
        slope = noisy.slopes[:, step.column] if isinstance(step, Op) else np.zeros(0)
        late = bool(slope[split:].any()) or not reached.isdisjoint(step.qubits)
        if late and slope[:split].any():
            return None
        reached.update(step.qubits if late else ())
        halves[late].append(step)
    return tuple(halves[0]), tuple(halves[1])


def _adjoint(steps: Steps) -> Steps:
    """The caller negates the angles."""
    return tuple(
        step if isinstance(step, Op) else Channel.of(step.name, step.qubits, step.kraus.conj().mT)
        for step in reversed(steps)
    )


def _starting_as(n_qubits: int, factors: Mapping[int, Sequence[float]]) -> QuantumCircuit:
    """Turns the all-zeros density matrix into a product operator."""
    circuit = QuantumCircuit(n_qubits)
    for q in range(n_qubits):
        operator = np.tensordot(factors.get(q, (1, 0, 0, 0)), list(PAULIS.values()), 1)
        circuit.append(Instruction("superop", 1, 0, [np.outer(operator.T, [1, 0, 0, 0])]), [q])
    return circuit


@lru_cache(maxsize=128)
def _circuit(noisy: _Noisy, steps: Steps) -> QuantumCircuit:
    return template_circuit(Template(noisy.n_qubits, steps, len(noisy.offsets), ()), append_fused)


def _run(circuit: QuantumCircuit, values: np.ndarray) -> np.ndarray:
    """What the circuit saves for each row, flattened."""
    simulator = AerSimulator(method="density_matrix", zero_threshold=0.0, fusion_enable=False)
    saved = []
    for start in range(0, len(values) if circuit.parameters else 1, _BATCH):
        binds = {p: values[start : start + _BATCH, p.index].tolist() for p in circuit.parameters}
        result = simulator.run(circuit, [binds] if binds else None, shots=1).result()
        if not result.success:
            raise BackendError(f"Aer failed: {result.status}. Try fewer qubits.")
        saved += [np.ravel(row.data.saved) for row in result.results]
    return np.array(saved if circuit.parameters else saved * len(values))
