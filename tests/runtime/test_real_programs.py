"""Each kind of real program runs as it does alone, and its stops are seen."""

import os
import subprocess

import pytest

BRANCH = """
int main(int argc, char **argv) {
  if (argc > 1)
    puts("argument");  // no
  else
    puts("none");  // yes
  return 7;
}
"""


@pytest.mark.parametrize(
    "flags", [["-pie", "-fPIE"], ["-no-pie"], ["-static"], ["-static-pie"], ["-gsplit-dwarf"]]
)
def test_any_kind_of_executable_keeps_its_output_and_exit_code(here, capfd, flags):
    trace = here.trace(here.build("a.c", BRANCH, *flags))
    here.expect_marks(trace, exit_code=7)
    assert capfd.readouterr() == ("", "none\n")
    assert trace.warnings == []


def test_a_separate_debug_file(here):
    program = here.build("a.c", BRANCH)
    here.run("objcopy", "--only-keep-debug", program, "symbols")
    here.run("objcopy", "--strip-all", "--add-gnu-debuglink=symbols", program)
    here.expect_marks(here.trace(program), exit_code=7)
    (here.root / "elsewhere").mkdir()
    (here.root / "symbols").rename("elsewhere/symbols")
    assert "symbols is missing" in here.cli("trace", program).stderr
    assert "  a.c: " in here.cli("trace", "--debug-dir", "elsewhere", program).stdout


def test_eight_threads_race_through_the_same_lines(here, capfd):
    steps = "".join(f"  sum = sum * 31 + {step};  // yes\n" for step in range(400))
    source = f"""
pthread_barrier_t start;
void *work(void *result) {{
  unsigned sum = 0;
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, 0);
  pthread_barrier_wait(&start);
{steps}
  *(unsigned *)result = sum;
  return 0;
}}
int main(void) {{
  pthread_t threads[8];
  unsigned results[8];
  pthread_barrier_init(&start, 0, 8);
  for (int i = 0; i < 8; i++) pthread_create(&threads[i], 0, work, &results[i]);
  for (int i = 0; i < 8; i++) pthread_join(threads[i], 0);
  for (int i = 0; i < 8; i++) printf("%u\\n", results[i]);
}}
"""
    trace = here.trace(here.build("a.c", source, "-pthread"), repeat=5)
    here.expect_marks(trace)
    assert trace.unstable == []
    expected = 0
    for step in range(400):
        expected = (expected * 31 + step) % 2**32
    assert capfd.readouterr().err.split() == [str(expected)] * 40


def test_fork_vfork_posix_spawn_and_exec_from_a_thread(here):
    source = """
#include <spawn.h>
void *replace(void *program) {
  execl(program, program, "again", "again", NULL);  // yes
  return 0;  // no
}
int shared(int n) {
  return n + 1;  // yes
}
int main(int argc, char **argv) {
  int status;
  pthread_t thread;
  if (argc == 2)
    return 5;  // yes
  if (argc == 3)
    return 9;  // yes
  if (argc == 4)
    return 3;  // yes
  posix_spawn(&status, argv[0], 0, 0, (char *[]){"a", "b", "c", "d", NULL}, NULL);
  for (int i = 0; i < 20; i++)
    if (!fork())
      _exit(shared(2));  // yes
  while (wait(&status) > 0)
    if (WEXITSTATUS(status) != 3) abort();
  if (!vfork())
    execl(argv[0], argv[0], "again", NULL);  // yes
  wait(&status);
  if (WEXITSTATUS(status) != shared(4)) abort();
  pthread_create(&thread, 0, replace, argv[0]);
  pause();
}
"""
    here.expect_marks(here.trace(here.build("a.c", source, "-pthread")), exit_code=9)


def test_a_shell_script_and_ctest_with_a_reference_command(here):
    for level in ("O0", "O2"):
        here.build("a.c", BRANCH.replace("return 7", "return 0"), f"-{level}", output=f"{level}/p")
        (here.root / level / "CTestTestfile.cmake").write_text(f"add_test(t {here.root}/{level}/p)")
    here.run("ctest", "--version")
    for runner in (["sh", "-c", "{}/p | cat; true"], ["ctest", "--test-dir", "{}"]):
        reference = [word.format("O0") for word in runner]
        trace = here.trace(*(word.format("O2") for word in runner), reference_command=reference)
        assert [program.path for program in trace.programs] == ["O2/p"]
        assert (trace.exit_code, trace.warnings) == (0, [])
        assert trace.totals.ran >= trace.totals.stops > 0


def test_shared_libraries_and_dlopen_again_after_dlclose(here):
    linked = """
__attribute__((constructor)) static void begin(void) {
  puts("constructed");  // yes
}
int linked(void) {
  return 1;  // yes
}
"""
    plugin = """
int plugin(int round) {
  if (round == 0)
    return 10;  // yes
  if (round == 1)
    return 20;  // yes
  return 0;  // no
}
"""
    source = """
int linked(void);
int sum;
void *load(void *round) {
  void *library = dlopen("./plugin.so", RTLD_NOW);
  sum += ((int (*)(int))dlsym(library, "plugin"))(round != 0);
  dlclose(library);
  return 0;
}
int main(void) {
  pthread_t thread;
  pthread_create(&thread, 0, load, 0);
  pthread_join(thread, 0);
  if (!fork()) {
    load(&sum);
    return sum + linked();
  }
  wait(&sum);
  return WEXITSTATUS(sum);
}
"""
    here.build("linked.c", linked, "-shared", "-fPIC", output="linked.so")
    here.build("plugin.c", plugin, "-shared", "-fPIC", output="plugin.so")
    trace = here.trace(here.build("a.c", source, "./linked.so", "-pthread", "-ldl"))
    here.expect_marks(trace, exit_code=31)
    assert {program.path for program in trace.programs} == {"prog", "linked.so", "plugin.so"}


