"""Short names of Braket's devices. The SDK's own list takes a second to import."""

import re

_QPU, _SIMULATOR = "arn:aws:braket:{}::device/qpu/{}", "arn:aws:braket:::device/quantum-simulator/amazon/{}"
ARNS = {
    "sv1": _SIMULATOR.format("sv1"),
    "dm1": _SIMULATOR.format("dm1"),
    "ibex-q1": _QPU.format("eu-north-1", "aqt/Ibex-Q1"),
    "garnet": _QPU.format("eu-north-1", "iqm/Garnet"),
    "emerald": _QPU.format("eu-north-1", "iqm/Emerald"),
    "forte-1": _QPU.format("us-east-1", "ionq/Forte-1"),
    "forte-enterprise-1": _QPU.format("us-east-1", "ionq/Forte-Enterprise-1"),
    "cepheus-1-108q": _QPU.format("us-west-1", "rigetti/Cepheus-1-108Q"),
}


def arn_of(device: str) -> str | None:
    """The ARN itself, or that of a short name in any letter case and with any separators."""
    if re.fullmatch(r"arn:aws[\w-]*:braket:[\w-]*:\d*:device/.+", device):
        return str(device)
    return next((arn for name, arn in ARNS.items() if _plain(name) == _plain(device)), None)


def _plain(name: str) -> str:
    return re.sub("[-_ ]", "", name.lower())
