"""What pyproject.toml cannot say: the package list and the compiled modules."""

import os

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup

# Python's own flags ask for -g, which doubles the time and the size of the build.
COMPILED = Extension("*", ["dlcov/**/_*.pyx"], extra_compile_args=["-O2", "-g0"])
DIRECTIVES = {"language_level": 3, "boundscheck": True, "cdivision": True, "auto_pickle": False}

setup(
    ext_modules=cythonize([COMPILED], compiler_directives=DIRECTIVES),
    options={"build_ext": {"parallel": os.cpu_count()}},
    packages=[
        *find_packages(include=["dlcov*", "compiler*"]),
        "dlcov.migrations",
        "dlcov.migrations.versions",
    ],
    package_dir={"dlcov.migrations": "migrations"},
)
