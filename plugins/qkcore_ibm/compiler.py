"""Compiles a template, once, to a device's own gates on one or more regions."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit, transpile
from qiskit.circuit import ParameterVector
from qiskit.exceptions import QiskitError
from qiskit.transpiler import Target
from qiskit_ibm_runtime.utils.validations import validate_isa_circuits
from qkcore_qiskit.circuits import REGISTER, template_circuit

from qkcore.backend import Op, Template
from qkcore.errors import TooLargeError, UnsupportedError
from qkcore_ibm.devices import Device
from qkcore_ibm.routing import route

_KEPT = {"rz", "sx", "x", "u1", "u2", "u3", "cx", "cz", "ecr", "measure", "delay"}
_CONTROL_INSTRUCTIONS = {"barrier": 0, "rz": 1, "cx": 5, "cz": 5, "ecr": 5, "measure": 10}
"""The service's weights. A pulse counts 2, and setting a qubit up 50."""


@dataclass(frozen=True, eq=False)
class Region:
    """Some of a device's qubits, numbered from 0."""

    device: Device
    qubits: tuple[int, ...]

    @cached_property
    def target(self) -> Target:
        whole, places = self.device.backend.target, {q: i for i, q in enumerate(self.qubits)}
        lifetimes = whole.qubit_properties and [whole.qubit_properties[q] for q in self.qubits]
        target = Target(
            num_qubits=len(places),
            dt=whole.dt,
            qubit_properties=lifetimes,
            **vars(whole.timing_constraints()),
        )
        for name in sorted(_KEPT.intersection(whole)):
            inside = {
                tuple(places[q] for q in qubits): properties
                for qubits, properties in whole[name].items()
                if places.keys() >= set(qubits)
            }
            if inside:
                target.add_instruction(whole.operation_from_name(name), inside)
        return target


@dataclass(frozen=True, eq=False)
class Placed:
    """One row's circuit on one region."""

    region: Region
    gates: QuantumCircuit
    measured: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Compiled:
    parts: tuple[Placed, ...]
    circuit: QuantumCircuit
    """All parts on the whole device. Part i is read into the i-th register."""
    columns: np.ndarray
    """For each of the circuit's parameters, its place among the angles of the parts' rows, side by side."""

    @cached_property
    def control_instructions(self) -> int:
        """What one circuit takes on its busiest qubit."""
        totals: Counter[object] = Counter()
        for step in self.circuit.data:
            totals.update(dict.fromkeys(step.qubits, _CONTROL_INSTRUCTIONS.get(step.name, 2)))
        return 50 + max(totals.values())


@lru_cache(maxsize=128, typed=True)
def compile_template(
    template: Template, device: Device, layout: tuple[int, ...] | None, pack: bool | int
) -> Compiled:
    try:
        regions = _regions(device, template.n_qubits, layout, pack)
        parts = tuple(_place(template, region, layout is not None) for region in regions)
        compiled = _join(parts, device, template.n_columns)
        validate_isa_circuits([compiled.circuit], device.backend.target)
    except QiskitError as error:
        raise UnsupportedError(
            f"The circuit cannot be compiled for {device.backend.name}: {error} Try another layout or device."
        ) from error
    return compiled


@lru_cache(maxsize=64, typed=True)
def _regions(device: Device, n_qubits: int, layout: tuple[int, ...] | None, pack: bool | int) -> list[Region]:
    """They depend on the width alone, so every circuit of a kernel runs on the same qubits."""
    name, chip = device.backend.name, device.chip
    if layout is not None:
        if len(layout) < n_qubits:
            raise TooLargeError(
                f"The circuit has {n_qubits} qubits, but layout lists {len(layout)}. Add more."
            )
        if broken := [q for q in layout if q not in chip.costs]:
            raise UnsupportedError(f"{name} has no working qubit {broken[0]}. Change or remove layout.")
        return [Region(device, layout[:n_qubits])]
    found = chip.regions(n_qubits, None if pack is True else pack or 1)
    if len(found) < pack:
        raise TooLargeError(f"{name} has room for {len(found)} circuits of {n_qubits} qubits. Lower pack.")
    return [Region(device, tuple(map(int, qubits))) for qubits in found]


def _place(template: Template, region: Region, pinned: bool) -> Placed:
    couplers = tuple(region.device.chip.couplers(region.qubits))
    if template.placed_as is None:
        routed = route(template, couplers, pinned)
    else:
        routed = _where_read(template, route(template.placed_as, couplers, pinned))
    # Level 1 merges one-qubit gates between barriers. Higher levels resynthesise two-qubit gates.
    gates = transpile(
        template_circuit(routed),
        target=region.target,
        optimization_level=1,
        initial_layout=list(range(template.n_qubits)),
        routing_method="none",
    )
    gates.global_phase = 0
    return Placed(region, gates, routed.measured)


def _where_read(calibration: Template, routed: Template) -> Template:
    places = dict(zip(calibration.measured, routed.measured, strict=True))
    ops = [replace(op, qubits=(places[op.qubits[0]],)) for op in calibration.ops if isinstance(op, Op)]
    return Template(calibration.n_qubits, tuple(ops), calibration.n_columns, routed.measured)


def _join(parts: tuple[Placed, ...], device: Device, n_columns: int) -> Compiled:
    circuit, angles = QuantumCircuit(device.backend.num_qubits), ParameterVector("b", len(parts) * n_columns)
    for i, part in enumerate(parts):
        renamed = {old: angles[i * n_columns + old.index] for old in part.gates.parameters}
        circuit.compose(part.gates.assign_parameters(renamed), part.region.qubits, inplace=True)
    for i, part in enumerate(parts):
        circuit.add_register(register := ClassicalRegister(len(part.measured), f"{REGISTER}{i}"))
        circuit.measure([part.region.qubits[q] for q in part.measured[::-1]], register)
    return Compiled(parts, circuit, np.array([parameter.index for parameter in circuit.parameters], int))
