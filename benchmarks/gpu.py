"""`device="cuda"`, beside gate-by-gate batched PyTorch on the same card. Skipped without both."""

import sys
from collections.abc import Iterator
from functools import partial

import numpy as np

import qkcore as qk
from benchmarks.harness import Row, benchmark, compare, table, timed
from qkcore.circuit.evaluation import evaluate
from qkcore.errors import BackendError
from qkcore.native import NativeBackend

_BATCH_BYTES = 2**30


def torch_kernel(circuit: qk.Circuit, X: np.ndarray, device: str) -> np.ndarray:
    """For circuits of h, rz and rzz."""
    import torch

    n, angles = circuit.n_qubits, torch.as_tensor(evaluate(circuit.angles, X), device=device)
    states = torch.zeros((len(X), 2**n), dtype=torch.complex128, device=device)
    states[:, 0] = 1
    signs = torch.tensor([1.0, -1.0], dtype=torch.float64, device=device)
    step = max(_BATCH_BYTES // (16 << n), 1)
    for batch, own in zip(states.split(step), angles.split(step), strict=True):
        columns = iter(own.T)
        for gate in circuit:
            low, high = min(gate.qubits), max(gate.qubits)
            if gate.name == "h":
                a, b = batch.view(len(batch) << low, 2, -1).unbind(1)
                batch.copy_(torch.stack([a + b, a - b], 1).view(batch.shape)).mul_(0.5**0.5)
                continue
            parity = signs[:, None] if low == high else torch.outer(signs, signs)[:, None, :, None]
            shape = (2,) if low == high else (2, 2 ** (high - low - 1), 2)
            phases = torch.exp(-0.5j * next(columns).reshape(-1, *[1] * (parity.ndim + 1)) * parity)
            batch.view(len(batch), 2**low, *shape, -1).mul_(phases)
    return (states.conj() @ states.T).abs().square().cpu().numpy()


def _half_product_seconds(rows: int, qubits: int) -> float:
    """Half the time of one full complex product, left on the card."""
    import cupy

    states = cupy.ones((rows, 2**qubits), complex)

    def multiply() -> None:
        states @ states.T
        cupy.cuda.Device().synchronize()

    return timed(multiply).seconds / 2


@benchmark
def gpu() -> Iterator[Row]:
    try:
        backend = NativeBackend(device="cuda")
        import cupy
        import torch
    except (BackendError, ImportError) as error:
        print(f"Skipped the GPU rows: {error}", file=sys.stderr)
        return
    for qubits, rows in (14, 14_980), (18, 2000):
        X, circuit = table(rows, qubits), qk.maps.ZZ(reps=1).circuit(qubits)
        ours = timed(partial(qk.FidelityKernel(circuit, backend=backend, memory="16GB", progress=False), X))
        work, half = f"CUDA, ZZ full, {qubits} qubits, {rows:,} rows", _half_product_seconds(rows, qubits)
        cupy.get_default_memory_pool().free_all_blocks()
        yield compare(work, "PyTorch", ours, timed(partial(torch_kernel, circuit, X, "cuda")), 5)
        yield Row(work, "half the matrix product", ours.seconds, half, 0.5, ours.first)
        torch.cuda.empty_cache()
