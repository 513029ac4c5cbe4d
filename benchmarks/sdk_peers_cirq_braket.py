"""What a Cirq or Braket user would write for a fidelity kernel, with no qkcore backend.

Each peer takes `(template, angles)`: the inversion test, and one row of angles for each pair. It returns
P(0…0) for each row. `pair_circuits` makes both from a circuit and data, and is not part of the peer's time.
"""

import cirq
import numpy as np
import qkcore_braket.circuits
import qkcore_cirq.circuits
import sympy
from braket import circuits as braket
from braket.default_simulator import DensityMatrixSimulation
from braket.default_simulator.gate_operations import BRAKET_GATES
from braket.default_simulator.noise_operations import Kraus
from braket.devices import LocalSimulator

from qkcore.backend import Channel, Template
from qkcore.circuit import Circuit
from qkcore.circuit.evaluation import evaluate
from qkcore.kernels.circuits import inversion_test
from qkcore.noise import NoiseModel

_GATES = qkcore_cirq.circuits.GATES & qkcore_braket.circuits.GATES


def pair_circuits(
    circuit: Circuit, first: np.ndarray, second: np.ndarray, noise: NoiseModel | None = None
) -> tuple[Template, np.ndarray]:
    """The circuits that prepare `first[i]` and undo `second[i]`."""
    program = inversion_test(circuit, noise, 1).program(_GATES)
    return program.template, np.hstack([evaluate(program.first, first), evaluate(program.second, second)])


def cirq_pair_loop(template: Template, angles: np.ndarray) -> np.ndarray:
    """Build and simulate a circuit for each pair, which is quicker than resolving symbols."""
    simulator, qubits = cirq.Simulator(dtype=np.complex128), cirq.LineQubit.range(template.n_qubits)
    results = (simulator.simulate(_cirq_circuit(template, row), qubit_order=qubits) for row in angles)
    return np.array([abs(result.final_state_vector[0]) ** 2 for result in results])


def cirq_noisy_sweep(template: Template, angles: np.ndarray) -> np.ndarray:
    """One `simulate_sweep` of the density-matrix simulator, with Cirq's built-in channels."""
    symbols = sympy.symbols(f"p:{template.n_columns}")
    sweep = cirq.Zip(*map(cirq.Points, symbols, angles.T.tolist()))
    results = cirq.DensityMatrixSimulator(dtype=np.complex128).simulate_sweep_iter(
        _cirq_circuit(template, symbols), sweep, cirq.LineQubit.range(template.n_qubits)
    )
    return np.array([result.final_density_matrix[0, 0].real for result in results])


def braket_pair_loop(template: Template, angles: np.ndarray) -> np.ndarray:
    """`LocalSimulator.run` for each pair, which is quicker than `run_batch`. Noisy templates work too."""
    device = LocalSimulator("braket_dm" if template.noisy else "braket_sv")
    circuit: braket.Circuit = qkcore_braket.circuits.build(template).probability()
    program = circuit.to_ir(braket.serialization.IRType.OPENQASM)
    inputs = ({f"p{column}": angle for column, angle in enumerate(row)} for row in angles.tolist())
    return np.array([device.run(program, shots=0, inputs=row).result().values[0][0] for row in inputs])


def braket_noisy_direct(template: Template, angles: np.ndarray) -> np.ndarray:
    """Braket's quickest noisy path: its simulation object, without the trip through OpenQASM."""
    channels = {op: Kraus(op.qubits, op.kraus) for op in template.ops if isinstance(op, Channel)}
    names = {name: kind.__name__.lower() for name, kind in qkcore_braket.circuits.OPERATORS.items()}
    found = []
    for row in angles:
        simulation = DensityMatrixSimulation(template.n_qubits, 0)
        simulation.evolve(
            [
                channels[op]
                if isinstance(op, Channel)
                else BRAKET_GATES[names[op.name]](op.qubits, *op.args(row))
                for op in template.ops
            ]
        )
        found.append(simulation.probabilities[0])
    return np.array(found)


def _cirq_circuit(template: Template, columns: object) -> cirq.Circuit:
    qubits = cirq.LineQubit.range(template.n_qubits)
    gates = (
        _cirq_channel(op)
        if isinstance(op, Channel)
        else qkcore_cirq.circuits.gate(op.name, *op.args(columns))
        for op in template.ops
    )
    return cirq.Circuit(
        g.on(*(qubits[q] for q in op.qubits)) for g, op in zip(gates, template.ops, strict=True)
    )


def _cirq_channel(channel: Channel) -> cirq.Gate:
    if channel.name == "depolarizing":
        return cirq.depolarize(channel.strength * (1 - 4.0 ** -len(channel.qubits)), len(channel.qubits))
    built_in = {"amplitude_damping": cirq.amplitude_damp, "phase_damping": cirq.phase_damp}
    if channel.name in built_in:
        return built_in[channel.name](channel.strength)
    return cirq.KrausChannel(list(channel.kraus))
