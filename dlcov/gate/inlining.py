"""Whether a unit has stopped describing the calls that it still inlines.

One build cannot tell: clang's -gno-inline-line-tables gives inlined code the line of its call, and
leaves no other trace. Beside the baseline it can, since a function that no longer inlines a callee
has to call it.
"""

from collections.abc import Iterable

from dlcov.model.unit import Function

#: A function that has shrunk below this share of its size has rather lost the inlined code.
_LEAST_SIZE = 0.7


def has_inlined_variables(functions: Iterable[Function]) -> bool | None:
    """Tell whether any variable is an inlined function's. None if there are no variables at all.

    The flag misses a few inlined calls, those that a loop's metadata names, but never a variable.
    """
    found = (v.origin != function.origin for function in functions for v in function.variables)
    return max(found, default=None)


def still_inlines(pairs: Iterable[tuple[Function, Function]]) -> bool:
    """Tell whether most of some functions that held inlined code evidently still do.

    Each pair is a function in the baseline and now. Leave out those from which an edit may have
    removed the call. One pair can mislead, so alone it counts only if its size is as it was.
    """
    pairs = list(pairs)
    holds = _is_same_code if len(pairs) == 1 else holds_inlined_code
    return 2 * sum(holds(*pair) for pair in pairs) > len(pairs)


def holds_inlined_code(before: Function, after: Function) -> bool:
    return _is_same_code(before, after) or _has_no_new_call(before, after)


def _is_same_code(before: Function, after: Function) -> bool:
    """This holds though a callee was renamed, and in a build that describes no calls."""
    return after.code_bytes == before.code_bytes and len(after.calls) <= len(before.calls)


def _has_no_new_call(before: Function, after: Function) -> bool:
    is_as_large = after.code_bytes >= _LEAST_SIZE * before.code_bytes
    return is_as_large and after.lists_all_calls and set(after.calls) <= set(before.calls)
