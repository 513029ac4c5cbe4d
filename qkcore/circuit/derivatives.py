"""Exact derivatives of angles with respect to features."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from qkcore.circuit.expr import Expr, call, constant, fold

_RULES: dict[str, Callable[..., Sequence[Any]]] = {
    "+": lambda f, a, b: (1, 1),
    "-": lambda f, a, b: (1, -1),
    "*": lambda f, a, b: (b, a),
    "/": lambda f, a, b: (1 / b, -f / b),
    "**": lambda f, a, b: (b * a ** (b - 1), f * call("log", a) if b.n_features else 0),
    "neg": lambda f, a: (-1,),
    "sin": lambda f, a: (call("cos", a),),
    "cos": lambda f, a: (-call("sin", a),),
    "tan": lambda f, a: (1 + f**2,),
    "arcsin": lambda f, a: ((1 - a**2) ** -0.5,),
    "arccos": lambda f, a: (-((1 - a**2) ** -0.5),),
    "arctan": lambda f, a: (1 / (1 + a**2),),
    "arctan2": lambda f, a, b: (b / (a**2 + b**2), -a / (a**2 + b**2)),
    "sinh": lambda f, a: (call("cosh", a),),
    "cosh": lambda f, a: (call("sinh", a),),
    "tanh": lambda f, a: (1 - f**2,),
    "exp": lambda f, a: (f,),
    "log": lambda f, a: (1 / a,),
    "sqrt": lambda f, a: (0.5 / f,),
    "abs": lambda f, a: (a / (f + 1e-300),),
}
"""For f = op(a, …): its partial derivative by each operand."""


@lru_cache(maxsize=32)
def derivatives(exprs: tuple[Expr, ...], first: int) -> list[tuple[int, int, Expr]]:
    """(i, j, ∂exprs[i]/∂x[j]) for each j from `first` on that exprs[i] reads."""

    def chain(node: Expr, inner: list[dict[int, Expr]]) -> dict[int, Expr]:
        if node.n_features <= first:
            return {}
        if node.op == "x":
            return {int(node.value): constant(1)}
        total: dict[int, Expr] = {}
        for outer, by_feature in zip(_RULES[node.op](node, *node.args), inner, strict=True):
            for j, derivative in by_feature.items():
                total[j] = total[j] + outer * derivative if j in total else outer * derivative
        return total

    return [(i, j, d) for i, by_feature in enumerate(fold(exprs, chain)) for j, d in by_feature.items()]
