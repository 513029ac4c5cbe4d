"""Small backends on the dense reference, each with one way of answering."""

import numpy as np

from qkcore.backend import Backend, Capabilities
from qkcore.circuit import BASIS
from qkcore.testing.reference import distributions


def draw(template, angles, shots, seeds):
    width = len(template.measured)
    return [
        {
            f"{i:0{width}b}": n
            for i, n in enumerate(np.random.default_rng(seed).multinomial(shots, p / p.sum()))
        }
        for p, seed in zip(distributions(template, angles), seeds, strict=True)
    ]


class Exact(Backend):
    def __init__(self, **capabilities):
        self.capabilities = Capabilities(**{"gates": BASIS, "channel_qubits": 2} | capabilities)
        self.batches = []

    def __repr__(self):
        return "Exact"

    def probabilities(self, template, angles):
        self.batches.append(len(angles))
        return distributions(template, angles)


class Sampler(Backend):
    def __init__(self, **capabilities):
        self.capabilities = Capabilities(**{"gates": None, "channel_qubits": 2} | capabilities)
        self.batches, self.shots = [], 0

    def __repr__(self):
        return "Sampler"

    def sample(self, template, angles, shots, seeds):
        self.batches.append(len(angles))
        self.shots += shots * len(angles)
        return draw(template, angles, shots, seeds)
