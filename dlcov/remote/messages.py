"""What client and server say to each other, beyond the exported run. Add fields, but keep them."""

import ipaddress
from typing import Annotated

from msgspec import Meta, Struct

from dlcov.model.history import NO_PROJECT

API = "/api/v1"
MAX_NAME_LENGTH = 200
MAX_REASON_LENGTH = 2000


class Receipt(Struct):
    """The answer to an upload."""

    run: int
    #: The digests of the run's sources whose text the server lacks.
    wanted_sources: list[str] = []


class Choice(Struct):
    """The answer to a BaselineQuery."""

    run: int | None


class SourceTexts(Struct):
    texts: list[bytes]


class RunQuery(Struct):
    series: str | None = None
    failed: bool | None = None
    limit: Annotated[int, Meta(ge=1, le=1000)] = 50
    #: Empty for every project; "" stands for the runs without one.
    projects: list[str] | None = None

    def wanted_projects(self) -> list[str]:
        """A client that knows no projects must not accept or export the run of one."""
        if self.projects is not None:
            return self.projects
        return [] if self.series is None else [NO_PROJECT]


class Signature(Struct):
    """Who accepts a run or undoes that, and why."""

    by: Annotated[str, Meta(max_length=MAX_NAME_LENGTH)] | None = None
    reason: Annotated[str, Meta(max_length=MAX_REASON_LENGTH)] | None = None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
