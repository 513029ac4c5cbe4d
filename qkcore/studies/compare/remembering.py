"""A simulator that computes each exact value once, however often shots are then drawn from it."""

from collections.abc import Callable, Mapping
from copy import copy
from typing import Any

import numpy as np

from qkcore.backend import Backend, Workspace
from qkcore.execution.registry import make_backend
from qkcore.execution.routes import EXACT

_MOST_BYTES = 2**28


def remembering(name: str, options: Mapping[str, Any] | None) -> Backend:
    original = make_backend(name, options)
    backend = copy(original)
    answers: dict[tuple[Any, ...], np.ndarray] = {}
    held = 0

    def remembered(method: str) -> Callable[..., np.ndarray]:
        def call(*arguments: Any) -> np.ndarray:
            nonlocal held
            key = (method, *(_frozen(a) for a in arguments if not isinstance(a, Workspace)))
            if key not in answers:
                answer = np.asarray(getattr(original, method)(*arguments))
                held += answer.nbytes + sum(a.nbytes for a in arguments if isinstance(a, np.ndarray))
                if held > _MOST_BYTES:
                    return answer
                answers[key] = answer
            return answers[key].copy()  # Shots are drawn in place.

        return call

    for method in EXACT:
        setattr(backend, method, remembered(method))
    return backend


def _frozen(argument: Any) -> Any:
    if isinstance(argument, np.ndarray):
        return argument.shape, argument.tobytes()
    return tuple(argument) if isinstance(argument, list) else argument
