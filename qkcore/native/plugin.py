"""Registers the native backend through the same hook as any other."""

from qkcore.backend import BackendSpec, hookimpl


@hookimpl
def qkcore_backends() -> list[BackendSpec]:
    return [BackendSpec("native", "qkcore.native:NativeBackend", "qkcore's own simulator, on CPU or GPU")]
