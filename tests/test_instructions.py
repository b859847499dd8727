"""Which integer instructions each processor gets, and those that this machine cannot run."""

import re
import subprocess
import sys

import pytest
from llvmlite import binding, ir
from outlierbench.neighbors.kernels import dot_products
from outlierbench.neighbors.kernels.dot_products import ARM_8, AVX2_8, AVX2_16, VNNI_8, VNNI_512_8

X86, ARM = "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"
MNEMONICS = {
    ARM_8: "sdot",
    VNNI_8: "vpdpbusd",
    VNNI_512_8: "vpdpbusd",
    AVX2_8: "vpmaddubsw",
    AVX2_16: "vpmaddwd|vpdpwssd",
}


@pytest.mark.parametrize(
    ("triple", "processor", "features", "expected"),
    [
        (X86, "nehalem", "", ()),
        (X86, "sandybridge", "", ()),
        (X86, "haswell", "", (AVX2_8, AVX2_16)),
        (X86, "haswell", "-avx2", ()),
        (X86, "skylake-avx512", "", (AVX2_8, AVX2_16)),
        (X86, "cascadelake", "", (VNNI_512_8, AVX2_16)),
        (X86, "alderlake", "", (VNNI_8, AVX2_16)),
        (X86, "znver4", "", (VNNI_512_8, AVX2_16)),
        (X86, "sapphirerapids", "-avx512vnni", (VNNI_8, AVX2_16)),
        (ARM, "cortex-a72", "", ()),
        (ARM, "neoverse-n1", "", (ARM_8,)),
        (ARM, "neoverse-v2", "", (ARM_8,)),
        ("arm64-apple-darwin", "apple-m1", "", (ARM_8,)),
    ],
)
def test_each_processor_gets_instructions_that_compile_for_it(
    triple, processor, features, expected
):
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    assert dot_products.instructions_of(triple, processor, features) == expected
    machine = binding.Target.from_triple(triple).create_target_machine(processor, features)
    lanes = ir.VectorType(ir.FloatType(), 16)
    for instruction in expected:
        function = ir.Function(ir.Module(), ir.FunctionType(lanes, [lanes] * 3), "step")
        builder = ir.IRBuilder(function.append_basic_block())
        builder.ret(dot_products._multiply_add(builder, instruction, *function.args))
        assembly = machine.emit_assembly(binding.parse_assembly(str(function.module)))
        assert re.search(MNEMONICS[instruction], assembly)


# No emulator in Debian has VNNI. This puts Intel's definition of vpdpbusd in its place: unsigned
# bytes of the first operand times signed ones of the second, added by fours to 32-bit sums.
WITH_VNNI_SPELLED_OUT = """
import sys, pytest
from llvmlite import ir
from outlierbench.neighbors.kernels import dot_products, quantized

def spelled_out(builder, instruction, sums, unsigned, signed):
    bytes_, wide = (ir.VectorType(ir.IntType(bits), 4 * sums.type.count) for bits in (8, 32))
    products = builder.mul(
        builder.zext(builder.bitcast(unsigned, bytes_), wide),
        builder.sext(builder.bitcast(signed, bytes_), wide),
    )
    for byte in range(4):
        picks = sums.type(list(range(byte, wide.count, 4)))
        sums = builder.add(sums, builder.shuffle_vector(products, products, picks))
    return sums

dot_products._call = spelled_out
dot_products.INSTRUCTIONS = quantized.INSTRUCTIONS = dot_products.VNNI_8, dot_products.VNNI_512_8
sys.exit(pytest.main([sys.argv[1], "--noconftest", "-k", "int8 and (bounds or overflows)"]))
"""


def test_the_bounds_hold_with_vnni(tmp_path, monkeypatch, request):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    tests = request.path.with_name("test_filters.py")
    command = sys.executable, "-c", WITH_VNNI_SPELLED_OUT, tests
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
