"""The backend `braket.aws`, on Braket's gate-model QPUs and managed simulators."""

from collections.abc import Sequence
from functools import lru_cache
from importlib.metadata import version
from textwrap import wrap
from typing import Any

import numpy as np
from braket.aws import AwsDevice
from braket.ir import openqasm

from qkcore import chips
from qkcore.backend import Backend, Capabilities, Counts, Footprint, Observable, Template
from qkcore.circuit import BASIS
from qkcore.errors import InputError, JobFailedError, TransientError, UnsupportedError
from qkcore_braket import calibration, circuits, programs, results, service
from qkcore_braket.service import TOKEN_TAG, RefusedError, translated

_PROGRAM, _PROGRAM_SET = "braket.ir.openqasm.program", "braket.ir.openqasm.program_set"
_ROWS_TAG, _MEASURED_TAG, _TAG_LENGTH = "qkcore-rows", "qkcore-measured-", 256
_TOKEN_LIFETIME = 300
"""AWS does not publish one. This only has to last until a search shows the new task."""


class AwsBackend(Backend):
    """`device` is an ARN or a short name. `qubits` are the physical qubits to use, in order.

    Without `verbatim`, Braket compiles for the QPU, and may cancel gates. `s3_folder` is "bucket/prefix".
    """

    def __init__(
        self,
        device: str | None = None,
        qubits: Sequence[int] | None = None,
        verbatim: bool = True,
        program_sets: bool = True,
        s3_folder: str | None = None,
    ) -> None:
        for name, value in (("verbatim", verbatim), ("program_sets", program_sets)):
            if not isinstance(value, bool):
                raise InputError(f"{name} must be true or false, not {value!r}.")
        self.device, self.s3_folder = device, s3_folder
        described = service.device(device)  # type: ignore[arg-type]
        actions = getattr(described.properties, "action", {})
        if _PROGRAM not in actions:
            raise UnsupportedError(
                f"{described.name} lists no gate circuits. Choose a gate-model device, or "
                "upgrade amazon-braket-schemas."
            )
        self.arn, self._name, self._qpu = described.arn, described.name, described.type == "QPU"
        self._dialect = _dialect(described) if self._qpu and verbatim else None
        if qubits is not None and not self._dialect:
            raise UnsupportedError("The option qubits needs a QPU with verbatim on. Remove it.")
        self.qubits = chips.as_pinned(qubits)
        self._chip = chip = _chip(service.description(self.arn), self.qubits) if self._dialect else None
        sets = actions.get(_PROGRAM_SET) if program_sets else None
        low, high = described.properties.service.shotsRange
        if sets and sets.minimumTotalShots:  # A lone circuit goes as a plain task, so a set has two or more.
            low = max(low, -(-sets.minimumTotalShots // 2))
        self.capabilities = Capabilities(
            chips.GATES if chip else _gates(described),
            max_qubits=chip.size if chip else described.properties.paradigm.qubitCount,
            max_batch=max(sets.maximumExecutables, 1) if sets else 1,
            max_job_shots=sets.maximumTotalShots if sets else None,
            shot_range=(max(low, 1), high),
            own_noise=f"the device {described.name}" if self._qpu else None,
            billed=True,
            token_lifetime=_TOKEN_LIFETIME,
        )

    def footprint(
        self, method: str, template: Template, shape: tuple[int, ...], observables: Sequence[Observable] = ()
    ) -> Footprint:
        placed = self._chip.place(template.placed_as or template) if self._chip else None
        if template.placed_as is not None and self._qpu and not (self._chip and self._chip.pinned):
            remedy = f"qubits = {list(placed.qubits)}, today's best" if placed else "verbatim = true"
            raise UnsupportedError(
                f"Readout mitigation needs fixed qubits, and the choice on {self._name} can change between a "
                f"circuit and its calibration. Set the backend option {remedy}."
            )
        return Footprint(0, 0)

    def submit(self, template: Template, angles: np.ndarray, shots: int, token: str) -> str:
        if self._chip and self._dialect:
            program = programs.verbatim(self._chip.place(template), template.measured, angles, self._dialect)
        else:
            program = programs.abstract(template, angles)
        measured = wrap(" ".join(map(str, program.measured)), _TAG_LENGTH)
        tags = {TOKEN_TAG: token, _ROWS_TAG: str(len(angles))}
        tags |= {f"{_MEASURED_TAG}{i}": part for i, part in enumerate(measured)}
        bucket, _, prefix = (self.s3_folder or "").removeprefix("s3://").partition("/")
        folder = (bucket, prefix.strip("/") or "tasks") if bucket else None
        try:
            with translated():
                action = _action(program, len(angles))
                return service.device(self.arn).run(action, folder, shots * len(angles), tags=tags).id
        except (RefusedError, ValueError) as error:  # The SDK's own checks come before it sends.
            raise JobFailedError(str(error)) from None

    def fetch(self, job: str) -> list[Counts | None] | None:
        try:
            with translated():
                session = service.session(job)
                task = session.braket_client.get_quantum_task(quantumTaskArn=job)
        except RefusedError as error:
            if error.code == "ResourceNotFoundException":  # A new task can take a moment to show.
                raise TransientError(str(error)) from None
            raise
        if task["status"] not in ("COMPLETED", "FAILED", "CANCELLED"):
            return None
        tags, ran = task["tags"], task.get("numSuccessfulShots")
        rows = int(tags[_ROWS_TAG])
        if task["status"] == "COMPLETED" or ran or (ran is None and rows > 1):
            measured = " ".join(tags[tag] for tag in sorted(tags) if tag.startswith(_MEASURED_TAG))
            if any(found := results.read(session, task, rows, list(map(int, measured.split())))):
                return found
        message = f"Braket reports it as {task['status']}. {task.get('failureReason') or ''}".strip()
        raise JobFailedError(message, billed=bool(ran) or task["status"] == "COMPLETED")

    def find(self, token: str) -> str | None:
        """Search cannot filter by tag, so this reads through the device's tasks."""
        filters = [{"name": "deviceArn", "operator": "EQUAL", "values": [self.arn]}]
        with translated():
            search = service.session(self.arn).braket_client.get_paginator("search_quantum_tasks")
            tasks = search.paginate(filters=filters, PaginationConfig={"PageSize": 100}).search(
                "quantumTasks"
            )
            return next(
                (t["quantumTaskArn"] for t in tasks if t.get("tags", {}).get(TOKEN_TAG) == token), None
            )

    def cancel(self, job: str) -> None:
        try:
            with translated():
                service.session(job).cancel_quantum_task(job)
        except RefusedError as error:
            if error.code != "ConflictException":  # It has already ended.
                raise

    def identity(self) -> dict[str, Any]:
        qubits = self.qubits and list(map(int, self.qubits))
        return {"device": self.arn, "qubits": qubits, "verbatim": bool(self._dialect)}

    def describe(self) -> dict[str, Any]:
        return {"amazon-braket-sdk": version("amazon-braket-sdk"), **self.identity()}


def _action(program: programs.Program, rows: int) -> openqasm.Program | openqasm.ProgramSet:
    if rows == 1:
        return openqasm.Program(source=program.source, inputs={k: v[0] for k, v in program.inputs.items()})
    each = openqasm.Program(source=program.source, inputs=program.inputs)
    return openqasm.ProgramSet(programs=[each] * (1 if program.inputs else rows))


def _dialect(device: AwsDevice) -> programs.Dialect:
    native = [name.lower() for name in device.properties.paradigm.nativeGateSet]
    dialect = programs.Dialect.of(native)
    if not dialect or "verbatim" not in device.properties.action[_PROGRAM].supportedPragmas:
        raise UnsupportedError(
            f"qkcore cannot write verbatim circuits for {device.name}, whose native gates are {native}. Set "
            "verbatim = false to use Braket's compiler, which may cancel the two halves of a circuit."
        )
    return dialect


def _gates(device: AwsDevice) -> frozenset[str]:
    supported = {name.lower() for name in device.properties.action[_PROGRAM].supportedOperations}
    gates = frozenset(name for name, kind in circuits.OPERATORS.items() if kind.__name__.lower() in supported)
    if not gates >= BASIS:
        raise UnsupportedError(f"{device.name} lacks one of ry, rz and cnot. Choose another device.")
    return gates


@lru_cache(maxsize=8)
def _chip(description: service.Description, qubits: tuple[int | str, ...] | None) -> chips.Router:
    device = description.device
    found = calibration.read(device)
    all_to_all = device.properties.paradigm.connectivity.fullyConnected
    return chips.Router(found, list(found.qubits) if qubits is None and all_to_all else qubits)
