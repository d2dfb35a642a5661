"""IR text to a Module.

The parser is built in layers, each a subclass of the one before: tokens, types and attributes,
constants, metadata, function bodies, and the module.
"""

from compiler.ir.debug_loc import DebugLoc
from compiler.ir.module import Module
from compiler.ir.parser.module import ModuleParser
from compiler.ir.parser.tokens import ParseError
from compiler.ir.parser.unlocated import UNKNOWN_TO_FRONT_END, explain_unlocated

__all__ = ["ParseError", "parse_module"]


def parse_module(text: str, name: str = "<input>", *, is_from_clang: bool = False) -> Module:
    """Parse `text`, or raise ParseError. Typing and dominance are left to the verifier.

    Where there is debug info, a computation without a location is unexplained, and the checker
    will report it. If dlcc itself ran clang, no user could mend that, so it is only unknown.
    """
    parser = ModuleParser(text.removeprefix("\ufeff"), name)
    try:
        module = parser.parse_module()
    except RecursionError:
        raise parser.error("nested too deeply") from None
    for function in module.definitions():
        if function.subprogram is not None:
            explain_unlocated(function, UNKNOWN_TO_FRONT_END if is_from_clang else DebugLoc())
    return module
