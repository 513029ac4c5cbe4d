"""IonQ's API v0.4 on loopback, with ideal gates.

with ionq_service() as service:
    kernel = qk.FidelityKernel(..., backend="cirq", backend_options={"device": "ionq.qpu.forte-1"})
"""

import json
import uuid

import cirq
import cirq_ionq
from services.faulty import FaultyService, Refusal, distribution

SECRET = "dummy-api-key"


class IonQService(FaultyService):
    """The stages are submit, job, reply, fetch, download and search. Nothing marks a repeated submission."""

    def __init__(self):
        super().__init__()
        self.children, self.histograms = {}, {}

    def answer(self, method, path, request):
        name, *rest = path.removeprefix("/v0.4/jobs").strip("/").split("/")
        if method == "POST":
            return {"id": self._create(request), "status": "submitted"}
        if not name:
            self.reach("search")
            start = int(request.get("next", 0))
            jobs = [*self.children.values(), *self.jobs.values()]
            return {"jobs": jobs[start : start + 5], "next": str(start + 5) if jobs[start + 5 :] else None}
        if not (job := (self.jobs | self.children).get(name)):
            raise Refusal(404, "There is no such job.")
        if method == "PUT":
            job["status"] = "canceled" if job["status"] == "ready" else job["status"]
        if method == "PUT" or not rest:
            self.reach("fetch")
            return job
        self.reach("download")
        if job["status"] != "completed" or (rest[-1] == "aggregated") != bool(job.get("child_job_ids")):
            raise Refusal(404, "There are no such results.")
        return self.histograms.get(name) or {child: self.histograms[child] for child in job["child_job_ids"]}

    def refusal(self, status, message, headers):
        return {}, json.dumps(
            {"message": f"{message} {headers['Authorization']}" if status == 403 else message}
        )

    def _create(self, request):
        self.reach("submit")
        given, shots = request["input"], int(request["shots"])
        many = request["type"] == "ionq.multi-circuit.v1"
        circuits = given["circuits"] if many else [given]
        histograms = [self._run(request, circuit["circuit"], shots) for circuit in circuits]
        fault, name = self.reach("job"), str(uuid.uuid4())
        status = {"fail": "failed", "partial": "failed", "queue": "ready"}.get(fault, "completed")
        failure = {"code": "InternalError", "message": "the fridge warmed up"} if status == "failed" else None
        job = self.jobs[name] = request | {"id": name, "status": status, "failure": failure}
        job["child_job_ids"] = [str(uuid.uuid4()) for _ in circuits] if many else None
        for i, child in enumerate(job["child_job_ids"] or [name]):
            ran = status == "completed" or (fault == "partial" and i > 0)
            if ran:
                self.histograms[child] = histograms[i]
                self.billed += shots
            if many:
                record = {"id": child, "name": circuits[i].get("name"), "parent_job_id": name}
                self.children[child] = record | {"status": "completed" if ran else status}
        self.reach("reply")
        return name

    def _run(self, request, gates, shots):
        n, system = request["input"]["qubits"], request.get("noise", {}).get("model", request["backend"])
        native = {"gpi", "gpi2", "zz" if "forte" in system else "ms"}
        if request["input"]["gateset"] != "native" or not {gate["gate"] for gate in gates} <= native:
            raise Refusal(400, "A gate is not native.")
        steps = ((_matrix(g), [n - 1 - q for q in g.get("targets") or [g["target"]]]) for g in gates)
        shares = distribution(n, steps)
        if system != "simulator":
            shares = self.rng.multinomial(shots, shares / shares.sum()) / shots
        return {str(state): share for state, share in enumerate(shares) if share > 1e-12}


def _matrix(gate):
    if not all(-1 <= phase <= 1 for phase in gate.get("phases", [gate.get("phase", 0)])):
        raise Refusal(400, "A phase is out of range.")
    if gate["gate"] == "zz":
        return cirq.unitary(cirq_ionq.ZZGate(theta=gate["angle"]))
    if gate["gate"] == "ms":
        return cirq.unitary(
            cirq_ionq.MSGate(phi0=gate["phases"][0], phi1=gate["phases"][1], theta=gate["angle"])
        )
    return cirq.unitary(
        {"gpi": cirq_ionq.GPIGate, "gpi2": cirq_ionq.GPI2Gate}[gate["gate"]](phi=gate["phase"])
    )


def ionq_service():
    """A context in which cirq-ionq, also in child processes, reaches a new `IonQService` alone."""
    return IonQService().serving(
        ("IONQ_", "CIRQ_IONQ_"), lambda url: {"IONQ_REMOTE_HOST": url, "IONQ_API_KEY": SECRET}
    )
