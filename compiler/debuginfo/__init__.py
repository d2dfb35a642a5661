"""DWARF 5 and the annotation section, as assembler directives."""
