"""What pyproject.toml cannot say: the package list and the compiled modules."""

from setuptools import find_packages, setup

setup(
    packages=[
        *find_packages(include=["dlcov*", "compiler*"]),
        "dlcov.migrations",
        "dlcov.migrations.versions",
    ],
    package_dir={"dlcov.migrations": "migrations"},
)
