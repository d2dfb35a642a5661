"""Time how `dlcov check` refuses decompression bombs and headers that claim 2^60 entries.

python -m benchmarks.reader_refusals
"""

import sys
import tempfile
import zlib
from pathlib import Path

import zstandard

from benchmarks.reader_speed import run
from tests.binary.test_damage import (
    HUGE,
    claiming_files,
    claiming_sections,
    compressed,
    with_sections,
)

MEBIBYTES = 2048
COULD_NOT_MEASURE = 3


def bomb(method, compressor, claimed_size=MEBIBYTES * 2**20):
    packed = b"".join(compressor.compress(bytes(2**20)) for _ in range(MEBIBYTES))
    return with_sections(line=compressed(method, claimed_size, packed + compressor.flush()))


def main():
    inputs = {
        "2 GiB of zeros, zlib": bomb(1, zlib.compressobj(1)),
        "2 GiB of zeros, zstd": bomb(2, zstandard.ZstdCompressor().compressobj()),
        "the same, claiming 1 MiB": bomb(2, zstandard.ZstdCompressor().compressobj(), 2**20),
        "2^60 sections": claiming_sections(HUGE),
        "2^60 file names": claiming_files(HUGE),
    }
    for name, elf in inputs.items():
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "prog").write_bytes(bytes(elf))
            command = [sys.executable, "-m", "dlcov", "check", "prog"]
            timing = run(command, scratch, allowed=(COULD_NOT_MEASURE,))
        print(f"{name:<28}{timing.wall:6.2f} s{timing.memory / 1e6:6.0f} MB")


if __name__ == "__main__":
    main()
