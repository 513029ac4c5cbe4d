"""The backend-neutral circuit IR."""

from qkcore.circuit.channel import Channel
from qkcore.circuit.circuit import Circuit, Gate
from qkcore.circuit.expr import Expr, t, x
from qkcore.circuit.gates import BASIS, GATES, gate_spec

__all__ = ["BASIS", "GATES", "Channel", "Circuit", "Expr", "Gate", "gate_spec", "t", "x"]
