"""However a run ends, what was seen is reported and no process is left."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

import dlcov
from dlcov.runtime import memory, ptrace

STUCK = """
int main(int argc, char **argv) {
  if (!fork()) {
    setsid();
    signal(SIGTERM, SIG_IGN);
    fprintf(stderr, "%d\\n", getpid());  // yes
    for (;;) pause();
  }
  if (argc == 1) wait(0);
}
"""


def is_running(process):
    """A zombie is waiting for init, which in a container may never come for it."""
    try:
        return Path(f"/proc/{int(process)}/stat").read_text().split()[2] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_a_crash(here):
    source = """
int main(void) {
  *(volatile int *)8 = 1;  // yes
  return 0;  // no
}
"""
    trace = here.trace(here.build("a.c", source))
    here.expect_marks(trace, exit_code=139)
    assert trace.signal == "SIGSEGV"
    assert "ended by SIGSEGV" in trace.warnings[0]


def test_the_time_limit(here, capfd):
    trace = here.trace(here.build("a.c", STUCK), time_limit=2)
    here.expect_marks(trace, exit_code=137)
    assert not trace.complete
    assert "time limit" in trace.warnings[0]
    assert not is_running(capfd.readouterr().err)


def test_a_process_that_outlives_the_command_is_killed(here, capfd):
    trace = here.trace(here.build("a.c", STUCK), "leave")
    here.expect_marks(trace)
    assert "left 1 process running" in trace.warnings[0]
    assert not is_running(capfd.readouterr().err)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_ctrl_c_reports_and_even_killing_dlcov_leaves_nothing(here, ending):
    command = here.command("trace", "--format", "json", "--", here.build("a.c", STUCK))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A shell starts a background job with SIGINT ignored, and dlcov would inherit that.
    with subprocess.Popen(["env", "--default-signal=INT", *command], **pipes) as tracing:
        child = tracing.stderr.readline()
        tracing.send_signal(ending)
        output, _ = tracing.communicate(timeout=60)
    while is_running(child):  # Its pipes are closed, so it is on its way out.
        time.sleep(0.01)
    if ending == signal.SIGINT:
        trace = json.loads(output)
        assert (tracing.returncode, trace["complete"], trace["interrupted"]) == (130, False, True)
        assert here.marked("yes") <= {(line["file"], line["line"]) for line in trace["lines"]}


def test_a_daemon_that_ends_soon_is_followed(here, monkeypatch):
    monkeypatch.setattr("dlcov.runtime.tracer.GRACE_SECONDS", 60)
    source = """
int main(void) {
  if (daemon(1, 1)) abort();
  usleep(50000);
  puts("alone");  // yes
}
"""
    trace = here.trace(here.build("a.c", source))
    here.expect_marks(trace)
    assert trace.warnings == []


def test_a_process_whose_memory_is_hidden(here, monkeypatch):
    """Root may read any, so this stands in for the kernel's refusal."""
    read_mappings = memory._read_mappings

    def refuse_some(thread):
        if Path(f"/proc/{thread}/comm").read_text() in ("true\n", "hidden\n"):
            raise PermissionError
        return read_mappings(thread)

    monkeypatch.setattr(memory, "_read_mappings", refuse_some)
    source = """
#include <sys/prctl.h>
int main(int argc, char **argv) {
  if (argc > 1) prctl(PR_SET_NAME, "hidden");
  if (!fork()) execlp("true", "true", NULL);
  wait(0);  // yes
}
"""
    trace = here.trace(here.build("a.c", source))
    here.expect_marks(trace)
    assert "what true loads is not traced" in trace.warnings[0]
    with pytest.raises(dlcov.DlcovError, match="a child of hidden cannot be traced"):
        here.trace("./prog", "hide")


def test_the_callers_other_children_are_left_to_it(here):
    with subprocess.Popen(["sh", "-c", "exit 3"]) as other:
        here.trace(here.build("a.c", "int main(void) { usleep(50000); }"))
        assert other.wait() == 3


def test_where_ptrace_is_forbidden_it_says_what_to_do(here, monkeypatch):
    def refuse():
        raise PermissionError(1, os.strerror(1))

    monkeypatch.setattr(ptrace, "stop_at_exec", refuse)
    with pytest.raises(dlcov.DlcovError, match="--cap-add SYS_PTRACE") as raised:
        here.trace(here.build("a.c", "int main(void) {}"))
    assert raised.value.exit_code == 3


def test_another_machine_is_refused(here, monkeypatch):
    monkeypatch.setattr("platform.machine", lambda: "aarch64")
    with pytest.raises(dlcov.DlcovError, match="needs Linux on x86-64") as raised:
        here.trace("true")
    assert raised.value.exit_code == 3
