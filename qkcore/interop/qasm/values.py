"""The values of OpenQASM expressions: integers, angles, arrays of them, and qubits."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from openqasm3 import ast

from qkcore.circuit import Expr
from qkcore.circuit.expr import call, constant, fold
from qkcore.circuit.limits import MAX_QUBITS
from qkcore.errors import InputError, TooLargeError
from qkcore.interop.qasm.library import STANDARD_FUNCTIONS
from qkcore.interop.qasm.syntax import refusal

MAX_ANGLE_TERMS = 10_000
_TERM_COST = 0.1
"""What a term of an expression costs, as a share of a gate."""

CONSTANTS = {
    name: constant(value)
    for names, value in (("pi π", math.pi), ("tau τ", math.tau), ("euler ℇ", math.e))
    for name in names.split()
}
_ON_INTEGERS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "%": operator.mod}


@dataclass(frozen=True)
class Qubit:
    index: int


Value = int | Expr | Qubit | list[Any]


@dataclass(frozen=True)
class Scope:
    """Evaluates expressions over `names`, and reports the work to `spend`."""

    names: Mapping[str, Value]
    spend: Callable[[float], None]

    def angle(self, node: ast.Expression) -> Expr:
        value = self._number(node, whole=False)
        if isinstance(value, int):
            return constant(value)
        # Names let a short text stand for an exponentially long expression.
        terms: int = next(fold([value], lambda _, sizes: 1 + sum(sizes)))
        if terms > MAX_ANGLE_TERMS:
            raise TooLargeError(f"An angle expands to more than {MAX_ANGLE_TERMS:,} terms. Simplify it.")
        self.spend(terms * _TERM_COST)
        return value

    def integer(self, node: ast.Expression) -> int:
        value = self._number(node, whole=True)
        if not isinstance(value, int):
            raise refusal(node, "A constant integer is needed here.")
        return value

    def qubits(self, node: Any) -> Qubit | list[Qubit]:
        value = self.value(node, whole=True)
        if isinstance(value, Qubit) or (isinstance(value, list) and all(isinstance(q, Qubit) for q in value)):
            return value
        raise refusal(node, "A qubit or a register of qubits is needed here.")

    def items(self, node: Any, length: int | None = None) -> Sequence[Any]:
        """What a loop runs over, or the positions that a slice of `length` items picks. Ends are included."""
        if isinstance(node, ast.DiscreteSet):
            return [self.value(item, whole=length is not None) for item in node.values]
        if not isinstance(node, ast.RangeDefinition):
            return self._array(node)
        step = 1 if node.step is None else self.integer(node.step)
        if step == 0 or (length is None and None in (node.start, node.end)):
            raise refusal(node, "A range needs both ends, and a step other than 0.")
        defaults = (0, -1) if step > 0 else (-1, 0)
        ends = [
            d if end is None else self.integer(end)
            for end, d in zip((node.start, node.end), defaults, strict=True)
        ]
        start, stop = ends if length is None else (_position(end, length) for end in ends)
        self.spend(max((stop - start) // step, 0) * _TERM_COST)
        return range(start, stop + (1 if step > 0 else -1), step)

    def value(self, node: Any, whole: bool) -> Value:
        """With `whole`, the result is meant as an integer, so a division of integers may truncate."""
        self.spend(_TERM_COST)
        match node:
            case ast.IntegerLiteral(value=number):
                return _bounded(number)
            case ast.FloatLiteral(value=number):
                return constant(number)
            case ast.Identifier(name=name):
                if name[0] == "$":
                    return Qubit(MAX_QUBITS + int(name[1:20]))  # Physical qubits lie past all declared ones.
                if name not in self.names:
                    raise InputError(
                        f"{name!r} has no value here. Declare it as an input, constant or qubit."
                    )
                return self.names[name]
            case ast.IndexExpression(collection=collection, index=index):
                return self._pick(self._array(collection), [index])
            case ast.IndexedIdentifier(name=collection, indices=indices):
                return self._pick(self._array(collection), indices)
            case ast.Concatenation(lhs=left, rhs=right):
                joined = self._array(left) + self._array(right)
                self.spend(len(joined) * _TERM_COST)
                return joined
            case ast.SizeOf(target=target, index=None):
                return len(self._array(target))
            case ast.UnaryExpression(op=op, expression=inner) if op.name == "-":
                return -self._number(inner, whole)
            case ast.BinaryExpression(op=op, lhs=left, rhs=right):
                return _arithmetic(
                    node, op.name, self._number(left, whole), self._number(right, whole), whole
                )
            case ast.FunctionCall(name=ast.Identifier(name="pow"), arguments=[left, right]):
                return _arithmetic(node, "**", self._number(left, whole), self._number(right, whole), whole)
            case ast.FunctionCall(name=ast.Identifier(name=name), arguments=[inner]) if (
                name in STANDARD_FUNCTIONS
            ):
                return call(name, self._number(inner, whole=False))
            case ast.Cast(type=ast.FloatType(), argument=inner):
                return self.angle(inner)
        raise refusal(node, f"Use numbers, inputs, + - * / ** and {', '.join(STANDARD_FUNCTIONS)}.")

    def _number(self, node: ast.Expression, whole: bool) -> int | Expr:
        value = self.value(node, whole)
        if not isinstance(value, int | Expr):
            raise refusal(node, "A single number is needed here.")
        return value

    def _array(self, node: Any) -> list[Any]:
        value = self.value(node, whole=True)
        if not isinstance(value, list):
            raise refusal(node, "An array or a register is needed here.")
        return value

    def _pick(self, value: Any, indices: Sequence[Any]) -> Value:
        for index in indices:
            parts = index if isinstance(index, list) else [index]
            for part in parts:
                many = isinstance(part, ast.RangeDefinition | ast.DiscreteSet)
                if not isinstance(value, list) or (many and len(parts) > 1):
                    raise refusal(part, "Give one index for each dimension, or slice a single dimension.")
                if many:
                    value = [value[_position(i, len(value))] for i in self.items(part, len(value))]
                else:
                    value = value[_position(self.integer(part), len(value))]
        return value


def _position(index: object, length: int) -> int:
    if not isinstance(index, int) or not -length <= index < length:
        raise InputError(f"The index {index} is out of range for {length} items. Ranges include both ends.")
    return index % length


def _bounded(number: int) -> int:
    if abs(number) >= 2**63:
        raise TooLargeError("An integer does not fit in 64 bits. Write it as a float.")
    return number


def _arithmetic(
    node: ast.Expression, op: str, left: int | Expr, right: int | Expr, whole: bool
) -> int | Expr:
    if isinstance(left, int) and isinstance(right, int):
        if op in ("/", "%") and right == 0:
            raise refusal(node, "It divides by zero.")
        if op == "%" and left % right and min(left, right) < 0:
            raise refusal(
                node, "Tools disagree on the remainder of a negative number. Keep both sides positive."
            )
        if op in _ON_INTEGERS:
            return _bounded(_ON_INTEGERS[op](left, right))
        if op == "**" and 0 <= right < 64:
            return _bounded(left**right)
        if op == "/" and left % right and not whole:
            raise refusal(node, f"OpenQASM truncates a division of integers. Write {left}.0 / {right}.")
        if op == "/":
            return abs(left) // abs(right) * (-1 if (left < 0) != (right < 0) else 1)
    if op not in ("+", "-", "*", "/", "**"):
        raise refusal(node, "Angles can use + - * / and **.")
    return call(op, left, right)
