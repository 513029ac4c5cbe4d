"""A JSON service on loopback that fails on cue."""

import json
import os
import threading
from collections import Counter
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch
from urllib.parse import parse_qsl, unquote, urlsplit

import numpy as np

from qkcore.testing.reference import apply


class Refusal(Exception):
    """Raise it with a status and a message to answer with an error."""


class FaultyService:
    """`faults` maps a stage and the number of its call, such as ("submit", 2), to what goes wrong then.

    Before any stage: "throttle", "drop", "error" or "deny". At "reply", which follows a new job: "drop", or
    a function to call first. At "job": "fail", "partial" or "queue".
    """

    def __init__(self):
        self.faults, self.calls, self.jobs, self.billed = {}, Counter(), {}, 0
        self.rng, self.lock = np.random.default_rng(0), threading.Lock()

    def reach(self, stage):
        self.calls[stage] += 1
        fault = self.faults.get((stage, self.calls[stage]))
        if callable(fault):
            fault()
        if fault == "drop" or callable(fault):
            raise ConnectionError
        if status := {"throttle": 429, "error": 500, "deny": 403}.get(fault):
            raise Refusal(status, fault)
        return fault

    @contextmanager
    def serving(self, prefixes, environment):
        """Serve, with the variables that start with `prefixes` replaced by `environment(url)`."""
        server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        server.service = self
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        kept = {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}
        ours = environment(f"http://127.0.0.1:{server.server_port}") | {"no_proxy": "127.0.0.1"}
        try:
            with patch.dict(os.environ, kept | ours, clear=True):
                yield self
        finally:
            server.shutdown()
            server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        service, url = self.server.service, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        try:
            with service.lock:
                reply = service.answer(self.command, unquote(url.path), dict(parse_qsl(url.query)) | body)
            status, headers, text = 200, {}, json.dumps(reply)
        except Refusal as refusal:
            status = refusal.args[0]
            headers, text = service.refusal(*refusal.args, self.headers)
        except ConnectionError:
            return
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(text.encode())}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    do_GET = do_POST = do_PUT = serve

    def log_message(self, *args):
        pass


def distribution(n_qubits, gates):
    """The probabilities after (matrix, qubits) pairs, with qubit 0 as the highest bit."""
    state = np.eye(1, 2**n_qubits, dtype=complex).reshape((2,) * n_qubits)
    for matrix, qubits in gates:
        state = apply(state, matrix, qubits)
    return abs(state.ravel()) ** 2
