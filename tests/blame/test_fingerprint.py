"""A cached result must not outlive the compiler, plugin or list that it came from."""

import os
import subprocess

import pytest

import dlcov
from dlcov.blame.commands import typed_command
from dlcov.blame.compilers import open_driver
from tests.blame.support import LOOP
from tests.tools import need


def fingerprint(*command):
    with open_driver(typed_command(command), dlcov.load_settings()) as driver:
        return driver.fingerprint()


def shared_library(name, source, *options):
    command = [need("gcc"), "-shared", "-fPIC", "-x", "c", "-", "-x", "none", *options, "-o", name]
    subprocess.run(command, input=source.encode(), check=True)


@pytest.mark.parametrize(
    ("program", "options"),
    [
        ("clang-22", "-fpass-plugin=./mine.so"),
        ("clang-22", "-Xclang -load -Xclang mine.so"),
        ("clang-22", "-mllvm -load=mine.so"),
        ("gcc", "-fplugin=./mine.so"),
    ],
)
def test_a_rebuilt_plugin_or_its_library_is_a_new_compile(here, program, options):
    (here / "a.c").write_text(LOOP)
    shared_library("libhelp.so", "int help(void) { return 1; }")
    linked = ["-L.", "-lhelp", f"-Wl,-rpath,{here}"]
    shared_library("mine.so", "int help(void); int f(void) { return help(); }", *linked)
    command = [need(program), "-O2", "-g", *options.split(), "-c", "a.c"]
    seen = [fingerprint(*command)]
    assert fingerprint(*command) == seen[0]
    shared_library("mine.so", "int help(void); int f(void) { return -help(); }", *linked)
    seen.append(fingerprint(*command))
    shared_library("libhelp.so", "int help(void) { return 2; }")
    assert len({*seen, fingerprint(*command)}) == 3


def test_a_plugin_on_the_library_path_counts_too(here, monkeypatch):
    (here / "a.c").write_text(LOOP)
    (here / "lib").mkdir()
    (here / "lib/mine.so").write_text("one")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(here / "lib"))
    command = [need("clang-22"), "-g", "-fpass-plugin=mine.so", "-c", "a.c"]
    first = fingerprint(*command)
    (here / "lib/mine.so").write_text("another")
    assert fingerprint(*command) != first


def test_a_rebuilt_library_of_the_compiler_is_a_new_compile(here, monkeypatch):
    (here / "a.c").write_text(LOOP)
    command = [need("clang-22"), "-O2", "-g", "-c", "a.c"]
    with open_driver(typed_command(command), dlcov.load_settings()) as driver:
        assert any(part.name.startswith("libLLVM") for part in driver.context.toolchain.parts)
    shared_library("libextra.so", "int extra;")
    monkeypatch.setenv("LD_PRELOAD", str(here / "libextra.so"))
    first = fingerprint(*command)
    os.utime("libextra.so", (1, 1))
    assert fingerprint(*command) != first


def test_a_rebuilt_cc1_is_traced_again(here):
    (here / "a.c").write_text(LOOP)
    real = subprocess.check_output([need("gcc"), "-print-prog-name=cc1"], text=True).strip()
    (here / "stage").mkdir()
    lost = []
    for level in ("-O2", "-O0"):
        (here / "stage/cc1").write_text(f'#!/bin/sh\nexec {real} "$@" {level}\n')
        (here / "stage/cc1").chmod(0o755)
        trace = dlcov.trace_passes(command=["gcc", "-B", "stage", "-O2", "-g", "-c", "a.c"])
        lost.append(trace.counts().lost)
    assert lost[0] > lost[1]
