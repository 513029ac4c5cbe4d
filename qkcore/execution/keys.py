"""Hashes that are the same in every process and release. Ledgers and streams of shots depend on them."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from qkcore.circuit import Gate
from qkcore.circuit.expr import fold


def digest(*parts: Any) -> str:
    """A 128-bit hex hash of JSON-like values. Any other object counts by its content."""
    return _hash(json.dumps(parts, sort_keys=True, default=_content))


def steps_digest(steps: Sequence[Gate | Any]) -> str:
    """A hash of gates, among other JSON-like steps. Angles count by their trees, since text can be huge."""
    angles = [step.angle for step in steps if isinstance(step, Gate) and step.angle is not None]
    trees = fold(angles, lambda node, args: _hash(f"{node.op} {node.value!r} {' '.join(args)}"))
    return digest(
        [
            (s.name, s.qubits, None if s.angle is None else next(trees)) if isinstance(s, Gate) else s
            for s in steps
        ]
    )


def _hash(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


def _content(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    import joblib

    return joblib.hash(value)


def word(hex_digest: str) -> np.uint64:
    return np.uint64(int(hex_digest[:16], 16))


def mix(z: Any) -> Any:
    """SplitMix64's finaliser, on 64-bit words or arrays of them. It is one-to-one and keeps 0."""
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


def hash_rows(values: np.ndarray) -> np.ndarray:
    """One 64-bit word for each row of floats."""
    salts = mix(np.arange(1, values.shape[1] + 1, dtype=np.uint64))
    words = mix(mix(np.ascontiguousarray(values + 0.0).view(np.uint64)) + salts)
    return mix(words.sum(axis=1, dtype=np.uint64))
