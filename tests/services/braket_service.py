"""Amazon Braket and its S3 bucket on loopback, with made-up devices whose gates are ideal.

with braket_service() as service:
    kernel = qk.FidelityKernel(..., backend="braket.aws", backend_options={"device": "garnet"})
"""

import json
import os
import re
from functools import lru_cache

import numpy as np
from braket.circuits.translations import BRAKET_GATES
from services.faulty import FaultyService, Refusal, distribution

BUCKET, SECRET = "amazon-braket-loopback", "dummy-session-token"
_SERVICE = {"executionWindows": [], "shotsRange": [10, 20_000]}
_ERRORS = {
    400: "Validation",
    403: "AccessDenied",
    404: "ResourceNotFound",
    409: "Conflict",
    429: "Throttling",
}
_GRID = [(q, q + 1) for q in range(1, 13) if q % 4] + [(q, q + 4) for q in range(1, 9)]


def _schema(name, version="1", **fields):
    return {"braketSchemaHeader": {"name": f"braket.{name}", "version": version}, **fields}


def _figure(kind, fidelity, **fields):
    return {"fidelityType": {"name": kind}, "fidelity": fidelity, **fields}


def _device(schema, paradigm, most_executables=100, version="1", **fields):
    kind = "braket.ir.openqasm.program"
    operations = ["i", "x", "h", "rx", "ry", "rz", "phaseshift", "cnot", "cz", "zz"]
    action = {
        "supportedOperations": operations,
        "supportedPragmas": ["verbatim"],
        "supportedResultTypes": [{"name": "Probability"}],
    }
    actions = {kind: action}
    if most_executables:
        actions[f"{kind}_set"] = {"maximumExecutables": most_executables, "maximumTotalShots": 200_000}
    actions = {name: {"actionType": name, "version": ["1"], **action} for name, action in actions.items()}
    fields |= {"service": dict(_SERVICE), "action": actions, "paradigm": paradigm, "deviceParameters": {}}
    return _schema(f"device_schema.{schema}_device_capabilities", version, **fields)


def _paradigm(native, count, edges=()):
    graph = {str(q): [str(a + b - q) for a, b in edges if q in (a, b)] for edge in edges for q in edge}
    connectivity = {"fullyConnected": not edges, "connectivityGraph": graph}
    return {"qubitCount": count, "nativeGateSet": native, "connectivity": connectivity}


def _grid_figures():
    """Qubit 6 is poor."""
    qubits = {
        str(q): {
            "T1": {"value": 4e-5, "unit": "S"},
            "T2": {"value": 2e-5, "unit": "S"},
            "oneQubitFidelity": [
                _figure("SIMULTANEOUS_RANDOMIZED_BENCHMARKING", 0.999),
                _figure("READOUT", 0.98),
                _figure("READOUT_ERROR_0_TO_1", 0.01),
                _figure("READOUT_ERROR_1_TO_0", 0.03),
            ],
        }
        for q in range(1, 13)
    }
    pairs = {
        f"{a}-{b}": {"twoQubitGateFidelity": [_figure("RB", 0.9 if 6 in (a, b) else 0.99, gateName="CZ")]}
        for a, b in _GRID
    }
    return {"oneQubitProperties": qubits, "twoQubitProperties": pairs}


def devices():
    """Descriptions, by the end of the ARN."""
    ionq = {
        "fidelity": {"1Q": {"mean": 0.9998}, "2Q": {"mean": 0.994}, "spam": {"mean": 0.995}},
        "timing": {"T1": 100, "T2": 1, "1Q": 1e-4, "2Q": 9e-4},
    }
    figure = {"value": 99, "uncertainty": 0}
    aqt = dict.fromkeys(("mean_two_qubit_gate_fidelity", "t2_coherence_time_s", "t1_s"), figure)
    aqt |= {
        f"{step}_micros": 1
        for step in ("readout_time", "single_qubit_gate_duration", "two_qubit_gate_duration")
    }
    aqt |= {"single_qubit_gate_fidelity": {"0": figure}, "spam_fidelity_lower_bound": 99, "updated_at": 0}
    trap = {
        "oneQubitProperties": {"1": {"oneQubitFidelity": [{"fidelity": 0.999, "unit": "fraction"}]}},
        "readoutFidelity": [{"fidelity": 0.99, "unit": "fraction"}],
        "twoQubitGateFidelity": [{"fidelity": 0.98, "unit": "fraction"}],
        "T2": {"value": 150, "unit": "ms"},
    }
    grid = {"standardized": _grid_figures()}
    return {
        "sv1": _device("simulators.gate_model_simulator", {"qubitCount": 34}),
        "Garnet": _device("iqm.iqm", _paradigm(["cz", "prx"], 12, _GRID), **grid),
        "Cepheus-1-108Q": _device(
            "rigetti.rigetti", _paradigm(["rx", "rz", "cz"], 12, _GRID), 100, "2", **grid
        ),
        "Forte-1": _device("ionq.ionq", _paradigm(["GPI", "GPI2", "ZZ"], 8), 0, provider=ionq),
        "Aria-1": _device("ionq.ionq", _paradigm(["GPI", "GPI2", "MS"], 8), 0, provider=ionq),
        "Ibex-Q1": _device(
            "aqt.aqt", _paradigm(["prx", "xx", "rz"], 8), provider={"properties": aqt}, standardized=trap
        ),
    }


