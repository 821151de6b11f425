"""Random work under random kills: nothing acknowledged is lost, and nothing piles up."""

import os
import random
import threading
import time
from collections import Counter
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path

from harness import FULL, count, wait_until
from resident import PROMPT_FREEING, cpu_seconds, is_sanitized, private_mib
from soak import Worker, watch
from storage import MIB, await_no_strays, used_bytes

SECONDS = float(os.environ.get("HOTDESK_SOAK_S", count(24, 1800)))
WORKERS, DESKTOPS_EACH, VIEWERS = count(1, 2), count(3, 5), count(5, 50)
LIFE_S = count((2, 5), (5, 60))  # of the service, between kills
IDLE_PERCENT = 1


def soak(service, seconds, kills, seed):
    stopping, chance, done = threading.Event(), random.Random(seed), Counter()
    workers = [Worker(service, DESKTOPS_EACH, seed + number, FULL) for number in range(WORKERS)]
    with ThreadPoolExecutor(WORKERS + VIEWERS) as threads:
        working = [threads.submit(worker.work, stopping) for worker in workers]
        watching = [threads.submit(watch, service.admin, stopping, n) for n in range(VIEWERS)]
        try:
            end = time.monotonic() + seconds
            while (left := end - time.monotonic()) > 0:
                if wait(working, min(left, chance.uniform(*LIFE_S)), FIRST_EXCEPTION).done:
                    break
                assert service.process.poll() is None, service.log.read_text()[-8000:]
                if kills:
                    service.kill()
                    service.start()
                    done["kill_service"] += 1
        finally:
            if service.process.poll() is not None:
                service.start()
            stopping.set()
    for future in working:
        future.result()
    done["pictures"] = sum(future.result() for future in watching)
    return sum((worker.done for worker in workers), done)


def cpu_percent(pid):
    before_s = cpu_seconds(pid)
    time.sleep(2)
    return (cpu_seconds(pid) - before_s) * 100 / 2


def footprint_when_empty(service):
    for kind in ("desktops", "snapshots", "recordings"):
        for item in service.admin.items(f"/v1/{kind}"):
            service.admin.delete(f"/v1/{kind}/{item['id']}")
    await_no_strays(service)
    pid = service.process.pid
    # What was deleted is cleared away in the background, so it may take a moment.
    wait_until(lambda: cpu_percent(pid) < IDLE_PERCENT, "the service is idle again", 30)
    return {
        "memory_mib": private_mib(pid),
        "descriptors": descriptors(pid),
        # The audit record is meant to grow.
        "disk_mib": (used_bytes(service.home) - sum(map(used_bytes, service.home.glob("*.db*"))))
        / MIB,
    }


def descriptors(pid):
    """Bases are a cache with a limit of its own, and are left out."""
    try:
        return sum("memfd:" not in os.readlink(link) for link in Path(f"/proc/{pid}/fd").iterdir())
    except FileNotFoundError:
        return descriptors(pid)


def test_a_soak_loses_nothing_and_ends_where_it_began(own_service):
    seed = int(os.environ.get("HOTDESK_SOAK_SEED", random.randrange(1 << 30)))
    print(f"HOTDESK_SOAK_SEED={seed}")
    service = own_service("--pool", "0", env=PROMPT_FREEING)
    done = soak(service, SECONDS / 10, False, seed)
    first = footprint_when_empty(service)
    done += soak(service, SECONDS * 6 / 10, True, seed + 10)
    # A kill would hide a leak, so the last stretch has none.
    done += soak(service, SECONDS * 3 / 10, False, seed + 20)
    last = footprint_when_empty(service)
    print(dict(done), first, last, sep="\n")

    assert done["kill_service"] and done["pictures"] and done["create"]
    pid = service.process.pid
    wait_until(lambda: descriptors(pid) <= first["descriptors"], "its descriptors are closed", 30)
    # The sanitizer's allocator keeps what it has once had.
    assert last["memory_mib"] < first["memory_mib"] + (48 if is_sanitized(pid) else 8)
    assert last["disk_mib"] < first["disk_mib"] + 1
