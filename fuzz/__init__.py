"""Fuzzing of the parsers that this project wrote. fuzz/run.sh starts it."""
