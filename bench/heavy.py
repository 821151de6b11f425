"""Snapshots and restores of a guest with a busy browser, in turn with an idle guest, savevm and
loadvm."""

import subprocess
import tempfile
import time

from harness import HOTDESK, ROOT, Desktop, Service, wait_until
from measuring import Figures, Samples
from resident import cpu_seconds, private_mib
from snapshots import REST_S, look
from stock_qemu import StockQemu
from tracking import PATIENCE, SMALL_CHANGE

LEAST_USE_MIB = 500
RESTING_SHARE = 0.2  # of a processor

# Three pages of 300 table rows, and 400 MiB of the system's programs as files in memory.
HEAVY_USE = """
cd /tmp
for page in 1 2 3; do
    echo "<title>ledger $page</title><table>$(ls -l /usr/bin | head -n 300 |
        sed 's/^/<tr><td>/; s/  */<td>/g')</table>" > $page.html
done
tar -c /usr/lib/chromium /usr/lib/x86_64-linux-gnu 2> /dev/null | head -c 400M > /dev/shm/files
chromium 1.html 2.html 3.html > /dev/null 2>&1
until xdotool search --name ledger > /dev/null; do sleep 1; done
"""


def await_rest(pid: int) -> None:
    def rests() -> bool:
        before = cpu_seconds(pid)
        time.sleep(REST_S)
        return cpu_seconds(pid) - before < RESTING_SHARE * REST_S

    wait_until(rests, "the guest rests", timeout=600)


def snapshot_a_change(samples: Samples, prefix: str, desktop: Desktop) -> object:
    desktop.sh(SMALL_CHANGE, **PATIENCE)
    await_rest(desktop.caller.service.pid_of(desktop))
    with samples.time_ms(f"{prefix}snapshot_ms"):
        snapshot = desktop.snapshot(durable=False)
    samples.add(f"{prefix}pause_ms", snapshot["pause_ms"])
    return snapshot


def measure_restore(samples: Samples, name: str, desktop: Desktop, snapshot: object) -> None:
    desktop.sh(SMALL_CHANGE, **PATIENCE)
    await_rest(desktop.caller.service.pid_of(desktop))
    with samples.time_ms(name):
        desktop.restore(snapshot)
        look(desktop)


def measure_baseline(samples: Samples, stock: StockQemu) -> None:
    for command in ("savevm", "loadvm"):
        stock.sh(SMALL_CHANGE)
        await_rest(stock.process.pid)
        with samples.time_ms(f"{command}_ms"):
            stock.monitor.human(f"{command} measured")
    stock.monitor.human("delvm measured")
    stock.sh(SMALL_CHANGE)
    await_rest(stock.process.pid)
    with samples.time_ms("devices_alone_ms"):
        stock.save_devices()


def measure(rounds: int) -> Figures:
    subprocess.run([HOTDESK, "image", "build", ROOT / "images/recipes/browser.yaml"], check=True,
                   stdout=subprocess.DEVNULL)
    samples = Samples()
    with tempfile.TemporaryDirectory() as name, Service(name) as service:
        agent = service.identity()
        idle = agent.create(name="idle", image="desktop")
        heavy = agent.create(name="heavy", image="browser")
        with StockQemu(service, heavy) as stock:
            heavy.sh(HEAVY_USE, **PATIENCE)
            stock.await_desktop()
            stock.sh(HEAVY_USE)
            await_rest(stock.process.pid)
            await_rest(service.pid_of(heavy))
            use_mib = private_mib(service.pid_of(heavy))
            if use_mib < LEAST_USE_MIB:
                raise RuntimeError(f"the heavy guest has used only {use_mib} MiB")
            samples.add("use_mib", use_mib)
            idle.snapshot()
            with samples.time_ms("first_snapshot_ms"):
                samples.add("first_pause_ms", heavy.snapshot()["pause_ms"])
            snapshots = []
            for _ in range(rounds):
                snapshot_a_change(samples, "idle_", idle)
                snapshots.append(snapshot_a_change(samples, "", heavy))
                measure_baseline(samples, stock)
        # A fork has never been restored.
        for earlier in snapshots:
            (fork,) = agent.fork(snapshots[-1])
            measure_restore(samples, "restore_to_picture_ms", fork, fork.snapshot())
            measure_restore(samples, "restore_earlier_to_picture_ms", fork, earlier)
            fork.delete()
    return samples.values
