"""Why one compile could not be traced."""

from dlcov.errors import DlcovError


class TraceError(DlcovError):
    """The compile failed, or its trace cannot be trusted."""


class Untraceable(DlcovError):
    """Nothing is broken, but this kind of compile is not traced, or took too long."""


class NoSource(Untraceable):
    """The command only assembles, links or precompiles a header, so no pass runs."""
