"""Angles to and from other libraries' expressions, and one-qubit unitaries as rotations."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from qkcore.circuit import Expr, Gate
from qkcore.circuit.expr import FUNCTIONS, call, constant, fold
from qkcore.circuit.parse import ALIASES, Angle
from qkcore.errors import InputError

_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": operator.pow,
    "neg": operator.neg,
}
_SYMPY_NAMES = {"abs": "Abs", **{name: "a" + name[3:] for name in FUNCTIONS if name.startswith("arc")}}


def rebuild(
    angles: Sequence[Expr],
    symbol: Callable[[str, int], Any],
    functions: Mapping[str, Callable[..., Any]],
    target: str,
) -> list[Any]:
    """Angles in another library's objects, from `symbol("x", i)`, `symbol("t", i)` and its `functions`."""
    known = {**_ARITHMETIC, **functions}

    def convert(node: Expr, args: list[Any]) -> Any:
        if not args:
            return node.value if node.op == "const" else symbol(node.op, int(node.value))
        if node.op not in known:
            raise InputError(f"{target} has no {node.op}, which the angle {node} needs. Rewrite it without.")
        return known[node.op](*args)

    return list(fold(angles, convert))


def to_sympy(angles: Sequence[Expr]) -> list[Any]:
    """Angles over the SymPy symbols x0, x1, … and t0, t1, …. Constant ones stay floats."""
    import sympy

    functions = {name: getattr(sympy, _SYMPY_NAMES.get(name, name)) for name in FUNCTIONS}
    return rebuild(angles, lambda kind, index: sympy.Symbol(f"{kind}{index}"), functions, "SymPy")


def from_sympy(value: Any, symbol: Callable[[str], Expr]) -> Expr:
    """A number or a SymPy expression as an angle, read from its tree and not from its text."""
    if not getattr(value, "free_symbols", None):
        return constant(value)
    if value.is_Symbol:
        return symbol(value.name)
    kind, args = type(value).__name__.lower(), [from_sympy(arg, symbol) for arg in value.args]
    if kind in ("add", "mul"):
        return reduce(_ARITHMETIC["+" if kind == "add" else "*"], args)
    name = "**" if kind == "pow" else ALIASES.get(kind, kind)
    if name != "**" and name not in FUNCTIONS:
        raise InputError(f"Cannot convert the angle {value}: {kind} is not supported. Rewrite it without.")
    return call(name, *args)


def euler_gates(qubit: int, theta: Angle, phi: Angle, lam: Angle) -> list[Gate]:
    """OpenQASM's U(θ, φ, λ), up to a global phase."""
    return [Gate("rz", [qubit], lam), Gate("ry", [qubit], theta), Gate("rz", [qubit], phi)]


def matrix_gates(qubit: int, unitary: np.ndarray) -> list[Gate]:
    """A 2×2 unitary, up to a global phase."""
    top, bottom = unitary[:, 0] / np.sqrt(complex(np.linalg.det(unitary)))
    theta = 2 * np.arctan2(abs(bottom), abs(top))
    return euler_gates(qubit, theta, np.angle(bottom) - np.angle(top), -np.angle(bottom) - np.angle(top))
