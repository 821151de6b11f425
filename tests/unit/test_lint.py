"""The lint stage's own settings, tried on small programs."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def lint(folder, source):
    (folder / "sample.c").write_text('#include "common/task.h"\n' + source)
    flags = subprocess.check_output(["pkg-config", "--cflags", "glib-2.0"], text=True).split()
    return subprocess.run(["clang-tidy", "--quiet", f"--config-file={ROOT}/.clang-tidy",
                           folder / "sample.c", "--", f"-I{ROOT}", *flags],
                          capture_output=True, text=True)


def test_a_function_that_waits_cannot_be_called_from_one_without_the_mark(tmp_path):
    result = lint(tmp_path, "HD_WAITS void nap(void);\nvoid caller(void) { nap(); }\n")
    assert result.returncode != 0
    assert "sample.c:3:" in result.stdout and "thread-safety-analysis" in result.stdout


def test_it_can_be_called_from_one_with_the_mark_or_started_as_a_task(tmp_path):
    result = lint(tmp_path, """HD_WAITS void nap(void);
                               static HD_WAITS void caller(void *data) { nap(); }
                               void start(void) { hd_task_start(caller, NULL); }""")
    assert result.returncode == 0, result.stdout
