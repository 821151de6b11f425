"""Commands in the guest."""

import base64
import json
import os
from concurrent.futures import ThreadPoolExecutor

from harness import count, refusal, wait_until


def test_a_command_runs_as_the_desktops_user_on_its_display(desktop):
    assert desktop.sh('id -un; pwd; echo "$HOME $LANG $DISPLAY"; cat').split() == [
        "user", "/home/user", "/home/user", "C.UTF-8", ":0"
    ]
    assert "1280x800 pixels" in desktop.exec("xdpyinfo")["stdout"]
    assert "Permission denied" in desktop.exec("cat", "/etc/shadow")["stderr"]


def test_arguments_outputs_and_exit_codes_come_through_unchanged(desktop):
    words = ["--help", "", "O'Neil \"A\" $HOME %s", "請求\n書", "*", "x" * 100_000]
    assert desktop.exec("printf", "%s|", *words)["stdout"] == "|".join(words) + "|"
    assert desktop.exec("sh", "-c", "echo out; echo err >&2; exit 255") == {
        "exit_code": 255, "stdout": "out\n", "stderr": "err\n",
        "timed_out": False, "truncated": False,
    }
    assert desktop.exec("sh", "-c", "kill -TERM $$")["exit_code"] == 143

    binary = "printf", r"a\000\377b"
    assert base64.b64decode(desktop.exec(*binary, base64=True)["stdout"]) == b"a\0\xffb"
    text = desktop.exec(*binary)["stdout"]
    assert text.startswith("a") and text.endswith("\ufffdb")
    assert desktop.exec("true", base64=True)["stdout"] == ""


def test_a_command_has_its_directory_variables_and_input(desktop, service):
    desktop.sh("mkdir -- '-a b'")
    desktop.put("~/-a b/n.txt", b"note")
    assert desktop.read("~/-a b/n.txt") == desktop.read("/home/user/-a b/n.txt") == b"note"
    value = "hunter2 $HOME '\n=é"
    for cwd in "-a b", "~/-a b":
        script = 'cat n.txt -; printf %s "$V$DISPLAY"'
        assert desktop.sh(script, cwd=cwd, env={"V": value}, stdin="in\n") == f"notein\n{value}:0"
    desktop.exec("tee", "late", stdin="hunter2", background=True)
    desktop.await_file("late", "hunter2")
    assert desktop.post("exec", command="echo $0 | wc -l")["stdout"] == "1\n"
    record = json.dumps(service.admin.items("/v1/audit", desktop=desktop.id))
    assert '"env": ["V"]' in record and "hunter2" not in record

    missing = refusal(desktop.exec, "true", cwd="nowhere", stdin="x")
    assert missing.code == "not_found" and "nowhere" in missing.message
    assert refusal(desktop.exec, "nothing", env={"A": ""}).code == "guest_refused"
    for wrong in [{"env": {"A=B": ""}}, {"env": {"A": 1}}, {"env": ["A=1"]},
                  {"stdin": "a!b", "base64": True}]:
        assert refusal(desktop.exec, "true", **wrong).code == "invalid_request"
    assert refusal(desktop.exec, "true", stdin="x" * (4 * 2**20 + 1)).code == "too_large"

    noise = os.urandom(count(100_000, 4 * 2**20))
    options = "--cwd", "/tmp", "--env", "A=1", "--env", "B=2=3"
    done = service.cli("desktop", "exec", *options, desktop.id, "sh", "-c",
                       'cat; echo "$PWD $A $B" >&2', input=noise)
    assert (done.stdout, done.stderr.splitlines()[-1]) == (noise, b"/tmp 1 2=3")


def is_alive(desktop, pid):
    stat = desktop.exec("cat", f"/proc/{pid}/stat")
    return stat["exit_code"] == 0 and ") Z " not in stat["stdout"]


def test_a_time_out_kills_the_whole_group_and_keeps_the_output(desktop):
    results = (
        desktop.exec("sh", "-c", "trap '' TERM; sleep 999 & echo $!; wait", timeout_ms=timeout_ms)
        for timeout_ms in (1000, 5000, 25000)
    )
    result = next(result for result in results if result["stdout"])
    assert (result["timed_out"], result["exit_code"]) == (True, 137)
    wait_until(lambda: not is_alive(desktop, int(result["stdout"])), "the child has gone")


def test_output_past_the_limit_is_dropped_and_the_command_goes_on(desktop):
    script = "seq 200000; seq 200000 >&2; exit 3"
    whole = "".join(f"{number}\n" for number in range(1, 200001))
    for body, limit in ({"max_output_bytes": 1000}, 1000), ({}, 1 << 20):
        result = desktop.exec("sh", "-c", script, **body)
        assert (result["exit_code"], result["truncated"]) == (3, True)
        assert result["stdout"] == result["stderr"] == whole[:limit]


def test_the_largest_output_arrives_whole(desktop):
    script = "head -c 4194304 /dev/zero; head -c 4194304 /dev/zero >&2"
    result = desktop.exec("sh", "-c", script, max_output_bytes=4 << 20, base64=True)
    assert not result["truncated"]
    assert result["stdout"] == result["stderr"] == base64.b64encode(bytes(4 << 20)).decode()


def test_background_commands_and_children_live_on(desktop):
    started = desktop.exec("sleep", "999", background=True, timeout_ms=1)
    assert started["exit_code"] is None
    child = int(desktop.sh("sleep 999 & echo $!"))
    assert is_alive(desktop, started["pid"]) and is_alive(desktop, child)


def test_a_long_command_holds_up_neither_commands_nor_actions(desktop):
    desktop.sh("mkfifo gate")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(desktop.sh, "echo > began; cat gate")
        desktop.await_file("began", "\n")
        assert desktop.sh("echo beside") == "beside\n"
        desktop.type("echo typed > gate\n")
        assert waiting.result() == "typed\n"


def test_a_restore_ends_a_command_with_an_error(desktop):
    snapshot = desktop.snapshot()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(refusal, desktop.sh, "echo > began; sleep 999")
        desktop.await_file("began", "\n")
        desktop.restore(snapshot)
        assert "restore" in waiting.result().message
    assert desktop.sh("echo again") == "again\n"


def test_what_cannot_run_is_refused_with_the_reason(desktop):
    for background in False, True:
        refused = refusal(desktop.exec, "no-such-program", background=background)
        assert refused.status < 500
        assert "no-such-program: No such file" in refused.message
    assert "Permission denied" in refusal(desktop.exec, "/etc/passwd").message

    for argv in None, [], "ls", ["ls", 1], [["ls"]], [""], ["a"] * 4097, ["echo", "x" * 131072]:
        refused = refusal(desktop.post, "exec", argv=argv)
        assert refused.status in (400, 413) and "argv" in refused.message
    assert refusal(desktop.exec, "echo", "a\0b").status == 400
    for name, value in [("timeout_ms", 0), ("max_output_bytes", 5 << 20), ("background", "yes"),
                        ("input", "x")]:
        assert name in refusal(desktop.exec, "true", **{name: value}).message
