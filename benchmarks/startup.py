"""Whole new processes."""

import json
import subprocess
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Row, benchmark, difference, python, timed

_DATA = "import numpy as np; X = np.random.default_rng(0).uniform(0, 1, (50, 4))\n"
_OURS = "import qkcore as qk; print(qk.FidelityKernel(qk.maps.ZZ())(X).tolist())"
_QISKIT_ML = """
from qiskit.circuit.library import zz_feature_map
from qiskit_machine_learning.kernels import FidelityStatevectorKernel
print(FidelityStatevectorKernel(feature_map=zz_feature_map(4)).evaluate(X).tolist())
"""


@benchmark
def startup() -> Iterator[Row]:
    ours, theirs = (timed(lambda code=code: python("-c", _DATA + code), 3) for code in (_OURS, _QISKIT_ML))
    error = difference(json.loads(ours.result), json.loads(theirs.result))
    work = "New process: import, then 4 qubits by 50 rows"
    yield Row(work, "Qiskit ML", ours.seconds, theirs.seconds, 1, ours.first, error)

    command = [Path(sysconfig.get_path("scripts")) / "qkcore", "--help"]
    ours = timed(lambda: subprocess.run(command, check=True, capture_output=True), 1)
    theirs = timed(lambda: python("-c", "import qiskit"), 1)
    yield Row("qkcore --help", "import qiskit", ours.seconds, theirs.seconds, 1, ours.first)
