from collections.abc import Iterable

LINE_BYTES: int

def unite_lines(sets: Iterable[bytes]) -> bytes: ...
