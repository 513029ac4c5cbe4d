"""Plain, slow, dense simulation and random gate lists, for tests to compare against."""

import numpy as np

from qkcore.backend import Op, Template
from qkcore.circuit import GATES, Circuit, Gate, gate_spec
from qkcore.circuit.evaluation import evaluate
from qkcore.testing.reference import apply, observable_matrix, template_density, template_state  # noqa: F401

ALL_GATES = (*GATES, "rxy", "ryzx", "rzzz")


def random_placements(rng, n_qubits, n_gates, names):
    fitting = [name for name in names if gate_spec(name).n_qubits <= n_qubits]
    for name in map(str, rng.choice(fitting, n_gates)):
        yield name, tuple(rng.permutation(n_qubits)[: gate_spec(name).n_qubits].tolist())


def random_circuit(rng, n_qubits, n_gates, n_features=3, names=ALL_GATES):
    """Random gates after a layer that reads every feature. Some angles are constant."""
    gates = [Gate("ry", [i % n_qubits], f"x[{i}]") for i in range(n_features)]
    for name, qubits in random_placements(rng, n_qubits, n_gates, names):
        i, j = rng.integers(n_features, size=2)
        forms = [f"x[{i}]", f"{rng.normal():.3f} * x[{i}] * x[{j}]", f"sin(x[{i}]) - x[{j}]", rng.normal()]
        gates.append(Gate(name, qubits, forms[rng.integers(4)] if gate_spec(name).has_angle else None))
    return Circuit(n_qubits, gates)


def random_template(rng, n_qubits, n_gates, n_columns=5, names=ALL_GATES):
    ops = []
    for name, qubits in random_placements(rng, n_qubits, n_gates, names):
        if not gate_spec(name).has_angle:
            ops.append(Op(name, qubits))
        elif rng.random() < 0.25:
            ops.append(Op(name, qubits, fixed=float(rng.normal())))
        else:
            ops.append(Op(name, qubits, column=int(rng.integers(n_columns))))
    return Template(n_qubits, tuple(ops), n_columns, tuple(range(n_qubits)))


def unitary(circuit, row=(), parameters=()):
    n = circuit.n_qubits
    angles = iter(evaluate(circuit.angles, np.array([row], dtype=float), parameters)[0])
    total = np.eye(2**n, dtype=complex).reshape((2,) * n + (-1,))
    for gate in circuit:
        total = apply(total, gate.spec.matrix(None if gate.angle is None else next(angles)), gate.qubits)
    return total.reshape(2**n, 2**n)


def states(circuit, X, parameters=()):
    return np.array([unitary(circuit, row, parameters)[:, 0] for row in X])


def fidelities(circuit, X, Y=None, parameters=()):
    left = states(circuit, X, parameters)
    return abs(left.conj() @ (left if Y is None else states(circuit, Y, parameters)).T) ** 2
