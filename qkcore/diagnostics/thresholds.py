"""Suzuki et al.'s minimum accuracy: what one threshold on one Pauli coordinate of the state achieves."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from qkcore.diagnostics.inputs import Encoding, circuit_of
from qkcore.errors import InputError, TooLargeError
from qkcore.kernels import ProjectedKernel
from qkcore.kernels.data import as_rows
from qkcore.kernels.targets import encode_targets

MAX_QUBITS = 6
_SAME = 1e-9  # A coordinate that is 0 but for rounding must not sort the rows.


@dataclass(frozen=True)
class MinimumAccuracy:
    accuracy: float
    observable: str
    threshold: float
    """−inf if nothing beats predicting the majority class."""


def minimum_accuracy(encoding: Encoding, X: Any, y: Any) -> MinimumAccuracy:
    """The best training accuracy of one threshold on one Pauli string's expectation, for two classes.

    A projected kernel measures its own observables, with its own backend and shots. Anything else has all
    4ⁿ − 1 computed exactly on the native engine.
    """
    rows = as_rows(X)
    signs = encode_targets(y, len(rows), classes=True)[0]
    if signs.shape[1] > 1:
        raise InputError(f"Minimum accuracy needs two classes, but y has {signs.shape[1]}. Take each pair.")
    circuit = circuit_of(encoding, rows.shape[1])
    if not isinstance(encoding, ProjectedKernel):
        if circuit.n_qubits > MAX_QUBITS:
            raise TooLargeError(
                f"All Pauli strings are tried on at most {MAX_QUBITS} qubits, not {circuit.n_qubits}. "
                "To choose some, pass a kernel such as qk.ProjectedKernel(feature_map, observables='pairs')."
            )
        strings = ["".join(letters) for letters in product("IXYZ", repeat=circuit.n_qubits)][1:]
        # A circuit does not know of trailing columns that it ignores.
        encoding, rows = ProjectedKernel(circuit, observables=strings), rows[:, : circuit.n_features]
    found = (
        MinimumAccuracy(accuracy, string, threshold)
        for string, column in zip(
            encoding.pauli_strings(circuit.n_qubits), encoding.features(rows).T, strict=True
        )
        for accuracy, threshold in [_best_threshold(column, signs[:, 0])]
    )
    return max(found, key=lambda one: one.accuracy)


def _best_threshold(values: np.ndarray, signs: np.ndarray) -> tuple[float, float]:
    order = np.argsort(values)
    ordered = np.append(-np.inf, values[order])
    below = np.append(0, signs[order].cumsum())[:-1]
    lead = abs(signs.sum() - 2 * below) * (np.diff(ordered) > _SAME)  # Right answers less wrong ones.
    cut = int(lead.argmax())
    return float(len(signs) + lead[cut]) / (2 * len(signs)), float(ordered[cut : cut + 2].mean())
