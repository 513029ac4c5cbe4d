"""Stand-ins for the arrays that a PennyLane function takes, which record the arithmetic done on them."""

import operator
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NoReturn

import autoray
import numpy as np

from qkcore.circuit import Expr
from qkcore.circuit.expr import FUNCTIONS
from qkcore.errors import InputError


class Traced:
    """An angle in the making. NumPy treats it as an object, and so calls its method `sin` for `np.sin`."""

    def __init__(self, expr: Expr) -> None:
        self.expr = expr

    def _needs_value(self, *_: object) -> NoReturn:
        raise InputError(
            "The function needs the value of an angle, as a branch, math.sin or a normalisation does. Only "
            "a fixed list of gates can be converted, with angles from arithmetic, NumPy or qml.math."
        )

    __bool__ = __float__ = __int__ = __complex__ = _needs_value
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _needs_value
    __hash__ = object.__hash__

    def __pos__(self) -> "Traced":
        return self

    conjugate = __pos__

    def __repr__(self) -> str:
        return "<an angle>"


def untraced(value: Any) -> Any:
    """The `Expr` or number that a gate was given."""
    value = value.item() if isinstance(value, np.ndarray) and value.ndim == 0 else value
    return value.expr if isinstance(value, Traced) else value


def _method(function: Callable[..., Expr], reflected: bool = False) -> Callable[..., Any]:
    def method(*operands: Any) -> Any:
        values = [untraced(operand) for operand in operands]
        if not all(isinstance(value, Expr | Real) for value in values):
            return NotImplemented
        return Traced(function(*(reversed(values) if reflected else values)))

    return method


for _name in ("add", "sub", "mul", "truediv", "pow", "neg", "abs"):
    setattr(Traced, f"__{_name}__", _method(getattr(operator, _name)))
    setattr(Traced, f"__r{_name}__", _method(getattr(operator, _name), reflected=True))
for _name, _function in FUNCTIONS.items():
    setattr(Traced, _name, _method(_function))


class Unsized:
    """The argument x or t when its length is not given. It serves a function that only indexes it."""

    def __init__(self, name: str, option: str, symbol: Callable[[str], Expr]) -> None:
        self.name, self.option, self.symbol = name, option, symbol

    def __getitem__(self, index: Any) -> Traced:
        if isinstance(index, tuple) and len(index) == 2 and index[0] is Ellipsis:
            index = index[1]
        if not isinstance(index, Integral) or int(index) < 0:
            self._needs_size()
        return Traced(self.symbol(f"{self.name}[{index}]"))

    def _needs_size(self, *_: object, **__: object) -> NoReturn:
        raise InputError(f"The function needs the size of {self.name}. Pass {self.option}= to from_native.")

    __len__ = __iter__ = __array__ = __bool__ = __eq__ = _needs_size
    shape = ndim = size = property(_needs_size)


def argument(name: str, option: str, shape: Any, symbol: Callable[[str], Expr]) -> Any:
    if shape is None:
        return Unsized(name, option, symbol)
    return np.array([Traced(symbol(f"{name}[{i}]")) for i in range(np.prod(shape))]).reshape(shape)


for _kind in (Traced, Unsized):
    autoray.register_backend(_kind, "numpy")  # qml.math picks its library by the argument's class.
