"""A Finding: one thing that got worse between two builds."""

import re
from enum import StrEnum
from typing import Self

from msgspec import Struct

from dlcov.model.blobs import digest_of
from dlcov.model.ledger import Fate

_RULE_NAME = re.compile("[a-z0-9-]{1,32}")


class RuleName(StrEnum):
    """The name of any rule: a string, and the table of rules says which ones exist.

    It is an open enumeration, so that it has the `value` and `name` that programs read.
    """

    NONE = ""  # An enumeration needs a member.

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        if not isinstance(value, str) or not _RULE_NAME.fullmatch(value):
            return None
        member = str.__new__(cls, value)
        member._name_, member._value_ = value.upper().replace("-", "_"), value
        return member

    def __reduce_ex__(self, protocol: object) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.value,)


class LineLoss(Struct, frozen=True, gc=False):
    """A line that the baseline had and this build lacks, numbered as in today's source."""

    file: str
    line: int
    function: str | None = None  # demangled
    lands_on: int | None = None  # where a breakpoint on it goes instead
    pass_name: str | None = None
    fate: Fate | None = None


class VariableLoss(Struct, frozen=True, gc=False):
    """A variable that is covered less than it was. After it vanished, its new scope is 0."""

    name: str
    function: str  # demangled
    file: str
    old_covered_bytes: int
    old_scope_bytes: int
    covered_bytes: int
    scope_bytes: int
    vanished: bool
    line: int | None = None  # one that uses it and takes a breakpoint


class Finding(Struct, kw_only=True):
    id: str
    rule: str  # always held as a RuleName
    fails: bool
    message: str  # the change, in numbers
    file: str | None = None
    function: str | None = None  # demangled; set when the finding is about one function
    lines: list[int] = []
    telling_line: int | None = None  # the one of them that is best looked into first
    pass_name: str | None = None
    artifacts: list[str] = []
    amount: int = 0  # its size in the rule's own unit, for ranking
    losses: list[LineLoss] = []
    variables: list[VariableLoss] = []
    waived: str | None = None  # why it does not fail: it is ignored, or was accepted
    next_command: list[str] = []
    #: What exactly was lost, in terms that survive a rebase. Accepting covers only this.
    evidence: list[str] = []
    remedy: str | None = None  # the flag that mends it, where one is known
    group: str | None = None  # the id of its Group

    def __post_init__(self) -> None:
        self.rule = RuleName(self.rule)


class Group(Struct):
    """Findings that fail, or would, for one cause."""

    id: str  # stands for exactly these losses
    cause: str
    findings: list[str]  # their ids
    waived: str | None = None  # why they do not fail


def finding_id(rule: str, *subject: str) -> str:
    """Return an id that is the same in every run. The subject holds no line, address or run."""
    return f"{rule}-{digest_of(chr(0).join(subject).encode())[:8]}"
