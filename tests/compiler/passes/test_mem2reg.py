import tracemalloc

from benchmarks.mem2reg import wide_function
from compiler.passes import mem2reg


def peak_memory(size):
    function = wide_function(size)
    tracemalloc.start()
    try:
        mem2reg.run(function)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert all(inst.opcode != "alloca" for inst in function.entry)
    return peak


def test_memory_grows_with_allocas_plus_successors_and_not_with_their_product():
    assert peak_memory(2000) < 15 * peak_memory(200)
