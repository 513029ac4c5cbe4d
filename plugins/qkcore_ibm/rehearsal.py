"""Runs Runtime's Sampler under a fake device's noise.

That noise has no crosstalk, so each region is simulated alone, with the model that Aer builds for its qubits.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from qiskit import ClassicalRegister
from qiskit.providers import BackendV2, Options
from qiskit.transpiler import Target
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qkcore_qiskit.circuits import REGISTER

from qkcore.backend import Counts
from qkcore_ibm.compiler import Placed, Region
from qkcore_ibm.sampling import Sampling, tallies

DENSITY_QUBITS = 10
"""Past this width, sampling trajectories is quicker than a density matrix."""


class _RegionBackend(BackendV2):
    max_circuits = None

    def __init__(self, region: Region) -> None:
        super().__init__(name=region.device.backend.name)
        self._region = region

    @property
    def target(self) -> Target:
        return self._region.target

    @classmethod
    def _default_options(cls) -> Options:
        return Options()

    def run(self, run_input: Any, **options: Any) -> Any:
        return _simulator(self._region).run(run_input, **options)


@lru_cache(maxsize=64)
def _simulator(region: Region) -> AerSimulator:
    method = "density_matrix" if len(region.qubits) <= DENSITY_QUBITS else "statevector"
    return AerSimulator(
        target=region.target, noise_model=NoiseModel.from_backend(_RegionBackend(region)), method=method
    )


def sample(part: Placed, sampling: Sampling, row: np.ndarray, shots: int, seed: int) -> Counts:
    circuit = part.gates.copy()
    circuit.add_register(register := ClassicalRegister(len(part.measured), f"{REGISTER}0"))
    circuit.measure(part.measured[::-1], register)
    values = row[None, [parameter.index for parameter in circuit.parameters]]
    # Trajectory k uses the seed + k, so rows' seeds are set far apart.
    simulator = {"seed_simulator": seed << 31, "angle_decimals": 14}
    return tallies(
        sampling.start(_simulator(part.region), circuit, values, shots, simulator=simulator).result()
    )[0]
