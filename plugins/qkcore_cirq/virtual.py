"""Google's Quantum Virtual Machine."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from importlib.metadata import version
from typing import Any

import cirq
import numpy as np

from qkcore import chips
from qkcore.backend import (
    Backend,
    Capabilities,
    Channel,
    Counts,
    Footprint,
    Observable,
    Op,
    Template,
    Workspace,
)
from qkcore.native import NativeBackend
from qkcore_cirq import circuits, google
from qkcore_cirq.compiled import Compiled, compile_for


class VirtualMachine(Backend):
    """A bundled Google device with its calibrated noise. `qubits` are names such as "4_5".

    Exact values come from the native engine, on the very channels that Google's noise model inserts.
    """

    def __init__(self, device: str, qubits: Sequence[int | str] | None = None) -> None:
        self.device, self.qubits = device, chips.as_pinned(qubits)
        size = google.target(device, self.qubits).chip.size
        self.capabilities = Capabilities(
            chips.GATES, max_qubits=size, own_noise=f"Google's {device} calibration"
        )
        self._engine = NativeBackend()

    def footprint(
        self, method: str, template: Template, shape: tuple[int, ...], observables: Sequence[Observable] = ()
    ) -> Footprint:
        if method != "sample":
            return self._engine.footprint(method, self._noisy(template), shape, observables)
        size = 16 * 6 * 4 ** len(self.compile(template).qubits)
        return Footprint(size, size)

    def probabilities(self, template: Template, angles: np.ndarray) -> np.ndarray:
        return self._engine.probabilities(self._noisy(template), angles)

    def expectations(
        self, template: Template, angles: np.ndarray, observables: Sequence[Observable], workspace: Workspace
    ) -> np.ndarray:
        return self._engine.expectations(self._noisy(template), angles, observables, workspace)

    def pair_expectations(
        self,
        template: Template,
        left: np.ndarray,
        right: np.ndarray,
        observable: Observable,
        workspace: Workspace,
    ) -> np.ndarray:
        return self._engine.pair_expectations(self._noisy(template), left, right, observable, workspace)

    def sample(self, template: Template, angles: np.ndarray, shots: int, seeds: np.ndarray) -> list[Counts]:
        compiled = self.compile(template)
        noise = google.noise_model(self.device, frozenset(compiled.qubits))
        simulators = (
            cirq.DensityMatrixSimulator(dtype=np.complex128, noise=noise, seed=int(s)) for s in seeds
        )
        return [
            circuits.counts(simulator.run(compiled.circuit, row, shots))
            for simulator, row in zip(simulators, compiled.sweep(angles), strict=True)
        ]

    def compile(self, template: Template) -> Compiled:
        return compile_for(google.target(self.device, self.qubits), template)

    def identity(self) -> dict[str, Any]:
        return {"device": self.device, "qubits": self.qubits}

    def describe(self) -> dict[str, Any]:
        versions = {name: version(name) for name in ("cirq-core", "cirq-google")}
        return versions | {"exact_values": "Google's channels on the native engine"}

    def _noisy(self, template: Template) -> Template:
        return _with_noise(self.device, self.compile(template), template.n_columns)


@lru_cache(maxsize=64)
def _with_noise(device: str, compiled: Compiled, n_columns: int) -> Template:
    """The compiled gates and their noise. It depends on the kinds of gate, and not on their angles."""
    tagged = (compiled.operation(i).with_tags(i) for i in range(len(compiled.steps)))
    noisy = compiled.assemble(tagged).with_noise(google.noise_model(device, frozenset(compiled.qubits)))

    def steps() -> Iterator[Op | Channel]:
        for op in noisy.all_operations():
            if isinstance(op.gate, cirq.MeasurementGate):
                return
            step = next((compiled.steps[tag] for tag in op.tags if isinstance(tag, int)), None)
            qubits = tuple(map(compiled.qubits.index, op.qubits))
            if isinstance(step, chips.Run):
                yield from step.ops
            elif step is not None and step.name == "cz":
                yield step
            else:
                yield Channel.of("kraus", qubits, np.array(cirq.kraus(op)))

    return Template(len(compiled.qubits), tuple(steps()), n_columns, compiled.measured)
