"""qkcore's own simulator."""

from qkcore.native.backend import NativeBackend, state_expectations, state_overlaps

__all__ = ["NativeBackend", "state_expectations", "state_overlaps"]
