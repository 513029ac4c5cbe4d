"""The fidelity kernel."""

from dataclasses import dataclass

from qkcore.errors import check_choice
from qkcore.execution.estimate import Estimate
from qkcore.execution.rows import Grid, Request
from qkcore.kernels.base import Job, Measured, QuantumKernel
from qkcore.kernels.circuits import inversion_test, swap_test

TESTS = {"inversion": inversion_test, "swap": swap_test}


@dataclass(eq=False, repr=False)
class FidelityKernel(QuantumKernel):
    """k(x, y) = |⟨φ(x)|φ(y)⟩|², read by the "inversion" `test` on n qubits or the "swap" test on 2n + 1."""

    test: str = "inversion"

    def _requests(self, job: Job) -> list[Request]:
        check_choice("test", self.test, TESTS)
        return [Request(TESTS[self.test](job.rows.circuit, job.noise), Grid(job.rows, job.n_left, job.noisy))]

    def _combine(self, job: Job, estimates: list[Estimate]) -> Measured:
        (estimate,) = estimates
        return Measured(
            estimate.mean[..., 0], lambda: estimate.variance()[..., 0], estimate.request.experiment.low
        )
