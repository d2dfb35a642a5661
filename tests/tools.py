"""System tools that tests use as compilers and oracles."""

import os
import shutil

import pytest


def need(tool):
    """Return the tool's path. If it is missing, skip on a user's machine and fail in CI."""
    path = shutil.which(tool)
    if path is None:
        missing(f"{tool} is not installed")
    return path


def missing(reason):
    """Skip for a missing system dependency, except in CI, which must have them all."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)
