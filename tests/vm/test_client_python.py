"""The Python client, from its wheel."""

import asyncio
import contextlib
import os
import pickle
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import PATIENCE_S, count, picture, wait_until
from received_input import action, typing

pytest_plugins = ["received_input", "installed_clients"]


@pytest.fixture
def client(hotdesk, logger, service):
    return hotdesk.Client(service.url, logger.desktop.caller.token)


@pytest.fixture
def driven(client):
    with client.desktop() as desktop:
        yield desktop


@pytest.fixture
def failing(hotdesk):
    @contextlib.contextmanager
    def expect(code):
        with pytest.raises(hotdesk.HotdeskError) as caught:
            yield caught
        assert caught.value.code == code

    return expect


def ids(client):
    return {desktop["id"] for desktop in client.list_desktops()}


def test_input_reaches_the_guest(driven, logger):
    driven.click(10, 20)
    driven.click(30, 40, button="right", count=2)
    driven.click(50, 60, hold="shift")
    driven.scroll(70, 80, "down", 2)
    driven.drag([(100, 110), (200, 210), (300, 120)])
    driven.key("ctrl+a")
    assert logger.events().story == (
        "+1@10,20 -1@10,20 +3@30,40 -3@30,40 +3@30,40 -3@30,40 +Shift_L +1@50,60 -1@50,60 -Shift_L "
        "+5@70,80 -5@70,80 +5@70,80 -5@70,80 +1@100,110 -1@300,120 +Control_L +a -a -Control_L"
    )
    driven.type("Größe 5 € 😀\n")
    driven.act([{"type": "type", "text": "o"}], dialect="openai")
    driven.act([{"name": "type", "args": {"text": "g"}}], dialect="gemini")
    assert logger.events().text == "Größe 5 € 😀\nog"


def test_size_scales_pictures_and_coordinates(driven, logger):
    driven.size = (640, 400)
    reply = driven.act([action("zoom", region=[0, 0, 50, 20]), action("screenshot")], observe=True)
    frames = [result["frame"] for result in reply.results] + [reply.frame]
    assert [picture(frame.data).size for frame in frames] == [(100, 40), (640, 400), (640, 400)]
    assert driven.screenshot(format="jpeg").data_url.startswith("data:image/jpeg;base64,/9j/")
    driven.click(100, 100)
    x, y = logger.events().of("press")[0].point
    assert x in (200, 201) and y in (200, 201)


def test_a_failure_has_its_code_results_and_picture(driven, logger, failing):
    with failing("not_found") as caught:
        driven.act([typing("a"), action("focus_window", title="none"), typing("b")], observe=True)
    failure = pickle.loads(pickle.dumps(caught.value))
    assert [result["ok"] for result in failure.results] == [True, False, False]
    assert picture(failure.frame.data).size == (1280, 800)
    with failing("unknown_key") as caught:
        driven.key("Entre")
    assert caught.value.results == []
    with failing("too_large"):
        driven.type("x" * 5_000_000)
    with failing("invalid_json"):
        driven.type("half of \ud83d")
    with failing("invalid_request"):
        driven.delete_snapshot(f"../desktops/{driven.id}")
    assert logger.events().text == "a"


def test_wrong_credentials_and_addresses_fail_at_once(hotdesk, service, driven, failing):
    with failing("unauthenticated"):
        hotdesk.Client(service.url, "wrong").desktop()
    url = driven.create_url("control")
    with failing("signature_mismatch"):
        hotdesk.connect(url.ws_url.replace("scope=control", "scope=view"))
    for wrong in (url.watch_url, url.vnc_url, service.url):
        with failing("url_malformed"):
            hotdesk.connect(wrong)
    driven.revoke_url(url)
    with failing("url_revoked"):
        hotdesk.connect(url.ws_url)


def test_a_url_or_key_does_what_it_may_and_no_more(hotdesk, service, driven, logger, failing):
    with hotdesk.connect(driven.create_url("control").ws_url) as signed:
        assert (signed.id, signed.name) == (driven.id, "default")
        signed.type("u")
        with failing("token_required"):
            signed.snapshot()
    with failing("closed"):
        signed.type("late")
    key = service.admin.post(f"/v1/identities/{driven.identity}/keys", permissions=["view"])
    with hotdesk.Client(service.url, key["token"]).desktop_by_id(driven.id) as viewer:
        assert viewer.act([action("screenshot")]).results[0]["frame"].width == 1280
        with failing("forbidden"):
            viewer.type("v")
    assert logger.events().text == "u"


