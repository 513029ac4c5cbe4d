"""Accuracy on IBM's fake devices: `python -m benchmarks.devices` prints the tables of the docs."""

import numpy as np

import qkcore as qk

MITIGATIONS = (None, "split", "average", "single", "readout", "zne", "readout+split")
DEVICES = ("fake_torino", "fake_fez", "fake_sherbrooke")
X = np.random.default_rng(0).uniform(size=(20, 4))


def _matrix(feature_map, device=None, **settings):
    if device:
        settings |= {"backend": "qiskit.ibm", "backend_options": {"device": device}}
    return qk.FidelityKernel(feature_map, psd="none", progress=False, **settings)(X)


def _rmse(found, expected):
    return float(np.sqrt(np.mean((found - expected)[np.triu_indices(len(X), 1)] ** 2)))


def mitigation_gains() -> None:
    feature_map = qk.maps.ZZ(bandwidth=0.3)
    exact, plain = _matrix(feature_map), {}
    print("| Mitigation |", " | ".join(DEVICES), "|")
    for mitigation in MITIGATIONS:
        cells = []
        for device in DEVICES:
            runs = (
                _matrix(feature_map, device, shots=10_000, mitigation=mitigation, seed=s) for s in range(3)
            )
            error = np.mean([_rmse(run, exact) for run in runs])
            cells.append(f"{error:.4f} ({plain.setdefault(device, error) / error:.1f}×)")
        print(f"| `{mitigation}` |", " | ".join(cells), "|", flush=True)


def portable_noise() -> None:
    print("| Device | Entanglement | Noiseless | from_device | With the simulator's readout |")
    for device in DEVICES:
        noise = qk.NoiseModel.from_device(device, X.shape[1])
        even = noise.to_dict() | {"readout": [[np.mean(pair)] * 2 for pair in noise.readout]}
        for entanglement in ("linear", "circular", "full"):
            feature_map = qk.maps.ZZ(entanglement=entanglement, bandwidth=0.3)
            theirs = _matrix(feature_map, device)
            errors = [_rmse(_matrix(feature_map, noise=model), theirs) for model in (None, noise, even)]
            print(f"| `{device}` | {entanglement} |", " | ".join(f"{e:.4f}" for e in errors), "|", flush=True)


if __name__ == "__main__":
    portable_noise()
    mitigation_gains()
