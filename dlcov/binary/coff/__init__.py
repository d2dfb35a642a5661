"""COFF objects, and the PE programs and DLLs that are linked from them."""

from dlcov.binary.coff.magic import recognizes
from dlcov.binary.objectfile import Container, FileSet, ObjectFile


def _open(files: FileSet) -> ObjectFile:
    from dlcov.binary.coff.file import CoffFile
    from dlcov.binary.coff.image import CoffImage

    program = CoffFile(files.data)
    return CoffImage(program if files.debug_file is None else CoffFile(files.debug_file), program)


CONTAINER = Container("COFF", recognizes, _open)
