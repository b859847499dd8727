"""The instructions that multiply small integers, which is all that differs between processors.

Each lane holds a 32-bit word of two or four integers. An instruction multiplies two words integer
by integer, and adds the products to the lane's sum.
"""

import math
import re
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from outlierbench.arrays import Ints
from outlierbench.neighbors.kernels.jit import TARGET_CPU
from outlierbench.neighbors.kernels.lanes import LANES, intrinsic

MOST_COLUMNS = 1 << 20  # so that the sums of all runs fit into 32 bits
_LONGEST_RUN = 20


class Instruction(NamedTuple):
    pattern: str  # how assembly shows that a processor has it
    name: str  # in LLVM
    operands: tuple[int, int]  # how many integers it takes from each side, and of how many bits
    result: tuple[int, int]
    accumulates: bool  # whether it takes the sums too
    largest: int  # the largest magnitude that it is given
    offset: int  # added to the queries' integers, where it takes those as unsigned
    bits: int
    cost: float  # of a column, where one in float32 costs 1

    @property
    def sum_bits(self) -> int:
        return self.result[1]

    def run_words(self, columns: int) -> int:
        """How many words are added up before a lane's sums are moved to a wider one."""
        words = -(-columns * self.bits // 32)
        return words if self.sum_bits == 32 else -(-words // -(-words // _LONGEST_RUN))

    def sum_of_column(self, columns: int) -> Ints:
        """Which sum each column adds to. A run has two, which need not both be used."""
        word, bit = np.divmod(np.arange(columns) * self.bits, 32)
        return word // self.run_words(columns) * 2 + bit // self.sum_bits

    def longest(self, columns: int) -> float:
        """How long the part of a row that adds to one sum may be, before it is rounded.

        By Cauchy-Schwarz, the product of two such parts then fits. Rounding adds up to 0.5 in each
        column.
        """
        rounding = math.sqrt(np.bincount(self.sum_of_column(columns)).max()) / 2
        longest = math.isqrt(2 ** (self.sum_bits - 1) - 1) - rounding - 0.01
        return longest if self.bits == 8 else min(longest, float(self.largest))


ARM_8 = Instruction("sdot", "aarch64.neon.sdot.v4i32.v16i8", (16, 8), (4, 32), True, 127, 0, 8, 0.2)
VNNI_8 = Instruction(
    "vpdpbusd", "x86.avx512.vpdpbusd.256", (8, 32), (8, 32), True, 127, 128, 8, 0.25
)
VNNI_512_8 = VNNI_8._replace(
    pattern="vpdpbusd.*zmm", name="x86.avx512.vpdpbusd.512", operands=(16, 32), result=(16, 32)
)
# This one saturates where two products exceed 16 bits, and 2 * 180 * 90 does not. Its sums may
# wrap around on the way, which does no harm since the whole product fits.
AVX2_8 = Instruction(
    "vpmaddwd.*[yz]mm", "x86.avx2.pmadd.ub.sw", (32, 8), (16, 16), False, 90, 90, 8, 0.37
)
AVX2_16 = Instruction(
    "vpmaddwd.*[yz]mm", "x86.avx2.pmadd.wd", (16, 16), (8, 32), False, 32767, 0, 16, 0.7
)

_PLAIN_DOT_PRODUCT = """
declare i32 @llvm.vector.reduce.add.v64i32(<64 x i32>)
define i32 @dot_{0}_{1}(<64 x {1}> %a, <64 x {1}> %b) {{
  %x = {0} <64 x {1}> %a to <64 x i32>
  %y = sext <64 x {1}> %b to <64 x i32>
  %products = mul <64 x i32> %x, %y
  %sum = call i32 @llvm.vector.reduce.add.v64i32(<64 x i32> %products)
  ret i32 %sum
}}
"""


def instructions_of(triple: str, processor: str, features: str) -> tuple[Instruction, ...]:
    """A processor's best 8-bit instruction, and its 16-bit one, where it has them.

    LLVM's list of features leaves out those that a processor's name implies, such as Arm's dot
    product. So this compiles plain dot products, and sees which instructions come out.
    """
    machine = binding.Target.from_triple(triple).create_target_machine(processor, features)
    assembly = "".join(
        machine.emit_assembly(binding.parse_assembly(_PLAIN_DOT_PRODUCT.format(*kind)))
        for kind in [("sext", "i8"), ("zext", "i8"), ("sext", "i16")]
    )
    worst_first = AVX2_8, VNNI_8, VNNI_512_8, ARM_8, AVX2_16
    best = {each.bits: each for each in worst_first if re.search(each.pattern, assembly)}
    return tuple(best.values())


INSTRUCTIONS = instructions_of(*TARGET_CPU)


def _integers(count: int, bits: int) -> Any:
    return ir.VectorType(ir.IntType(bits), count)


def _call(builder: Any, instruction: Instruction, *values: Any) -> Any:
    signature = ir.FunctionType(_integers(*instruction.result), [each.type for each in values])
    name = f"llvm.{instruction.name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _multiply_add(builder: Any, instruction: Instruction, *values: Any) -> Any:
    """Applies the instruction to each register's share of the lanes."""
    operand, result = _integers(*instruction.operands), _integers(*instruction.result)
    width = math.prod(instruction.result) // 32

    def pick(first: Any, second: Any, start: int, count: int) -> Any:
        picks = _integers(count, 32)(list(range(start, start + count)))
        return builder.shuffle_vector(first, second, picks)

    parts = []
    for start in range(0, LANES, width):
        queries, rows, sums = (pick(each, each, start, width) for each in values)
        operands = builder.bitcast(queries, operand), builder.bitcast(rows, operand)
        sums = builder.bitcast(sums, result)
        if instruction.accumulates:
            sums = _call(builder, instruction, sums, *operands)
        else:
            sums = builder.add(sums, _call(builder, instruction, *operands))
        parts.append(builder.bitcast(sums, ir.VectorType(ir.FloatType(), width)))
    while len(parts) > 1:
        width *= 2
        parts = [pick(parts[at], parts[at + 1], 0, width) for at in range(0, len(parts), 2)]
    return parts[0]


def _add_run(builder: Any, instruction: Instruction, sums: Any, totals: Any) -> Any:
    words = _integers(LANES, 32)
    if instruction.sum_bits == 16:  # each half of a lane has its own sum
        ones = builder.bitcast(_integers(2 * LANES, 16)([1] * 2 * LANES), sums.type)
        return _multiply_add(builder, AVX2_16, ones, sums, totals)
    total = builder.add(builder.bitcast(sums, words), builder.bitcast(totals, words))
    return builder.bitcast(total, sums.type)


def _by_instruction(emit: Any) -> Any:
    """Code for the instruction whose place is the first value. LLVM drops the other's."""

    def chosen(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        which, result = values[0], values[-1]
        for place, instruction in enumerate(INSTRUCTIONS):
            is_this = builder.icmp_signed("==", which, which.type(place))
            result = builder.select(is_this, emit(builder, instruction, *values[1:]), result)
        return result

    return chosen


@intrinsic
def multiply_add_words(typing: Any, which: Any, queries: Any, rows: Any, sums: Any) -> Any:
    """Adds the products by `INSTRUCTIONS[which]`, where `which` must be a constant."""
    return sums(types.int64, queries, rows, sums), _by_instruction(_multiply_add)


@intrinsic
def add_run(typing: Any, which: Any, sums: Any, totals: Any) -> Any:
    """Adds the sums of one run of `multiply_add_words` to 32-bit totals."""
    return sums(types.int64, sums, totals), _by_instruction(_add_run)


@intrinsic
def as_float32(typing: Any, totals: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sitofp(builder.bitcast(values[0], _integers(LANES, 32)), values[0].type)

    return totals(totals), emit
