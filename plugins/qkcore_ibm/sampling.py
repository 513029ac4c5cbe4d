"""Runtime's Sampler, as real and fake devices both use it."""

from dataclasses import dataclass
from math import isqrt, log
from typing import Any

import numpy as np
from qiskit import QuantumCircuit
from qiskit.primitives import PrimitiveResult
from qiskit_ibm_runtime import Sampler
from qkcore_qiskit.circuits import REGISTER

from qkcore.backend import Counts
from qkcore.errors import check_choice, check_count

_RANDOMIZATIONS = 32


@dataclass(frozen=True)
class Sampling:
    twirling: bool | str
    dynamical_decoupling: bool | str
    max_execution_time: int | None

    def __post_init__(self) -> None:
        for name, choices in (
            ("twirling", ("gates", "measure")),
            ("dynamical_decoupling", ("XX", "XpXm", "XY4")),
        ):
            if not isinstance(value := getattr(self, name), bool):
                check_choice(name, value, (*choices,))
        if self.max_execution_time is not None:
            check_count("max_execution_time", self.max_execution_time, high=3 * 3600)

    def start(
        self, mode: Any, circuit: QuantumCircuit, values: np.ndarray, shots: int, **options: Any
    ) -> Any:
        """The job that runs the circuit on each row of its parameters' values."""
        options["max_execution_time"] = self.max_execution_time
        if self.twirling:
            count = _randomizations(shots)
            options["twirling"] = {
                "enable_gates": self.twirling != "measure",
                "enable_measure": self.twirling != "gates",
                "num_randomizations": count,
                "shots_per_randomization": shots // count,
            }
        if sequence := self.dynamical_decoupling:
            options["dynamical_decoupling"] = {
                "enable": True,
                "sequence_type": "XX" if sequence is True else sequence,
            }
        pubs = [(circuit, values)] if circuit.num_parameters else [(circuit,)] * len(values)
        return Sampler(mode, options).run(pubs, shots=shots)


def _randomizations(shots: int) -> int:
    """A divisor of the shots, since the SDK would round them up, past the budget."""
    divisors = [d for low in range(1, isqrt(shots) + 1) if not shots % low for d in (low, shots // low)]
    return min(divisors, key=lambda d: abs(log(d / _RANDOMIZATIONS)))


def tallies(result: PrimitiveResult) -> list[Counts]:
    """The counts of each circuit in turn, and within it of each region."""
    return [
        pub.data[f"{REGISTER}{region}"].get_counts(place)
        for pub in result
        for place in np.ndindex(pub.data.shape)
        for region in range(len(pub.data))
    ]
