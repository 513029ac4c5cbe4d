"""scikit-learn's parameter protocol, without importing scikit-learn, which takes over a second."""

import copy
from functools import cache
from inspect import signature
from typing import Any, Self

from qkcore.errors import check_choice


class Parameterized:
    """An object that stores each constructor argument, unchanged, as the attribute of that name."""

    @classmethod
    @cache
    def _parameter_defaults(cls) -> dict[str, Any]:
        return {name: parameter.default for name, parameter in signature(cls).parameters.items()}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params = {name: getattr(self, name) for name in self._parameter_defaults()}
        for name, value in list(params.items()) if deep else ():
            if hasattr(value, "get_params"):
                params |= {f"{name}__{key}": inner for key, inner in value.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """`a__b` sets b on the parameter a, after any new a has been put in place."""
        for key, value in sorted(params.items(), key=lambda item: item[0].count("__")):
            check_choice(f"{type(self).__name__} parameter", key, self.get_params())
            name, _, inner = key.partition("__")
            if inner:
                getattr(self, name).set_params(**{inner: value})
            else:
                setattr(self, name, value)
        return self

    def __sklearn_clone__(self) -> Self:
        return type(self)(**{name: _clone(value) for name, value in self.get_params(deep=False).items()})

    def __repr__(self) -> str:
        defaults = self._parameter_defaults()
        shown = (f"{k}={v!r}" for k, v in self.get_params(deep=False).items() if repr(v) != repr(defaults[k]))
        return f"{type(self).__name__}({', '.join(shown)})"


def _clone(value: Any) -> Any:
    """Containers are copied. Other objects, such as an SDK's sampler or a cluster's client, are shared."""
    if hasattr(value, "__sklearn_clone__"):
        return value.__sklearn_clone__()
    if isinstance(value, list | tuple):
        return [*map(_clone, value)] if isinstance(value, list) else tuple(map(_clone, value))
    if isinstance(value, dict):
        return {key: _clone(item) for key, item in value.items()}
    return copy.deepcopy(value) if hasattr(value, "get_params") or hasattr(value, "shape") else value
