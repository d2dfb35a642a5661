"""A figure or a line over time, and what pruning may delete."""
