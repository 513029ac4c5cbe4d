import subprocess
import sys
from types import ModuleType

import numpy as np
import pytest
from backends import Exact

import qkcore as qk
from qkcore.backend import BackendSpec
from qkcore.discovery import plugin_manager
from qkcore.execution import registry


@pytest.fixture
def install():
    plugin = ModuleType("trial_plugin")

    def add(hook, answer):
        setattr(plugin, hook, qk.hookimpl(lambda: answer))
        plugin_manager().register(plugin)

    yield add
    plugin_manager().unregister(plugin)


def test_a_plugin_adds_a_backend(install):
    install("qkcore_backends", [BackendSpec("plain", Exact)])
    result = qk.FidelityKernel(qk.maps.Angle(), backend="plain").evaluate([[0.0], [1.0]])
    assert result.raw[0, 1] == pytest.approx(np.cos(0.5) ** 2)
    assert (result.provenance["backend"], result.provenance["route"]) == ("plain", "probabilities")


def test_a_plugin_adds_a_feature_map(install):
    class Doubled(qk.maps.FeatureMap):
        def build(self, x):
            return qk.Circuit(1, [qk.Gate("ry", [0], 2 * x[0])])

    install("qkcore_feature_maps", {"doubled": Doubled})
    kernel = qk.FidelityKernel(registry.feature_maps()["doubled"](bandwidth=0.5))
    again = qk.kernels.kernel_from_dict(qk.kernels.kernel_to_dict(kernel))
    assert again([[0.0], [1.0]])[0, 1] == pytest.approx(np.cos(0.5) ** 2)


def test_two_plugins_with_one_name_are_an_error(install):
    install("qkcore_backends", [BackendSpec("native", Exact)])
    with pytest.raises(qk.BackendError, match="both add a backend named 'native'"):
        registry.make_backend("native")


def test_a_missing_sdk_gives_the_install_command(install):
    install(
        "qkcore_backends",
        [BackendSpec("far", "far:Far", requires=("no_such_sdk",), install="pip install far")],
    )
    with pytest.raises(qk.BackendError, match=r"needs no_such_sdk.*pip install far"):
        registry.make_backend("far")


def test_misspelt_names_get_a_suggestion():
    with pytest.raises(qk.InputError, match="Did you mean 'native'"):
        registry.make_backend("nativ")
    with pytest.raises(qk.UnsupportedError, match="Did you mean 'device'"):
        registry.make_backend("native", {"devise": "cpu"})


def test_a_broken_plugin_is_reported_and_no_sdk_is_imported(tmp_path):
    (tmp_path / "broken.py").write_text("raise RuntimeError('half installed')")
    (info := tmp_path / "broken-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: broken\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[qkcore]\nbroken = broken\n")
    script = (
        "import sys, qkcore as qk; print(qk.FidelityKernel(qk.maps.Z())([[0.0]]),"
        "{'qiskit', 'cirq', 'pennylane', 'braket', 'numba', 'sklearn'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "[[1.]] set()\n"
    assert "half installed" in done.stderr
