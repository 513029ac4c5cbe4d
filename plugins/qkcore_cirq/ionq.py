"""IonQ's devices and simulator, through cirq-ionq."""

import re
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any
from zlib import crc32

import numpy as np
from cirq_ionq import SerializedProgram

from qkcore import chips
from qkcore.backend import Backend, Capabilities, Counts, Op, Template
from qkcore.errors import InputError, JobFailedError, check_count
from qkcore_cirq.ionq_client import Client, RefusedError

_IDEAL_QUBITS, _QUBITS = 29, {"aria": 25, "forte": 36}


class IonQBackend(Backend):
    """`device` is "ionq.qpu.NAME", "ionq.simulator", or "ionq.simulator.NAME" with that device's noise.

    Circuits go out in native gates, which IonQ's compiler leaves alone.
    """

    def __init__(self, device: str, max_batch: int = 100) -> None:
        found = re.fullmatch(r"ionq\.(?:simulator|(qpu|simulator)\.((aria|forte)[\w-]+))", device)
        if not found:
            raise InputError(
                f"Unknown IonQ device {device!r}. Name an Aria or Forte system, as in 'ionq.qpu.forte-1' or "
                "'ionq.simulator.forte-1', or 'ionq.simulator'."
            )
        self.device, (kind, system, family) = device, found.groups()
        self._target = f"qpu.{system}" if kind == "qpu" else "simulator"
        self._noise = {"model": system} if kind == "simulator" else {}
        self._entangler = "rzz" if family == "forte" else "rxx"
        self.capabilities = Capabilities(
            chips.GATES,
            max_qubits=_QUBITS.get(family, _IDEAL_QUBITS),
            max_batch=check_count("max_batch", max_batch),
            shot_range=(1, 1_000_000),
            own_noise=device if system else None,
            billed=True,
        )

    def submit(self, template: Template, angles: np.ndarray, shots: int, token: str) -> str:
        n = template.n_qubits
        placed = chips.Placed(tuple(range(n)), tuple(op for op in template.ops if isinstance(op, Op)))
        pulses = chips.pulses(chips.merge_runs(placed, chips.CZ_FROM[self._entangler]), n, angles, True)
        by_pulse = [_gates(pulse, len(angles)) for pulse in pulses]
        rows = [list(gates) for gates in zip(*by_pulse, strict=True)]
        named = [{"name": f"{token}-{row}", "circuit": gates} for row, gates in enumerate(rows)]
        many = len(rows) > 1
        program = SerializedProgram(
            input={"gateset": "native", "qubits": n}
            | ({"circuits": named} if many else {"circuit": rows[0]}),
            settings={},
            metadata={"measured": " ".join(map(str, template.measured)), "rows": str(len(rows))},
            compilation={},
            # Debiasing, on by default, would spread the shots over other qubits and other gates.
            error_mitigation={} if self._target == "simulator" else {"debiasing": False},
            noise=self._noise,
            dry_run=False,
        )
        try:
            return Client().create_job(program, shots, self._target, token, batch_mode=many)["id"]
        except RefusedError as error:
            raise JobFailedError(str(error)) from None

    def fetch(self, job: str) -> list[Counts | None] | None:
        client = Client()
        record = client.get(f"jobs/{job}")
        if record["status"] not in ("completed", "failed", "canceled"):
            return None
        histograms = _histograms(client, record)
        if not any(histograms):
            reason = (record.get("failure") or {}).get("message") or (record.get("failure") or {}).get(
                "error"
            )
            ran = bool(record.get("started_at")) and self._target != "simulator"
            raise JobFailedError(f"IonQ reports it as {record['status']}. {reason or ''}".strip(), billed=ran)
        # The ideal simulator ignores shots, and returns exact probabilities.
        rng = None if self.capabilities.own_noise else np.random.default_rng(crc32(job.encode()))
        return [
            _counts(histogram, record["metadata"], rng) if histogram else None for histogram in histograms
        ]

    def find(self, token: str) -> str | None:
        jobs = Client().jobs()
        return next((j["id"] for j in jobs if j.get("name") == token and not j.get("parent_job_id")), None)

    def cancel(self, job: str) -> None:
        Client().cancel_job(job)

    def identity(self) -> dict[str, Any]:
        return {"device": self.device}

    def describe(self) -> dict[str, Any]:
        return {"cirq-ionq": version("cirq-ionq")}


def _gates(pulse: chips.Pulse, rows: int) -> list[dict[str, Any]]:
    """The pulse in each row, in turns. cirq-ionq's serializer would call the `angle` of zz `phase`."""
    if not pulse.axes:
        return [{"gate": "zz", "targets": pulse.qubits, "angle": 0.25}] * rows
    turns = (np.column_stack([np.broadcast_to(axis, rows) for axis in pulse.axes]) / (2 * np.pi)).tolist()
    if len(pulse.qubits) == 2:
        return [{"gate": "ms", "targets": pulse.qubits, "phases": row, "angle": 0.25} for row in turns]
    return [{"gate": "gpi2", "target": pulse.qubits[0], "phase": phase} for (phase,) in turns]


def _histograms(client: Client, record: Mapping[str, Any]) -> list[Mapping[str, float] | None]:
    """Each row's probabilities. Circuits of a job that stopped may have finished, as its child jobs."""
    rows, results = int(record["metadata"]["rows"]), f"jobs/{record['id']}/results/probabilities"
    if record["status"] == "completed":
        whole = [client.get(results)] if rows == 1 else list(client.get(f"{results}/aggregated").values())
        if len(whole) == rows:
            return whole
    children = (client.get(f"jobs/{child}") for child in record.get("child_job_ids") or ())
    done = {child.get("name"): child["id"] for child in children if child["status"] == "completed"}
    ids = (done.get(f"{record['name']}-{row}") for row in range(rows))
    return [client.get(f"jobs/{child}/results/probabilities") if child else None for child in ids]


def _counts(
    histogram: Mapping[str, float], metadata: Mapping[str, str], rng: np.random.Generator | None
) -> Counts:
    """IonQ reads every qubit, and numbers a state with qubit 0 as its lowest bit."""
    shots, measured = int(metadata["shots"]), list(map(int, metadata["measured"].split()))
    shares = np.array(list(histogram.values()), float)
    tallies = rng.multinomial(shots, shares / shares.sum()) if rng else np.rint(shots * shares)
    counts: Counts = {}
    for state, tally in zip(histogram, tallies, strict=True):
        bits = "".join(str(int(state) >> qubit & 1) for qubit in measured)
        counts[bits] = counts.get(bits, 0) + int(tally)
    return counts
