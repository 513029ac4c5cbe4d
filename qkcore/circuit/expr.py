"""Symbolic angles over features `x[i]` and trainable parameters `t[i]`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from qkcore.circuit.limits import MAX_ANGLE_DEPTH, MAX_SYMBOL_INDEX
from qkcore.errors import InputError, TooLargeError, check_count

T = TypeVar("T")

OPERATORS: dict[str, np.ufunc] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "**": np.power,
    "neg": np.negative,
}
FUNCTIONS: dict[str, np.ufunc] = {
    name: getattr(np, name)
    for name in (
        *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2", "sinh", "cosh", "tanh"),
        *("exp", "log", "sqrt", "abs"),
    )
}
UFUNCS = OPERATORS | FUNCTIONS
_NAMES = {ufunc: name for name, ufunc in UFUNCS.items()}
_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "neg": 3, "**": 4}
_ATOM = 5


def _operator(op: str, reflected: bool = False) -> Callable[[Expr, Any], Expr]:
    def method(self: Expr, other: Any) -> Expr:
        if not isinstance(other, Expr | Real):
            return NotImplemented
        return call(op, other, self) if reflected else call(op, self, other)

    return method


@dataclass(frozen=True, slots=True, repr=False)
class Expr:
    """A node of an angle: `op` is "const", "x", "t" (with `value`), or a key of `UFUNCS` (with `args`).

    Build one with arithmetic and NumPy functions: `np.sin(x[0]) * t[1]`.
    """

    op: str
    args: tuple[Expr, ...] = ()
    value: float = 0
    depth: int = field(init=False, compare=False)
    n_features: int = field(init=False, compare=False)
    n_parameters: int = field(init=False, compare=False)
    _hash: int = field(init=False, compare=False)

    def __post_init__(self) -> None:
        depth = 1
        features = int(self.value) + 1 if self.op == "x" else 0
        parameters = int(self.value) + 1 if self.op == "t" else 0
        for arg in self.args:
            depth = max(depth, arg.depth + 1)
            features, parameters = max(features, arg.n_features), max(parameters, arg.n_parameters)
        if depth > MAX_ANGLE_DEPTH:
            raise nested_too_deeply()
        object.__setattr__(self, "depth", depth)
        object.__setattr__(self, "n_features", features)
        object.__setattr__(self, "n_parameters", parameters)
        object.__setattr__(self, "_hash", hash((self.op, self.args, self.value)))

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return Expr, (self.op, self.args, self.value)  # String hashes differ between processes.

    __add__, __radd__ = _operator("+"), _operator("+", True)
    __sub__, __rsub__ = _operator("-"), _operator("-", True)
    __mul__, __rmul__ = _operator("*"), _operator("*", True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", True)
    __pow__, __rpow__ = _operator("**"), _operator("**", True)

    def __neg__(self) -> Expr:
        return self.args[0] if self.op == "neg" else call("neg", self)

    def __abs__(self) -> Expr:
        return call("abs", self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options or ufunc not in _NAMES:
            return NotImplemented
        if any(np.ndim(value) for value in inputs):
            return np.frompyfunc(ufunc, ufunc.nin, 1)(*(np.asarray(v, dtype=object) for v in inputs))
        return call(_NAMES[ufunc], *inputs)

    def __repr__(self) -> str:
        return next(fold([self], _write))[0]


def nested_too_deeply() -> TooLargeError:
    return TooLargeError(
        f"An angle is nested more than {MAX_ANGLE_DEPTH} levels deep. Split it over several gates, "
        "or group a long sum with brackets."
    )


def constant(value: Any) -> Expr:
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        number = math.nan
    if not math.isfinite(number):
        raise InputError("An angle holds a value that is not a finite real number. Check its constants.")
    return Expr("const", value=number + 0.0)


def call(op: str, *operands: Any) -> Expr:
    """Apply an operator or function. Constant operands give a constant."""
    args = tuple(arg if isinstance(arg, Expr) else constant(arg) for arg in operands)
    if all(arg.op == "const" for arg in args):
        with np.errstate(all="ignore"):
            return constant(UFUNCS[op](*(arg.value for arg in args)))
    if op == "*" and args[0].op == "const" and args[0].value == 1:
        return args[1]
    return Expr(op, args)


@dataclass(frozen=True)
class Symbols:
    """`x` or `t`: indexing gives the symbol of one feature or trainable parameter."""

    name: str

    def __getitem__(self, index: int) -> Expr:
        return Expr(self.name, value=check_count(f"The index of {self.name}", index, 0, MAX_SYMBOL_INDEX))

    __iter__ = None


x, t = Symbols("x"), Symbols("t")


def fold(exprs: Sequence[Expr], combine: Callable[[Expr, list[T]], T]) -> Iterator[T]:
    """Reduce each tree from its leaves up. A shared subtree is visited once."""
    done: dict[Expr, T] = {}

    def visit(node: Expr) -> T:
        if node not in done:
            done[node] = combine(node, [visit(arg) for arg in node.args])
        return done[node]

    try:
        yield from map(visit, exprs)
    finally:
        done.clear()  # `visit` refers to itself, so only the cycle collector would free these.


def substitute(exprs: Sequence[Expr], replace: Callable[[Expr], Expr]) -> list[Expr]:
    """Rebuild `exprs` with every leaf passed through `replace`."""
    return list(fold(exprs, lambda node, args: call(node.op, *args) if args else replace(node)))


def _write(node: Expr, args: list[tuple[str, int]]) -> tuple[str, int]:
    """Text that parses back to the same tree, with the precedence of its outermost operator."""
    if node.op == "const":
        size = "pi" if abs(node.value) == math.pi else repr(abs(node.value)).removesuffix(".0")
        return (f"-{size}", _PRECEDENCE["neg"]) if node.value < 0 else (size, _ATOM)
    if not args:
        return f"{node.op}[{int(node.value)}]", _ATOM
    if node.op in FUNCTIONS:
        return f"{node.op}({', '.join(text for text, _ in args)})", _ATOM
    level = _PRECEDENCE[node.op]
    chains_left = node.op not in ("**", "neg")
    texts = [
        text if inner > level or (inner == level and chains_left and side == 0) else f"({text})"
        for side, (text, inner) in enumerate(args)
    ]
    return (f"-{texts[0]}" if node.op == "neg" else f" {node.op} ".join(texts)), level
