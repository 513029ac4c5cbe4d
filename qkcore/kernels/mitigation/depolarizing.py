"""Undoes depolarizing noise from measured diagonal entries (Hubregtsen et al., arXiv:2105.02276).

A measured entry is G = floor + s_i·s_j·(K − floor), where the floor is what a fully mixed state gives.
K is 1 on the diagonal, which gives s². "split" takes each row's own, "average" the mean over the reference
rows, and "single" that of the smallest of them.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qkcore.errors import InputError
from qkcore.execution.rows import Grid, Rows, Singles
from qkcore.kernels.data import as_rows
from qkcore.kernels.mitigation.options import Mitigation
from qkcore.kernels.mitigation.reading import Reading


@dataclass(frozen=True)
class Depolarizing:
    """`grid` leaves its diagonal out, so that `diagonal` can run those entries with the others it needs."""

    mitigation: Mitigation
    grid: Grid
    floor: float

    @cached_property
    def _own(self) -> np.ndarray:
        """The positions of the grid's rows that are run against themselves."""
        ids = self.grid.rows.ids
        if self.mitigation.depolarizing == "split":
            return np.arange(len(ids))
        return np.flatnonzero(np.isin(ids[self.grid.left], ids[self.grid.right]))

    @cached_property
    def diagonal(self) -> Singles:
        """The rows to run against themselves: the grid's own, then the reference rows."""
        rows, (method, given) = self.grid.rows, (self.mitigation.depolarizing, self.mitigation.reference)
        if method == "split":
            return Singles(rows, paired=True)
        reference = Rows(rows.values[self.grid.right] if given is None else as_rows(given), rows.circuit)
        chosen = reference.distinct[0][: 1 if method == "single" else None]
        return Singles(
            Rows(np.vstack([rows.values[self._own], reference.values[chosen]]), rows.circuit), paired=True
        )

    def undo(self, off_diagonal: Reading, diagonal: Reading) -> tuple[np.ndarray, np.ndarray]:
        """The mitigated matrix and its variance."""
        grid, own, same = self.grid, self._own, self.grid.same_row()
        signal, error = diagonal.mean[:, 0] - self.floor, diagonal.variance()[:, 0]

        def whole(entries: np.ndarray, on_diagonal: np.ndarray) -> np.ndarray:
            by_row = np.zeros(len(grid.rows))
            by_row[own] = on_diagonal[: len(own)]
            return np.where(same, by_row[grid.left, None], entries[..., 0])

        excess, variance = (
            whole(off_diagonal.mean - self.floor, signal),
            whole(off_diagonal.variance(), error),
        )
        if split := self.mitigation.depolarizing == "split":
            self._check(signal)
            survival = np.sqrt(np.outer(signal[grid.left], signal[grid.right]))
            doubt = np.add.outer(*((error / signal**2)[side] for side in (grid.left, grid.right))) / 4
        else:
            signal, error = signal[len(own) :], error[len(own) :]
            self._check(survival := signal.mean())
            doubt = error.mean() / len(error) / survival**2
        gain = (1 - self.floor) / survival
        matrix, variance = self.floor + gain * excess, gain**2 * (variance + excess**2 * doubt)
        if split:
            matrix[same], variance[same] = 1, 0
        return matrix, variance

    def undo_diagonal(self, diagonal: Reading) -> np.ndarray:
        """The diagonal of a symmetric grid after "single" or "average"."""
        own, reference = np.split(diagonal.mean[:, 0] - self.floor, [len(self._own)])
        self._check(survival := reference.mean())
        return self.floor + (1 - self.floor) / survival * own

    def _check(self, signal: np.ndarray) -> None:
        if not np.all(signal > 1e-12):
            raise InputError(
                f"A measured diagonal entry is no higher than a fully mixed state's {self.floor:.3g}, so no "
                "signal is left to restore. Use a shallower circuit or more shots, or remove this mitigation."
            )
