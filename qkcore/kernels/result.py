"""A kernel matrix with its errors and its origin, and its file."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from qkcore.errors import InputError
from qkcore.kernels.display import result_html
from qkcore.kernels.repair import RepairReport
from qkcore.storage import PathLike, load_archive, save_archive

VERSION = 1
_ARRAYS = ("raw", "row_ids", "features", "feature_stderr")


@dataclass(frozen=True, eq=False, repr=False)
class KernelResult:
    matrix: np.ndarray
    """The matrix to use: `raw`, repaired if it is of one set of rows with itself."""
    raw: np.ndarray
    """What was measured."""
    stderr: np.ndarray
    """The standard error of each entry of `raw` from shot noise."""
    repair: RepairReport | None
    """What the repair changed, or None if none ran."""
    provenance: dict[str, Any]
    circuits_run: int
    row_ids: np.ndarray
    """A hash of each row of X and then, if there was one, of Y."""
    features: np.ndarray | None = None
    """A projected kernel's expectation values for those rows."""
    feature_stderr: np.ndarray | None = None

    def save(self, path: PathLike) -> None:
        """Write one file that `qk.load_result` reads."""
        arrays = {name: array for name in _ARRAYS if (array := getattr(self, name)) is not None}
        if self.matrix is not self.raw:
            arrays["matrix"] = self.matrix
        if self.stderr.any():
            arrays["stderr"] = self.stderr
        repair = self.repair and asdict(self.repair)
        header = {"repair": repair, "provenance": self.provenance, "circuits_run": self.circuits_run}
        save_archive(path, "result", VERSION, header, arrays)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.matrix, dtype=dtype, copy=copy)

    def _repr_html_(self) -> str:
        return result_html(self)

    def __repr__(self) -> str:
        shots, repair = self.provenance.get("shots"), f", {self.repair.method} repair" if self.repair else ""
        return (
            f"<KernelResult {'×'.join(map(str, self.raw.shape))} from {self.provenance.get('backend')}, "
            f"{f'{shots} shots' if shots else 'exact'}{repair}>"
        )


def load_result(path: PathLike) -> KernelResult:
    header, arrays = load_archive(path, "result", VERSION)
    try:
        raw, repair = arrays["raw"], header["repair"] and RepairReport(**header["repair"])
        whole: dict[str, Any] = {"matrix": raw, "stderr": np.broadcast_to(0.0, raw.shape)} | arrays
        return KernelResult(
            **whole, repair=repair, provenance=header["provenance"], circuits_run=header["circuits_run"]
        )
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} is a damaged result ({error!r}). Copy the file again.") from None
