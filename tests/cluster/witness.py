"""Watches the nodes' processes from outside, and so trusts nothing that Hotdesk says."""

import contextlib
import os
import re
import threading
from typing import NamedTuple

SAMPLE_S = 0.05


class Machine(NamedTuple):
    """A QEMU that has a desktop's disk open."""
    node: str
    process: os.PathLike
    desktop: str

    def is_running(self):
        """As opposed to stopped by a signal, or gone."""
        with contextlib.suppress(OSError):
            return (self.process / "stat").read_text().rpartition(") ")[2][0] not in "TZX"
        return False


def target_of(link):
    with contextlib.suppress(OSError):
        return os.readlink(link)
    return ""


def machines_on(node):
    for process in node.processes():
        with contextlib.suppress(OSError):
            if (process / "comm").read_text().startswith("qemu-system"):
                paths = " ".join(map(target_of, (process / "fd").iterdir()))
                for desktop in set(re.findall(r"/desktops/(\w+)/", paths)):
                    yield Machine(node.name, process, desktop)


class Witness(threading.Thread):
    def __init__(self, nodes):
        super().__init__()
        self.nodes, self.ending = nodes, threading.Event()
        self.seen_running, self.doubles = set(), set()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.ending.set()
        self.join()

    def machines(self):
        return [machine for node in self.nodes for machine in machines_on(node)]

    def run(self):
        while not self.ending.wait(SAMPLE_S):
            first = {}
            for machine in filter(Machine.is_running, self.machines()):
                self.seen_running.add((machine.desktop, machine.node))
                other = first.setdefault(machine.desktop, machine)
                # The other one ran both before and after this one was seen to.
                if other.node != machine.node and other.is_running():
                    self.doubles.add((other, machine))

    def check(self):
        assert self.is_alive()
        assert not self.doubles
