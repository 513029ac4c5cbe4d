"""The backend `cirq`, on Cirq's simulators and qsim."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

import cirq
import numpy as np

from qkcore.backend import Backend, Capabilities, Counts, Footprint, Observable, Template
from qkcore.circuit import gate_spec
from qkcore.errors import BackendError, UnsupportedError, check_choice
from qkcore_cirq import circuits, noise

DEVICES = ("auto", "statevector", "density_matrix", "qsim")
_UNDER_OWN_NOISE = frozenset({"cx", "cz", *(g for g in circuits.GATES if gate_spec(g).n_qubits == 1)})
_STATE_COPIES = 6


class CirqBackend(Backend):
    """`device` "auto" is "statevector" without noise and "density_matrix" with it.

    `noise_model` is a `cirq.NoiseModel`, or a one-qubit channel for every qubit after every moment.
    """

    def __init__(self, device: str = "auto", noise_model: Any = None) -> None:
        check_choice("Cirq device", device, DEVICES)
        if device == "qsim" and not find_spec("qsimcirq"):
            raise BackendError("The device qsim needs qsimcirq. Install it with: pip install qsimcirq")
        mixed = device in ("auto", "density_matrix")
        self.device = device
        self.noise_model = None if noise_model is None else noise.as_noise_model(noise_model)
        if self.noise_model is None:
            tolerance = 1e-4 if device == "qsim" else Capabilities.tolerance
            self.capabilities = Capabilities(circuits.GATES, 2 if mixed else 0, tolerance=tolerance)
        elif mixed:
            own_noise = f"Cirq {type(self.noise_model).__name__}"
            self.capabilities = Capabilities(_UNDER_OWN_NOISE, own_noise=own_noise)
        else:
            raise UnsupportedError(
                f"The device {device} would follow one random trajectory of noise_model. Use density_matrix."
            )

    def supports(self, method: str) -> bool:
        pure = self.device != "density_matrix" and self.noise_model is None
        return pure if method == "statevectors" else super().supports(method)

    def footprint(
        self, method: str, template: Template, shape: tuple[int, ...], observables: Sequence[Observable] = ()
    ) -> Footprint:
        if self.noise_model is not None and template.placed_as is None:  # Calibrations have few gates.
            circuit = circuits.build(template, np.ones(template.n_columns))
            noise.check_matches(circuit, circuits.measurement(template), self.noise_model)
        device = self._device_for(template)
        working = 16 * _STATE_COPIES * (4 if device == "density_matrix" else 2) ** template.n_qubits
        return Footprint(working, working + 32 * 2**template.n_qubits * shape[0], device)

    def statevectors(self, template: Template, angles: np.ndarray) -> np.ndarray:
        return np.array([result.final_state_vector for result in self._simulate(template, angles)], complex)

    def probabilities(self, template: Template, angles: np.ndarray) -> np.ndarray:
        mixed, n = self._device_for(template) == "density_matrix", template.n_qubits
        found = np.empty((len(angles), 2 ** len(template.measured)))
        for row, result in zip(found, self._simulate(template, angles), strict=True):
            full = (
                result.final_density_matrix.diagonal().real if mixed else abs(result.final_state_vector) ** 2
            )
            row[:] = np.einsum(full.reshape((2,) * n), range(n), template.measured).ravel()
        return np.maximum(found, 0)

    def sample(self, template: Template, angles: np.ndarray, shots: int, seeds: np.ndarray) -> list[Counts]:
        measurement = circuits.measurement(template)
        return [
            circuits.counts(
                self._simulator(template, int(seed)).run(circuit + measurement, repetitions=shots)
            )
            for circuit, seed in zip(self._circuits(template, angles), seeds, strict=True)
        ]

    def describe(self) -> dict[str, Any]:
        qsim = {"qsimcirq": version("qsimcirq"), "precision": "single"} if self.device == "qsim" else {}
        return {"cirq": cirq.__version__, **qsim}

    def _device_for(self, template: Template) -> str:
        noisy = template.noisy or self.noise_model is not None
        if self.device == "auto":
            return "density_matrix" if noisy else "statevector"
        if noisy and self.device != "density_matrix":
            raise UnsupportedError(f"The device {self.device} cannot apply channels. Use density_matrix.")
        return self.device

    def _simulator(self, template: Template, seed: int = 0) -> Any:
        device = self._device_for(template)
        if device == "qsim":
            import qsimcirq

            return qsimcirq.QSimSimulator(seed=seed)
        kind = cirq.DensityMatrixSimulator if device == "density_matrix" else cirq.Simulator
        return kind(dtype=np.complex128, seed=seed, split_untangled_states=False)

    def _circuits(self, template: Template, angles: np.ndarray) -> Iterator[cirq.Circuit]:
        for row in angles.tolist():
            circuit = circuits.build(template, row)
            if self.noise_model is not None:
                circuit = noise.with_noise(circuit, circuits.measurement(template), self.noise_model)
            yield circuit

    def _simulate(self, template: Template, angles: np.ndarray) -> Iterator[Any]:
        simulator, qubits = self._simulator(template), cirq.LineQubit.range(template.n_qubits)
        return (simulator.simulate(c, qubit_order=qubits) for c in self._circuits(template, angles))
