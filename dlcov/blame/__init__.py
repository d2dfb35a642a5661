"""Compile commands to a Ledger: which pass lost each line, on stock compilers."""
