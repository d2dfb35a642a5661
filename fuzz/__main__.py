"""python -m fuzz TARGET CORPUS SAMPLES [libFuzzer options]: seed a corpus and fuzz from it."""

import os
import resource
import sys
from pathlib import Path

import atheris

# Capstone would load its library with this flag, which AddressSanitizer cannot work with.
os.RTLD_DEEPBIND = 0

target, corpus, samples, *options = sys.argv[1:]
# The elf target explores measuring too. The other containers share that, and keep to their parsers.
guides = {"ir": "compiler", **dict.fromkeys(("macho", "coff", "wasm"), "dlcov.binary")}
with atheris.instrument_imports(include=[guides.get(target, "dlcov")]):
    from fuzz.seeds import MAX_SEED_BYTES, seeds
    from fuzz.targets import TARGETS

Path(corpus).mkdir(parents=True, exist_ok=True)
for number, seed in enumerate(seeds(target, Path(samples).rglob("*"))):
    Path(corpus, f"seed-{number}").write_bytes(seed)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
atheris.Setup([sys.argv[0], corpus, f"-max_len={MAX_SEED_BYTES}", *options], TARGETS[target])
atheris.Fuzz()
