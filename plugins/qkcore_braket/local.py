"""The backend `braket.local`.

It drives the simulation objects behind Braket's `LocalSimulator`, which would print and parse OpenQASM for
every row.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from importlib.metadata import version
from typing import Any

import numpy as np
from braket.circuits import Circuit, FreeParameter, Instruction, Noise, measure
from braket.default_simulator import DensityMatrixSimulation, StateVectorSimulation
from braket.default_simulator.gate_operations import BRAKET_GATES
from braket.default_simulator.linalg_utils import marginal_probability
from braket.default_simulator.noise_operations import Kraus

from qkcore.backend import Backend, Capabilities, Counts, Footprint, Observable, Template
from qkcore.errors import UnsupportedError, check_choice
from qkcore_braket import circuits, noise

DEVICES = ("auto", "braket_sv", "braket_dm")

Binder = Callable[[list[float]], Any]
"""Gives one operation of the simulator from a row of angles."""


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
        if self.noise_model is not None:
            self._compile(template)  # Refuses a model that matches no gate.
        mixed, size = self._mixed(template), 2**template.n_qubits
        working = 16 * (6 * size**2 if mixed else 4 * size)
        return Footprint(working, working + 16 * size * shape[0], "braket_dm" if mixed else "braket_sv")

    def statevectors(self, template: Template, angles: np.ndarray) -> np.ndarray:
        return np.array([simulation.state_vector for simulation in self._simulate(template, angles)])

    def probabilities(self, template: Template, angles: np.ndarray) -> np.ndarray:
        simulations = self._simulate(template, angles)
        return np.array([marginal_probability(s.probabilities, template.measured) for s in simulations])

    def sample(self, template: Template, angles: np.ndarray, shots: int, seeds: np.ndarray) -> list[Counts]:
        tallies = []
        for simulation, seed in zip(self._simulate(template, angles, shots), seeds, strict=True):
            simulation._rng_generator = np.random.default_rng(seed)  # Braket has no public seed.
            states = np.asarray(simulation.retrieve_samples())
            outcomes = np.zeros_like(states)
            for qubit in template.measured:
                outcomes = 2 * outcomes + (states >> (template.n_qubits - 1 - qubit) & 1)
            seen = zip(*np.unique(outcomes, return_counts=True), strict=True)
            tallies.append({f"{outcome:0{len(template.measured)}b}": int(n) for outcome, n in seen})
        return tallies

    def describe(self) -> dict[str, Any]:
        return {name: version(name) for name in ("amazon-braket-sdk", "amazon-braket-default-simulator")}

    def _mixed(self, template: Template) -> bool:
        if template.noisy and self.device == "braket_sv":
            raise UnsupportedError("The device braket_sv cannot apply channels. Use braket_dm.")
        return template.noisy or self.device == "braket_dm" or self.noise_model is not None

    def _compile(self, template: Template) -> list[Binder]:
        if self.noise_model is None:
            return _compile(template)
        return _binders(noise.with_noise(circuits.build(template), template.measured, self.noise_model))

    def _simulate(self, template: Template, angles: np.ndarray, shots: int = 0) -> Iterator[Any]:
        binders, mixed, n = self._compile(template), self._mixed(template), template.n_qubits
        for row in angles.tolist():
            simulation = DensityMatrixSimulation(n, shots) if mixed else StateVectorSimulation(n, shots, 1)
            simulation.evolve([bind(row) for bind in binders])
            yield simulation


@lru_cache(maxsize=32)
def _compile(template: Template) -> list[Binder]:
    return _binders(circuits.build(template))


def _binders(circuit: Circuit) -> list[Binder]:
    return [_binder(step) for step in circuit.instructions if not isinstance(step.operator, measure.Measure)]


def _binder(step: Instruction) -> Binder:
    operator, targets = step.operator, [int(qubit) for qubit in step.target]
    if isinstance(operator, Noise):
        channel = Kraus(targets, operator.to_matrix())
        return lambda row: channel
    kind, angles = BRAKET_GATES[operator.name.lower()], getattr(operator, "parameters", ())
    if angles and isinstance(angles[0], FreeParameter):
        column = circuits.column_of(angles[0])
        return lambda row: kind(targets, row[column])
    fixed = kind(targets, *angles)
    return lambda row: fixed
