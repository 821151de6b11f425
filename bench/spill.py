"""What two forks of one desktop move through the store, on their way to another worker."""

import tempfile
import time
from pathlib import Path

from bucket import Meter
from harness import Desktop
from measuring import Figures, Samples
from placing import create_on
from rig import Fleet, Postgres, Store
from snapshots import REST_S

WORK = "head -c 48M /dev/urandom > ~/report; head -c 48M /dev/urandom > /dev/shm/open; sync"


def measure(rounds: int) -> Figures:
    samples = Samples()
    with (tempfile.TemporaryDirectory() as name, Postgres() as postgres, Store() as store,
          Meter(store) as meter, Fleet(Path(name, "fleet"), postgres, meter) as fleet):
        fleet.add_worker("one")
        fleet.add_worker("two", "--images", Path(name, "images"))
        agent = fleet.add_router().identity()
        with samples.time_ms("push_ms"):
            fleet.cli("image", "push", "desktop")
        samples.add("push_mib", meter.take() / 2**20)
        with samples.time_ms("first_create_ms"):
            create_on(fleet, "two", agent).delete()
        samples.add("image_mib", meter.take() / 2**20)

        def fork(desktop: Desktop, which: str) -> Desktop:
            time.sleep(REST_S)
            snapshot = desktop.snapshot()
            with samples.time_ms(f"{which}_fork_ms"):
                made = create_on(fleet, "two", agent, which, snapshot=snapshot["id"])
            samples.add(f"{which}_fork_mib", meter.take() / 2**20)
            return made

        for _ in range(min(rounds, 3)):
            desktop = create_on(fleet, "one", agent)
            desktop.sh(WORK)
            first = fork(desktop, "first")
            desktop.act({"action": "left_click", "coordinate": [300, 300]})
            desktop.sh("date > ~/note; sync")
            for made in (fork(desktop, "second"), first, desktop):
                made.delete()
    return samples.values
