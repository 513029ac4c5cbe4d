"""Quantum kernels, their results, and the repair of what they measure."""

from qkcore.execution.plan import Plan
from qkcore.kernels.base import QuantumKernel
from qkcore.kernels.fidelity import FidelityKernel
from qkcore.kernels.kernel import Kernel, Product, Scaled, Sum
from qkcore.kernels.projected import ProjectedKernel
from qkcore.kernels.repair import RepairReport, repair_psd
from qkcore.kernels.result import KernelResult, load_result
from qkcore.kernels.settings import kernel_from_dict, kernel_to_dict

KERNELS: dict[str, type[QuantumKernel]] = {"fidelity": FidelityKernel, "projected": ProjectedKernel}
"""The kernels by the name that a config uses."""

__all__ = [
    "KERNELS",
    "FidelityKernel",
    "Kernel",
    "KernelResult",
    "Plan",
    "Product",
    "ProjectedKernel",
    "QuantumKernel",
    "RepairReport",
    "Scaled",
    "Sum",
    "kernel_from_dict",
    "kernel_to_dict",
    "load_result",
    "repair_psd",
]
