"""A complete qkcore backend on Qulacs, with noise."""

import numpy as np

from qkcore.backend import Backend, BackendSpec, Capabilities, Channel, Template, hookimpl


@hookimpl
def qkcore_backends() -> list[BackendSpec]:
    return [BackendSpec("qulacs", Qulacs, "Qulacs simulator", ("qulacs",), "pip install qulacs")]


class Qulacs(Backend):
    capabilities = Capabilities(gates=frozenset({"h", "rx", "ry", "rz", "cx"}), channel_qubits=2)

    def probabilities(self, template: Template, angles: np.ndarray) -> np.ndarray:
        n = template.n_qubits
        if template.noisy:
            full = [_run(template, row).get_matrix().diagonal().real for row in angles]
        else:
            full = abs(self.statevectors(template, angles)) ** 2
        measured = np.einsum(np.reshape(full, (-1, *[2] * n)), [n, *range(n)], [n, *template.measured])
        return measured.reshape(len(angles), -1)

    def statevectors(self, template: Template, angles: np.ndarray) -> np.ndarray:
        """Optional: with it, a noiseless matrix takes N simulations and not N²/2."""
        return np.array([_run(template, row).get_vector() for row in angles])


def _run(template: Template, row: np.ndarray):
    from qulacs import DensityMatrix, QuantumState, gate  # Here, so that listing backends stays quick.

    gates = {"h": gate.H, "rx": gate.RotX, "ry": gate.RotY, "rz": gate.RotZ, "cx": gate.CNOT}
    state = (DensityMatrix if template.noisy else QuantumState)(template.n_qubits)
    for op in template.ops:
        qubits = [template.n_qubits - 1 - q for q in op.qubits]  # Qulacs counts bits from the right.
        if isinstance(op, Channel):
            step = gate.CPTP([gate.DenseMatrix(qubits[::-1], kraus.copy()) for kraus in op.kraus])
        else:
            step = gates[op.name](*qubits, *op.args(row))
        step.update_quantum_state(state)
    return state
