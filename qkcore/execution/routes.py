"""The planner's choice of the backend method that serves a request."""

from collections.abc import Iterator
from dataclasses import dataclass

from qkcore.backend import Backend, Channel, Footprint
from qkcore.errors import TooLargeError, UnsupportedError, check_choice
from qkcore.execution.experiment import Program, state_program
from qkcore.execution.memory import format_bytes
from qkcore.execution.rows import Grid, Request

EXACT = ("overlaps", "expectations", "statevectors", "pair_expectations", "probabilities")
SAMPLED = ("submit", "sample")
DIAGONAL_ROWS = 32
"""The side of the squares from which `pair_expectations` gives rows against themselves."""
_MAX_BATCH = 1024
_HOPELESS_BYTES = 2**50
_WHOLE_COUNTS = (
    " Readout mitigation with shots needs every outcome's probability here; 'split' and 'zne' do not."
)


class _HopelessError(TooLargeError):
    """The backend's own best method for the bare map is so far out of reach that no other is analysed."""


@dataclass(frozen=True)
class Route:
    method: str
    """The name of the backend's method."""
    program: Program
    footprint: Footprint
    from_states: bool
    """Whether the program is the bare feature map, from whose states the means follow."""
    batch: int
    """The rows in one call, for methods that the core batches."""

    @property
    def name(self) -> str:
        return f"{self.method}:{self.footprint.method}" if self.footprint.method else self.method

    @property
    def per_circuit(self) -> bool:
        """Whether it runs one circuit for each item, and not all rows at once."""
        return not self.from_states and self.method != "pair_expectations"


def choose_route(
    backend: Backend, name: str, request: Request, methods: tuple[str, ...], wanted: str, memory_bytes: int
) -> Route:
    """The first of `methods` that the backend has, that applies to the request and that fits in memory."""
    check_choice("route", wanted, ("auto", *EXACT, *SAMPLED))
    offered = [
        (method, from_states)
        for method, from_states in _applicable(request, ideal=not backend.capabilities.own_noise)
        if method in methods and backend.supports(method)
    ]
    refusals: list[TooLargeError | UnsupportedError] = []
    for method, from_states in offered:
        if wanted in ("auto", method):
            try:
                return _route(backend, name, request, method, from_states, memory_bytes)
            except _HopelessError:
                raise
            except (TooLargeError, UnsupportedError) as refusal:
                refusals.append(refusal)
    if refusals:
        raise refusals[0]
    if offered:
        usable = ", ".join(dict.fromkeys(method for method, _ in offered))
        raise UnsupportedError(
            f"The route {wanted!r} cannot serve this job on {name}. Use auto or: {usable}."
        )
    raise UnsupportedError(
        f"The backend {name} has no method for this job. It needs one of: {', '.join(methods)}."
    )


def _applicable(request: Request, ideal: bool) -> Iterator[tuple[str, bool]]:
    """The methods that can serve a request, quickest first, and whether each works from states."""
    experiment, grid = request.experiment, isinstance(request.layout, Grid)
    if ideal and experiment.state is not None and (grid or experiment.paulis):
        yield "overlaps" if grid else "expectations", True
        yield "statevectors", True
    if request.layout.paired and len(experiment.observables) == 1:
        yield "pair_expectations", False
    yield from ((method, False) for method in ("expectations", "probabilities", *SAMPLED))


def _route(
    backend: Backend, name: str, request: Request, method: str, from_states: bool, budget: int
) -> Route:
    experiment, can = request.experiment, backend.capabilities
    if from_states and experiment.state is not None:
        program, observables = state_program(experiment.state, can.gates), experiment.paulis
    else:
        program, observables = experiment.program(can.gates), experiment.observables
    template = program.template
    if can.max_qubits is not None and template.n_qubits > can.max_qubits:
        raise TooLargeError(
            f"The circuit needs {template.n_qubits} qubits, but {name} has {can.max_qubits}. "
            "Use fewer features or another backend."
        )
    if template.noisy and any(
        len(op.qubits) > can.channel_qubits for op in template.ops if isinstance(op, Channel)
    ):
        raise UnsupportedError(
            f"{name} cannot apply this noise model's channels with these options. Remove noise, or use a "
            "density-matrix simulator."
        )
    all_rows = method in ("overlaps", "pair_expectations") or (from_states and method == "expectations")
    shape = request.layout.shape if all_rows else (1,)
    if method == "pair_expectations" and len(shape) == 1:
        shape = (min(shape[0], DIAGONAL_ROWS),) * 2
    footprint = backend.footprint(method, template, shape, observables)
    if template.placed_as is not None and footprint.rows_per_circuit > 1:
        raise UnsupportedError("Readout mitigation cannot be combined with packing. Turn one of them off.")
    if footprint.min_bytes > budget:
        hopeless = from_states and method != "statevectors" and footprint.min_bytes > _HOPELESS_BYTES
        hint = _WHOLE_COUNTS if method == "probabilities" and experiment.low is None else ""
        raise (_HopelessError if hopeless else TooLargeError)(
            f"Simulating {template.n_qubits} {'noisy ' * template.noisy}qubits on {name} needs at least "
            f"{format_bytes(footprint.min_bytes)} of memory, over the budget of {format_bytes(budget)}. "
            f"Use fewer features, sparser entanglement or fewer repetitions, or raise memory.{hint}"
        )
    batch = min(max(1, budget // max(footprint.ample_bytes, 1)), can.max_batch or _MAX_BATCH)
    return Route(method, program, footprint, from_states, batch)
