"""The backend `pennylane`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pennylane as qml
from pennylane.devices.qubit import sample_probs
from pennylane.tape import QuantumScript

from qkcore.backend import Backend, Capabilities, Counts, Footprint, Observable, Op, Template
from qkcore.circuit import GATES
from qkcore.errors import InputError, UnsupportedError
from qkcore_pennylane import own_noise
from qkcore_pennylane.channels import fused_steps
from qkcore_pennylane.devices import LOCAL, MIXED, PURE, check_device, make_device
from qkcore_pennylane.gates import operation

_ONE_QUBIT_AND_CX = frozenset(name for name, spec in GATES.items() if spec.n_qubits == 1) | {"cx"}


class PennyLaneBackend(Backend):
    """A PennyLane device by name. By default it is default.qubit or, where there is noise, default.mixed."""

    def __init__(
        self,
        device: str | None = None,
        device_options: Mapping[str, Any] | None = None,
        noise_model: qml.NoiseModel | None = None,
    ) -> None:
        self.device, self.device_options, self.noise_model = device, device_options or {}, noise_model
        check_device(device, self.device_options)
        self.local = device is None or device in LOCAL
        mixed = device in (None, MIXED)
        if noise_model is None and self.local:
            self.capabilities = Capabilities(None, channel_qubits=2 * mixed)
        elif noise_model is None:
            self.capabilities = Capabilities(None, own_noise=f"PennyLane device {device}", billed=True)
        elif not isinstance(noise_model, qml.NoiseModel):
            raise InputError(
                "noise_model must be a pennylane.NoiseModel. A qk.NoiseModel goes in the kernel's noise."
            )
        elif not mixed:
            raise UnsupportedError(f"{device} cannot apply noise_model. Use {MIXED}.")
        else:
            self.capabilities = Capabilities(_ONE_QUBIT_AND_CX, own_noise="PennyLane noise model")

    def supports(self, method: str) -> bool:
        if method == "statevectors":
            return self.local and self.device != MIXED and self.noise_model is None
        return self.local if method == "probabilities" else super().supports(method)

    def footprint(
        self, method: str, template: Template, shape: tuple[int, ...], observables: Sequence[Observable] = ()
    ) -> Footprint:
        name = self._device_name(template)
        if self.noise_model is not None:
            tape = self._tape(template, np.ones(template.n_columns), qml.probs(template.measured))
            own_noise.check_matches(self.noise_model, tape)
        copies = 36 if template.noisy else 4  # A channel makes two for each of its 16 operators.
        size = 16 * copies * (4 if name == MIXED else 2) ** template.n_qubits if self.local else 0
        if name not in (PURE, MIXED) or self.noise_model is not None:
            size += 1024 * len(template.ops)  # Each row gets a tape of its own.
        return Footprint(size, size * shape[0], name)

    def statevectors(self, template: Template, angles: np.ndarray) -> np.ndarray:
        return self._exact(template, angles, qml.state())

    def probabilities(self, template: Template, angles: np.ndarray) -> np.ndarray:
        return self._exact(template, angles, qml.probs(template.measured))

    def sample(self, template: Template, angles: np.ndarray, shots: int, seeds: np.ndarray) -> list[Counts]:
        width = len(template.measured)
        if self._device_name(template) in (PURE, MIXED):
            # These devices' own two steps, taken apart so that rows share one simulation but not one seed.
            rows = zip(self.probabilities(template, angles).clip(0), seeds, strict=True)
            return [_tally(sample_probs(p, shots, width, False, int(seed)), width) for p, seed in rows]
        tapes = [self._tape(template, row, qml.sample(wires=template.measured), shots) for row in angles]
        if not self.local:
            return [_tally(bits, width) for bits in self._execute(template, tapes)]
        return [
            _tally(self._execute(template, [tape], int(seed))[0], width)
            for tape, seed in zip(tapes, seeds, strict=True)
        ]

    def identity(self) -> dict[str, Any]:
        if self.noise_model is None:
            return self.options
        return self.options | {"noise_model": own_noise.content(self.noise_model)}

    def describe(self) -> dict[str, Any]:
        return {"pennylane": qml.__version__}

    def _device_name(self, template: Template) -> str:
        return self.device or (MIXED if template.noisy or self.noise_model is not None else PURE)

    def _exact(self, template: Template, angles: np.ndarray, measurement: Any) -> np.ndarray:
        if self.noise_model is None:
            (values,) = self._execute(template, [self._tape(template, angles.T, measurement)])
            values = np.reshape(values, (-1, np.shape(values)[-1]))
            return values if len(values) == len(angles) else values.repeat(len(angles), axis=0)
        # The model's functions can read a gate's angle, so they must see one row at a time.
        tapes, combine = qml.add_noise(
            [self._tape(template, row, measurement) for row in angles], self.noise_model
        )
        return np.reshape(combine(self._execute(template, tapes)), (len(angles), -1))

    def _tape(
        self, template: Template, columns: np.ndarray, measurement: Any, shots: int | None = None
    ) -> QuantumScript:
        """One tape for a row of angles or, broadcast, for columns of them."""
        operations = []
        for step in fused_steps(template):
            if isinstance(step, Op) and step.fenced and not self.local:
                operations.append(qml.Barrier(step.qubits))
            is_gate = isinstance(step, Op)
            operations.append(operation(step.name, step.qubits, *step.args(columns)) if is_gate else step)
        return QuantumScript(operations, [measurement], shots=shots)

    def _execute(self, template: Template, tapes: Sequence[QuantumScript], seed: int = 0) -> Sequence[Any]:
        device = make_device(self._device_name(template), template.n_qubits, self.device_options, seed)
        return qml.execute(tapes, device, diff_method=None, cache=False)


def _tally(bits: Any, width: int) -> Counts:
    digits = np.ascontiguousarray(np.reshape(bits, (-1, width)), dtype=np.uint8) + ord("0")
    strings, counts = np.unique(digits.view(f"S{width}"), return_counts=True)
    return dict(zip(strings.astype(str).tolist(), counts.tolist(), strict=True))
