"""Whether the platforms agree in each setting that several of them ran."""

from collections.abc import Mapping
from dataclasses import dataclass

from qkcore.kernels import KernelResult
from qkcore.reconciliation import reconcile

ALPHA = 0.01
"""The most often that a whole study finds a difference where there is none."""

Setting = tuple[str, str, int | None, str]
"""The kernel, noise, shots and mitigation."""


@dataclass(frozen=True)
class Agreement:
    kernel: str
    noise: str
    shots: int | None
    mitigation: str
    backends: list[str]
    agree: bool
    p_value: float
    """Corrected for the number of settings."""
    odd_ones_out: list[str]
    differing: list[tuple[str, str]]
    """The pairs that differ by more than shot noise."""
    duplicates: list[str]
    """Those that drew the same shots as another."""


def agreements(results: Mapping[Setting, Mapping[str, KernelResult]]) -> list[Agreement]:
    shared = {setting: by_backend for setting, by_backend in results.items() if len(by_backend) > 1}
    found = []
    for setting, by_backend in shared.items():
        verdict = reconcile(by_backend, ALPHA / len(shared))
        pairs = verdict.comparisons
        found.append(
            Agreement(
                *setting,
                backends=list(by_backend),
                agree=verdict.agree,
                p_value=min(1.0, verdict.p_value * len(shared)),
                odd_ones_out=verdict.odd_ones_out,
                differing=[pair for pair in pairs if pairs[pair].p_value * len(pairs) <= verdict.alpha],
                duplicates=verdict.duplicates,
            )
        )
    return found
