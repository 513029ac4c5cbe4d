"""A backend whose calls are cut into rows or tiles and run by workers.

Only the simulation moves. Shots, the ledger and the budget stay in this process, so the result is the same
whichever worker ran a tile, and however often.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import as_completed
from dataclasses import replace
from math import isqrt
from typing import Any

import numpy as np

from qkcore.backend import Backend, Counts, Footprint, Observable, Template, Workspace
from qkcore.errors import UnsupportedError
from qkcore.execution.registry import make_backend
from qkcore.execution.settings import is_device
from qkcore.execution.workers import Workers

_PIECES_A_WORKER = 4
_LONGEST_TILE = 2048
_BATCH = 8192

Recipe = tuple[str | Backend, Mapping[str, Any] | None]
"""The arguments of `make_backend`, from which a worker builds its own."""


class Spread(Backend):
    def __init__(self, backend: Backend, recipe: Recipe, workers: Workers) -> None:
        if is_device(backend):
            raise UnsupportedError(
                "n_jobs and cluster spread simulations, and this backend is a device. Remove them."
            )
        self._backend, self._recipe, self._workers = backend, recipe, workers
        self._details: list[dict[str, Any]] = []
        self.capabilities = replace(backend.capabilities, max_batch=backend.capabilities.max_batch or _BATCH)

    def supports(self, method: str) -> bool:
        return self._backend.supports(method)

    def footprint(
        self, method: str, template: Template, shape: tuple[int, ...], observables: Sequence[Observable] = ()
    ) -> Footprint:
        return self._backend.footprint(method, template, shape, observables)

    def identity(self) -> dict[str, Any]:
        return self._backend.identity()

    def describe(self) -> dict[str, Any]:
        """Where workers differ: the largest of their numbers, such as error bounds, or else each value."""
        described = self._details or [self._backend.describe()]
        keys = dict.fromkeys(key for details in described for key in details)
        return {key: _merged([details[key] for details in described if key in details]) for key in keys}

    def probabilities(self, template: Template, angles: np.ndarray) -> np.ndarray:
        return np.concatenate(
            self._by_rows("probabilities", len(angles), lambda rows: (template, angles[rows]))
        )

    def statevectors(self, template: Template, angles: np.ndarray) -> np.ndarray:
        return np.concatenate(
            self._by_rows("statevectors", len(angles), lambda rows: (template, angles[rows]))
        )

    def sample(self, template: Template, angles: np.ndarray, shots: int, seeds: np.ndarray) -> list[Counts]:
        parts = self._by_rows(
            "sample", len(angles), lambda rows: (template, angles[rows], shots, seeds[rows])
        )
        return [counts for part in parts for counts in part]

    def expectations(
        self, template: Template, angles: np.ndarray, observables: Sequence[Observable], workspace: Workspace
    ) -> np.ndarray:
        share = Workspace(workspace.memory_bytes)
        parts = self._by_rows(
            "expectations", len(angles), lambda rows: (template, angles[rows], observables, share)
        )
        workspace.advance(1)
        return np.concatenate(parts)

    def overlaps(
        self, template: Template, left: np.ndarray, right: np.ndarray | None, workspace: Workspace
    ) -> np.ndarray:
        def arguments(down: slice, across: slice) -> tuple[Any, ...]:
            other = right[across] if right is not None else None if down == across else left[across]
            return template, left[down], other

        return self._by_tiles(
            "overlaps", len(left), None if right is None else len(right), arguments, workspace
        )

    def pair_expectations(
        self,
        template: Template,
        left: np.ndarray,
        right: np.ndarray,
        observable: Observable,
        workspace: Workspace,
    ) -> np.ndarray:
        def arguments(down: slice, across: slice) -> tuple[Any, ...]:
            return template, left[down], right[across], observable

        return self._by_tiles("pair_expectations", len(left), len(right), arguments, workspace)

    def _by_rows(self, method: str, n: int, arguments: Callable[[slice], tuple[Any, ...]]) -> list[Any]:
        pieces = _cut(n, _PIECES_A_WORKER * self._workers.executor()[1])
        results = dict(self._run(method, [arguments(rows) for rows in pieces]))
        return [results[index] for index in range(len(pieces))]

    def _by_tiles(
        self,
        method: str,
        n: int,
        m: int | None,
        arguments: Callable[..., tuple[Any, ...]],
        workspace: Workspace,
    ) -> np.ndarray:
        """Without `m` the matrix is symmetric, and only its upper tiles run."""
        sides = isqrt(_PIECES_A_WORKER * self._workers.executor()[1]) + 1
        downs, acrosses = (_cut(size, max(sides, -(-size // _LONGEST_TILE))) for size in (n, m or n))
        tiles = [(down, across) for down in downs for across in acrosses if m or down.start <= across.start]
        matrix, share = np.empty((n, m or n)), Workspace(workspace.memory_bytes)
        for index, block in self._run(method, [(*arguments(*tile), share) for tile in tiles]):
            matrix[tiles[index]] = block
            if m is None:
                matrix[tiles[index][::-1]] = block.T
            workspace.advance(1 / len(tiles))
        return matrix

    def _run(self, method: str, calls: list[tuple[Any, ...]]) -> Iterator[tuple[int, Any]]:
        executor = self._workers.executor()[0]
        pending = {
            executor.submit(_call, self._recipe, method, call): index for index, call in enumerate(calls)
        }
        try:
            for future in as_completed(pending):
                result, details, tolerance = future.result()
                tolerance = max(tolerance, self.capabilities.tolerance if self._details else 0)
                self.capabilities = replace(self.capabilities, tolerance=tolerance)
                self._details.append(details)
                yield pending.pop(future), result
        finally:
            for future in pending:
                future.cancel()


def _call(recipe: Recipe, method: str, arguments: tuple[Any, ...]) -> tuple[Any, dict[str, Any], float]:
    backend = make_backend(*recipe)
    return getattr(backend, method)(*arguments), backend.describe(), backend.capabilities.tolerance


def _merged(values: list[Any]) -> Any:
    if all(isinstance(value, float) for value in values):
        return max(values)
    distinct = list({repr(value): value for value in values}.values())
    return distinct[0] if len(distinct) == 1 else distinct


def _cut(n: int, pieces: int) -> list[slice]:
    size = -(-n // pieces)
    return [slice(start, start + size) for start in range(0, n, size)]
