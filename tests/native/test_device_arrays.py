"""The card's code path, without a card: on arrays that, like CuPy's, never mix with NumPy's.

This checks our own logic. It says nothing of CuPy or CUDA.
"""

from types import SimpleNamespace

import numpy as np
import pytest
from reference import ALL_GATES, random_template

import qkcore as qk
from qkcore.backend import Workspace
from qkcore.errors import TooLargeError
from qkcore.native import NativeBackend, device

CREATORS = ["arange", "empty", "eye", "ones", "zeros"]
FUNCTIONS = ["arcsin", "cos", "exp", "minimum", "sin", "sqrt"]
FUNCTIONS += ["ascontiguousarray", "broadcast_to", "concatenate", "stack", "tile", "zeros_like"]
METHODS = {"astype", "conj", "copy", "max", "reshape", "sum", "trace", "transpose"}
"""All of these are in CuPy's reference, with NumPy's arguments."""


class Remote(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, data):
        self.data = np.asarray(data)

    def __array__(self, *args, **kwargs):
        raise TypeError("A device array was used on the host.")

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return on_device(getattr(ufunc, method))(*inputs, **options)

    def __getattr__(self, name):
        if name in METHODS:
            return on_device(getattr(self.data, name))
        if name in ("real", "imag", "T", "shape", "dtype", "itemsize", "size"):
            return wrap(getattr(self.data, name))
        raise AttributeError(name)

    def __getitem__(self, index):
        return Remote(self.data[unwrap(index)])

    def __setitem__(self, index, value):
        self.data[unwrap(index)] = unwrap(value)

    def __len__(self):
        return len(self.data)

    def __float__(self):
        return float(self.data)


def wrap(value):
    if isinstance(value, tuple):
        return tuple(map(wrap, value))
    return Remote(value) if isinstance(value, np.ndarray | np.generic) else value


def unwrap(value):
    if isinstance(value, np.ndarray):
        raise TypeError("A host array was used on the device.")
    if isinstance(value, list | tuple):
        return type(value)(map(unwrap, value))
    return value.data if isinstance(value, Remote) else value


def on_device(function):
    return lambda *args, **options: wrap(
        function(*unwrap(args), **{k: unwrap(v) for k, v in options.items()})
    )


@pytest.fixture
def card(monkeypatch):
    def asarray(array, dtype=None, order=None):
        return Remote(np.array(array.data if isinstance(array, Remote) else array, dtype, order=order or "K"))

    xp = SimpleNamespace(
        **{name: on_device(getattr(np, name)) for name in CREATORS + FUNCTIONS},
        linalg=SimpleNamespace(qr=on_device(np.linalg.qr), svd=on_device(np.linalg.svd)),
        asarray=asarray,
        asnumpy=lambda array: unwrap(array).copy(),
        cuda=SimpleNamespace(runtime=SimpleNamespace(memGetInfo=lambda: (xp.free, 2**34))),
        get_default_memory_pool=lambda: SimpleNamespace(free_bytes=lambda: 0),
        free=2**33,
        __name__="strict",
        __version__="1",
    )
    monkeypatch.setattr(device, "_check_card", lambda: None)
    monkeypatch.setattr(device.Device, "xp", property(lambda self: np if self.on_host else xp))
    return xp


def test_the_arrays_catch_mixing(card):
    for mistake in (
        lambda: card.ones(2) + np.ones(2),
        lambda: np.ones(2).__setitem__(slice(None), card.ones(2)),
        lambda: card.cos(np.ones(2)),
        lambda: np.concatenate([card.ones(2)]),
    ):
        with pytest.raises(TypeError, match="was used on"):
            mistake()


NOISE = qk.NoiseModel(depolarizing_2q=0.02, amplitude_damping=0.01, readout=(0.01, 0.02))
CHAIN, RING = qk.maps.ZZ(reps=2, entanglement="linear"), qk.maps.Pauli(1, "circular", ["Y", "XZ"])
JOBS = {
    "dense": (qk.FidelityKernel, qk.maps.ZZ(), {}, {}),
    "single": (qk.FidelityKernel, qk.maps.ZZ(), {}, {"precision": "single"}),
    "factored": (qk.FidelityKernel, qk.maps.Z(), {}, {}),
    "ring": (qk.FidelityKernel, RING, {}, {"method": "ring"}),
    "truncated": (qk.FidelityKernel, CHAIN, {}, {"max_bond": 2}),
    "halves": (qk.FidelityKernel, CHAIN, {"noise": NOISE}, {}),
    "probabilities": (qk.FidelityKernel, CHAIN, {"route": "probabilities"}, {}),
    "noisy probabilities": (qk.FidelityKernel, CHAIN, {"route": "probabilities", "noise": NOISE}, {}),
    "statevectors": (qk.FidelityKernel, RING, {"route": "statevectors"}, {}),
    "projector": (qk.FidelityKernel, CHAIN, {"route": "expectations"}, {}),
    **{
        f"{method} means{' with noise' * bool(noise)}": (
            qk.ProjectedKernel,
            CHAIN,
            {"noise": noise},
            {"method": method},
        )
        for method in ("dense", "chain", "cones")
        for noise in (None, NOISE)
    },
    "truncated means": (qk.ProjectedKernel, CHAIN, {}, {"max_bond": 2}),
}


@pytest.mark.parametrize("job", JOBS)
def test_every_route_runs_on_device_arrays(rng, card, job):
    kind, feature_map, settings, options = JOBS[job]
    X = rng.uniform(2, 2.4, size=(3, 4 if "noise" in settings else 7))
    ours, host = (
        kind(feature_map, **settings, backend_options=options | {"device": name}) for name in ("cuda", "cpu")
    )
    for Y in None, X[:2]:
        np.testing.assert_allclose(ours(X, Y), host(X, Y), atol=1e-5 if job == "single" else 1e-10)


def test_any_gate_runs_on_device_arrays(rng, card):
    template, angles = random_template(rng, 7, 80, names=(*ALL_GATES, "rxyzyx")), rng.normal(size=(3, 5))
    wide = [tuple((q, (0.5, 0.1, 0.2, 0.3)) for q in range(7))]
    ours, host = (
        NativeBackend(name).expectations(template, angles, wide, Workspace(2**30)) for name in ("cuda", "cpu")
    )
    np.testing.assert_allclose(ours, host, atol=1e-10)


def test_work_is_tiled_to_the_free_memory_of_the_card(rng, card):
    kernel, X = (
        qk.FidelityKernel(qk.maps.ZZ(1), backend_options={"device": "cuda"}),
        rng.uniform(2, 2.1, (200, 10)),
    )
    sizes, empty = [], card.empty
    card.empty = lambda *args: (array := empty(*args), sizes.append(array.data.nbytes))[0]
    card.free = 2**21  # The states take 3.3 MB.
    np.testing.assert_allclose(kernel(X), qk.FidelityKernel(qk.maps.ZZ(1))(X), atol=1e-10)
    assert 0 < max(sizes) < card.free
    with pytest.raises(TooLargeError, match="the card has"):
        kernel(rng.uniform(size=(2, 20)))
