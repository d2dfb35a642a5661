"""Bytes to facts: finding artifacts, and reading their containers, DWARF and annotations."""
