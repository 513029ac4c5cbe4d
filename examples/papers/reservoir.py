"""A spiking reservoir in the manner of Kasabov's NeuCube, as a scikit-learn transformer."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted


def encode(trials, rise):
    """A channel spikes at each step where it has risen by `rise` or more."""
    return np.diff(trials, axis=1, prepend=trials[:, :1]) >= rise - 1e-9


@dataclass(eq=False, repr=False)
class SpikingReservoir(TransformerMixin, BaseEstimator):
    """Turns `(trials, steps, channels)` into `(trials, channels)`: each channel's neurons' mean spike count.

    The neurons are leaky integrate-and-fire ones on a cubic grid. `fit` adapts their excitatory synapses by
    spike-timing-dependent plasticity (STDP), without labels. `transform` leaves them fixed.
    """

    side: int = 10
    rise: float = 0.8
    membrane_time: float = 40
    threshold: float = 0.01
    refractory: int = 5
    inhibitory: float = 0.2
    connectivity: float = 0.4
    radius: float = 0.169
    input_share: float = 0.05
    input_weight: float = 0.02
    potentiation: float = 0.001
    depression: float = -0.01
    stdp_time: float = 3
    seed: int = 0

    def fit(self, X, y=None):
        spikes = self._spikes(X)
        self._wire(spikes.shape[2])
        weights, plastic = self.synapses_.data, np.flatnonzero(self.synapses_.data > 0)
        post, pre = (side[plastic] for side in self.synapses_.tocoo().coords)
        for trial in spikes:
            trace = np.zeros(self.side**3)  # exp(−time since each neuron's last spike / stdp_time)
            for (fired,) in self._run(trial[None]):
                trace *= np.exp(-1 / self.stdp_time)
                caused, late = np.flatnonzero(fired[post]), np.flatnonzero(fired[pre])
                weights[plastic[caused]] += self.potentiation * trace[pre[caused]]
                weakened = weights[plastic[late]] + self.depression * trace[post[late]]
                weights[plastic[late]] = np.maximum(weakened, 0)
                trace[fired] = 1
        return self

    def transform(self, X):
        check_is_fitted(self)
        spikes = self._spikes(X)
        if spikes.shape[2] != self.inputs_.shape[1]:
            raise ValueError(f"X has {spikes.shape[2]} channels, but was {self.inputs_.shape[1]} at fit.")
        counts = sum(self._run(spikes))
        return counts @ self.pools_ / np.maximum(self.pools_.sum(axis=0), 1)

    def _spikes(self, X):
        trials = check_array(X, allow_nd=True, dtype=float)
        if trials.ndim != 3:
            raise ValueError(f"X must have the shape (trials, steps, channels), not {trials.shape}.")
        return encode(trials, self.rise)

    def _wire(self, channels):
        """Row i of `synapses_` holds the weights onto neuron i."""
        rng, size = np.random.default_rng(self.seed), self.side**3
        places = np.indices((self.side,) * 3).reshape(3, -1).T
        distance = cdist(places, places)
        distance /= distance.max(axis=1, keepdims=True)
        chance = self.connectivity * np.exp(-((distance / self.radius) ** 2)) * (distance > 0)
        signs = np.where(rng.permutation(size) < self.inhibitory * size, -1, 1)
        self.synapses_ = csr_array((rng.random(chance.shape) < chance) * chance / 100 * signs)
        tied = rng.random((size, channels)) < self.input_share
        self.inputs_ = csr_array(tied * self.input_weight)
        self.pools_ = tied & (tied.cumsum(axis=1) == 1)  # A neuron tied to several belongs to the first.

    def _run(self, spikes):
        """Which neurons fire at each step, as `(trials, neurons)`. Every trial starts at rest."""
        potential = np.zeros((self.side**3, len(spikes)))
        fired, wakes = np.zeros(potential.shape, bool), np.zeros(potential.shape)
        for step, incoming in enumerate(spikes.transpose(1, 2, 0)):
            current = self.inputs_ @ incoming + self.synapses_ @ fired
            potential = potential * np.exp(-1 / self.membrane_time) + current * (step >= wakes)
            fired = potential >= self.threshold
            potential[fired], wakes[fired] = 0, step + self.refractory
            yield fired.T