@pytest.mark.parametrize("compiler", ["g++", "clang++-22"])
def test_cpp_exceptions(here, compiler):
    source = """
int cleaned;
struct Guard {
  ~Guard() {
    cleaned++;  // yes
  }
};
void fail(int code) {
  Guard guard;
  if (code)
    throw code;  // yes
  cleaned = 100;  // no
}
int main(int argc, char **) {
  try {
    fail(argc);
  } catch (int code) {
    return code + cleaned;  // yes
  }
}
"""
    here.expect_marks(here.trace(here.build("a.cc", source, compiler=compiler)), exit_code=2)


def test_signals_are_the_programs_own(here):
    source = """
volatile int caught;
void on_signal(int number) {
  caught++;  // yes
}
int main(void) {
  int status;
  signal(SIGTRAP, on_signal);
  signal(SIGUSR1, on_signal);
  signal(SIGALRM, on_signal);
  raise(SIGTRAP);
  __asm__ volatile("int3");  // yes
  raise(SIGUSR1);
  ualarm(1000, 0);
  while (caught < 4) {}
  if (signal(SIGPIPE, SIG_DFL) != SIG_DFL) abort();
  int child = fork();
  if (!child) {
    raise(SIGSTOP);
    _exit(10);  // yes
  }
  waitpid(child, &status, WUNTRACED);
  usleep(20000);
  if (!WIFSTOPPED(status) || waitpid(child, &status, WNOHANG)) abort();
  kill(child, SIGCONT);
  waitpid(child, &status, 0);
  return caught + WEXITSTATUS(status);
}
"""
    here.expect_marks(here.trace(here.build("a.c", source)), exit_code=14)


def test_rust_with_a_thread_and_a_panic(here):
    source = """
fn main() {
    let count = std::env::args().count();
    let worker = std::thread::spawn(move || {
        if count == 1 {
            panic!("alone");  // yes
        }
        println!("not alone");  // no
    });
    if worker.join().is_err() {
        std::process::exit(4);  // yes
    }
}
"""
    trace = here.trace(here.build("main.rs", source, compiler="rustc"))
    here.expect_marks(trace, exit_code=4)
    assert {line.file for line in trace.lines} == {"main.rs"}


def test_the_locale_and_the_limits_are_the_users_however_many_processes_there_are(here):
    source = """
int main(int argc, char **argv) {
  int gate[2];
  if (pipe(gate)) abort();
  for (int i = 0; i < 100; i++)
    if (!fork())
      _exit(close(gate[1]) + read(gate[0], &i, 1));  // yes
  close(gate[1]);
  while (wait(0) > 0) {}
  printf("%s %ld\\n", getenv("LC_CTYPE") ?: "unset", sysconf(_SC_OPEN_MAX));
}
"""
    command = here.command("trace", "--repeat=2", here.build("a.c", source))
    limited = ["sh", "-c", 'ulimit -Sn 64; exec "$@"', "sh", *command]
    without_locale = {name: value for name, value in os.environ.items() if name[:2] != "LC"}
    done = subprocess.run(limited, env=without_locale | {"LANG": "C"}, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"unset 64\n" * 2)


SANITIZED = """
int __lsan_do_recoverable_leak_check(void);
int main(int argc, char **argv) {
  if (argc > 1 && __lsan_do_recoverable_leak_check()) return 9;
  int status = 0;
  if (!fork()) exit(5);  // yes
  wait(&status);
  printf("child: %d\\n", WEXITSTATUS(status));  // yes
}
"""


@pytest.mark.parametrize("flags", ["address", "leak", "address -static-libasan"])
def test_leak_sanitizer_does_not_end_the_program(here, capfd, flags):
    program = here.build("a.c", SANITIZED, *f"-fsanitize={flags}".split())
    trace = here.trace(program, "check early too")
    here.expect_marks(trace)
    assert capfd.readouterr().err == "child: 5\n"
    (warning,) = trace.warnings
    assert "dlcov skipped its check" in warning


def test_a_leak_check_that_cannot_be_skipped_gets_its_remedy(here, monkeypatch):
    program = here.build("a.c", SANITIZED, "-fsanitize=address", "-static-libasan")
    here.run("objcopy", "--strip-symbol=_ZN6__lsan11DoLeakCheckEv", program)
    trace = here.trace(program)
    here.expect_marks(trace, exit_code=1)
    assert trace.warnings[-1].endswith("set LSAN_OPTIONS=detect_leaks=0")
    monkeypatch.setenv("LSAN_OPTIONS", "detect_leaks=0")
    trace = here.trace(program)
    assert (trace.exit_code, trace.warnings) == (0, [])
