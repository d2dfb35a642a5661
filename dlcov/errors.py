"""Failures that a user can mend. Any other exception is a bug in dlcov."""


class DlcovError(Exception):
    """dlcov could not do its job. The message names the file and the cause."""

    exit_code = 3


class UsageError(DlcovError):
    """A wrong flag, argument or setting."""

    exit_code = 2


class MeasureError(DlcovError):
    """A build could not be measured."""


class StoreError(DlcovError):
    """A history database or an exported run could not be read or written."""


class ServerError(StoreError):
    """A server could not be reached, or refused. Without an HTTP status, it never answered."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
