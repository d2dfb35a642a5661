"""Experiments with compiler flags: which bring lines and variables back, and at what cost."""
