"""A matrix too large for memory, written tile by tile to a memory-mapped or Zarr array."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from qkcore.discovery import missing_modules
from qkcore.errors import InputError, check_choice, check_count
from qkcore.execution.keys import digest
from qkcore.execution.progress import progress_bar
from qkcore.execution.registry import make_backend
from qkcore.kernels import spending
from qkcore.kernels.data import stack
from qkcore.kernels.settings import describe
from qkcore.storage import PathLike, load_archive, save_archive

if TYPE_CHECKING:
    from qkcore.kernels.kernel import Kernel

VERSION = 1
_NO_EFFECT = (*spending.OPTIONS, "progress", "memory", "n_jobs", "cluster", "psd")


def write_matrix(kernel: Kernel, path: PathLike, X: Any, Y: Any, tile: int) -> Any:
    """The array has its name only once it is whole. A record beside it lists the finished tiles."""
    path, (rows, n_left), size = Path(path), stack(X, Y), check_count("tile", tile)
    check_choice("kind of file", path.suffix, (".npy", ".zarr"))
    symmetric = n_left == len(rows)
    left, right = rows[:n_left], rows if symmetric else rows[n_left:]
    partial, record = path.with_suffix(f".partial{path.suffix}"), path.with_name(f"{path.name}.tiles")
    key = _key(kernel, rows, n_left, size)
    header, arrays = load_archive(record, "tiles", VERSION) if record.exists() else ({}, {})
    if existing := next((file for file in (path, partial) if file.exists()), None):
        if header.get("key") != key or (
            arrays["done"][0, 0] and header["mark"] != _mark(_open(existing, "r"), size)
        ):
            raise InputError(
                f"{existing} holds something other than this matrix. Choose another path, or delete it."
            )
        if existing == path:
            return _open(path, "r")
    kernel = kernel.fitted(right)
    if existing:
        kernel.set_params(**header["seeds"])
        done = arrays["done"]
    else:
        kernel.check_budget(kernel.plan(left, right if not symmetric else None))
        seeds = {name: value for name, value in kernel.get_params().items() if name.split("__")[-1] == "seed"}
        header = {"key": key, "seeds": describe(seeds), "kernel": describe(kernel)}
        done = np.tri(-(-len(left) // size), -(-len(right) // size), -1, dtype=bool) & symmetric
        save_archive(record, "tiles", VERSION, header, {"done": done})
    array = _open(partial, "r+" if done[0, 0] else "w+", (len(left), len(right)), size)
    with progress_bar("Tiles", (~done).sum()) as advance:
        for i, j in np.argwhere(~done):
            down, across = slice(i * size, (i + 1) * size), slice(j * size, (j + 1) * size)
            block = left[down]
            array[down, across] = values = kernel(block, block if symmetric and i == j else right[across])
            if symmetric and i != j:
                array[across, down] = values.T
            if isinstance(array, np.memmap):
                array.flush()
            if i == j == 0:
                header["mark"] = _mark(array, size)
            done[i, j] = True
            save_archive(record, "tiles", VERSION, header, {"done": done})
            advance(1)
    del array
    partial.replace(path)
    return _open(path, "r")


def _key(kernel: Kernel, rows: np.ndarray, n_left: int, tile: int) -> str:
    parameters = kernel.get_params()
    settings = {
        name: type(value).__name__ if hasattr(value, "get_params") else describe(value)
        for name, value in parameters.items()
        if name.split("__")[-1] not in _NO_EFFECT
    }
    leaves = [part for part in (kernel, *parameters.values()) if hasattr(part, "backend_options")]
    behaviour = [_behaviour(leaf, rows) for leaf in leaves]
    content = hashlib.sha256(rows.tobytes()).hexdigest()
    return digest(type(kernel).__name__, settings, behaviour, content, rows.shape, n_left, tile)


def _behaviour(kernel: Any, rows: np.ndarray) -> list[Any]:
    """Tells apart the settings that are not data: a backend by its identity, a function by its values."""
    found: list[Any] = [make_backend(kernel.backend, kernel.backend_options).identity()]
    if callable(getattr(kernel, "outer", None)):
        width = len(kernel.pauli_strings(kernel.fitted(rows).circuit(rows.shape[1]).n_qubits))
        table = np.sin(np.arange(width)) * np.array([[1], [0.99], [0.9], [0.3], [-1]])
        found += [f"{value:.9g}" for value in kernel.outer_kernel()(table, table).flat]
    return found


def _mark(array: Any, tile: int) -> str:
    """Recognises the array, once its first tile is written."""
    return digest(array.shape, array[0, :tile].tolist())


def _open(path: Path, mode: Any, shape: tuple[int, int] | None = None, tile: int = 0) -> Any:
    if path.suffix == ".npy":
        return np.lib.format.open_memmap(path, mode, float, shape)
    if missing_modules(["zarr"]):
        raise InputError(
            'A .zarr file needs Zarr. Run pip install ".[dask]" in a clone of qkcore, or use .npy.'
        )
    import zarr

    if mode == "w+":
        return zarr.create_array(str(path), shape=shape, chunks=(tile, tile), dtype=float, overwrite=True)
    return zarr.open_array(str(path), mode=mode)
