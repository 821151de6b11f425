"""Checks of write tracking, for whichever kinds this host has."""

import functools
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, HOTDESK


@functools.cache
def best_tracking():
    report = subprocess.run([HOTDESK, "doctor", "--json"], capture_output=True).stdout
    (found,) = [item for item in json.loads(report)["items"] if item["check"] == "tracking"]
    return found["detail"].split(":")[0] if found["status"] == "ok" else "off"


def assert_tracked(desktop):
    """By the kernel's flags on its memory, where this host can track writes."""
    maps = Path(f"/proc/{desktop.caller.service.pid_of(desktop)}/smaps").read_text()
    flags = re.search(r"hotdesk-memory.*?VmFlags:([^\n]*)", maps, re.DOTALL)[1].split()
    assert ("uw" in flags) == (best_tracking() == "userfaultfd")
    assert best_tracking() != "soft-dirty" or "sd" not in flags


def hold_against_qemu(images, image, scratch, tracking, generations, accel="auto"):
    trial = subprocess.run(
        [BUILD / "tests/capture_oracle", images, image, scratch, tracking, str(generations), accel],
        env={**os.environ, "G_SLICE": "always-malloc"}, capture_output=True, text=True,
    )
    if trial.returncode == 77:
        pytest.skip(trial.stderr)
    assert trial.returncode == 0, trial.stdout + trial.stderr
