"""A fleet behind its router, in turn with a service that is called directly."""

import contextlib
import tempfile
from pathlib import Path

from harness import Service
from measuring import Figures, Samples
from recording import WARM_UP_ROUNDS, round_trip_ms
from rig import Fleet, Postgres, Store
from snapshots import await_pool


def measure(rounds: int) -> Figures:
    samples = Samples()
    with contextlib.ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        fleet = stack.enter_context(Fleet(directory / "fleet", stack.enter_context(Postgres()),
                                          stack.enter_context(Store())))
        fleet.add_worker("one", "--pool", "1")
        services = {"routed": fleet.add_router(),
                    "direct": stack.enter_context(Service(directory / "direct", "--pool", "1"))}
        agents = {name: service.identity() for name, service in services.items()}
        desktops = {name: agent.create() for name, agent in agents.items()}
        sockets = {name: stack.enter_context(it.connect()) for name, it in desktops.items()}

        def await_pools() -> None:
            for service in services.values():
                await_pool(service.admin)

        await_pools()
        for number in range(-WARM_UP_ROUNDS, 40 * rounds):
            kept = samples if number >= 0 else Samples()
            # Each goes first in turn, for a letter and for its removal.
            for name in sorted(services, reverse=number % 4 < 2):
                kept.add(f"{name}_key_ms", round_trip_ms(sockets[name], number))
                # It does not reach the guest, so the router's share of it is the largest.
                with kept.time_ms(f"{name}_cursor_ms"):
                    sockets[name].act({"action": "cursor_position"})
        for number in range(2 * rounds):
            for name in sorted(services, reverse=number % 2 == 0):
                await_pools()
                with samples.time_ms(f"{name}_create_ms"):
                    made = agents[name].create(name=f"measured{number}")
                made.delete()
    return samples.values
