"""IBM's service on loopback, for the real Runtime client. Its devices are noiseless copies of fake ones."""

import json
import os
import threading
import time
import uuid
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import patch
from urllib.parse import parse_qs, urlsplit

import jwt
import numpy as np
import rustworkx
from ibm_quantum_schemas.common import CompressedTensorModel
from ibm_quantum_schemas.executor.version_2_0 import QuantumProgramResultModel
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector
from qiskit_ibm_runtime import fake_provider
from qiskit_ibm_runtime.fake_provider.executor.broadcast_sample import broadcast_sample
from qiskit_ibm_runtime.quantum_program.params_converters import QUANTUM_PROGRAM_PARAMS_CONVERTERS

API_KEY = "dummy-key-for-loopback"
CRN = "crn:v1:bluemix:public:quantum-computing:us-east:a/0:0::"
DEVICES = {"ibm_manila": fake_provider.FakeManilaV2, "ibm_torino": fake_provider.FakeTorino}
_ROOT = "/experimental"  # The client takes a URL with this word as it is, and derives a host from any other.


@contextmanager
def ibm_service():
    """Start a service, and point every URL and credential of the client at it."""
    service = Service()
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.service, url = service, f"http://127.0.0.1:{server.server_port}"
        environment = {
            "QISKIT_IBM_CHANNEL": "ibm_quantum_platform",
            "QISKIT_IBM_TOKEN": API_KEY,
            "QISKIT_IBM_INSTANCE": CRN,
            "QISKIT_IBM_URL": url + _ROOT,
            "IAM_URL": url,
            "IBM_CREDENTIALS_FILE": os.devnull,
            "GLOBAL_SEARCH_URL": url,
            "GLOBAL_CATALOG_URL": f"{url}/catalog",
            "USAGE_DATA_OPT_OUT": "True",
            "no_proxy": "127.0.0.1",
        }
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            with patch.dict(os.environ, environment):
                yield service
        finally:
            server.shutdown()


class Service:
    """`faults` maps (stage, the number of that request) to an HTTP status, "drop", or a function to call.

    "submit" comes before a job is made and "reply" after; the others are "find", "status" and "results".
    At "submit", "fail" and "overrun" fail the job, without or with a charge, and "queue" leaves it waiting.
    """

    def __init__(self):
        self.reset()

    def reset(self):
        self.faults, self.calls, self.jobs, self.batches = {}, Counter(), {}, {}

    def billed(self):
        """The shots that were run."""
        return sum(job["shots"] for job in self.jobs.values() if job["state"]["status"] == "Completed")

    def answer(self, method, path, query, body):
        match method, *path.removeprefix(_ROOT).strip("/").split("/"):
            case "POST", "identity", "token":
                times = {"iat": int(time.time()), "exp": int(time.time()) + 3600}
                return {"access_token": jwt.encode(times, 32 * "k")}
            case "POST", "v3", "resources", "search":
                instance = {"crn": CRN, "name": "test", "service_plan_unique_id": "plan", "tags": []}
                return {"items": [instance | {"doc": {"extensions": {"allocation": 1}}}]}
            case ("GET", "catalog", _) | ("GET", "instances", "usage"):
                return {}
            case "GET", "backends":
                return {"devices": [{"name": name} for name in DEVICES]}
            case "GET", "backends", _, "status":
                return {"state": True, "status": "active"}
            case "GET", "backends", name, part:
                kind = DEVICES[name]
                file = kind.conf_filename if part == "configuration" else kind.props_filename
                return json.loads(Path(kind.dirname, file).read_text()) | {"backend_name": name}
            case "POST", "sessions":
                self.batches[batch := uuid.uuid4().hex] = json.loads(body)
                return {"id": batch}
            case "PATCH", "sessions", batch:
                self.batches[batch] |= json.loads(body)
                return {}
            case "POST", "jobs":
                return self._submit(json.loads(body))
            case "GET", "jobs":
                self._reach("find")
                found = [_public(job) for job in self.jobs.values() if set(query["tags"]) <= set(job["tags"])]
                return {"jobs": found, "count": len(found)}
            case method, "jobs", name, *rest if name in self.jobs:
                return self._about(self.jobs[name], *rest)
        raise _Fault(404)

    def _reach(self, stage):
        self.calls[stage] += 1
        fault = self.faults.get((stage, self.calls[stage]))
        if callable(fault):
            fault()
        if callable(fault) or fault == "drop" or isinstance(fault, int):
            raise _Fault(fault)
        return fault

    def _submit(self, request):
        fate, converter = self._reach("submit"), QUANTUM_PROGRAM_PARAMS_CONVERTERS["v2.0"]
        params = converter.model.model_validate(request.pop("params"))
        program, _ = converter.decoder(params)
        states = {
            None: {"status": "Completed"},
            "queue": {"status": "Queued"},
            "fail": {"status": "Failed", "reason": "The fridge warmed up", "reason_code": 1517},
            "overrun": {"status": "Cancelled", "reason": "Ran too long", "reason_code": 1305},
        }
        job = request | {
            "id": uuid.uuid4().hex,
            "program": {"id": request["program_id"]},
            "state": states[fate],
            "seconds": int(fate in (None, "overrun")),
            "shots": program.shots * sum(item.size() for item in program.items),
            "circuits": [item.circuit for item in program.items],
            "result": _result(program, params.quantum_program),
        }
        self.jobs[job["id"]] = job
        self._reach("reply")
        return _public(job)

    def _about(self, job, part="status"):
        self._reach(part)
        if part == "cancel":
            if job["state"]["status"] != "Queued":
                raise _Fault(409)
            job["state"] = {"status": "Cancelled"}
        if part == "metrics":
            return {"usage": {"status": "complete", "qpu_charge_time_seconds": job["seconds"]}}
        if part == "results":
            return job["result"] if job["state"]["status"] == "Completed" else {}
        return _public(job)