class BraketService(FaultyService):
    """The stages are describe, submit, job, reply, fetch, download and search. `misread` is by qubit."""

    def __init__(self):
        super().__init__()
        self.devices, self.files, self.misread = devices(), {}, {}

    def answer(self, method, path, request):
        _, route, *rest = path.split("/", 2)
        if route == "device":
            self.reach("describe")
            name, kind = path.rpartition("/")[2], "QPU" if "/qpu/" in path else "SIMULATOR"
            described = json.dumps(_found(self.devices, name))
            return {"deviceName": name, "deviceType": kind, "deviceCapabilities": described}
        if route == BUCKET:
            self.reach("download")
            return _found(self.files, rest[0], "NoSuchKey")
        if route == "quantum-tasks":
            self.reach("search")
            start = int(request.get("nextToken", 0))
            more = {"nextToken": str(start + 2)} if start + 2 < len(self.jobs) else {}
            return {"quantumTasks": list(self.jobs.values())[start : start + 2], **more}
        if method == "POST":
            return {"quantumTaskArn": self._create(request)}
        task = _found(self.jobs, rest[0].removesuffix("/cancel"))
        if method == "GET":
            self.reach("fetch")
            return task
        if task["status"] != "QUEUED":
            raise Refusal(409, "The task has ended.")
        task["status"] = "CANCELLED"
        return {"quantumTaskArn": task["quantumTaskArn"], "cancellationStatus": "CANCELLED"}

    def refusal(self, status, message, headers):
        if message == "NoSuchKey":
            return {}, "<Error><Code>NoSuchKey</Code><Message>No such key.</Message></Error>"
        quoted = f"{message} {headers['X-Amz-Security-Token']}" if status == 403 else message
        kind = _ERRORS.get(status, "InternalService")
        return {"x-amzn-ErrorType": f"{kind}Exception"}, json.dumps({"message": quoted})

    def _create(self, request):
        self.reach("submit")
        for arn, task in self.jobs.items():
            if task["clientToken"] == request["clientToken"]:
                return arn
        device, action = self.devices[request["deviceArn"].rpartition("/")[2]], json.loads(request["action"])
        programs = [
            (p["source"], _rows(p["inputs"], "programs" in action)) for p in action.get("programs", [action])
        ]
        count = sum(len(rows) for _, rows in programs)
        shots, (low, high) = request["shots"] // count, device["service"]["shotsRange"]
        _require(low <= shots <= high and not request["shots"] % count, "The shots are out of range.")
        if "programs" in action:
            limits = device["action"].get("braket.ir.openqasm.program_set")
            _require(limits and count <= limits["maximumExecutables"], "There are too many executables.")
            _require(request["shots"] <= limits["maximumTotalShots"], "There are too many shots.")
        outcomes = [[self._run(device, source, row, shots) for row in rows] for source, rows in programs]
        fault, folder = self.reach("job"), f"{request['outputS3KeyPrefix']}/{len(self.jobs)}"
        ran = 0 if fault in ("fail", "queue") else count - (fault == "partial")
        if ran:
            self._store(folder, outcomes, "programs" in action, fault == "partial")
        region = request["deviceArn"].split(":")[3] or "us-east-1"
        arn = f"arn:aws:braket:{region}:000000000000:quantum-task/{len(self.jobs)}"
        status = {"fail": "FAILED", "partial": "FAILED", "queue": "QUEUED"}.get(fault, "COMPLETED")
        self.jobs[arn] = request | {"quantumTaskArn": arn, "status": status, "outputS3Directory": folder}
        self.jobs[arn] |= {
            "numSuccessfulShots": ran * shots,
            "failureReason": fault and "the fridge warmed up",
        }
        self.billed += ran * shots
        self.reach("reply")
        return arn

    def _run(self, device, source, inputs, shots):
        """The qubits come back in falling order, and from ion traps as probabilities."""
        gates, measured = _parse(source)
        paradigm = device["paradigm"]
        allowed = device["action"]["braket.ir.openqasm.program"]["supportedOperations"]
        if "verbatim" in source:
            allowed, graph = (
                map(str.lower, paradigm["nativeGateSet"]),
                paradigm["connectivity"]["connectivityGraph"],
            )
            pairs = (qubits for _, _, qubits in gates if len(qubits) == 2)
            _require(
                not graph or all(str(b) in graph[str(a)] for a, b in pairs), "The qubits are not coupled."
            )
            turns = (float(angles[0]) / (np.pi / 2) for name, angles, _ in gates if name == "rx")
            _require(all(np.isclose(turn, round(turn)) for turn in turns), "rx takes multiples of π/2.")
        _require({name for name, _, _ in gates} <= set(allowed), "A gate is not supported.")
        qubits = sorted({q for _, _, on in gates for q in on}, reverse=True)
        _require(set(measured) == set(qubits), "Exactly the qubits in use must be measured.")
        matrices = (
            (_matrix(name, *(float(inputs.get(a, a)) for a in angles)), list(map(qubits.index, on)))
            for name, angles, on in gates
        )
        states = self.rng.choice(2 ** len(qubits), shots, p=distribution(len(qubits), matrices))
        bits = states[:, None] >> np.arange(len(qubits))[::-1] & 1
        bits ^= self.rng.random(bits.shape) < [self.misread.get(q, 0) for q in qubits]
        if "provider" not in device:
            return {"measuredQubits": qubits, "measurements": bits.tolist()}
        seen = zip(*np.unique(bits, axis=0, return_counts=True), strict=True)
        shares = {"".join(map(str, row)): n / shots for row, n in seen}
        return {"measuredQubits": qubits, "measurementProbabilities": shares}

    def _store(self, folder, outcomes, is_set, first_fails):
        if not is_set:
            self.files[f"{folder}/results.json"] = _schema(
                "task_result.gate_model_task_result", **outcomes[0][0]
            )
            return
        names = [f"programs/{p}/results.json" for p in range(len(outcomes))]
        self.files[f"{folder}/results.json"] = _schema(
            "task_result.program_set_task_result", programResults=names
        )
        for p, rows in enumerate(outcomes):
            parts = [f"executables/{i}.json" for i in range(len(rows))]
            self.files[f"{folder}/{names[p]}"] = _schema(
                "task_result.program_result", executableResults=parts
            )
            for i, outcome in enumerate(rows):
                failure = {
                    "failureMetadata": {"failureReason": "drift", "retryable": True, "category": "DEVICE"}
                }
                stored = failure if first_fails and p == i == 0 else outcome
                self.files[f"{folder}/programs/{p}/{parts[i]}"] = {"inputsIndex": i, **stored}


