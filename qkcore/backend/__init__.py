"""Everything that a backend plugin needs."""

from qkcore.backend.contract import Backend, Capabilities, Counts, Footprint, Workspace
from qkcore.backend.fusion import fuse_channels
from qkcore.backend.template import Observable, Op, Template, pauli_observable
from qkcore.circuit import Channel
from qkcore.hooks import BackendSpec, ConverterSpec, hookimpl

__all__ = [
    "Backend",
    "BackendSpec",
    "Capabilities",
    "Channel",
    "ConverterSpec",
    "Counts",
    "Footprint",
    "Observable",
    "Op",
    "Template",
    "Workspace",
    "fuse_channels",
    "hookimpl",
    "pauli_observable",
]
