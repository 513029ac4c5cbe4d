"""The backend `braket.local`, on Braket's local simulators."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from importlib.metadata import version
from typing import Any

import numpy as np
from braket.default_simulator import DensityMatrixSimulation, StateVectorSimulation

from qkcore.backend import Backend, Capabilities, Counts, Footprint, Observable, Template
from qkcore.errors import UnsupportedError, check_choice
from qkcore_braket import circuits, noise
from qkcore_braket.simulation import evolve_rows, operations

DEVICES = ("auto", "braket_sv", "braket_dm")


class LocalBackend(Backend):
    """`device` "auto" is "braket_sv" without noise and "braket_dm" with it.

    `noise_model` is a Braket `NoiseModel`, or the table that its `to_dict` gives.
    """

    def __init__(self, device: str = "auto", noise_model: Any = None) -> None:
        check_choice("Braket local device", device, DEVICES)
        self.device = device
        self.noise_model = None if noise_model is None else noise.as_noise_model(noise_model)
        if self.noise_model is None:
            self.capabilities = Capabilities(circuits.GATES, 0 if device == "braket_sv" else 2)
        elif device == "braket_sv":
            raise UnsupportedError("The device braket_sv cannot apply noise_model. Use braket_dm.")
        else:
            self.capabilities = Capabilities(noise.gates_for(self.noise_model), own_noise="Braket NoiseModel")

    def supports(self, method: str) -> bool:
        pure = self.device != "braket_dm" and self.noise_model is None
        return pure if method == "statevectors" else super().supports(method)

    def footprint(
        self, method: str, template: Template, shape: tuple[int, ...], observables: Sequence[Observable] = ()
    ) -> Footprint:
        if self.noise_model is not None and template.placed_as is None:  # Calibrations have few gates.
            noise.check_matches(circuits.build(template), template.measured, self.noise_model)
        mixed, size = self._mixed(template), 2**template.n_qubits
        working = 16 * (9 * size**2 if mixed else 7 * size)
        return Footprint(working, working + 32 * size * shape[0], "braket_dm" if mixed else "braket_sv")

    def statevectors(self, template: Template, angles: np.ndarray) -> np.ndarray:
        return np.array(self._simulate(template, angles, lambda row, simulation: simulation.state_vector))

    def probabilities(self, template: Template, angles: np.ndarray) -> np.ndarray:
        def marginal(row: int, simulation: Any) -> np.ndarray:
            # Braket's own marginal_probability misorders the bits for targets such as (1, 2, 0).
            n = template.n_qubits
            return np.einsum(simulation.probabilities.reshape((2,) * n), range(n), template.measured).ravel()

        return np.array(self._simulate(template, angles, marginal))

    def sample(self, template: Template, angles: np.ndarray, shots: int, seeds: np.ndarray) -> list[Counts]:
        def counts(row: int, simulation: Any) -> Counts:
            simulation._rng_generator = np.random.default_rng(seeds[row])  # Braket has no public seed.
            states = np.asarray(simulation.retrieve_samples())
            outcomes = np.zeros_like(states)
            for qubit in template.measured:
                outcomes = 2 * outcomes + (states >> (template.n_qubits - 1 - qubit) & 1)
            seen = zip(*np.unique(outcomes, return_counts=True), strict=True)
            return {f"{outcome:0{len(template.measured)}b}": int(n) for outcome, n in seen}

        return self._simulate(template, angles, counts, shots)

    def describe(self) -> dict[str, Any]:
        return {name: version(name) for name in ("amazon-braket-sdk", "amazon-braket-default-simulator")}

    def _mixed(self, template: Template) -> bool:
        if template.noisy and self.device == "braket_sv":
            raise UnsupportedError("The device braket_sv cannot apply channels. Use braket_dm.")
        return template.noisy or self.device == "braket_dm" or self.noise_model is not None

    def _compile(self, template: Template) -> list[Any]:
        if self.noise_model is None:
            return _compile(template)
        return operations(noise.with_noise(circuits.build(template), template.measured, self.noise_model))

    def _simulate(
        self, template: Template, angles: np.ndarray, read: Callable[[int, Any], Any], shots: int = 0
    ) -> list[Any]:
        """What `read` gives for each row's index and finished simulation."""
        n, mixed = template.n_qubits, self._mixed(template)
        start = DensityMatrixSimulation(n, shots) if mixed else StateVectorSimulation(n, shots, batch_size=1)
        found = {row: read(row, done) for row, done in evolve_rows(start, self._compile(template), angles)}
        return [found[row] for row in range(len(angles))]


@lru_cache(maxsize=32)
def _compile(template: Template) -> list[Any]:
    return operations(circuits.build(template))
