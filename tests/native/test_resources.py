"""Memory, threads, processes and devices."""

import importlib.util
import multiprocessing
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from reference import random_template
from threadpoolctl import threadpool_info

from qkcore.backend import Op, Template, Workspace, pauli_observable
from qkcore.errors import BackendError, InputError
from qkcore.native import NativeBackend, state_overlaps

HAS_CUPY = importlib.util.find_spec("cupy") is not None


def working_bytes(call):
    call()
    tracemalloc.start()
    try:
        result = call()
        return tracemalloc.get_traced_memory()[1] - result.nbytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("n_qubits", "rows"), [(8, 1200), (13, 100)])
def test_working_memory_stays_within_the_budget(rng, n_qubits, rows):
    template, angles = random_template(rng, n_qubits, 80), rng.normal(size=(rows, 5))
    backend, workspace = NativeBackend(), Workspace(4 * 2**20)
    bloch = [pauli_observable("I" * q + letter) for q in range(n_qubits) for letter in "XYZ"]

    def simulate(rows):
        return np.full((len(rows), 2**n_qubits), 2 ** (-n_qubits / 2), complex)

    assert working_bytes(lambda: backend.overlaps(template, angles, None, Workspace(2**30))) > 4 * 2**20
    for call in (
        lambda: backend.overlaps(template, angles, None, workspace),
        lambda: backend.overlaps(template, angles[: rows // 2], angles, workspace),
        lambda: backend.expectations(template, angles, bloch, workspace),
        lambda: state_overlaps(simulate, angles, None, n_qubits, workspace),
    ):
        assert working_bytes(call) < workspace.memory_bytes


@pytest.mark.parametrize("options", [{"method": "chain"}, {"method": "cones"}, {"max_bond": 2}])
def test_wide_routes_stay_within_the_budget(rng, options):
    n, backend, workspace = 24, NativeBackend(**options), Workspace(2 * 2**20)
    layer = (*(Op("ry", (q,), q) for q in range(n)), *(Op("rzz", (q, q + 1), q) for q in range(n - 1)))
    template, angles = (
        Template(n, layer * 2, n, ()),
        rng.normal(size=(150 if "max_bond" in options else 400, n)),
    )
    read = [pauli_observable("I" * q + "X") for q in range(n)]
    assert working_bytes(lambda: backend.expectations(template, angles, read, workspace)) < 2 * 2**20
    if options.get("method") != "cones":
        assert working_bytes(lambda: backend.overlaps(template, angles, None, workspace)) < 2 * 2**20


def test_many_lone_qubits_stay_within_the_budget(rng):
    template = Template(300, tuple(Op("rx", (q,), q) for q in range(300)), 300, ())
    angles, workspace = rng.normal(size=(800, 300)), Workspace(4 * 2**20)
    assert working_bytes(lambda: NativeBackend().overlaps(template, angles, None, workspace)) < 4 * 2**20


@pytest.fixture
def job(rng):
    return random_template(rng, 9, 60), rng.normal(size=(400, 5)), None, Workspace(2**30, abs)


def test_concurrent_calls_agree_and_leave_blas_as_it_was(job):
    before, backend = [pool["num_threads"] for pool in threadpool_info()], NativeBackend()
    expected = backend.overlaps(*job)
    with ThreadPoolExecutor(4) as pool:
        for matrix in pool.map(lambda _: backend.overlaps(*job), range(8)):
            assert np.array_equal(matrix, expected)
    assert [pool["num_threads"] for pool in threadpool_info()][: len(before)] == before


@pytest.mark.parametrize("method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_worker_processes_agree(job, method):
    backend = NativeBackend()
    expected = backend.overlaps(*job)
    with multiprocessing.get_context(method).Pool(1) as pool:
        np.testing.assert_allclose(pool.apply_async(backend.overlaps, job).get(120), expected, atol=1e-13)


def test_a_small_job_does_not_load_numba():
    code = """
import sys, numpy as np, qkcore as qk
X = np.random.default_rng(0).uniform(size=(50, 4))
qk.FidelityKernel(qk.maps.ZZ())(X), qk.ProjectedKernel(qk.maps.ZZ())(X)
wide, X = qk.maps.ZZ(entanglement="linear"), np.random.default_rng(0).uniform(0, 0.01, (4, 50))
qk.FidelityKernel(wide)(X), qk.ProjectedKernel(wide)(X)
sys.exit("numba" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("options", [{"device": "gpu"}, {"precision": "half"}])
def test_unknown_options_list_the_choices(options):
    with pytest.raises(InputError, match="Choose from"):
        NativeBackend(**options)


@pytest.mark.skipif(HAS_CUPY, reason="CuPy is installed")
def test_cuda_without_cupy_gives_the_remedy():
    with pytest.raises(BackendError, match=r'pip install "\.\[gpu\]"'):
        NativeBackend(device="cuda")


def test_a_card_agrees_with_the_cpu(job):
    try:
        card = NativeBackend(device="cuda")
    except BackendError:
        pytest.skip("needs CuPy and a CUDA card")
    template, angles, _, workspace = job
    np.testing.assert_allclose(card.overlaps(*job), NativeBackend().overlaps(*job), atol=1e-10)
    means = template, angles, [pauli_observable("XYZ"), pauli_observable("IZIIZ")], workspace
    np.testing.assert_allclose(card.expectations(*means), NativeBackend().expectations(*means), atol=1e-10)


def test_the_thread_count_follows_the_users_limit_and_not_aers_own_blas():
    code = (
        "import qiskit_aer, threadpoolctl; from qkcore.native.threads import thread_count\n"
        "for limit in 3, 1: threadpoolctl.threadpool_limits(limit); print(thread_count())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["3", "1"]
