"""Sizes past which a circuit is refused. All lie well above real use."""

from qkcore.errors import TooLargeError

MAX_QUBITS = 10_000
MAX_GATES = 1_000_000
MAX_REPS = 1_000
MAX_SYMBOL_INDEX = 1_000_000
MAX_ANGLE_DEPTH = 150
MAX_ANGLE_CHARACTERS = 100_000
MAX_JSON_CHARACTERS = 200_000_000


def check_gate_count(count: int) -> None:
    if count > MAX_GATES:
        raise TooLargeError(
            f"The circuit has more than {MAX_GATES:,} gates. Use fewer features or repetitions, "
            "or sparser entanglement."
        )
