"""The backend `qiskit.aer`."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
import qiskit
import qiskit_aer
from qiskit import QuantumCircuit
from qiskit.result import Result
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel

from qkcore.backend import Backend, Capabilities, Counts, Footprint, Observable, Template, Workspace
from qkcore.circuit import GATES
from qkcore.errors import BackendError, UnsupportedError, check_choice
from qkcore_qiskit import mps
from qkcore_qiskit.channels import append_fused, append_kraus
from qkcore_qiskit.circuits import BINDS_WRONGLY, measured, template_circuit
from qkcore_qiskit.own_noise import OwnNoise

DENSITY, MPS = "density_matrix", "matrix_product_state"
METHODS = ("automatic", "statevector", DENSITY, MPS)

_GATES = frozenset(GATES) - BINDS_WRONGLY - {"ch", "cswap", "iswap"}  # Some methods lack these three.
_BYTES_PER_BOUND_STEP = 1024
_MEANS_BATCH = 64


class AerBackend(Backend):
    """Qiskit Aer. "automatic" uses density matrices where there is noise, and otherwise statevectors."""

    def __init__(
        self, method: str = "automatic", device: str = "cpu", noise_model: NoiseModel | None = None
    ) -> None:
        check_choice("qiskit.aer method", method, METHODS)
        check_choice("qiskit.aer device", str(device).lower(), ("cpu", "gpu", "cuda"))
        self.method, self.device = method, "CPU" if device.lower() == "cpu" else "GPU"
        if self.device == "GPU" and (method == MPS or "GPU" not in AerSimulator().available_devices()):
            raise UnsupportedError(
                f"Aer cannot run the method {method!r} on a GPU here. It needs a GPU, the package "
                "qiskit-aer-gpu, and a statevector or density matrix. Otherwise use device='cpu'."
            )
        self.own_noise = None if noise_model is None else OwnNoise(noise_model)
        self._compiled: dict[Template, QuantumCircuit] = {}
        self.capabilities = Capabilities(
            _GATES,
            channel_qubits=0 if self.own_noise else 2,
            own_noise=self.own_noise.name if self.own_noise else None,
            tolerance=mps.TOLERANCE if method == MPS else Capabilities.tolerance,
        )

    def supports(self, method: str) -> bool:
        if self.own_noise and method != "sample":
            # Aer applies a model's readout errors to samples only.
            mixed = self.method in ("automatic", DENSITY)
            return method == "probabilities" and mixed and not self.own_noise.on_readout
        if method == "statevectors":
            return self.method != DENSITY
        return self.method == MPS if method == "expectations" else super().supports(method)

    def footprint(
        self, method: str, template: Template, shape: tuple[int, ...], observables: Sequence[Observable] = ()
    ) -> Footprint:
        simulator = self._method(template)
        if template.noisy and simulator != DENSITY and method != "sample":
            raise UnsupportedError(
                f"Aer's method {simulator!r} only samples noise, and has no exact values. Use "
                "method='density_matrix', or set shots with sampling='backend'."
            )
        if self.own_noise:
            self._circuit(template)
        if method == "expectations":
            mps.check_observables(observables, template.n_qubits)
        n = template.n_qubits
        state = (
            mps.footprint(template).min_bytes if simulator == MPS else 16 << n * (1 + (simulator == DENSITY))
        )
        saved = {"statevectors": 48 << n, "probabilities": 24 << len(template.measured)}.get(method, 0)
        size = state + saved + _BYTES_PER_BOUND_STEP * len(template.ops)
        return Footprint(state + saved, size * min(shape[0], _MEANS_BATCH), simulator)

    def statevectors(self, template: Template, angles: np.ndarray) -> np.ndarray:
        circuit = self._circuit(template).copy()
        circuit.save_statevector(label="0")
        states = self._saved(template, circuit, angles)[:, 0].reshape(-1, *[2] * template.n_qubits)
        return states.transpose(0, *range(template.n_qubits, 0, -1)).reshape(len(angles), -1)

    def probabilities(self, template: Template, angles: np.ndarray) -> np.ndarray:
        circuit = self._circuit(template).copy()
        circuit.save_probabilities(template.measured[::-1], label="0")
        return self._saved(template, circuit, angles)[:, 0]

    def expectations(
        self, template: Template, angles: np.ndarray, observables: Sequence[Observable], workspace: Workspace
    ) -> np.ndarray:
        circuit = mps.saving_means(self._circuit(template), observables)
        means = np.empty((len(angles), len(observables)))
        for start in range(0, len(angles), _MEANS_BATCH):
            rows = angles[start : start + _MEANS_BATCH]
            means[start : start + len(rows)] = self._saved(template, circuit, rows, len(observables))[..., 0]
            workspace.advance(len(rows) / len(angles))
        return means

    def sample(self, template: Template, angles: np.ndarray, shots: int, seeds: np.ndarray) -> list[Counts]:
        circuit = measured(self._circuit(template), template.measured)
        # A run takes one seed. Trajectory k uses that seed + k, so rows' seeds are set far apart.
        return [
            dict(self._run(template, circuit, row[None], shots, seed_simulator=int(seed) << 31).get_counts(0))
            for row, seed in zip(angles, seeds, strict=True)
        ]

    def identity(self) -> dict[str, Any]:
        return self.options | ({"noise_model": self.own_noise.errors} if self.own_noise else {})

    def describe(self) -> dict[str, Any]:
        versions = {"qiskit": qiskit.__version__, "qiskit-aer": qiskit_aer.__version__}
        return versions | {"device": self.device, "tolerance": self.capabilities.tolerance}

    def _method(self, template: Template) -> str:
        if self.method != "automatic":
            return self.method
        return DENSITY if template.noisy or self.own_noise else "statevector"

    def _circuit(self, template: Template) -> QuantumCircuit:
        circuit = _build(template, self._method(template) == DENSITY)
        if self.own_noise and template not in self._compiled:
            self._compiled[template] = self.own_noise.compile(circuit, template.measured)
        return self._compiled.get(template, circuit)

    def _saved(
        self, template: Template, circuit: QuantumCircuit, angles: np.ndarray, labels: int = 1
    ) -> np.ndarray:
        """What the circuit saves under the labels "0", "1", …, as `(rows, labels, values)`."""
        results = self._run(template, circuit, angles, shots=1).results
        saved = np.array(
            [[np.ravel(getattr(result.data, str(i))) for i in range(labels)] for result in results]
        )
        return saved if circuit.num_parameters else saved.repeat(len(angles), axis=0)

    def _run(
        self, template: Template, circuit: QuantumCircuit, angles: np.ndarray, shots: int, **options: Any
    ) -> Result:
        binds = {parameter: angles[:, parameter.index].tolist() for parameter in circuit.parameters}
        if self.own_noise:
            options["noise_model"] = self.own_noise.model
        simulator = _simulator(self._method(template), self.device)
        result = simulator.run(circuit, [binds] if binds else None, shots=shots, **options).result()
        if not result.success:
            raise BackendError(f"Aer failed: {result.status}. Try fewer qubits or another method.")
        return result


@lru_cache(maxsize=32)
def _build(template: Template, fused: bool) -> QuantumCircuit:
    return template_circuit(template, append_fused if fused else append_kraus)


@cache
def _simulator(method: str, device: str) -> AerSimulator:
    return AerSimulator(
        method=method,
        device=device,
        zero_threshold=0.0,
        chop_threshold=0.0,
        mps_lapack=True,  # Aer's own SVD loses five digits.
        matrix_product_state_truncation_threshold=0.0,
    )
