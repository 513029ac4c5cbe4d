"""Angle text to `Expr`. The text is parsed into a syntax tree and never executed."""

import ast
import math
import warnings

from qkcore.circuit.expr import FUNCTIONS, Expr, Symbols, call, constant, nested_too_deeply
from qkcore.circuit.limits import MAX_ANGLE_CHARACTERS, MAX_ANGLE_DEPTH
from qkcore.errors import InputError, TooLargeError, unknown

Angle = Expr | str | float

_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_CONSTANTS = {"pi": math.pi, "π": math.pi, "tau": math.tau, "e": math.e}
ALIASES = {"asin": "arcsin", "acos": "arccos", "atan": "arctan", "atan2": "arctan2", "ln": "log"}
_GRAMMAR = "Use numbers, pi, x[i], t[i], + - * / ** and functions such as sin, exp and abs."


def as_expr(angle: Angle) -> Expr:
    if isinstance(angle, Expr):
        return angle
    return parse(angle) if isinstance(angle, str) else constant(angle)


def parse(text: str) -> Expr:
    if len(text) > MAX_ANGLE_CHARACTERS:
        raise TooLargeError(
            f"An angle is longer than {MAX_ANGLE_CHARACTERS:,} characters. Split it over several gates."
        )
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text.strip(), mode="eval")
    except (RecursionError, MemoryError):
        raise nested_too_deeply() from None
    except (SyntaxError, ValueError) as error:
        raise _unreadable(text, error.args[0]) from None
    return _convert(tree.body, text.strip(), 0)


def _convert(node: ast.expr, text: str, depth: int) -> Expr:
    if depth > MAX_ANGLE_DEPTH:
        raise nested_too_deeply()
    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return constant(value)
        case ast.Name(id=name) if name in _CONSTANTS:
            return constant(_CONSTANTS[name])
        case ast.Subscript(value=ast.Name(id="x" | "t" as name), slice=ast.Constant(value=int() as index)):
            return Symbols(name)[index]
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
            inner = _convert(operand, text, depth + 1)
            return -inner if isinstance(sign, ast.USub) else inner
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return call(_OPERATORS[type(op)], *(_convert(side, text, depth + 1) for side in (left, right)))
        case ast.BinOp(op=ast.BitXor()):
            raise _unreadable(text, "a power is written **, not ^")
        case ast.Call(func=ast.Name(id=name), args=args, keywords=[]):
            name = ALIASES.get(name, name)
            if name not in FUNCTIONS:
                raise unknown("function", name, FUNCTIONS)
            if len(args) != FUNCTIONS[name].nin:
                raise _unreadable(text, f"{name} takes {FUNCTIONS[name].nin} argument(s)")
            return call(name, *(_convert(arg, text, depth + 1) for arg in args))
    raise _unreadable(text, f"{(ast.get_source_segment(text, node) or '')[:40]!r} is not allowed")


def _unreadable(text: str, cause: str) -> InputError:
    shown = text if len(text) <= 80 else text[:79] + "…"
    return InputError(f"Cannot read the angle {shown!r}: {cause}. {_GRAMMAR}")