def _public(job):
    return {key: job[key] for key in ("id", "backend", "program", "state", "tags")}


class _Fault(Exception):
    pass


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            status, reply = 200, self.server.service.answer(self.command, url.path, parse_qs(url.query), body)
        except _Fault as fault:
            # A careless error page, which repeats the credentials.
            status, reply = fault.args[0], {"errors": [f"No: {API_KEY} {self.headers['Authorization']}"]}
            if not isinstance(status, int):
                return
        data = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = respond

    def log_message(self, *args):
        pass


def _result(program, model):
    rng, data = np.random.default_rng(), []
    for item in program.items:
        if hasattr(item, "samplex"):
            item.samplex.finalize()
            arrays = broadcast_sample(item.samplex, item.samplex_arguments, item.shape, rng)
            values = arrays.pop("parameter_values")
        else:
            arrays, values = {}, item.circuit_arguments
        bits = np.empty((*item.shape, program.shots, item.circuit.num_clbits), bool)
        for part, reads in _independent_parts(item.circuit):
            for place in np.ndindex(item.shape):
                angles = dict(zip(item.circuit.parameters, values[place].tolist(), strict=True))
                state = Statevector(part.assign_parameters(angles, strict=False))
                drawn = rng.choice(state.dim, program.shots, p=state.probabilities())
                for qubit, clbit in reads:
                    bits[place][:, clbit] = drawn >> qubit & 1
        for register in item.circuit.cregs:
            arrays[register.name] = bits[..., [item.circuit.find_bit(bit).index for bit in register]]
        results = {name: CompressedTensorModel.from_numpy(array) for name, array in arrays.items()}
        data.append({"results": results, "metadata": {}})
    return QuantumProgramResultModel(
        data=data,
        metadata={"chunk_timing": []},
        passthrough_data=model.passthrough_data,
        semantic_role=model.semantic_role,
    ).model_dump(mode="json")


def _independent_parts(circuit):
    """Each set of qubits that gates join, as a small circuit and its (qubit, classical bit) readings."""
    steps = [
        (step, [circuit.find_bit(q).index for q in step.qubits])
        for step in circuit.data
        if step.name not in ("barrier", "delay")
    ]
    graph = rustworkx.PyGraph()
    graph.add_nodes_from(range(circuit.num_qubits))
    graph.add_edges_from_no_data([tuple(qubits) for _, qubits in steps if len(qubits) == 2])
    read = {qubits[0] for step, qubits in steps if step.name == "measure"}
    for group in (sorted(group) for group in rustworkx.connected_components(graph) if group & read):
        part, reads = QuantumCircuit(len(group)), []
        for step, qubits in steps:
            if qubits[0] in group and step.name == "measure":
                reads.append((group.index(qubits[0]), circuit.find_bit(step.clbits[0]).index))
            elif qubits[0] in group:
                part.append(step.operation, [group.index(q) for q in qubits])
        yield part, reads
