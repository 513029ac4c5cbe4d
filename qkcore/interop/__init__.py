"""Circuits from and to other SDKs, and what converter plugins share."""

from qkcore.interop.angles import euler_gates, from_sympy, matrix_gates, rebuild, to_sympy
from qkcore.interop.convert import from_native, to_native

__all__ = ["euler_gates", "from_native", "from_sympy", "matrix_gates", "rebuild", "to_native", "to_sympy"]
