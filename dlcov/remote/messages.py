"""What client and server say to each other, beyond the exported run. Add fields, but keep them."""

import ipaddress
from typing import Annotated

from msgspec import Meta, Struct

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
    projects: list[str] = []  # by default every project; "" stands for runs without one


class Signature(Struct):
    """Who accepts a run or undoes that, and why."""

    by: Annotated[str, Meta(max_length=MAX_NAME_LENGTH)] | None = None
    reason: Annotated[str, Meta(max_length=MAX_REASON_LENGTH)] | None = None


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
