"""Random gate lists with no structure to find, beside the script."""

from collections.abc import Iterator

import numpy as np

import qkcore as qk
from benchmarks.harness import Row, benchmark, table
from benchmarks.script import against_script
from qkcore.circuit import gate_spec

FEATURES = 8
KINDS = {
    "mixed": [
        "h",
        "x",
        "s",
        "t",
        "sx",
        "rx",
        "ry",
        "rz",
        "cx",
        "cz",
        "swap",
        "ccx",
        "crx",
        "cry",
        "crz",
        "rxx",
        "rzz",
    ],
    "rotations and cx": ["rx", "ry", "rz", "cx", "cx"],
    "real": ["ry", "h", "cx", "cz", "cry"],
    "Pauli strings": ["rx", "rzz", "ryy", "rxy", "rzx", "rxyz", "rzzz", "ryzzx"],
}


def random_circuit(qubits: int, gates: int, names: list[str]) -> qk.Circuit:
    """A layer of rotations, random gates on random qubits, and another layer, so that no tail cancels."""
    rng = np.random.default_rng(qubits)

    def gate(name: str, on: list[int]) -> qk.Gate:
        angle = rng.uniform(0.5, 1.5) * qk.x[int(rng.integers(FEATURES))]
        return qk.Gate(name, on, angle if gate_spec(name).has_angle else None)

    body = [
        gate(name, rng.permutation(qubits)[: gate_spec(name).n_qubits].tolist())
        for name in rng.choice(names, gates).tolist()
    ]
    first, last = ([gate("ry", [q]) for q in range(qubits)] for _ in range(2))
    return qk.Circuit(qubits, first + body + last)


def _rows(*sizes: tuple[int, int, int]) -> Iterator[Row]:
    for qubits, gates, rows in sizes:
        for kind, names in KINDS.items():
            work = f"{gates:,} gates ({kind}), {qubits} qubits, {rows:,} rows"
            yield against_script(work, random_circuit(qubits, gates, names), table(rows, FEATURES), 2)


@benchmark
def gates_deep() -> Iterator[Row]:
    return _rows((10, 1000, 30), (14, 1000, 16))


@benchmark
def gates_wide() -> Iterator[Row]:
    return _rows((17, 300, 16), (20, 150, 8))


@benchmark
def gates_many_rows() -> Iterator[Row]:
    return _rows((10, 100, 1500), (14, 150, 400))
