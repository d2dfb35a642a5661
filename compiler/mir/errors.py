"""The back end's refusal of valid input."""

from compiler.errors import UnsupportedError
from compiler.ir.debug_loc import DebugLoc


class UnsupportedFeature(UnsupportedError):
    """The program uses something for which there is no code generation.

    The code that raises it seldom knows where it is, so callers fill that in on the way out.
    """

    def __init__(self, what: str) -> None:
        super().__init__(what)
        self.what = what
        self.loc: DebugLoc | None = None
        self.symbol = ""

    def locate(self, loc: DebugLoc) -> None:
        if self.loc is None and loc.line:
            self.loc = loc

    def __str__(self) -> str:
        message = f"{self.what} is not supported"
        if self.symbol:
            message += f" (in '{self.symbol}')"
        return message
