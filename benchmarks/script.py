"""The expert's script: states from the faster of Qulacs and lightning.qubit, then one matrix product.

The circuit is built once, and the angles are worked out beforehand for free. A third and tougher script
calls Lightning's internal C++ binding, which spares it PennyLane's work for each gate.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import qkcore as qk
from benchmarks.harness import Row, Timing, compare, once, timed
from qkcore.circuit.evaluation import evaluate

Simulator = Callable[[np.ndarray], np.ndarray]

_QULACS = {"h": "H", "x": "X", "s": "S", "t": "T", "sx": "sqrtX", "cx": "CNOT", "cz": "CZ", "swap": "SWAP"}
_QULACS |= {"ccx": "TOFFOLI"}
_LIGHTNING = _QULACS | {"h": "Hadamard", "x": "PauliX", "sx": "SX", "ccx": "Toffoli"}
_LIGHTNING |= {name: name.upper() for name in ("rx", "ry", "rz", "crx", "cry", "crz")}
_LIGHTNING |= {f"r{p}{p}": f"Ising{2 * p.upper()}" for p in "xyz"}


def qulacs_simulator(circuit: qk.Circuit) -> Simulator:
    import qulacs

    program, sources, scales = qulacs.ParametricQuantumCircuit(circuit.n_qubits), [], []
    column = 0
    for gate in circuit:
        qubits = list(gate.qubits)
        if gate.angle is None:
            program.add_gate(getattr(qulacs.gate, _QULACS[gate.name])(*qubits))
            continue
        # Qulacs turns the other way, and a controlled rotation is two commuting Pauli rotations.
        letters = gate.name.lstrip("cr").upper()
        rotations = [(qubits, letters, -1.0)]
        if gate.name.startswith("c"):
            rotations = [(qubits[1:], letters, -0.5), (qubits, "Z" + letters, 0.5)]
        for targets, paulis, scale in rotations:
            if len(paulis) == 1:
                getattr(program, f"add_parametric_R{paulis}_gate")(targets[0], 0.0)
            else:
                program.add_parametric_multi_Pauli_rotation_gate(
                    targets, ["IXYZ".index(p) for p in paulis], 0.0
                )
            sources.append(column)
            scales.append(scale)
        column += 1

    def simulate(angles: np.ndarray) -> np.ndarray:
        states = np.empty((len(angles), 2**circuit.n_qubits), complex)
        state, assign = qulacs.QuantumState(circuit.n_qubits), program.set_parameter
        for i, row in enumerate((angles[:, sources] * scales).tolist()):
            for k, angle in enumerate(row):
                assign(k, angle)
            state.set_zero_state()
            program.update_quantum_state(state)
            states[i] = state.get_vector()
        return states

    return simulate


def lightning_simulator(circuit: qk.Circuit) -> Simulator:
    import pennylane as qml

    device = qml.device("lightning.qubit", wires=circuit.n_qubits)

    def operation(gate: qk.Gate, row: Iterator[float]) -> object:
        angle = [] if gate.angle is None else [next(row)]
        if gate.name in _LIGHTNING:
            return getattr(qml, _LIGHTNING[gate.name])(*angle, wires=gate.qubits)
        return qml.PauliRot(*angle, gate.name[1:].upper(), wires=gate.qubits)

    def simulate(angles: np.ndarray) -> np.ndarray:
        rows = ([operation(gate, row) for gate in circuit] for row in map(iter, angles.tolist()))
        return np.array([device.execute(qml.tape.QuantumScript(ops, [qml.state()])) for ops in rows])

    return simulate


def binding_simulator(circuit: qk.Circuit) -> Simulator:
    from pennylane_lightning.lightning_qubit_ops import StateVectorC128

    state = StateVectorC128(circuit.n_qubits)

    def call(gate: qk.Gate) -> Callable[..., None]:
        if gate.name in _LIGHTNING:
            return getattr(state, _LIGHTNING[gate.name])
        return lambda wires, inverse, angle: state.applyPauliRot(wires, inverse, angle, gate.name[1:].upper())

    calls = [(call(gate), list(gate.qubits), gate.angle is not None) for gate in circuit]

    def simulate(angles: np.ndarray) -> np.ndarray:
        states = np.empty((len(angles), 2**circuit.n_qubits), complex)
        for i, row in enumerate(map(iter, angles.tolist())):
            state.resetStateVector()
            for apply, wires, has_angle in calls:
                apply(wires, False, [next(row)] if has_angle else [])
            state.getState(states[i])
        return states

    return simulate


PUBLIC = {"Qulacs": qulacs_simulator, "lightning.qubit": lightning_simulator}
BINDING = {"Lightning C++": binding_simulator}
FASTEST = {"Qulacs": qulacs_simulator} | BINDING  # The device only adds work to the binding.


def fidelities(left: np.ndarray, right: np.ndarray | None = None) -> np.ndarray:
    return abs(left.conj() @ (left if right is None else right).T) ** 2


def run_script(circuit: qk.Circuit, X: np.ndarray, among: dict = FASTEST) -> tuple[str, Timing]:
    """The name and timing of the script, on the simulator that is fastest for a sample of the rows."""
    angles = np.asarray(evaluate(circuit.angles, X, ()))
    sample = angles[: max(1, 2**13 >> circuit.n_qubits)]
    simulators = {name: build(circuit) for name, build in among.items()}
    trials = {name: min(once(partial(f, sample)).seconds for _ in range(3)) for name, f in simulators.items()}
    name = min(trials, key=trials.__getitem__)

    def script() -> np.ndarray:
        return fidelities(simulators[name](angles))

    timing = once(script)
    return f"{name} script", timing if timing.seconds > 2 else timed(script)


def against_script(work: str, circuit: qk.Circuit, X: np.ndarray, target: float) -> Row:
    """The fidelity kernel of a gate list beside the script."""
    kernel = qk.FidelityKernel(circuit, progress=False)
    ours = timed(lambda: kernel(X))
    peer, theirs = run_script(circuit, X)
    return compare(work, peer, ours, theirs, target)
