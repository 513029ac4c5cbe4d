"""A billed backend whose remote service is a folder, so that its jobs outlive a killed client."""

import json
import os
import signal
import uuid
from pathlib import Path

import numpy as np
from backends import draw

from qkcore.backend import Backend, Capabilities
from qkcore.errors import JobFailedError, ThrottledError, TransientError


def die():
    os.kill(os.getpid(), signal.SIGKILL)


class Remote(Backend):
    """`faults` maps (stage, the number of that call) to what goes wrong then."""

    def __init__(self, folder, faults=None, lookup="find", **limits):
        self.folder, self.faults, self.lookup, self.calls = Path(folder), faults or {}, lookup, []
        lifetime = 3600 if lookup == "token" else 0
        self.capabilities = Capabilities(
            None, billed=True, token_lifetime=lifetime, **{"max_batch": 4} | limits
        )

    def identity(self):
        return {}

    def supports(self, method):
        return super().supports(method) and (method != "find" or self.lookup == "find")

    def jobs(self):
        return [json.loads(path.read_text()) for path in self.folder.glob("*.job")]

    def billed(self):
        return sum(sum(counts.values()) for job in self.jobs() for counts in job["counts"] or [] if counts)

    def _reach(self, stage):
        self.calls.append(stage)
        fault = self.faults.get((stage, self.calls.count(stage)))
        if fault == "kill":
            die()
        if fault in ("throttle", "drop", "refuse"):
            raise {"throttle": ThrottledError, "drop": TransientError, "refuse": JobFailedError}[fault](fault)
        return fault

    def submit(self, template, angles, shots, token):
        fault = self._reach("submit")
        if self.lookup == "token" and (job := self.find(token)):
            return job
        seeds = np.random.default_rng().integers(2**31, size=len(angles))
        counts = [{s: int(n) for s, n in c.items()} for c in draw(template, angles, shots, seeds)]
        counts = {"fail": None, "partial": [None, *counts[1:]]}.get(fault, counts)
        job = uuid.uuid4().hex
        (self.folder / job).write_text(json.dumps({"id": job, "token": token, "counts": counts}))
        (self.folder / job).rename(self.folder / f"{job}.job")
        self._reach("reply")
        return job

    def fetch(self, job):
        if self._reach("fetch") == "queued":
            return None
        if (counts := json.loads((self.folder / f"{job}.job").read_text())["counts"]) is None:
            raise JobFailedError("the fridge warmed up")
        self._reach("fetched")
        return counts

    def find(self, token):
        return next((job["id"] for job in self.jobs() if job["token"] == token), None)

    def cancel(self, job):
        (self.folder / f"{job}.job").write_text(json.dumps({"id": job, "token": "", "counts": None}))
