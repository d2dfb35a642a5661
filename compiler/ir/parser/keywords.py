"""The closed sets of words in IR text."""

from compiler.ir.instructions import BINARY, CASTS, PADS


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


FAST_MATH = _words("fast nnan ninf nsz arcp contract afn reassoc")
FLAGS = FAST_MATH | _words("nuw nsw exact disjoint nneg samesign inbounds nusw")
TAIL_KINDS = _words("tail musttail notail")
ASM_FLAGS = _words("sideeffect alignstack inteldialect unwind")
ORDERINGS = _words("unordered monotonic acquire release acq_rel seq_cst")
INT_PREDICATES = _words("eq ne ugt uge ult ule sgt sge slt sle")
FLOAT_PREDICATES = _words("false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true")
RMW_OPERATIONS = _words(
    """xchg add sub and nand or xor max min umax umin fadd fsub fmax fmin fmaximum fminimum
    uinc_wrap udec_wrap usub_cond usub_sat"""
)
LINKAGES = _words(
    """private internal available_externally linkonce weak common appending extern_weak
    linkonce_odr weak_odr external"""
)
VISIBILITIES = _words("default hidden protected")
UNNAMED_ADDR = _words("unnamed_addr local_unnamed_addr")
TLS_MODELS = _words("localdynamic initialexec localexec")
COMDAT_KINDS = _words("any exactmatch largest nodeduplicate samesize")
SANITIZER_MARKS = _words(
    "no_sanitize_address no_sanitize_hwaddress sanitize_address_dyninit sanitize_memtag"
)
TYPE_ATTRIBUTES = _words("byval byref sret elementtype inalloca preallocated")

# Every LLVM release adds attributes, so any word may be one, except those that can follow a list.
NOT_ATTRIBUTES = (
    BINARY
    | CASTS
    | PADS
    | TAIL_KINDS
    | _words(
        """alloca load store atomicrmw cmpxchg fence getelementptr icmp fcmp phi select call fneg
        freeze va_arg extractvalue insertvalue extractelement insertelement shufflevector ret br
        switch indirectbr invoke callbr resume unreachable catchret cleanupret to
        true false null none undef poison zeroinitializer c splat blockaddress asm
        dso_local_equivalent no_cfi
        define declare attributes target module source_filename
        section comdat gc prefix prologue personality addrspace"""
    )
)
