"""OSWorld's steps and set-up on a real desktop, and its provider. Neither OSWorld's source nor its
image is here, so the provider is tested between stand-ins for its `DesktopEnv` and its server."""

import functools
import http.server
import sys
import threading
from pathlib import Path

import pytest
from installed_clients import credentials, run
from received_input import Events

pytest_plugins = ["received_input", "installed_clients"]

# What OSWorld's module asks of a provider.
DESKTOP_ENV_STAND_IN = """
import json, urllib.request

def create_vm_manager_and_provider(provider_name, region, use_proxy=False):
    raise NotImplementedError(provider_name)

class DesktopEnv:
    def __init__(self, provider_name, image):
        _, self.provider = create_vm_manager_and_provider(provider_name, None, use_proxy=False)
        self.image = image
        self.start()

    def start(self):
        self.provider.start_emulator(self.image, True, "Ubuntu")
        host, port, *others = self.provider.get_ip_address(self.image).split(":")
        assert len(set(map(int, others))) == 3
        self.url = f"http://{host}:{port}/execute"

    def revert(self, name):
        assert self.provider.revert_to_snapshot(self.image, name) == self.image
        self.start()

    def execute(self, command):
        reply = urllib.request.urlopen(self.url, json.dumps({"command": command}).encode())
        print(json.load(reply)["output"], end="")
"""
RUN_LOOP_STAND_IN = """
import sys
from desktop_env.desktop_env import DesktopEnv

if __name__ == "__main__":
    env = DesktopEnv(*sys.argv[1:])
    env.execute("echo saved > state")
    env.provider.save_state(env.image, "later")
    env.revert("init_state")
    env.execute("cat state || echo clean")
    env.revert("later")
    env.execute("cat state")
    env.provider.stop_emulator(env.image)
"""


@pytest.fixture
def client(hotdesk, logger, service):
    return hotdesk.Client(service.url, logger.desktop.caller.token)


@pytest.fixture
def env(hotdesk, client):
    with hotdesk.osworld.DesktopEnv(client.desktop()) as made:
        yield made


def step(kind, **parameters):
    return {"type": kind, "parameters": parameters}


def test_any_code_runs_in_the_guest(env, spent_logger):
    code = """'''Thought: a bare string comes first.'''
import os, pyperclip
from pyautogui import press
print("noise", flush=True)
width, height = pyautogui.size()
pyautogui.moveTo(width / 2, height / 2, 0.5, pyautogui.easeInQuad)
for _ in range(2):
    pyautogui.moveRel(10, -5)
    pyautogui.click()
with pyautogui.hold('shift'):
    press('tab')
pyautogui.write(' ' * 2 + os.environ['USER'] + str(pyautogui.position().x))
pyperclip.copy('請求')
open('pasted', 'w').write(pyperclip.paste())
"""
    assert env.step(code)[3] == {}
    events = spent_logger.events()
    assert events.story.startswith("+1@650,395 -1@650,395 +1@660,390 -1@660,390 +Shift_L +ISO_Left")
    assert events.text.endswith("  user660")
    assert spent_logger.desktop.read("pasted").decode() == "請求"
    error = env.step("pyautogui.write('a'); 1 / 0; pyautogui.write('b')")[3]["error"]
    assert error["code"] == "unknown_action" and "ZeroDivisionError" in error["message"]
    assert spent_logger.events().text == "a"


@pytest.mark.full
def test_long_steps_and_wrong_ones(hotdesk, env, logger, service):
    assert env.step("pyautogui.press('x')\n" * 300 + "pyautogui.scroll(-2000)")[3] == {}
    events = logger.events()
    assert events.text == "x" * 300 and [it.name for it in events.of("press")] == ["5"] * 2000
    for code, wanted in [
        ("while True: pyautogui.click(9999, 1)", "out_of_bounds"),
        ("x = 5; pyautogui.click(x)", "unknown_action"),
        ("pyautogui.write('a' * 2_000_000)", "unknown_action"),
        ("pyautogui.click(", "unknown_action"),
    ]:
        assert env.step(code)[3]["error"]["code"] == wanted
    assert not any(process["running"] for process in env.desktop.list_processes())
    key = service.admin.post(f"/v1/identities/{env.desktop.identity}/keys",
                             permissions=["view", "act"])
    desktop = hotdesk.Client(service.url, key["token"]).desktop_by_id(env.desktop.id)
    with hotdesk.osworld.DesktopEnv(desktop, "never restored") as limited:
        assert '"exec"' in limited.step("pyautogui.write('a' * 2)")[3]["error"]["message"]
        assert limited.step("pyautogui.write('b')")[3] == {}
    assert logger.events().text == "b"


@pytest.mark.full
def test_a_task_is_set_up_or_fails(hotdesk, env, spent_logger, tmp_path):
    (tmp_path / "a b.txt").write_text("Größe")
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        env.reset({"config": [
            step("download", files=[{"url": f"{url}/a b.txt", "path": "/home/user/new/task.txt"}]),
            step("execute", command=["python", "-c", "import pyautogui; pyautogui.click("
                                     "{SCREEN_WIDTH_HALF}, {SCREEN_HEIGHT_HALF})"]),
            step("command", command="echo {CLIENT_PASSWORD} {SCREEN_WIDTH} >> seen; wc -l seen",
                 shell=True, until={"stdout": "2"}),
            step("open", path="/home/user/new/task.txt"),
        ]})
        guest = spent_logger.desktop
        assert guest.sh("cat seen new/task.txt") == "password 1280\n" * 2 + "Größe"
        assert "+1@640,400" in Events.parse(guest.read("events").decode()).story
        assert spent_logger.window("task.txt")["focused"]
        for wrong, cause in [
            (step("execute", command=["ls", "missing"]), "exit code 2: ls: cannot access"),
            (step("download", files=[{"url": f"{url}/none", "path": "x"}]), "404"),
            (step("download", files=[{"url": (tmp_path / "a b.txt").as_uri(), "path": "x"}]),
             "not an http"),
            (step("open", path="/home/user/missing.txt"), "missing.txt"),
        ]:
            with pytest.raises(hotdesk.HotdeskError, match=f"setup step 2 .*{cause}"):
                env.reset({"config": [step("sleep", seconds=0), wrong]})
        server.shutdown()


@pytest.mark.full
def test_the_provider_between_stand_ins(hotdesk, python_site, service, agent, desktop, tmp_path):
    client = hotdesk.Client(service.url, agent.token)
    with pytest.raises(hotdesk.HotdeskError, match="port 5000 of the image 'desktop'"):
        hotdesk.osworld.Provider(client, start_timeout=1).start_emulator("desktop")
    server = Path(__file__).with_name("osworld_stand_in.py").read_text()
    with client.desktop() as prepared:
        assert next(prepared.start_process(["python3", "-c", server])).stdout.startswith("ready")
    service.cli("image", "commit", desktop.id, "osworld-stand-in")
    (tmp_path / "desktop_env").mkdir()
    (tmp_path / "desktop_env/desktop_env.py").write_text(DESKTOP_ENV_STAND_IN)
    (tmp_path / "run.py").write_text(RUN_LOOP_STAND_IN)

    output = run(sys.executable, "-m", "hotdesk.osworld", "run.py", "docker", "osworld-stand-in",
                 cwd=tmp_path, PYTHONPATH=python_site, **credentials(agent))

    assert output == "clean\nsaved\n"
    assert [item["id"] for item in agent.items("/v1/desktops")] == [desktop.id]
    assert agent.items("/v1/snapshots") == []
