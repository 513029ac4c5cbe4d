"""The native backend: it hands each request to the module that does that job."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qkcore.backend import Backend, Capabilities, Counts, Footprint, Observable, Template, Workspace
from qkcore.errors import UnsupportedError
from qkcore.native import factored, outcomes
from qkcore.native.dense import native_source
from qkcore.native.device import Device
from qkcore.native.footprint import footprint
from qkcore.native.noisy.pairs import pair_means
from qkcore.native.observables import as_complex
from qkcore.native.overlaps import overlap_matrix


class NativeBackend(Backend):
    """Exact simulation on the CPU's cores, or with `device="cuda"` on a GPU.

    `precision="single"` is about twice as fast, and right to about 1e-5.
    """

    capabilities = Capabilities(gates=None, channel_qubits=2)

    def __init__(self, device: str = "cpu", precision: str = "double") -> None:
        self._device = Device(device, precision)

    def statevectors(self, template: Template, angles: np.ndarray) -> np.ndarray:
        source = native_source(_noiseless(template), self._device)
        out = np.empty((len(angles), 2**template.n_qubits), complex)
        for rows, planes in source.batches(angles, max(outcomes.SCRATCH, 2 * source.least_scratch), 2):
            out[rows] = self._device.to_host(as_complex(planes))
        return out

    def probabilities(self, template: Template, angles: np.ndarray) -> np.ndarray:
        return outcomes.probabilities(template, angles, self._device)

    def sample(self, template: Template, angles: np.ndarray, shots: int, seeds: np.ndarray) -> list[Counts]:
        return outcomes.sample(template, angles, shots, seeds, self._device)

    def overlaps(
        self, template: Template, left: np.ndarray, right: np.ndarray | None, workspace: Workspace
    ) -> np.ndarray:
        factors = factored.overlap_factors(factored.varying_groups(_noiseless(template)), self._device)
        return overlap_matrix(factors, left, right, self._device, workspace)

    def expectations(
        self, template: Template, angles: np.ndarray, observables: Sequence[Observable], workspace: Workspace
    ) -> np.ndarray:
        return factored.factored_means(template, angles, observables, self._device, workspace)

    def pair_expectations(
        self,
        template: Template,
        left: np.ndarray,
        right: np.ndarray,
        observable: Observable,
        workspace: Workspace,
    ) -> np.ndarray:
        return pair_means(template, left, right, observable, self._device, workspace)

    def footprint(
        self, method: str, template: Template, shape: tuple[int, ...], observables: Sequence[Observable] = ()
    ) -> Footprint:
        if method in ("statevectors", "overlaps"):
            _noiseless(template)
        return footprint(method, template, shape, observables, self._device)

    def describe(self) -> dict[str, Any]:
        xp = self._device.xp
        return {"device": self._device.name, "precision": self._device.precision, xp.__name__: xp.__version__}


def _noiseless(template: Template) -> Template:
    if template.noisy:
        raise UnsupportedError("A noisy circuit has no statevector. Ask for probabilities or expectations.")
    return template
