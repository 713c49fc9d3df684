"""Checks that need a process of their own. Run as ``on_target.py CHECK VARIANT [ARGUMENT]``."""

import itertools
import re
import sys
from unittest.mock import Mock

import llvmlite.binding as llvm
import numba
import numpy as np

from nmst.nn.simd import floats, int8, int8_tiles
from nmst.nn.simd.emit import use_widest_vectors
from nmst.nn.simd.target import AVX2_VNNI, PORTABLE, VNNI, variant
from tests.nn import test_sparse_layers
from tests.nn.simd import test_floats, test_int8, test_int16, test_lanes


def results():
    test_floats.test_product_matches_numpy_and_writes_only_its_rows(np.float32, 1e-4)
    test_floats.test_a_row_has_the_same_bits_in_any_batch()
    for K, N in test_int8.SHAPES:
        test_int8.test_product_equals_numpy_and_writes_only_its_rows(K, N)
        test_int8.test_dense_product_equals_numpy_and_writes_only_its_rows(K, N)
    test_int8.test_blocks_of_zeros_are_left_out_and_change_nothing()
    for density, K in itertools.product((1, 0.4), (32, 416)):
        test_int8.test_the_largest_sums_do_not_overflow(density, K)
    test_lanes.test_each_operation_equals_numpy()
    test_lanes.test_a_square_is_transposed()
    test_lanes.test_fractions_are_close_and_stay_in_range()


def training():
    test_int16.test_the_three_products_of_a_layer_are_close_to_numpys(43)
    test_sparse_layers.test_bilstm(61, 0.5)


def _emulated_vpdpbusd(emit, sums, a, w):
    """To each lane, add four unsigned bytes of a times four signed bytes of w."""
    builder, lanes = emit.builder, sums.type
    for shift in (0, 8, 16, 24):
        unsigned = builder.lshr(builder.shl(a, lanes(shift)), lanes(24))
        signed = builder.ashr(builder.shl(w, lanes(shift)), lanes(24))
        sums = builder.add(sums, builder.mul(unsigned, signed))
    return sums


def emulated(vnni):
    step = Mock(wraps=_emulated_vpdpbusd)
    int8_tiles._INSTRUCTIONS[variant()] = int8_tiles._INSTRUCTIONS[vnni]._replace(step=step)
    floats._TILES[variant()] = floats._TILES[vnni]
    results()
    assert step.called


def _compiled_product():
    """The int8 product, compiled afresh and never run."""
    A, C = np.zeros((1, 1), np.uint8), np.zeros((1, 1), np.float32)
    signature = tuple(map(numba.typeof, (A, C[0], int8.quantise(C), C)))
    # No reference counting, whose IR is particular to the host.
    product = numba.njit(_nrt=False)(int8.multiply.py_func)
    product.compile(signature)
    return product, signature


def vnni_assembly():
    product, signature = _compiled_product()
    lines = product.inspect_asm(signature).splitlines()
    products = [line for line in lines if "vpdpbusd" in line]
    count, marks = {VNNI: (16, ["zmm"]), AVX2_VNNI: (12, ["ymm", "{vex}"])}[variant()]
    assert len(products) >= count
    assert all(mark in line for line in products for mark in marks)


def widest_vectors():
    def squares(x):
        use_widest_vectors()
        for i in range(len(x)):
            x[i] *= x[i]

    signature = (numba.float32[::1],)
    lines = numba.njit(signature)(squares).inspect_asm(signature).splitlines()
    assert any("vmulps" in line and "zmm" in line for line in lines)


def arm_assembly():
    assert variant() == PORTABLE
    product, signature = _compiled_product()
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    module = llvm.parse_assembly(product.inspect_llvm(signature))
    module.triple = "aarch64-unknown-linux-gnu"
    machine = llvm.Target.from_triple(module.triple).create_target_machine()
    module.data_layout = str(machine.target_data)
    lines = machine.emit_assembly(module).splitlines()
    assert any("mla" in line and ".8h" in line for line in lines)


def sdot_assembly():
    """On ARM. Prints what the inner loop of the tallest tile costs."""
    product, signature = _compiled_product()
    blocks = re.split(r"(?m)^\.LBB.*", product.inspect_asm(signature))
    loop = re.split(r"(?m)^\tb\..*", max(blocks, key=lambda block: block.count("\tsdot")))[0]
    count, products = len(re.findall(r"(?m)^\t[a-z]", loop)) + 1, loop.count("\tsdot")
    print(f"{count} instructions, {products} of them sdot: {count / products / 16:.3f} a product")
    assert products == 24 and "[sp" not in loop, loop


if __name__ == "__main__":
    check, expected_variant, *arguments = sys.argv[1:]
    assert variant() == expected_variant
    globals()[check](*arguments)
