"""Snapshots and restores of a guest in real use, in turn with an idle guest, savevm and loadvm."""

import subprocess
import tempfile
import time

from harness import HOTDESK, ROOT, Desktop, Service
from measuring import Figures, Samples
from resident import private_mib
from snapshots import REST_S, look
from stock_qemu import StockQemu

LEAST_USE_MIB = 500
PATIENCE = {"timeout_ms": 900000}

# Three pages of 1,500 table rows. The second `until` waits for the browser to come to rest.
HEAVY_USE = """
cd /tmp
for page in 1 2 3; do
    echo "<title>ledger</title><table>$(ls -l /usr/bin /usr/lib/* | head -n 1500 |
        sed 's/^/<tr><td>/; s/  */<td>/g')</table>" > $page.html
done
setsid chromium --no-sandbox --no-first-run --disable-background-networking \
    --disable-component-update 1.html 2.html 3.html > /dev/null 2>&1 &
until xdotool search --name ledger > /dev/null; do sleep 1; done
until awk '{ exit $1 > 0.5 }' /proc/loadavg; do sleep 1; done
"""
SMALL_CHANGE = "head -c 2M /dev/urandom > /dev/shm/change; date >> /var/tmp/notes; sync"

# Writes 100 MiB of memory that the guest has written before, and computes as it goes.
WORK = "head -c 100M /dev/zero | tr '\\0' x > /dev/shm/work; cksum /dev/shm/work"


def change_a_little(guest: Desktop | StockQemu) -> None:
    guest.sh(SMALL_CHANGE)
    time.sleep(REST_S)


def measure_ours(samples: Samples, name: str, desktop: Desktop) -> None:
    change_a_little(desktop)
    with samples.time_ms(f"{name}_snapshot_ms"):
        snapshot = desktop.snapshot(durable=False)
    samples.add(f"{name}_pause_ms", snapshot["pause_ms"])


def measure_first_restore(samples: Samples, heavy: Desktop) -> None:
    """Into a desktop that was never restored, so that no standby waits for it."""
    snapshot = heavy.snapshot()
    other = heavy.caller.create(name="restored", image="bench-heavy")
    time.sleep(REST_S)
    with samples.time_ms("heavy_restore_to_picture_ms"):
        other.restore(snapshot)
        look(other)
    other.delete()
    heavy.caller.delete(f"/v1/snapshots/{snapshot['id']}")


def measure_baseline(samples: Samples, stock: StockQemu) -> None:
    change_a_little(stock)
    with samples.time_ms("heavy_savevm_ms"):
        stock.monitor.human("savevm measured")
    change_a_little(stock)
    with samples.time_ms("heavy_loadvm_ms"):
        stock.monitor.human("loadvm measured")
    stock.monitor.human("delvm measured")


def measure_slowdown(samples: Samples, rounds: int) -> None:
    """The guest's own work just after a snapshot, when each first write to a page is noted."""
    with (tempfile.TemporaryDirectory() as one, Service(one) as tracking,
          tempfile.TemporaryDirectory() as two, Service(two, "--write-tracking", "off") as plain):
        desktops = {"work_tracked_ms": tracking.identity().create(),
                    "work_untracked_ms": plain.identity().create()}
        for _ in range(rounds):
            for name, desktop in desktops.items():
                desktop.sh(WORK, **PATIENCE)
                desktop.snapshot()
                time.sleep(REST_S)
                with samples.time_ms(name):
                    desktop.sh(WORK, **PATIENCE)


def measure(rounds: int) -> Figures:
    subprocess.run([HOTDESK, "image", "build", ROOT / "bench/heavy.yaml"], check=True,
                   stdout=subprocess.DEVNULL)
    samples = Samples()
    with tempfile.TemporaryDirectory() as name, Service(name) as service:
        agent = service.identity()
        idle, heavy = agent.create(name="idle"), agent.create(name="heavy", image="bench-heavy")
        heavy.sh(HEAVY_USE, **PATIENCE)
        use_mib = private_mib(service.pid_of(heavy))
        if use_mib < LEAST_USE_MIB:
            raise RuntimeError(f"the heavy guest has used only {use_mib} MiB")
        samples.add("heavy_use_mib", use_mib)
        idle.snapshot()
        with samples.time_ms("heavy_first_snapshot_ms"):
            samples.add("heavy_first_pause_ms", heavy.snapshot(durable=False)["pause_ms"])
        with StockQemu(service, heavy) as stock:
            stock.await_desktop()
            stock.sh(HEAVY_USE)
            heavy.snapshot()
            idle.snapshot()
            for _ in range(rounds):
                measure_ours(samples, "idle", idle)
                measure_ours(samples, "heavy", heavy)
                measure_first_restore(samples, heavy)
                measure_baseline(samples, stock)
    measure_slowdown(samples, rounds)
    return samples.values
