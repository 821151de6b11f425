"""How much memory and processor time a process takes."""

import re
import time
from pathlib import Path

# The sanitizer would otherwise keep 256 MiB of what has been freed.
PROMPT_FREEING = {"ASAN_OPTIONS": "quarantine_size_mb=1"}


def is_sanitized(pid):
    return "libasan" in Path(f"/proc/{pid}/maps").read_text()


def peak_mib(service):
    """The most that it has held since the last call."""
    process = Path(f"/proc/{service.process.pid}")
    peak = int(re.search(r"VmHWM:\s+(\d+)", (process / "status").read_text())[1]) / 1024
    (process / "clear_refs").write_text("5")
    return peak


def private_mib(pid):
    """The memory that a process shares with no other."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("RssAnon:")[1].split()[0]) / 1024


def cpu_seconds(pid):
    """Of all the process's threads, those that have ended too."""
    return time.clock_gettime((~pid << 3) | 2)
