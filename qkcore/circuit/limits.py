"""Sizes past which a circuit is refused. All lie well above real use."""

MAX_QUBITS = 10_000
MAX_GATES = 1_000_000
MAX_REPS = 1_000
MAX_SYMBOL_INDEX = 1_000_000
MAX_ANGLE_DEPTH = 150
MAX_ANGLE_CHARACTERS = 100_000
