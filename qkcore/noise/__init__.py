"""Noise as a rewrite of the circuit, the same on every backend."""

from qkcore.noise.model import NoiseModel
from qkcore.noise.rule import NoiseRule

__all__ = ["NoiseModel", "NoiseRule"]
