"""The most that an input may ask of the reader. docs/metrics.md lists these for users."""

MAX_FILE_BYTES = 64 * 2**30
#: One debug section, inflated and joined with its namesakes.
MAX_SECTION_BYTES = 16 * 2**30
#: Sizes that a file only claims. They are added up, and the sums must fit in 63 bits.
MAX_CODE_BYTES = MAX_FILE_BYTES
MAX_SCOPE_BYTES = 2 * 2**30
MAX_SECTIONS = 2**22
MAX_ARCHIVE_MEMBERS = 2**18
MAX_ROWS_PER_TABLE = 2**25
MAX_DIE_DEPTH = 4096
MAX_DIE_ATTRIBUTES = 256
#: Longer names are shown mangled.
MAX_DEMANGLED_NAME = 2**14

_EXPANSION_RATIO = 64
_EXPANSION_ALLOWANCE = 16 * 2**20


def expansion_limit(size: int) -> int:
    """Return how many bytes an input of this size may stand for.

    Compression is one way to stand for more. Many references to one long string or list is another.
    """
    return _EXPANSION_ALLOWANCE + _EXPANSION_RATIO * size
