"""What pyproject.toml cannot say: the package list and the compiled modules."""

import compileall
import os

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

# Python's own flags ask for -g, which doubles the time and the size of the build.
COMPILED = Extension("*", ["dlcov/**/_*.pyx"], extra_compile_args=["-O2", "-g0"])
DIRECTIVES = {"language_level": 3, "boundscheck": True, "cdivision": True, "auto_pickle": False}


class BuildWithBytecode(build_ext):
    """pip compiles the Python modules that it installs, but not those of an editable install.

    Where Python may not write bytecode, as in many container images, each command would then spend
    a quarter of a second compiling them again.
    """

    def run(self) -> None:
        super().run()
        if self.inplace:
            for package in ("dlcov", "compiler"):
                compileall.compile_dir(package, quiet=1)


setup(
    cmdclass={"build_ext": BuildWithBytecode},
    ext_modules=cythonize([COMPILED], compiler_directives=DIRECTIVES),
    options={"build_ext": {"parallel": os.cpu_count()}},
    packages=[
        *find_packages(include=["dlcov*", "compiler*"]),
        "dlcov.migrations",
        "dlcov.migrations.versions",
    ],
    package_dir={"dlcov.migrations": "migrations"},
)
