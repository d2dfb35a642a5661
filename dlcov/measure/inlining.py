"""Whether a unit that describes no inlined calls has any.

One build cannot tell: clang's -gno-inline-line-tables gives inlined code the line of its call, and
leaves no other trace. Beside the baseline it can, since a function that no longer inlines a callee
has to call it.
"""

from collections.abc import Iterable

from dlcov.model.unit import Function


def still_inlines(pairs: Iterable[tuple[Function, Function]]) -> bool:
    """Tell whether most of a unit's functions that held inlined code evidently still do.

    Each pair is a function in the baseline and now. Leave out those whose source was edited, or
    that of a function they inlined: an edit may have removed the call. One pair can mislead, as
    when a size is equal by chance, so the majority decides.
    """
    votes = [_holds_inlined_code(before, after) for before, after in pairs if before.inlined]
    return 2 * sum(votes) > len(votes)


def _holds_inlined_code(before: Function, after: Function) -> bool:
    if after.lists_all_calls and set(after.calls) <= set(before.calls):
        return True
    # A callee may have been renamed, and not every build describes its calls.
    return after.code_bytes == before.code_bytes and len(after.calls) <= len(before.calls)
