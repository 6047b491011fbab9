"""SIMD intrinsics on a row of genes or loads. LLVM does not auto-vectorise loops this short.

They use LLVM's portable vector types, which it splits to fit any CPU. None checks bounds, so rows must be
padded to a multiple of the lane count.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

GENE_LANES = 64
LOAD_LANES = 16

_I32 = ir.IntType(32)
_I64 = ir.IntType(64)


def define_intrinsic(build: Callable[..., Any]) -> Any:
    """Convert the IR generator `build(builder, *values)` to a numba intrinsic that returns an int64.

    `build` receives an array as the pointer to its data, and an integer as an int64.
    """

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = [
            context.make_array(value_type)(context, builder, value).data
            if isinstance(value_type, types.Array)
            else context.cast(builder, value, value_type, types.int64)
            for value_type, value in zip(
                signature.args[0], cgutils.unpack_tuple(builder, arguments[0]), strict=True
            )
        ]
        result = build(builder, *values)
        return _I64(0) if result is None else result

    def infer_signature(_: Any, *argument_types: Any) -> Any:
        return types.int64(types.StarArgTuple.from_types(argument_types)), generate_code

    infer_signature.__name__ = build.__name__
    return intrinsic(infer_signature)


def emit_call(builder: Any, name: str, result_type: Any, *arguments: Any) -> Any:
    function_type = ir.FunctionType(result_type, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, function_type, name), arguments)


def _emit_vector_pointer(builder: Any, row: Any, start: Any, lanes: int) -> Any:
    return builder.bitcast(builder.gep(row, [start]), ir.VectorType(row.type.pointee, lanes).as_pointer())


def _emit_load(builder: Any, row: Any, start: Any, lanes: int) -> Any:
    return builder.load(_emit_vector_pointer(builder, row, start, lanes), align=1)


def _emit_broadcast(builder: Any, value: Any, template: Any) -> Any:
    value_type = template.type
    first = builder.insert_element(
        value_type(ir.Undefined), builder.trunc(value, value_type.element), _I32(0)
    )
    return builder.shuffle_vector(first, first, ir.VectorType(_I32, value_type.count)(None))


def _emit_bitmask(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), _I64)


@define_intrinsic
def copy_genes(builder: Any, source: Any, target: Any, start: Any) -> None:
    genes = _emit_load(builder, source, start, GENE_LANES)
    builder.store(genes, _emit_vector_pointer(builder, target, start, GENE_LANES), align=1)


@define_intrinsic
def copy_loads(builder: Any, source: Any, target: Any, start: Any) -> None:
    loads = _emit_load(builder, source, start, LOAD_LANES)
    builder.store(loads, _emit_vector_pointer(builder, target, start, LOAD_LANES), align=1)


@define_intrinsic
def mask_differing_genes(builder: Any, first: Any, second: Any, start: Any) -> Any:
    """Return a bitmask of the genes in which two rows differ."""
    rows = (_emit_load(builder, row, start, GENE_LANES) for row in (first, second))
    return _emit_bitmask(builder, builder.icmp_unsigned("!=", *rows))


@define_intrinsic
def mask_equal_genes(builder: Any, row: Any, start: Any, machine: Any) -> Any:
    """Return a bitmask of the tasks assigned to `machine`."""
    genes = _emit_load(builder, row, start, GENE_LANES)
    return _emit_bitmask(
        builder, builder.icmp_unsigned("==", genes, _emit_broadcast(builder, machine, genes))
    )


@define_intrinsic
def reduce_max_load(builder: Any, row: Any, start: Any) -> Any:
    """Return the maximum load. The comparison is signed, so it ignores the padding of -1."""
    loads = _emit_load(builder, row, start, LOAD_LANES)
    return emit_call(builder, f"llvm.vector.reduce.smax.v{LOAD_LANES}i64", _I64, loads)


@define_intrinsic
def mask_loads_below(builder: Any, row: Any, start: Any, limit: Any) -> Any:
    """Return a bitmask of the loads below `limit`. The comparison is unsigned, so it excludes the padding."""
    loads = _emit_load(builder, row, start, LOAD_LANES)
    return _emit_bitmask(builder, builder.icmp_unsigned("<", loads, _emit_broadcast(builder, limit, loads)))


@define_intrinsic
def reduce_min_completion_time(builder: Any, row: Any, times: Any, start: Any, limit: Any) -> Any:
    """Return the minimum of load + time over the loads below `limit`, or the maximum int64 if there is none."""
    loads = _emit_load(builder, row, start, LOAD_LANES)
    completion_times = builder.add(loads, _emit_load(builder, times, start, LOAD_LANES))
    is_below_limit = builder.icmp_unsigned("<", loads, _emit_broadcast(builder, limit, loads))
    completion_times = builder.select(
        is_below_limit, completion_times, _emit_broadcast(builder, _I64(2**63 - 1), loads)
    )
    return emit_call(builder, f"llvm.vector.reduce.smin.v{LOAD_LANES}i64", _I64, completion_times)


@define_intrinsic
def count_bits(builder: Any, bits: Any) -> Any:
    return builder.ctpop(bits)


@define_intrinsic
def count_trailing_zeros(builder: Any, bits: Any) -> Any:
    return builder.cttz(bits, cgutils.true_bit)


@define_intrinsic
def select_set_bit(builder: Any, bits: Any, rank: Any) -> Any:
    """Return the index of the set bit that has `rank` set bits below it, by branchless binary search."""
    index = _I64(0)
    for width in (32, 16, 8, 4, 2, 1):
        next_index = builder.add(index, _I64(width))
        lower_bit_count = builder.ctpop(builder.shl(bits, builder.sub(_I64(64), next_index)))
        # All ones if the bit's index is at least `next_index`.
        advance_mask = builder.ashr(builder.sub(builder.sub(lower_bit_count, rank), _I64(1)), _I64(63))
        index = builder.add(index, builder.and_(advance_mask, _I64(width)))
    return index
