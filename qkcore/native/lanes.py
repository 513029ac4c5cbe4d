"""SIMD values for the Numba loops: one real or complex number for each of several rows.

A real array of them has shape `(count, lanes)`, and a complex one `(count, 2, lanes)`, so one amplitude of
four rows is one cache line. Every gate then vectorises alike, whichever qubits it acts on. Numba's cache
does not see edits to this file: touch loops.py after one.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

VECTOR_BYTES = 32
_FUSED = ("contract",)


class Lanes(types.Type):
    def __init__(self, dtype: Any, parts: int) -> None:
        self.dtype, self.parts = dtype, parts
        element = ir.DoubleType() if dtype.bitwidth == 64 else ir.FloatType()
        self.vector = ir.VectorType(element, 8 * VECTOR_BYTES // dtype.bitwidth)
        super().__init__(f"Lanes({dtype}, {parts})")


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.ArrayType(kind.vector, kind.parts))


def _pointers(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    kind = Lanes(signature.args[0].dtype, signature.args[0].ndim - 1)
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    item = builder.gep(builder.bitcast(data, ir.ArrayType(kind.vector, kind.parts).as_pointer()), [index])
    return [cgutils.gep_inbounds(builder, item, 0, part) for part in range(kind.parts)]


def _loader(array: Any, index: Any, parts: range) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointers = _pointers(context, builder, signature, args)
        return cgutils.pack_array(builder, [builder.load(pointers[part], align=4) for part in parts])

    return Lanes(array.dtype, len(parts))(array, index), build


@intrinsic
def load(typer: Any, array: Any, index: Any) -> Any:
    return _loader(array, index, range(array.ndim - 1))


@intrinsic
def load_real(typer: Any, array: Any, index: Any) -> Any:
    return _loader(array, index, range(1))


@intrinsic
def load_imaginary(typer: Any, array: Any, index: Any) -> Any:
    return _loader(array, index, range(1, 2))


@intrinsic
def store(typer: Any, array: Any, index: Any, value: Any) -> Any:
    """A real array keeps the real part, and a complex one takes a real value as it is."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        parts = [*cgutils.unpack_tuple(builder, args[2], value.parts), value.vector(None)]
        for pointer, part in zip(_pointers(context, builder, signature, args), parts, strict=False):
            builder.store(part, pointer, align=4)

    return types.none(array, index, value), build


@intrinsic
def spread(typer: Any, array: Any, number: Any) -> Any:
    """A real or complex number in every lane, in the array's precision."""
    kind = Lanes(array.dtype, 2 if isinstance(number, types.Complex) else 1)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        scalars = cgutils.unpack_tuple(builder, args[1], 2) if kind.parts == 2 else [args[1]]
        source, first = getattr(number, "underlying_float", number), ir.IntType(32)(0)
        vectors = []
        for scalar in scalars:
            one = builder.insert_element(
                kind.vector(None), context.cast(builder, scalar, source, kind.dtype), first
            )
            vectors.append(
                builder.shuffle_vector(one, one, ir.VectorType(first.type, kind.vector.count)(None))
            )
        return cgutils.pack_array(builder, vectors)

    return kind(array, number), build


@intrinsic
def conjugate(typer: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        real, *imaginary = cgutils.unpack_tuple(builder, args[0], value.parts)
        return cgutils.pack_array(builder, [real, *map(builder.fneg, imaginary)])

    return value(value), build


@intrinsic
def is_odd(typer: Any, mask: Any) -> Any:
    """Whether an odd number of bits is set."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.trunc(builder.ctpop(args[0]), ir.IntType(1))

    return types.boolean(mask), build


@intrinsic
def multiply_add(typer: Any, left: Any, right: Any, addend: Any) -> Any:
    """`left * right + addend` as a chain of fused operations. The addend can be None."""
    values = [kind for kind in (left, right, addend) if isinstance(kind, Lanes)]
    kind = Lanes(left.dtype, max(value.parts for value in values))

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b, *rest = (
            cgutils.unpack_tuple(builder, arg, v.parts) for arg, v in zip(args, values, strict=False)
        )
        sums = dict(enumerate(rest[0] if rest else ()))
        for i, x in enumerate(a):
            for j, y in enumerate(b):
                term = builder.fmul(x, y, flags=_FUSED)
                combine = builder.fsub if i + j == 2 else builder.fadd
                sums[i ^ j] = combine(sums[i ^ j], term, flags=_FUSED) if i ^ j in sums else term
        return cgutils.pack_array(builder, [sums[part] for part in range(kind.parts)])

    return kind(left, right, addend), build
