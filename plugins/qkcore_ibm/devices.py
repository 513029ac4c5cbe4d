"""Devices by name. Each is opened once in a process, so that its circuits all see one calibration."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

from qiskit.providers import BackendV2
from qiskit_ibm_runtime import fake_provider

from qkcore.errors import check_choice
from qkcore.noise.calibration import Calibration
from qkcore.noise.placement import Chip
from qkcore_ibm import service
from qkcore_ibm.calibration import read_calibration


@dataclass(frozen=True, eq=False)
class Device:
    backend: BackendV2

    @cached_property
    def calibration(self) -> Calibration:
        return read_calibration(self.backend)

    @cached_property
    def chip(self) -> Chip:
        return Chip(self.calibration)


def is_fake(name: str) -> bool:
    return name.startswith("fake_")


def open_device(device: str | BackendV2, account: str | None = None, instance: str | None = None) -> Device:
    if not isinstance(device, str):
        return Device(device)
    name = device.lower()
    return _fake(name) if is_fake(name) else _real(name, service.login(account, instance))


@cache
def _fake(name: str) -> Device:
    kinds = {
        kind.backend_name: kind for kind in vars(fake_provider).values() if hasattr(kind, "backend_name")
    }
    check_choice("fake device", name, kinds)
    return Device(kinds[name]())


@lru_cache(maxsize=16)
def _real(name: str, login: service.Login) -> Device:
    return Device(login.backend(name))
