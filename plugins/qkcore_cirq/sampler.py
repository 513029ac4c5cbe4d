"""Any `cirq.Sampler`."""

from collections.abc import Sequence
from copy import copy
from functools import lru_cache
from hashlib import sha256
from typing import Any

import cirq
import numpy as np
import sympy

from qkcore import chips
from qkcore.backend import Backend, Capabilities, Counts, Footprint, Observable, Template
from qkcore.errors import InputError, UnsupportedError, check_count
from qkcore.noise.calibration import Calibration, CouplerCalibration, QubitCalibration
from qkcore_cirq import circuits, noise
from qkcore_cirq.compiled import ENTANGLERS, Target, compile_for, qubit_name


class SamplerBackend(Backend):
    """`device` names the machine behind `sampler`, and keys its counts in the ledger.

    `target` is a `cirq.Device` to compile for, by default that of the sampler's processor if it has one.
    """

    def __init__(
        self,
        sampler: Any,
        device: str | None = None,
        target: Any = None,
        qubits: Sequence[int | str] | None = None,
        max_batch: int | None = None,
    ) -> None:
        if not isinstance(sampler, cirq.Sampler):
            raise InputError(f"sampler must be a cirq.Sampler, not a {type(sampler).__name__}.")
        package, kind = type(sampler).__module__.partition(".")[0], type(sampler).__qualname__
        if package == "cirq_ionq":
            raise UnsupportedError(
                "IonQ's sampler repeats a submission whose reply is lost, and so can pay twice. Leave "
                "sampler out, and set device to a name such as 'ionq.qpu.forte-1'."
            )
        self.sampler, self.target = sampler, _target(sampler, target, qubits)
        self.local = package in ("cirq", "qsimcirq") and isinstance(sampler, cirq.SimulatesSamples)
        model = getattr(sampler, "noise", cirq.NO_NOISE) if self.local else None
        self._noise = None if model == cirq.NO_NOISE else model
        fingerprint = _fingerprint(model)
        if device is None and fingerprint is None:
            raise InputError(
                f"Counts are stored by device, and a {kind} does not say which one it is. Name it with the "
                "option device, and use another name whenever it is set up differently."
            )
        self._identity = {"sampler": kind, "device": device, "noise": fingerprint}
        if self.target:  # A real device keeps its name when it loses a qubit.
            chip = self.target.chip
            sites = chip.pinned or (range(chip.size) if self.local else ())
            self._identity["layout"] = str([self.target.entangler, *(chip.names[i] for i in sites)])
        # A call that fails returns nothing, so each paid circuit gets its own unless the user says otherwise.
        batch = (None if self.local else 1) if max_batch is None else check_count("max_batch", max_batch)
        self.capabilities = Capabilities(
            chips.GATES,
            max_qubits=self.target.chip.size if self.target else None,
            max_batch=batch,
            own_noise=None if model == cirq.NO_NOISE else device or f"Cirq {type(model).__name__}",
            billed=not self.local,
        )

    def footprint(
        self, method: str, template: Template, shape: tuple[int, ...], observables: Sequence[Observable] = ()
    ) -> Footprint:
        if (
            template.placed_as is not None
            and not self.local
            and not (self.target and self.target.chip.pinned)
        ):
            raise UnsupportedError(
                "Readout mitigation needs fixed physical qubits, which this sampler may not keep. Set the "
                "option qubits, and target to its cirq.Device."
            )
        if self.target:
            compile_for(self.target, template)
        elif self._noise is not None and template.placed_as is None:
            circuit = circuits.build(template, np.ones(template.n_columns))
            noise.check_matches(circuit, circuits.measurement(template), self._noise)
        levels = 4 if isinstance(self.sampler, cirq.DensityMatrixSimulator) else 2
        size = 16 * 6 * levels**template.n_qubits if self.local else 0
        return Footprint(size, size)

    def sample(self, template: Template, angles: np.ndarray, shots: int, seeds: np.ndarray) -> list[Counts]:
        circuit, sweep = self._sweep(template, angles)
        if not self.local:
            return [circuits.counts(result) for result in self.sampler.run_sweep(circuit, sweep, shots)]
        simulator: Any = copy(self.sampler)
        found = []
        for row, seed in zip(sweep, seeds, strict=True):
            simulator._prng = np.random.RandomState(seed)  # A simulator takes a seed only when it is built.
            found.append(circuits.counts(simulator.run(circuit, row, shots)))
        return found

    def identity(self) -> dict[str, Any]:
        return self._identity

    def describe(self) -> dict[str, Any]:
        return {"cirq": cirq.__version__, "sampler": self._identity["sampler"]}

    def _sweep(self, template: Template, angles: np.ndarray) -> tuple[cirq.Circuit, cirq.Sweep]:
        if self.target:
            compiled = compile_for(self.target, template)
            return compiled.circuit, compiled.sweep(angles)
        names = [f"p{column}" for column in range(template.n_columns)]
        circuit = circuits.build(template, list(map(sympy.Symbol, names))) + circuits.measurement(template)
        return circuit, cirq.ListSweep(dict(zip(names, row, strict=True)) for row in angles.tolist())


def _fingerprint(value: Any) -> str | None:
    """A digest of a Cirq object's JSON, or None if it has none."""
    try:
        return None if value is None else sha256(cirq.to_json(value).encode()).hexdigest()
    except (TypeError, ValueError):
        return None


def _target(sampler: cirq.Sampler, device: Any, qubits: Sequence[int | str] | None) -> Target | None:
    if device is None and hasattr(sampler, "processor"):
        device = sampler.processor.get_device()
    if device is None:
        if qubits is not None:
            raise UnsupportedError("The option qubits needs a cirq.Device as the option target.")
        return None
    if not isinstance(device, cirq.Device) or device.metadata is None:
        raise InputError("target must be a cirq.Device whose metadata lists its qubits and couplers.")
    sites = tuple(sorted(device.metadata.qubit_set))
    pairs = tuple(sorted(tuple(sorted(pair)) for pair in device.metadata.nx_graph.edges))
    for name in ("sqrt_iswap", "cz"):  # Google's devices that take both have calibrated only the first.
        try:
            for pair in pairs[:1]:
                device.validate_operation(ENTANGLERS[name].on(*pair))
        except ValueError:
            continue
        return Target(_chip(sites, pairs, chips.as_pinned(qubits)), device, name)
    raise UnsupportedError(
        "The target takes neither CZ nor √iSWAP. Leave it out, and let the sampler compile."
    )


@lru_cache(maxsize=8)
def _chip(
    sites: tuple[cirq.Qid, ...], pairs: tuple[tuple[cirq.Qid, ...], ...], pinned: tuple[int | str, ...] | None
) -> chips.Router:
    qubits = {qubit_name(qubit): QubitCalibration() for qubit in sites}
    couplers = {(qubit_name(a), qubit_name(b)): CouplerCalibration(0.0) for a, b in pairs}
    return chips.Router(Calibration("the target", qubits, couplers), pinned)
