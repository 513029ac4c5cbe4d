"""The native backend."""

import numpy as np

from qkcore.backend import Backend, Capabilities, Footprint
from qkcore.circuit.gates import PAULIS, gate_spec
from qkcore.errors import check_choice
from qkcore.native.groups import connected_groups


def _apply(states, matrix, qubits, n):
    k = len(qubits)
    axes = [q + 1 for q in qubits]
    moved = np.moveaxis(states.reshape(-1, *(2,) * n), axes, range(1, k + 1))
    result = (matrix @ moved.reshape(len(states), 2**k, -1)).reshape(moved.shape)
    return np.moveaxis(result, range(1, k + 1), axes).reshape(len(states), -1)


def state_overlaps(simulate, left, right, n_qubits, workspace):
    a = simulate(left)
    out = np.minimum(abs(a.conj() @ (a if right is None else simulate(right)).T) ** 2, 1)
    if right is None:
        out = (out + out.T) / 2
        np.fill_diagonal(out, 1)
    workspace.advance(1.0)
    return out


def state_expectations(simulate, angles, n_qubits, observables, workspace):
    states = simulate(angles)
    out = np.empty((len(angles), len(observables)))
    for i, observable in enumerate(observables):
        turned = states
        for q, factor in observable:
            turned = _apply(turned, np.tensordot(factor, list(PAULIS.values()), 1), [q], n_qubits)
        out[:, i] = (states.conj() * turned).sum(1).real
    workspace.advance(1.0)
    return out


class NativeBackend(Backend):
    capabilities = Capabilities(gates=None)

    def __init__(self, device="cpu", precision="double"):
        check_choice("device", device, ("cpu",))
        check_choice("precision", precision, ("double", "single"))

    def statevectors(self, template, angles):
        states = np.repeat(np.eye(1, 2**template.n_qubits, dtype=complex), len(angles), 0)
        for op in template.ops:
            matrix = gate_spec(op.name).matrix(*op.args(angles.T))
            states = _apply(states, matrix, op.qubits, template.n_qubits)
        return states

    def probabilities(self, template, angles):
        full = abs(self.statevectors(template, angles).reshape(-1, *(2,) * template.n_qubits)) ** 2
        kept = [0, *(q + 1 for q in template.measured)]
        return np.einsum(full, range(full.ndim), kept).reshape(len(angles), -1)

    def sample(self, template, angles, shots, seeds):
        counts = []
        for row, seed in zip(self.probabilities(template, angles), seeds, strict=True):
            hits = np.random.default_rng(seed).multinomial(shots, row / row.sum())
            counts.append({f"{i:0{len(template.measured)}b}": int(hits[i]) for i in np.flatnonzero(hits)})
        return counts

    def overlaps(self, template, left, right, workspace):
        out = 1.0
        for g in connected_groups(template):
            out = out * state_overlaps(
                lambda a, g=g: self.statevectors(g.template, a[:, g.columns]),
                left,
                right,
                len(g.qubits),
                type(workspace)(workspace.memory_bytes),
            )
        workspace.advance(1.0)
        return out

    def expectations(self, template, angles, observables, workspace):
        return state_expectations(
            lambda a: self.statevectors(template, a), angles, template.n_qubits, observables, workspace
        )

    def footprint(self, method, template, shape, observables=()):
        groups = connected_groups(template)
        state = 64 * 2 ** max(len(g.qubits) for g in groups)
        return Footprint(state, state * sum(shape), "factored" if len(groups) > 1 else "dense")
