import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from guest_harness import BUILD, PATIENCE_S, eventually

RUN = BUILD / "hotdesk-run"


def invoke(*arguments):
    done = subprocess.run([RUN, *arguments], input=b"not for the command", capture_output=True,
                          timeout=PATIENCE_S)
    header, _, stdout = done.stdout.partition(b"\n")
    return json.loads(header), stdout, done.stderr


def shell(script, *arguments, timeout_ms=600_000, max_bytes=1000):
    return invoke(str(timeout_ms), str(max_bytes), "--", "sh", "-c", script, *arguments)


def outcome(exit_code, timed_out=False, truncated=False):
    return {"exit_code": exit_code, "timed_out": timed_out, "truncated": truncated}


def has_ended(pid):
    try:
        return "zombie" in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return True


def test_output_and_exit_code_come_back_and_stdin_is_empty():
    assert shell(r"cat; printf 'a\377\n'; echo b >&2; exit 3") == (outcome(3), b"a\xff\n", b"b\n")


def test_a_signal_is_128_plus_its_number():
    assert shell("kill -TERM $$")[0] == outcome(128 + signal.SIGTERM)


@pytest.mark.parametrize("size, truncated", [(1000, False), (1001, True), (5_000_000, True)])
def test_each_stream_is_cut_and_drained(size, truncated):
    result = shell(f"head -c {size} /dev/zero && head -c {size} /dev/zero >&2")
    assert result == (outcome(0, truncated=truncated), bytes(1000), bytes(1000))


def test_the_time_out_kills_the_group_even_under_a_flood():
    header, stdout, _ = shell("sleep 600 & echo $!; yes >&2", timeout_ms=1000)
    assert header == outcome(128 + signal.SIGKILL, timed_out=True, truncated=True)
    eventually(lambda: has_ended(int(stdout)))


def test_sigterm_kills_the_group(spawn, tmp_path):
    started = tmp_path / "started"
    script = 'sleep 600 & echo $!; touch "$0"; wait'
    process = spawn([RUN, "600000", "99", "--", "sh", "-c", script, started],
                    stdout=subprocess.PIPE)
    eventually(started.exists)
    process.terminate()
    header, child = process.communicate(timeout=PATIENCE_S)[0].splitlines()
    assert json.loads(header) == outcome(128 + signal.SIGKILL)
    eventually(lambda: has_ended(int(child)))


def test_background_children_live_on_and_can_write(tmp_path):
    script = ('(until [ -e "$0/go" ]; do sleep 0.05; done;'
              ' head -c 999999 /dev/zero && echo >&2 && touch "$0/done") & echo left')
    assert shell(script, tmp_path) == (outcome(0), b"left\n", b"")
    (tmp_path / "go").touch()
    eventually((tmp_path / "done").exists)


def test_signals_are_back_to_their_defaults():
    output = subprocess.check_output(
        ["env", "--ignore-signal", "--block-signal", RUN, "60000", "999", "--",
         "grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"])
    assert [int(line.split()[1], 16) for line in output.splitlines()[1:]] == [0, 0]


@pytest.mark.parametrize("mode", [["1000", "10"], ["--background"]])
def test_a_missing_program_is_named(mode):
    header, _, _ = invoke(*mode, "--", 'no "such\\\n請'.encode() + b"\xff")
    assert header == {"error": 'cannot run no "such\\\n請?: No such file or directory'}


@pytest.mark.parametrize("arguments", [[], ["0", "1", "--", "true"], ["1", "-1", "--", "true"],
                                       ["1x", "1", "--", "true"], ["1", "1", "--"]])
def test_bad_arguments_get_the_usage(arguments):
    assert invoke(*arguments)[0]["error"].startswith("usage:")


def test_a_background_command_is_detached():
    pid = invoke("--background", "--", "sleep", "600")[0]["pid"]
    try:
        assert os.getsid(pid) == pid
        assert [os.readlink(f"/proc/{pid}/fd/{fd}") for fd in range(3)] == ["/dev/null"] * 3
    finally:
        os.kill(pid, signal.SIGKILL)
