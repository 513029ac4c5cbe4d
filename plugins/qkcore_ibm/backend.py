"""The backend `qiskit.ibm`."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np

from qkcore.backend import Backend, Capabilities, Counts, Footprint, Observable, Template, Workspace
from qkcore.circuit.gates import ONE_QUBIT_AND_CX
from qkcore.errors import InputError, TooLargeError, UnsupportedError, check_count
from qkcore_ibm import exact, rehearsal
from qkcore_ibm.compiler import Compiled, compile_template
from qkcore_ibm.devices import is_fake, open_device
from qkcore_ibm.jobs import Jobs
from qkcore_ibm.sampling import Sampling

_JOB_SHOTS = 10_000_000
_JOB_INSTRUCTIONS = 26_800_000
"""The service's limits for one job: executions, and control instructions on any one qubit."""
_REMOTE = ("submit", "fetch", "find", "cancel")
_CHANGES_OUTCOMES = ("layout", "twirling", "dynamical_decoupling", "pack")


class RuntimeBackend(Backend):
    """An IBM device through Runtime's Sampler. A `device` such as "fake_torino" runs offline, for free."""

    def __init__(
        self,
        device: str | None = None,
        layout: Sequence[int] | None = None,
        pack: bool | int = False,
        twirling: bool | str = False,
        dynamical_decoupling: bool | str = False,
        batch: bool = False,
        max_execution_time: int | None = None,
        circuits_per_job: int = 1000,
        account: str | None = None,
        instance: str | None = None,
    ) -> None:
        if not isinstance(device, str):
            raise InputError(
                "qiskit.ibm needs a device's name, such as device='ibm_fez', or 'fake_torino' to run offline."
            )
        if not isinstance(batch, bool):
            raise InputError(f"batch must be true or false, not {batch!r}.")
        if layout is not None and pack:
            raise InputError(
                "pack chooses its own regions, so it cannot be combined with layout. Remove one."
            )
        self.device, self.account, self.instance = device.lower(), account, instance
        self.layout = None if layout is None else _check_layout(layout)
        self.pack = pack if isinstance(pack, bool) else check_count("pack", pack)
        self.twirling, self.dynamical_decoupling = twirling, dynamical_decoupling
        self._sampling = Sampling(twirling, dynamical_decoupling, max_execution_time)
        self._jobs, self._fake = Jobs(account, instance, batch), is_fake(self.device)
        self._used: set[tuple[int, ...]] = set()
        self.capabilities = Capabilities(
            ONE_QUBIT_AND_CX | {"cz"},
            max_qubits=open_device(self.device).backend.num_qubits if self._fake else None,
            max_batch=check_count("circuits_per_job", circuits_per_job),
            max_job_shots=_JOB_SHOTS,
            own_noise=f"Aer's model of {self.device}" if self._fake else f"the device {self.device}",
            billed=not self._fake,
        )

    def supports(self, method: str) -> bool:
        if method in ("probabilities", "pair_expectations"):
            plain = self._fake and not (self.twirling or self.dynamical_decoupling)
            by_position = self.pack and method == "pair_expectations"
            return plain and not by_position and "rz" in open_device(self.device).backend.target
        return super().supports(method) and (method in _REMOTE) != self._fake

    def footprint(
        self, method: str, template: Template, shape: tuple[int, ...], observables: Sequence[Observable] = ()
    ) -> Footprint:
        compiled = self._compile(template)
        fitting = _JOB_INSTRUCTIONS // compiled.control_instructions
        if fitting < (self.capabilities.max_batch or 1):
            raise TooLargeError(
                f"An IBM job can hold {fitting:,} circuits this deep. Set the backend "
                "option circuits_per_job to that or less, or use a shallower map."
            )
        n, packed = template.n_qubits, len(compiled.parts)
        if method == "submit":
            if template.placed_as is not None and self.layout is None and not self.pack:
                raise UnsupportedError(
                    "Readout mitigation needs the same qubits in every run, and the best ones change with "
                    "each calibration. Set the backend option layout, as in "
                    f"{list(compiled.parts[0].region.qubits)}."
                )
            return Footprint(0, 0, rows_per_circuit=packed)
        if method == "sample":
            size = 32 * (4 if n <= rehearsal.DENSITY_QUBITS else 2) ** n
            return Footprint(size, size, rows_per_circuit=packed)
        return replace(exact.footprint(method, template, shape), rows_per_circuit=packed)

    def probabilities(self, template: Template, angles: np.ndarray) -> np.ndarray:
        parts, found = self._compile(template).parts, np.empty((len(angles), 2 ** len(template.measured)))
        for i, part in enumerate(parts[: len(angles)]):
            found[i :: len(parts)] = exact.probabilities(part, angles[i :: len(parts)])
        return found

    def pair_expectations(
        self,
        template: Template,
        left: np.ndarray,
        right: np.ndarray,
        observable: Observable,
        workspace: Workspace,
    ) -> np.ndarray:
        (part,) = self._compile(template).parts
        places = dict(zip(template.measured, part.measured, strict=True))
        return exact.pair_means(part, left, right, {places[q]: f for q, f in observable}, workspace)

    def sample(self, template: Template, angles: np.ndarray, shots: int, seeds: np.ndarray) -> list[Counts]:
        parts = self._compile(template).parts
        return [
            rehearsal.sample(parts[i % len(parts)], self._sampling, row, shots, int(seed))
            for i, (row, seed) in enumerate(zip(angles, seeds, strict=True))
        ]

    def submit(self, template: Template, angles: np.ndarray, shots: int, token: str) -> str:
        return self._jobs.submit(self._compile(template), self._sampling, angles, shots, token)

    def fetch(self, job: str) -> list[Counts] | None:
        return self._jobs.fetch(job)

    def find(self, token: str) -> str | None:
        return self._jobs.find(token)

    def cancel(self, job: str) -> None:
        self._jobs.cancel(job)

    def identity(self) -> dict[str, Any]:
        return {"device": self.device} | {k: v for k in _CHANGES_OUTCOMES if (v := getattr(self, k))}

    def describe(self) -> dict[str, Any]:
        packages = ("qiskit", "qiskit-ibm-runtime", *["qiskit-aer"] * self._fake)
        regions = [list(qubits) for qubits in sorted(self._used)]
        return {name: version(name) for name in packages} | {"device": self.device, "regions": regions}

    def _compile(self, template: Template) -> Compiled:
        device = open_device(self.device, self.account, self.instance)
        compiled = compile_template(template, device, self.layout, self.pack)
        self._used.update(part.region.qubits for part in compiled.parts)
        return compiled


def _check_layout(layout: Any) -> tuple[int, ...]:
    qubits = tuple(check_count("A qubit of layout", q, 0) for q in layout) if np.iterable(layout) else ()
    if not qubits or len(set(qubits)) < len(qubits):
        raise InputError(
            f"layout must list distinct qubits of the device, such as [4, 5, 6], not {layout!r}."
        )
    return qubits
