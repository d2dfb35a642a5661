"""Which options of clang and GCC take their value in the words that follow."""

import re
from collections.abc import Iterator, Sequence

# Found by giving each option that clang 22 and GCC 12 know to that compiler.
_ONE_VALUE = frozenset(
    """-A -B -D -F -G -I -J -L -T -U -V -b -e -l -o -u -x -z -MF -MJ -MQ -MT
    -Xanalyzer -Xassembler -Xclang -Xclangas -Xlinker -Xpreprocessor -mllvm -mmlir
    -idirafter -iframework -iframeworkwithsysroot -imacros -imultiarch -imultilib -include
    -include-pch -iprefix -iquote -isysroot -isystem -isystem-after -ivfsoverlay -iwithprefix
    -iwithprefixbefore -iwithsysroot -iapinotes-modules -cxx-isystem -stdlib++-isystem
    -arch -aux-info -ccc-gcc-name -ccc-install-dir -darwin-target-variant
    -darwin-target-variant-triple -dependency-dot -dependency-file -dsym-dir -dumpbase
    -dumpbase-ext -dumpdir -fdebug-compilation-dir -fexperimental-openacc-macro-override
    -fintrinsic-modules-path -fmodule-implementation-of -fmodules-user-build-path -fnew-alignment
    -ftrapv-handler -gen-cdb-fragment-path -hlsl-entry -meabi -module-dependency-dir
    -mthread-model -object-file-name -resource-dir -rpath -serialize-diagnostics -specs -target
    -vfsoverlay -working-directory -wrapper
    --analyzer-output --config --dump --dyld-prefix --machine --mhwdiv --no-system-header-prefix
    --param --resource --rtlib --serialize-diagnostics --specs --std --stdlib --sysroot
    --system-header-prefix --vfsoverlay
    -alias_list -allowable_client -arch_only -bundle_loader -client_name -compatibility_version
    -current_version -dylib_file -dylinker_install_name -exported_symbols_list -filelist
    -force_load -framework -image_base -init -install_name -lazy_framework -lazy_library
    -multiply_defined -multiply_defined_unused -pagezero_size -read_only_relocs
    -reexport_framework -reexport_library -seg1addr -seg_addr_table -seg_addr_table_filename
    -segs_read_only_addr -segs_read_write_addr -sub_library -sub_umbrella -umbrella -undefined
    -unexported_symbols_list -weak_framework -weak_library -weak_reference_mismatches
    --load-pass --skip-pass --pass-limit --print-after""".split()  # noqa: SIM905
)
_MORE_VALUES = {
    **dict.fromkeys(("-sectobjectsymbols", "-segaddr"), 2),
    **dict.fromkeys(("-sectalign", "-sectcreate", "-sectorder", "-segcreate", "-segprot"), 3),
}
_FOR_ONE_TOOL = re.compile(r"-X(arch_|cuda-|microsoft-|offload-|openmp-target)")

# Long spellings, each with the short option that it stands for.
_LONG_WITH_VALUE = {
    "--assert": "-A",
    "--define-macro": "-D",
    "--dumpbase": "-dumpbase",
    "--dumpbase-ext": "-dumpbase-ext",
    "--dumpdir": "-dumpdir",
    "--entry": "-e",
    "--for-assembler": "-Xassembler",
    "--for-linker": "-Xlinker",
    "--force-link": "-u",
    "--imacros": "-imacros",
    "--include": "-include",
    "--include-directory": "-I",
    "--include-directory-after": "-idirafter",
    "--include-prefix": "-iprefix",
    "--include-with-prefix": "-iwithprefix",
    "--include-with-prefix-after": "-iwithprefix",
    "--include-with-prefix-before": "-iwithprefixbefore",
    "--language": "-x",
    "--library-directory": "-L",
    "--output": "-o",
    "--prefix": "-B",
    "--undefine-macro": "-U",
}
_LONG_SWITCHES = {
    "--assemble": "-S",
    "--compile": "-c",
    "--debug": "-g",
    "--dependencies": "-M",
    "--preprocess": "-E",
    "--user-dependencies": "-MM",
    "--verbose": "-v",
    "--write-dependencies": "-MD",
    "--write-user-dependencies": "-MMD",
}


def grouped(arguments: Sequence[str]) -> Iterator[list[str]]:
    """Yield each input alone, and each option with its values, in its short spelling."""
    words = iter(arguments)
    for word in words:
        name, equals, value = word.partition("=")
        if equals and name in _LONG_WITH_VALUE:
            yield [_LONG_WITH_VALUE[name], value]
        elif word != "--":
            option = _LONG_WITH_VALUE.get(word) or _LONG_SWITCHES.get(word, word)
            yield [option, *(next(words, "") for _ in range(_value_count(option)))]


def _value_count(option: str) -> int:
    if option in _ONE_VALUE or _FOR_ONE_TOOL.match(option):
        return 1
    return _MORE_VALUES.get(option, 0)
