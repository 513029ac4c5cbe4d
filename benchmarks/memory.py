"""The peak memory of a whole process, for a job whose states alone would take 8.4 GB. Linux only."""

import json
from collections.abc import Iterator

import numpy as np

import qkcore as qk
from benchmarks.harness import Row, benchmark, difference, python, table
from benchmarks.script import run_script

_STEP = 250
# Unlike ru_maxrss, VmHWM does not carry over the peak of the parent.
_JOB = f"""
import re, qkcore as qk
from benchmarks.harness import table
K = qk.FidelityKernel(qk.maps.ZZ(reps=1), progress=False)(table(2000, 18))
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
print([peak, K[::{_STEP}, ::{_STEP}].tolist()])
"""


@benchmark
def memory() -> Iterator[Row]:
    peak, sample = json.loads(python("-c", _JOB))
    _, theirs = run_script(qk.maps.ZZ(reps=1).circuit(18), table(2000, 18)[::_STEP])
    error = difference(np.array(sample), theirs.result)
    yield Row(
        "Peak memory, ZZ full, 18 qubits, 2,000 rows", "limit", peak / 1e9, 4, 1, error=error, unit="GB"
    )