def _require(condition, message):
    if not condition:
        raise Refusal(400, message)


def _found(table, key, message="It does not exist."):
    if key not in table:
        raise Refusal(404, message)
    return table[key]


def _rows(inputs, listed):
    if not listed or not inputs:
        return [inputs or {}]
    return [dict(zip(inputs, row, strict=True)) for row in zip(*inputs.values(), strict=True)]


@lru_cache
def _parse(source):
    """Braket's own parser takes a second for each of these programs."""

    def numbers(text):
        return [int(number) for number in re.findall(r"\d+", text)]

    lines = re.findall(r"^(\w+)(?:\((.*)\))? ((?:\$|q\[).*);$", source, re.MULTILINE)
    gates = [(name, angles.split(", ") if angles else [], numbers(on)) for name, angles, on in lines]
    return gates, numbers(" ".join(re.findall("measure (.*)", source)))


@lru_cache(maxsize=4096)
def _matrix(name, *angles):
    return BRAKET_GATES[name](*angles).to_matrix()


def braket_service():
    """A context in which the AWS SDK, also in child processes, reaches a new `BraketService` alone."""
    return BraketService().serving(
        ("AWS_", "AMZN_", "BRAKET_"),
        lambda url: {
            "AWS_ENDPOINT_URL": url,
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_SESSION_TOKEN": SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AMZN_BRAKET_OUT_S3_BUCKET": BUCKET,
        },
    )
