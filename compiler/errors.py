"""The three ways in which a compilation fails."""


class CompileError(Exception):
    """A failure that the driver reports as a message, without a traceback."""


class InputError(CompileError):
    """The input, the options or a loaded pass are wrong."""


class UnsupportedError(CompileError):
    """The input is valid, but uses something that dlcc cannot compile."""


class InternalError(CompileError):
    """An invariant is broken: a bug in dlcc."""
