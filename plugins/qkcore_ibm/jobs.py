"""Jobs on IBM's service: one request for each submission, and everything else from a job's id or tag."""

import time
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from qiskit_ibm_runtime import Batch, RuntimeJobV2
from qiskit_ibm_runtime.exceptions import RuntimeInvalidStateError

from qkcore.backend import Counts
from qkcore.errors import BackendError, JobFailedError, TransientError
from qkcore_ibm.compiler import Compiled
from qkcore_ibm.sampling import Sampling, tallies
from qkcore_ibm.service import login

SETTLE_SECONDS = (2.0, 8.0, 20.0)
"""The waits before looking again for a job whose submission may still be under way."""


@dataclass
class Jobs:
    account: str | None
    instance: str | None
    batched: bool
    _batch: Batch | None = None

    def submit(
        self, compiled: Compiled, sampling: Sampling, angles: np.ndarray, shots: int, token: str
    ) -> str:
        user, backend = login(self.account, self.instance), compiled.parts[0].region.device.backend
        circuits = -(-len(angles) // len(compiled.parts))
        # Spare regions of the last circuit repeat rows, and `fetch` drops them.
        values = np.resize(angles, (circuits, len(compiled.parts) * angles.shape[1]))[:, compiled.columns]
        circuit = compiled.circuit.copy()
        circuit.metadata = {"rows": len(angles)}
        user.forbid_retries()
        with user.faults("submit a job", refusal=JobFailedError):
            if self.batched and self._batch is None:
                self._batch = Batch(backend)
            tags = {"job_tags": ["qkcore", token]}
            return sampling.start(self._batch or backend, circuit, values, shots, environment=tags).job_id()

    def fetch(self, job_id: str) -> list[Counts] | None:
        user = login(self.account, self.instance)
        if self._batch is not None:
            batch, self._batch = self._batch, None
            # Its jobs still run. If this fails, the service closes the batch once it is idle.
            with suppress(BackendError), user.faults("close a batch"):
                batch.close()
        with user.faults(f"fetch the job {job_id}"):
            job = user.service.job(job_id)
            status = job.status()
            if status in ("ERROR", "CANCELLED"):
                reason = job.error_message() or "It was cancelled."
                raise JobFailedError(user.redact(reason), billed=_may_be_billed(job))
            if status != "DONE":
                return None
            result = job.result()
        if result is None:
            raise TransientError(f"IBM has no result yet for the finished job {job_id}. Run again later.")
        return tallies(result)[: result[0].metadata["circuit_metadata"].get("rows")]

    def find(self, token: str) -> str | None:
        for wait in (0, *SETTLE_SECONDS):
            time.sleep(wait)
            if job_id := login(self.account, self.instance).tagged(token):
                return job_id
        return None

    def cancel(self, job_id: str) -> None:
        user = login(self.account, self.instance)
        with user.faults(f"cancel the job {job_id}"), suppress(RuntimeInvalidStateError):  # It had ended.
            user.service.job(job_id).cancel()


def _may_be_billed(job: RuntimeJobV2) -> bool:
    usage = job.metrics().get("usage", {})
    return usage.get("status", "pending") == "pending" or usage.get("qpu_charge_time_seconds") != 0
