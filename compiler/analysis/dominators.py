"""The name under which passes were first told to import `compiler.ir.dominators`."""

from compiler.ir.dominators import DominatorTree

__all__ = ["DominatorTree"]
