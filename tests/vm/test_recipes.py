"""A team's own recipe, judged by the desktop that it gives."""

import subprocess

import pytest
from harness import HOTDESK

pytestmark = pytest.mark.full

RECIPE = """version: 1
name: own-recipe
base: desktop
locale: de_DE.UTF-8
time_zone: Asia/Kathmandu
keyboard: de(nodeadkeys)
screen: {width: 1440, height: 900}
memory_mib: 768
cpus: 2
files:
  - {path: /opt/erp, source: client}
commands:
  - ln -s /opt/erp/run /usr/local/bin/erp
  - {command: whoami > built-by, user: user}
start:
  - {command: erp, window: Sign in}
cpu_model: Nehalem
"""


def build(recipe):
    return subprocess.run([HOTDESK, "image", "build", recipe], capture_output=True, text=True)


def test_every_setting_reaches_the_guest_and_a_mistake_has_its_line(agent, tmp_path):
    program = tmp_path / "client/run"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\nexec xterm -T 'Sign in' -e sh -c 'cat > typed'\n")
    program.chmod(0o755)
    recipe = tmp_path / "erp.yaml"
    recipe.write_text(RECIPE.replace("ln -s", "nl -s"))
    failed = build(recipe)
    assert failed.returncode == 1 and "erp.yaml:13: the command ended" in failed.stderr
    recipe.write_text(RECIPE.replace("Nehalem", "Nehalen"))
    assert "erp.yaml:17: QEMU has no fixed CPU model 'Nehalen'" in build(recipe).stderr
    recipe.write_text(RECIPE)
    built = build(recipe)
    assert built.returncode == 0 and "Downloading" not in built.stderr, built.stderr

    desktop = agent.create(image="own-recipe")
    assert desktop.screenshot().size == (1440, 900)
    assert desktop.sh("nproc; date +%z; date -d 2024-03-05 +%B; cat built-by").split() == [
        "2", "+0545", "März", "user"]
    assert "Nehalem" in desktop.sh("grep 'model name' /proc/cpuinfo")
    assert 600 < int(desktop.sh("free -m").splitlines()[1].split()[1]) < 768
    desktop.type("yz@ä^\n")
    desktop.await_file("/home/user/typed", "yz@ä^\n")