def test_commands_files_and_clipboard(driven, logger, tmp_path, failing):
    done = driven.exec(["sh", "-c", 'echo "$0"; echo err >&2; exit 3', "a b"])
    assert (done.exit_code, done.stdout, done.stderr) == (3, "a b\n", "err\n")
    name, content = "ä b+&?#%.bin", os.urandom(count(300_000, 20_000_000))
    (tmp_path / "in").write_bytes(content)
    driven.upload(tmp_path / "in", name)
    assert logger.desktop.read(name) == content
    driven.download(name, tmp_path / "out")
    with failing("not_found"):
        driven.download("missing", tmp_path / "out")
    assert (tmp_path / "out").read_bytes() == content
    assert sorted(os.listdir(tmp_path)) == ["in", "out"]
    with failing("not_found"):
        driven.write_file("no/such/folder", bytes(30_000_000))
    driven.write_file("empty", "")
    assert driven.read_file("empty") == b""
    driven.set_clipboard("Řezáč")
    assert driven.exec(["xclip", "-o"]).stdout == driven.get_clipboard() == "Řezáč"


def test_a_command_gets_its_setting_and_keeps_its_bytes(driven):
    done = driven.exec(["sh", "-c", 'cat; echo "$PWD $A" >&2'], cwd="/tmp", env={"A": "é"},
                       stdin=b"a\0\xff")
    assert (done.stdout_bytes, done.stdout) == (b"a\0\xff", "a\ufffd\ufffd")
    assert done.stderr == "/tmp é\n"
    issued = driven.create_url("view")
    assert issued.id in [url["id"] for url in driven.list_urls()]


def test_a_flagged_action_can_be_refused(driven, logger, failing):
    flagged = {"text": "x", "safety_decision": {"decision": "require_confirmation"}}
    with failing("confirmation_required"):
        driven.act([{"name": "type", "args": flagged}], dialect="gemini", confirm="refuse")
    assert logger.events() == []


def test_an_osworld_step_runs_its_command_and_not_its_input(hotdesk, client, logger):
    step = {"action_type": "tool_use", "input": action("left_click", coordinate=[100, 100]),
            "command": "pyautogui.click(150, 150, clicks=2, interval=0.6)\n"}
    with hotdesk.osworld.DesktopEnv(client.desktop(), "never restored") as env:
        assert env.step(step)[3] == env.step("pyautogui.hotkey('ctrl', 'T')")[3] == {}
    events = logger.events()
    assert events.story == (
        "+1@150,150 -1@150,150 " * 2 + "+Control_L +Shift_L +T -T -Shift_L -Control_L")
    first, second = events.of("press")
    assert second.time_ms - first.time_ms >= 600


def test_secrets_and_text(client, driven, spent_logger, service, failing):
    secret = f"/v1/identities/{driven.identity}/secrets/erp"
    service.admin.call("PUT", secret, {"value": "hunter2"})
    driven.type_secret("erp")
    assert spent_logger.events().text == "hunter2"
    driven.focus_window(spent_logger.window("XTerm")["id"])
    driven.type("\nInvoice paid\n")
    (match,) = driven.wait_for_text("Invoice paid", timeout=PATIENCE_S)
    left, top, right, bottom = match.box
    row = (0, top - 3, 640, bottom + 3)
    assert "Invoice paid" in driven.read_text(region=row).text
    x, y = driven.click_text("paid", region=row, timeout=PATIENCE_S)
    assert (left + right) / 2 < x < right and top < y < bottom
    assert driven.act([action("cursor_position")]).results[0]["coordinate"] == [x, y]
    with failing("timeout") as caught:
        driven.wait_for_text("Invoice paid", vanish=True, region=row, timeout=0)
    assert picture(caught.value.frame.data).width == caught.value.frame.width


def test_leaving_deletes_only_what_is_temporary(client, driven):
    before, snapshots = ids(client), client.list_snapshots()
    driven.write_file("mark", "first")
    with pytest.raises(KeyError), driven.fork(2) as forks:
        assert [fork.read_file("mark") for fork in forks] == [b"first", b"first"]
        forks[1].temporary = False
        raise KeyError
    assert ids(client) == before | {forks[1].id}
    assert client.list_snapshots() == snapshots
    forks[1].delete()
    with client.desktop(temporary=True, keyboard="de", expires_in=600) as fresh:
        saved = fresh.snapshot(durable=False, idempotency_key="once")
        assert fresh.snapshot(durable=False, idempotency_key="once") == saved
        fresh.set_labels({"run": "7", "team": "a&b"})
        assert fresh.info()["keyboard"] == "de" and "exec" in fresh.capabilities()
        assert [it["id"] for it in client.list_desktops(labels={"run": "7", "team": "a&b"})] == [
            fresh.id]
    with client.fork(saved, screen=(1024, 768), labels={"run": "8"}) as (fork,):
        assert fork.info()["labels"] == {"run": "8"}
        assert fork.screenshot().width == 1024
    client.delete_snapshot(saved)
    driven.close()
    assert ids(client) == before


