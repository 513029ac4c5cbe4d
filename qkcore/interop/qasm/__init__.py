"""The converter for OpenQASM 3 text."""

from qkcore.backend import ConverterSpec, hookimpl


@hookimpl
def qkcore_converters() -> list[ConverterSpec]:
    return [ConverterSpec("qasm", "qkcore.interop.qasm.convert", lambda native: isinstance(native, str))]
