from dataclasses import replace

import numpy as np
import pytest
from backends import Exact, Sampler, draw

import qkcore as qk
from qkcore.backend import Op
from qkcore.testing import ConformanceError, check_backend, parametrize_with_checks
from qkcore.testing.reference import distributions, template_state


@parametrize_with_checks("native")
def test_native(check):
    check()


def reversed_bits(template, angles):
    return replace(template, measured=template.measured[::-1]), angles


def wrong_sign(template, angles):
    ops = [
        replace(op, column=template.n_columns) if op.name == "rz" and op.column == 0 else op
        for op in template.ops
    ]
    return replace(template, ops=tuple(ops)), np.hstack([angles, -angles[:, :1]])


def dropped_noise(template, angles):
    return replace(template, ops=tuple(op for op in template.ops if isinstance(op, Op))), angles


def alphabetical_columns(template, angles):
    return template, angles[:, sorted(range(template.n_columns), key=str)]


@pytest.mark.parametrize("base", [Exact, Sampler])
@pytest.mark.parametrize(
    ("fault", "caught_by"),
    [
        (reversed_bits, "bit order"),
        (wrong_sign, "gate rz"),
        (dropped_noise, "channel amplitude_damping"),
        (alphabetical_columns, "batching"),
    ],
)
def test_faults_are_caught(base, fault, caught_by):
    class Faulty(base):
        if base is Exact:

            def probabilities(self, template, angles):
                return distributions(*fault(template, angles))
        else:

            def sample(self, template, angles, shots, seeds):
                return draw(*fault(template, angles), shots, seeds)

    assert caught_by in check_backend(base())
    with pytest.raises(ConformanceError, match=f"\n{caught_by}: "):
        check_backend(Faulty())


def test_a_wrong_fast_path_is_caught():
    class Conjugated(Exact):
        def statevectors(self, template, angles):
            return np.conj([template_state(template, row) for row in angles])

    with pytest.raises(ConformanceError, match="statevectors is off"):
        check_backend(Conjugated())


def test_shared_seeds_are_caught():
    class OneSeed(Sampler):
        def sample(self, template, angles, shots, seeds):
            return draw(template, angles, shots, [0] * len(angles))

    with pytest.raises(ConformanceError, match="sampling statistics"):
        check_backend(OneSeed())


def test_a_billed_backend_is_not_run():
    backend = Sampler(billed=True)
    with pytest.raises(qk.UnsupportedError, match="billed"):
        check_backend(backend)
    assert not backend.batches
