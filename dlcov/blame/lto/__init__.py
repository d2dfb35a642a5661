"""Clang's link-time optimization, full and thin: one trace from the sources to the linked code."""
