"""Rewrites gates for a chip's entangler, and merges the one-qubit gates between, never across a fence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qkcore.backend import Op
from qkcore.chips.routing import Placed
from qkcore.circuit import gate_spec

_H, _SDG = ((Op(name, (0,)), Op(name, (1,))) for name in ("h", "sdg"))
CZ_FROM: dict[str, tuple[Op, ...]] = {
    "cz": (Op("cz", (0, 1)),),
    "rzz": (Op("rzz", (0, 1), fixed=np.pi / 2), *_SDG),
    "rxx": (*_H, Op("rxx", (0, 1), fixed=np.pi / 2), *_H, *_SDG),
}
"""CZ, up to a global phase, from each entangler."""


@dataclass(frozen=True)
class Run:
    """One-qubit gates that a chip applies as one rotation."""

    qubit: int
    ops: tuple[Op, ...]

    def euler(self, angles: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The angles of rz, rx and rz, in the order applied: one for each row, or one for all if fixed."""
        u = np.eye(2, dtype=complex)
        for op in self.ops:
            u = gate_spec(op.name).matrix(*op.args(angles.T)) @ u
        u = u / np.sqrt(np.linalg.det(u))[..., None, None]
        total, difference = np.angle(u[..., 1, 1]), np.angle(1j * u[..., 1, 0])
        return total - difference, 2 * np.arctan2(abs(u[..., 1, 0]), abs(u[..., 1, 1])), total + difference

    @cached_property
    def fixed_tilt(self) -> float | None:
        """The rx angle of `euler`, if the gates show that it is the same for all rows."""
        tilting = [i for i, op in enumerate(self.ops) if op.name not in ("rz", "p")]
        core = self.ops[tilting[0] : tilting[-1] + 1] if tilting else ()
        if all(op.column is None for op in core):
            return float(Run(self.qubit, core).euler(np.empty((1, 0)))[1])
        return None

    @property
    def virtual(self) -> bool:
        """Whether it only turns about Z, which takes no pulse."""
        return self.fixed_tilt is not None and self.fixed_tilt < 1e-9


def merge_runs(placed: Placed, cz: Sequence[Op] = CZ_FROM["cz"]) -> list[Run | Op]:
    """Runs, and the two-qubit gates of the recipe `cz`."""
    steps: list[Run | Op] = []
    pending: list[list[Op]] = [[] for _ in placed.qubits]

    def flush(qubit: int, keep_virtual: bool = False) -> None:
        run = Run(qubit, tuple(pending[qubit]))
        if run.ops and not (keep_virtual and run.virtual):
            steps.append(run)
            pending[qubit].clear()

    for op in placed.ops:
        for qubit in op.qubits if op.fenced else ():
            flush(qubit)
        for part in _rewritten(op, cz):
            if len(part.qubits) == 1:
                pending[part.qubits[0]].append(part)
                continue
            for qubit in part.qubits:
                flush(qubit, keep_virtual=part.name in ("cz", "rzz"))
            steps.append(part)
    for qubit in range(len(pending)):
        flush(qubit)
    return steps


def _rewritten(op: Op, cz: Sequence[Op]) -> Iterator[Op]:
    if len(op.qubits) == 1:
        yield op
        return
    basis = [Op("h", op.qubits[1:])] if op.name == "cx" else []
    yield from basis
    yield from (replace(part, qubits=tuple(op.qubits[q] for q in part.qubits)) for part in cz)
    yield from basis
