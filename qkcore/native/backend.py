"""The native backend: it hands each request to the module that does that job."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np

from qkcore.backend import Backend, Capabilities, Counts, Footprint, Observable, Template, Workspace
from qkcore.errors import TooLargeError, UnsupportedError
from qkcore.native import outcomes
from qkcore.native.chain.truncated import Drifts, error_bound
from qkcore.native.choice.means import means_way
from qkcore.native.choice.options import Options
from qkcore.native.choice.overlaps import overlap_way
from qkcore.native.dense import native_source
from qkcore.native.device import Device
from qkcore.native.footprint import outcome_footprint
from qkcore.native.kept import keeping_right
from qkcore.native.noisy.pairs import pair_footprint, pair_means
from qkcore.native.observables import as_complex
from qkcore.native.overlaps import overlap_matrix

_ROUNDING = {"double": 1e-10, "single": 1e-4}
_ROUTED = ("overlaps", "expectations")


class NativeBackend(Backend):
    """Exact simulation on the CPU's cores, or with `device="cuda"` on a GPU.

    `precision="single"` is about twice as fast, and right to 1e-4 up to 800 gates. `method` forces a route.
    `max_bond` truncates the states that need a larger bond dimension, and `describe` then bounds the error.
    """

    def __init__(
        self,
        device: str = "cpu",
        precision: str = "double",
        method: str = "auto",
        max_bond: int | None = None,
    ) -> None:
        self._device = Device(device, precision)
        self._options = Options(self._device, method, max_bond)
        self._routes: set[str] = set()
        self._bound: float | None = None
        self._rounding = _ROUNDING[precision]
        # Until a truncated run has bounded its error, nothing is promised.
        tolerance = 1.0 if max_bond else self._rounding
        self.capabilities = Capabilities(gates=None, channel_qubits=0 if max_bond else 2, tolerance=tolerance)

    def statevectors(self, template: Template, angles: np.ndarray) -> np.ndarray:
        self._record(template)
        source = native_source(_noiseless(template), self._device)
        out = np.empty((len(angles), 2**template.n_qubits), complex)
        for rows, planes in source.batches(angles, max(outcomes.SCRATCH, 2 * source.least_scratch), 2):
            out[rows] = self._device.to_host(as_complex(planes))
        return out

    def probabilities(self, template: Template, angles: np.ndarray) -> np.ndarray:
        self._record(template)
        return outcomes.probabilities(template, angles, self._device)

    def sample(self, template: Template, angles: np.ndarray, shots: int, seeds: np.ndarray) -> list[Counts]:
        return outcomes.sample(template, angles, shots, seeds, self._device)

    def overlaps(
        self, template: Template, left: np.ndarray, right: np.ndarray | None, workspace: Workspace
    ) -> np.ndarray:
        way = overlap_way(
            _noiseless(template), (len(left), len(left if right is None else right)), self._options
        )
        drifts: Drifts = []
        factors, workspace = way.run(drifts), self._fitted(workspace)
        if right is not None and self._device.on_host and not self._options.max_bond:
            factors = keeping_right(way, factors, left, right, workspace.memory_bytes)
        matrix = overlap_matrix(factors, left, right, self._device, workspace)
        self._record(template, way.name, error_bound(drifts))
        return matrix

    def expectations(
        self, template: Template, angles: np.ndarray, observables: Sequence[Observable], workspace: Workspace
    ) -> np.ndarray:
        way = means_way(template, tuple(observables), len(angles), self._options)
        drifts: Drifts = []
        means = way.run(angles, self._fitted(workspace), drifts)
        self._record(template, way.name, error_bound(drifts, observables))
        return means

    def pair_expectations(
        self,
        template: Template,
        left: np.ndarray,
        right: np.ndarray,
        observable: Observable,
        workspace: Workspace,
    ) -> np.ndarray:
        self._record(template)
        return pair_means(template, left, right, observable, self._device, self._fitted(workspace))

    def footprint(
        self, method: str, template: Template, shape: tuple[int, ...], observables: Sequence[Observable] = ()
    ) -> Footprint:
        if method in ("statevectors", "overlaps"):
            _noiseless(template)
        if method in _ROUTED:
            way = (
                overlap_way(template, shape, self._options)
                if method == "overlaps"
                else means_way(template, tuple(observables), shape[0], self._options)
            )
            needs = Footprint(way.least_bytes, way.ample_bytes, way.name)
        elif self._options.max_bond or self._options.method not in ("auto", "dense", "factored"):
            asked = "max_bond" if self._options.max_bond else f"method={self._options.method!r}"
            raise UnsupportedError(
                f"With {asked} the native backend gives overlaps and expectations, but this job needs "
                f"{method}. Remove that option."
            )
        elif method == "pair_expectations":
            needs = pair_footprint(template, shape, observables[0] if observables else (), self._device)
        else:
            needs = outcome_footprint(method, template, shape[0], self._device)
        if not self._device.on_host and (free := self._device.usable(needs.min_bytes)) < needs.min_bytes:
            raise TooLargeError(
                f"Simulating {template.n_qubits} qubits needs at least "
                f"{Decimal(needs.min_bytes) / 10**9:.3g} GB, but the card has {free / 1e9:.3g} GB to spare. "
                'Use fewer features or sparser entanglement, or device="cpu".'
            )
        return needs

    def identity(self) -> dict[str, Any]:
        """Every route and device gives the same values, and so draws the same shots."""
        return {name: value for name, value in self.options.items() if name in ("precision", "max_bond")}

    def describe(self) -> dict[str, Any]:
        xp = self._device.xp
        details: dict[str, Any] = {"device": self._device.name, "precision": self._device.precision}
        if self._routes:
            details["methods"] = sorted(self._routes)
        if self._options.max_bond:
            details |= {"max_bond": self._options.max_bond, "truncation_error_bound": self._bound}
        return details | {xp.__name__: xp.__version__}

    def _fitted(self, workspace: Workspace) -> Workspace:
        return Workspace(self._device.usable(workspace.memory_bytes), workspace.advance)

    def _record(self, template: Template, route: str | None = None, bound: float = 0.0) -> None:
        """Keep `describe` and the tolerance true of everything that has run."""
        self._routes.update([route] if route else [])
        self._bound = max(self._bound or 0.0, bound)
        self._rounding = max(self._rounding, float(np.finfo(self._device.real).eps) * len(template.ops))
        self.capabilities = replace(self.capabilities, tolerance=self._rounding + self._bound)


def _noiseless(template: Template) -> Template:
    if template.noisy:
        raise UnsupportedError("A noisy circuit has no statevector. Ask for probabilities or expectations.")
    return template
