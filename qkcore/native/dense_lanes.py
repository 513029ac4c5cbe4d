"""Run a program with the compiled loops, several rows to a SIMD vector and a cached chunk at a time.

A program is cut into stages whose steps flip only a few "local" qubits. For each setting of the other
qubits, the local amplitudes are gathered once and go through all of the stage's instructions:

    kind      slot      free             value           flip             signs
    a mix     matrix    bits to step     selected value  flipped bits     sign bits
    START     table
    TERM      table                      wave
    DOUBLE    table     factor's table   size − 1        factor size − 1  the new bit
    PHASES    size      bits to step     support

Three more operands refer to the other qubits: their sign bits, selected bits and selected value.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from qkcore.native import loops
from qkcore.native.fusion import is_exchange
from qkcore.native.lanes import VECTOR_BYTES
from qkcore.native.program import Mix, Phases, Program, Step, Wave, bits, extract, split_terms
from qkcore.native.threads import spans, team

CHUNK_QUBITS = 11
"""A chunk and a diagonal's tables fit in a core's second-level cache."""
SHARED_FROM = 16
"""From this width the threads share one state, unless there are rows and memory enough for one each."""
_LOOKAHEAD = 2000


@dataclass(frozen=True, eq=False)
class _Tables:
    setup: tuple[np.ndarray, ...]
    """Each wave's column and rate, and each turn's slot, wave and matrices."""
    code: np.ndarray
    stages: np.ndarray
    """Local mask, mask of the other qubits in use, chunk size, first and last instruction."""
    slots: int
    chunk: int


def run(program: Program, angles: np.ndarray, planes: np.ndarray, threads: int, scratch: int) -> None:
    """Fill `planes`, `(parts, rows, 2 ** n_qubits)`. `angles` ends with a column of ones."""
    tables = _tables(program, CHUNK_QUBITS)
    size, width = 2**program.n_qubits, VECTOR_BYTES // planes.itemsize
    packs = -(-len(angles) // width)

    def blank(count: int, parts: int = 2) -> np.ndarray:
        return aligned((count, parts, width), planes.dtype)

    def amplitudes(count: int) -> np.ndarray:
        return blank(count, 1)[:, 0] if program.real else blank(count)

    def registers() -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        state = amplitudes(size)
        return blank(len(tables.setup[0])), blank(tables.slots), state, state.reshape(size, -1, width)

    def caches() -> tuple[np.ndarray, np.ndarray]:
        return amplitudes(tables.chunk), blank(2 * tables.chunk + 4)

    each = 2 * VECTOR_BYTES * (size + 3 * tables.chunk + tables.slots + len(tables.setup[0]))
    balanced = packs % threads == 0 or packs > 4 * threads
    if program.n_qubits < SHARED_FROM or (balanced and threads * each <= scratch):

        def simulate(span: slice) -> None:
            rows = span.start * width, span.stop * width
            code = *tables.setup, tables.code, tables.stages
            loops.simulate(angles, *rows, planes, *code, *registers(), *caches())

        threads = max(min(threads, packs, scratch // each), 1)
        # Short tasks let an interrupt through.
        most = min(-(-packs // threads), 10**8 // (size * len(tables.code) + 1))
        with team(threads) as each_of:
            list(each_of(simulate, spans(packs, most)))
        return

    waves, mixes, state, lanes = registers()
    own = [caches() for _ in range(threads)]
    shares = spans(size, -(-size // threads))

    def sweep(stage: int, share: int) -> None:
        loops.sweep(tables.code, tables.stages, stage, share, threads, waves, mixes, state, *own[share])

    def unpack(row: int, span: slice) -> None:
        loops.unpack(lanes, span.start, span.stop, planes, row)

    with team(threads) as each_of:
        for row in range(0, len(angles), width):
            loops.prepare(angles, row, *tables.setup, waves, mixes)
            list(each_of(lambda span: loops.reset(state, span.start, span.stop), shares))
            for stage in range(len(tables.stages)):
                list(each_of(partial(sweep, stage), range(threads)))
            list(each_of(partial(unpack, row), shares))


def aligned(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """An empty array that starts on a cache line."""
    raw = np.empty(int(np.prod(shape)) * dtype.itemsize + 64, np.uint8)
    skip = -raw.ctypes.data % 64
    return raw[skip : skip + len(raw) - 64].view(dtype).reshape(shape)


def _stages(program: Program, chunk_qubits: int) -> Iterator[tuple[int, list[Step]]]:
    """Greedily, the local qubits of each stage and the steps that can then run."""
    everything = 2**program.n_qubits - 1
    queue = deque(program.steps)
    while queue:
        head = queue[0]
        if isinstance(head, Mix) and head.flip.bit_count() > chunk_qubits:
            yield everything, [queue.popleft()]
            continue
        # The lowest bits make the gather read runs of memory, if there is room for them.
        local = head.flip if isinstance(head, Mix) else 0
        local |= 3 & everything if (local | 3).bit_count() <= chunk_qubits else 0
        taken: list[Step] = []
        skipped: list[Step] = []
        blocked = 0
        while queue and blocked != everything and len(skipped) < _LOOKAHEAD:
            step = queue.popleft()
            wanted = local | step.flip if isinstance(step, Mix) else local
            if step.support & blocked or wanted.bit_count() > chunk_qubits:
                blocked |= step.support
                skipped.append(step)
            else:
                local = wanted
                taken.append(step)
        queue.extendleft(reversed(skipped))
        yield local | sum(bits(everything ^ local)[: chunk_qubits - local.bit_count()]), taken


class _Assembler:
    def __init__(self) -> None:
        self.code: list[tuple[int, ...]] = []
        self.waves: dict[Wave, int] = {}
        self.turns: list[tuple[int, int]] = []
        self.matrices: list[np.ndarray] = []
        self.slots = 4
        self.used = 0  # The other qubits are still 0, so most amplitudes need no visit at first.

    def emit(self, *operands: int) -> None:
        self.code.append(operands + (0,) * (9 - len(operands)))

    def wave(self, wave: Wave) -> int:
        return self.waves.setdefault(wave, len(self.waves))

    def mix(self, mix: Mix, local: int) -> None:
        self.used |= mix.flip
        slot = self.slots
        if is_exchange(mix):
            kind = loops.EXCHANGE
        else:
            kind = loops.SIGNED if mix.signs else loops.REAL if mix.real else loops.COMPLEX
            self.turns += [(slot, self.wave(wave)) for wave, _ in mix.turns]
            self.matrices += [matrices for _, matrices in mix.turns]
            self.slots += 4
        places = bits(local)
        inside = (extract(mask, places) for mask in (self.used & ~mix.select, mix.value, mix.flip, mix.signs))
        self.emit(kind, slot, *inside, mix.signs & ~local, mix.select & ~local, mix.value & ~local)

    def phases(self, phases: Phases, local: int) -> None:
        support = phases.support & self.used & local
        places = bits(support)
        terms = [(extract(mask, places), (self.wave(wave), mask & ~local)) for mask, wave in phases.terms]
        size = self.table(terms, 0)
        free, support = (extract(mask, bits(local)) for mask in (self.used & ~support, support))
        self.emit(loops.PHASES, size, free, support)

    def table(self, terms: list[tuple[int, tuple[int, int]]], at: int) -> int:
        """Build the terms' diagonal at this offset, and return its size."""
        own, higher = split_terms(terms)
        self.emit(loops.START, at)
        for _, (wave, outside) in own:
            self.emit(loops.TERM, at, 0, wave, 0, 0, outside)
        size = 1
        for bit, lower in higher:
            factor_size = self.table(lower, at + 2 * bit)
            self.emit(loops.DOUBLE, at, at + 2 * bit, size - 1, factor_size - 1, bit)
            size = 2 * bit
        return size


@lru_cache(maxsize=256)
def _tables(program: Program, chunk_qubits: int) -> _Tables:
    assembler, stages = _Assembler(), []
    for local, steps in _stages(program, chunk_qubits):
        start = len(assembler.code)
        for step in steps:
            if isinstance(step, Mix):
                assembler.mix(step, local)
            else:
                assembler.phases(step, local)
        stages.append((local, assembler.used & ~local, 2 ** local.bit_count(), start, len(assembler.code)))
    setup = (
        np.array([column for column, _ in assembler.waves], np.int64),
        np.array([rate for _, rate in assembler.waves], float),
        np.array(assembler.turns, np.int64).reshape(-1, 2),
        np.array(assembler.matrices, complex).reshape(-1, 3, 4),
    )
    code, table = np.array(assembler.code, np.int64).reshape(-1, 9), np.array(stages, np.int64).reshape(-1, 5)
    return _Tables(setup, code, table, assembler.slots, 2 ** min(program.n_qubits, chunk_qubits))
