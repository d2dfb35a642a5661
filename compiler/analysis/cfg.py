"""The name under which passes were first told to import `compiler.ir.cfg`."""

from compiler.ir.cfg import is_critical_edge, reverse_postorder

__all__ = ["is_critical_edge", "reverse_postorder"]
