"""The three ways in which a compilation fails."""


class CompileError(Exception):
    """A failure that the driver reports as a message, without a traceback."""


class InputError(CompileError):
    """The input or the options are wrong."""


class UnsupportedError(CompileError):
    """The input is valid, but uses something that dlcc cannot compile."""


class InternalError(CompileError):
    """A pass broke an invariant: a bug in dlcc, or in a loaded pass."""
