"""Bytes to facts: finding artifacts, and reading their ELF, DWARF and annotations."""
