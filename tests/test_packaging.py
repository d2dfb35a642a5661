"""dlcov works from a wheel, away from the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.project import Project

CHECKOUT = Path(__file__).parent.parent
PACKAGES = {"dlcov": "dlcov", "compiler": "compiler", "migrations": "dlcov/migrations"}
BUILT = shutil.ignore_patterns("__pycache__", "*.so")
# The last -O counts. Optimizing is most of the time that the build takes.
QUICK_COMPILER = '#!/bin/sh\nexec cc "$@" -O0\n'


def test_a_wheel_holds_everything_and_runs_a_check(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for package in PACKAGES:
        shutil.copytree(CHECKOUT / package, source / package, ignore=BUILT)
    needed = {
        f"{installed}/{file.relative_to(source / package)}"
        for package, installed in PACKAGES.items()
        for file in (source / package).rglob("*")
        if file.is_file() and file.suffix not in (".pyx", ".pxd", ".c")
    }
    for name in ("pyproject.toml", "setup.py", "README.md"):
        shutil.copy(CHECKOUT / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    (tmp_path / "quick-cc").write_text(QUICK_COMPILER)
    (tmp_path / "quick-cc").chmod(0o755)
    quick = {**os.environ, "CC": str(tmp_path / "quick-cc")}
    subprocess.run(
        [sys.executable, "-c", build], cwd=source, env=quick, check=True, capture_output=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert needed - set(wheel.namelist()) == set()
        assert not [name for name in wheel.namelist() if name.endswith(".c")]
        wheel.extractall(site)

    # -S keeps the checkout's editable install out, and the path lets the dependencies in.
    libraries = [path for path in sys.path if path.endswith("-packages")]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(site), *libraries])}
    project = Project(tmp_path / "project").build()
    command = [sys.executable, "-S", "-m", "dlcov", "check", "build"]
    for status in ("NO BASELINE", "PASSED"):
        done = subprocess.run(
            command, cwd=project.root, env=environment, capture_output=True, text=True
        )
        assert done.stdout.startswith(status), done.stderr
