"""Snapshots, restores, new desktops and their memory, in turn with savevm and loadvm."""

import tempfile
import time

from harness import Caller, Desktop, Service, wait_until
from measuring import Figures, Samples
from resident import private_mib
from stock_qemu import StockQemu
from storage import MIB

# Light use: a few commands typed into the terminal, which list files and write one.
LIGHT_USE = (
    "rm -f done; xdotool type 'ls -l /usr/bin | tail -n 40; date >> notes; sync; echo > done';"
    " xdotool key Return; until [ -e done ]; do sleep 0.2; done"
)

# Between measurements, so that neither side pays for what the other left to do.
REST_S = 2.0


def await_pool(admin: Caller) -> None:
    def is_ready() -> bool:
        images = admin.items("/v1/images")
        return any(it["name"] == "desktop" and it["pool"]["ready"] for it in images)

    wait_until(is_ready, "the pool is full")
    time.sleep(REST_S)


def look(desktop: Desktop) -> None:
    desktop.caller.get(f"{desktop.path}/screenshot")


def press_a_key(desktop: Desktop) -> None:
    desktop.act({"action": "key", "text": "shift"})


def measure_ours(samples: Samples, service: Service, agent: Caller) -> None:
    await_pool(service.admin)
    with samples.time_ms("create_to_key_ms"):
        with samples.time_ms("create_ms"):
            desktop = agent.create(name="measured")
        press_a_key(desktop)
    time.sleep(REST_S)
    samples.add("idle_clone_mib", private_mib(service.pid_of(desktop)))
    desktop.sh(LIGHT_USE)
    time.sleep(REST_S)
    with samples.time_ms("snapshot_ms"):
        snapshot = desktop.snapshot(durable=False)
    samples.add("snapshot_pause_ms", snapshot["pause_ms"])
    samples.add("snapshot_mib", snapshot["bytes"] / MIB)
    desktop.sh(LIGHT_USE)
    time.sleep(REST_S)
    with samples.time_ms("durable_snapshot_ms"):
        latest = desktop.snapshot()
    desktop.sh(LIGHT_USE)
    time.sleep(REST_S)
    with samples.time_ms("restore_to_key_ms"):
        with samples.time_ms("restore_to_picture_ms"):
            desktop.restore(latest)
            look(desktop)
        press_a_key(desktop)
    time.sleep(REST_S)
    with samples.time_ms("restore_earlier_to_picture_ms"):
        desktop.restore(snapshot)
        look(desktop)
    desktop.delete()


def measure_baseline(samples: Samples, stock: StockQemu) -> None:
    stock.sh(LIGHT_USE)
    time.sleep(REST_S)
    with samples.time_ms("savevm_ms"):
        stock.monitor.human("savevm measured")
    samples.add("savevm_mib", stock.snapshot_bytes("measured") / MIB)
    stock.sh(LIGHT_USE)
    time.sleep(REST_S)
    with samples.time_ms("loadvm_ms"):
        stock.monitor.human("loadvm measured")
    stock.monitor.human("delvm measured")
    stock.sh(LIGHT_USE)
    time.sleep(REST_S)
    with samples.time_ms("devices_alone_ms"):
        stock.save_devices()


def measure_forks(samples: Samples, service: Service, agent: Caller, original: Desktop) -> None:
    original.sh(LIGHT_USE)
    snapshot = original.snapshot()
    with samples.time_ms("fork_20_ms"):
        forks = agent.fork(snapshot, 20)
    if len({fork.sh("hostname") for fork in forks}) != 20:
        raise RuntimeError("the forks are not twenty desktops")
    for fork in forks:
        samples.add("fork_mib", private_mib(service.pid_of(fork)))
        fork.delete()


def measure(rounds: int) -> Figures:
    samples = Samples()
    with tempfile.TemporaryDirectory() as name, Service(name) as service:
        agent = service.identity()
        original = agent.create()
        with StockQemu(service, original) as stock:
            with samples.time_ms("boot_ms"):
                stock.await_desktop()
            time.sleep(REST_S)
            samples.add("booted_mib", private_mib(stock.process.pid))
            for _ in range(rounds):
                measure_ours(samples, service, agent)
                time.sleep(REST_S)
                measure_baseline(samples, stock)
        measure_forks(samples, service, agent, original)
    return samples.values
