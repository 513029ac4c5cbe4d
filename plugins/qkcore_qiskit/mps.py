"""Expectation values and memory needs of Aer's matrix product states."""

from collections.abc import Sequence
from functools import reduce
from math import prod

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp

from qkcore.backend import Footprint, Observable, Op, Template
from qkcore.errors import UnsupportedError

TOLERANCE = 1e-7
"""Aer drops Schmidt coefficients below about 1e-8, whatever its thresholds are set to."""

_READS_ZERO = (0.5, 0, 0, 0.5)
_MAX_TERMS = 4096


def saving_means(circuit: QuantumCircuit, observables: Sequence[Observable]) -> QuantumCircuit:
    """A copy that saves the mean of observable i under the label str(i)."""
    circuit = circuit.copy()
    for index, observable in enumerate(observables):
        if _is_all_zeros(observable, circuit.num_qubits):
            circuit.save_amplitudes_squared([0], label=str(index))
            continue
        factors = dict(observable) or {0: (1, 0, 0, 0)}
        sums = [SparsePauliOp(list("IXYZ"), f)[np.flatnonzero(f).tolist() or [0]] for f in factors.values()]
        circuit.save_expectation_value(reduce(SparsePauliOp.expand, sums), list(factors), label=str(index))
    return circuit


def check_observables(observables: Sequence[Observable], n_qubits: int) -> None:
    for observable in observables:
        terms = prod(int(np.count_nonzero(factor)) for _, factor in observable)
        if terms > _MAX_TERMS and not _is_all_zeros(observable, n_qubits):
            raise UnsupportedError(
                f"Aer's matrix_product_state cannot average over {len(observable)} qubits with readout "
                "error exactly. Set shots with sampling='backend', or remove the readout error."
            )


def footprint(template: Template) -> Footprint:
    """From a bound on each bond: a gate across it multiplies it by at most 2, or 4 if it swaps."""
    n = template.n_qubits
    bits = np.zeros(n + 1, dtype=int)
    for op in template.ops:
        if isinstance(op, Op):
            bits[min(op.qubits) + 1 : max(op.qubits) + 1] += 2 if "swap" in op.name else 1
    bonds = [min(crossing, cut, n - cut) for cut, crossing in enumerate(bits.tolist())]
    size = sum(64 * 2 ** (bonds[q] + bonds[q + 1]) for q in range(n))
    return Footprint(size, size)


def _is_all_zeros(observable: Observable, n_qubits: int) -> bool:
    return len(observable) == n_qubits and all(tuple(factor) == _READS_ZERO for _, factor in observable)
