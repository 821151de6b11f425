"""Snapshots of a guest that has used much memory, with write tracking and without."""

import tempfile
import time

from harness import Desktop, Service
from measuring import Figures, Samples
from snapshots import REST_S

PATIENCE = {"timeout_ms": 600000}
USE = "head -c 1M /dev/urandom > seed; for i in $(seq 430); do cat seed; done > /dev/shm/used"
SMALL_CHANGE = "head -c 2M /dev/urandom > /dev/shm/change; date >> notes; sync"
# Writes 40 MiB of memory again, and computes as it goes.
WORK = "head -c 40M /dev/zero | tr '\\0' x > /dev/shm/work; cksum /dev/shm/work"


def measure_snapshot(samples: Samples, name: str, desktop: Desktop) -> None:
    desktop.sh(SMALL_CHANGE)
    time.sleep(REST_S)
    with samples.time_ms(f"{name}_snapshot_ms"):
        snapshot = desktop.snapshot(durable=False)
    samples.add(f"{name}_pause_ms", snapshot["pause_ms"])


def measure(rounds: int) -> Figures:
    samples = Samples()
    with (
        tempfile.TemporaryDirectory() as one, Service(one, "--pool", "0") as tracking,
        tempfile.TemporaryDirectory() as two,
        Service(two, "--pool", "0", "--write-tracking", "off") as plain,
    ):
        used = {"tracked": tracking.identity().create(), "untracked": plain.identity().create()}
        for desktop in used.values():
            desktop.sh(f"{USE}; {WORK}", **PATIENCE)
            desktop.snapshot()
        for _ in range(rounds):
            for name, desktop in used.items():
                measure_snapshot(samples, name, desktop)
        # Just after a snapshot, the first write to each page costs the most.
        for _ in range(rounds):
            for name, desktop in used.items():
                desktop.snapshot()
                with samples.time_ms(f"{name}_work_ms"):
                    desktop.sh(WORK, **PATIENCE)
    return samples.values