def test_events_and_the_stream_follow_a_restore(driven, logger):
    driven.write_file("mark", "before")
    snapshot = driven.snapshot("marked", durable=False)
    driven.write_file("mark", "after")
    events, stream = driven.events(), driven.stream(format="png")
    whole = next(stream)
    assert (whole.x, whole.y, picture(whole.data).size) == (0, 0, (1280, 800))
    driven.restore(snapshot)
    assert next(events)["event"] == "hello"
    assert next(e for e in events if e["event"] == "restored")["snapshot"] == snapshot.id
    assert driven.read_file("mark") == b"before"
    driven.close()
    assert all(patch.width for patch in stream)  # it ends


def test_a_person_answers(driven, service):
    with driven.events() as events, ThreadPoolExecutor() as pool:
        answer = pool.submit(driven.ask_human, "The code?", timeout=PATIENCE_S)
        asked = next(event["help"] for event in events if event["event"] == "help")
        service.admin.post(f"/v1/desktops/{driven.id}/help/{asked['id']}", answer="4711")
        assert (asked["message"], answer.result()) == ("The code?", "4711")


def test_async_calls_keep_their_order_and_can_be_cancelled(hotdesk, driven, logger):
    async def drive():
        url = driven.create_url("control").ws_url
        async with await hotdesk.connect_async(url) as desktop, await desktop.events() as events:
            await asyncio.gather(*map(desktop.type, "order"))
            slow = asyncio.create_task(desktop.act([action("wait", duration=300), typing("never")]))
            async for event in events:
                if event["event"] == "action" and event["action"]["action"] == "wait":
                    break
            slow.cancel()
            await asyncio.wait_for(desktop.type("!"), PATIENCE_S)

    asyncio.run(drive())
    assert logger.events().text == "order!"


def test_ctrl_c_stops_the_request_too(python_site, driven, logger):
    script = "import hotdesk, sys; hotdesk.connect(sys.argv[1]).ask_human('?', timeout=3000)"
    program = subprocess.Popen([sys.executable, "-c", script, driven.create_url("control").ws_url],
                               cwd=python_site, stderr=subprocess.PIPE,
                               preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    wait_until(lambda: driven.info()["help"], "it asks")
    program.send_signal(signal.SIGINT)
    assert program.communicate(timeout=PATIENCE_S)[1].endswith(b"KeyboardInterrupt\n")
    wait_until(lambda: not driven.info()["help"], "the request has ended")


def test_an_episode_in_osworlds_shape(hotdesk, client, driven, logger):
    snapshots = client.list_snapshots()
    step = {"type": "execute", "parameters": {"command": "echo set >> task", "shell": True}}
    quoted = {"type": "execute", "parameters": {"command": "cp task 'a task'"}}
    task = {"instruction": "Click.", "config": [step, quoted]}

    def judge(desktop, config):
        return desktop.read_file("a task") == b"set\n"

    with hotdesk.osworld.DesktopEnv(driven, evaluator=judge) as env:
        env.reset(task)
        env.step({"action_type": "TYPING", "parameters": {"text": "forgotten"}})
        assert env.step("FAIL")[1:] == (0, True, {"fail": True})
        assert env.evaluate() == 0
        first = env.reset(task_config=task)
        assert (first["instruction"], first["screenshot"][:4]) == ("Click.", b"\x89PNG")
        clicking = {"action_type": "CLICK", "parameters": {"x": 5, "y": 6}}
        assert env.step(clicking, pause=0.01)[1:] == (0, False, {})
        code = ("import pyautogui; pyautogui.rightClick(x=7.2, y=8); pyautogui.scroll(1)\n"
                "pyautogui.hotkey('ctrl', 'c'); pyautogui.write('a', interval=0.1)\n"
                "pyautogui.press('enter'); pyautogui.keyDown('shift'); pyautogui.keyUp('shift')")
        assert env.step(code)[3] == {}
        assert env.step("pyautogui.click(9999, 1)")[3]["error"]["code"] == "out_of_bounds"
        assert logger.events().story == (
            "+1@5,6 -1@5,6 +3@7,8 -3@7,8 +4@7,8 -4@7,8 +Control_L +c -c -Control_L +a -a "
            "+Return -Return +Shift_L -Shift_L"
        )
        assert env.step("DONE")[2:] == (True, {"done": True})
        assert env.evaluate() == 1
    assert client.list_snapshots() == snapshots
