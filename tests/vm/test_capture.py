import os
import signal
import threading
import time
from urllib.request import Request, urlopen

import pytest
from capture_trial import hold_against_qemu
from harness import count
from monitor_proxy import MonitorProxy
from storage import IMAGES


@pytest.mark.parametrize(
    "tracking", ["userfaultfd", "soft-dirty", pytest.param("off", marks=pytest.mark.full)])
def test_private_pages_agree_with_migration_and_with_all_of_memory(tmp_path, tracking):
    # A generation adds about four disk layers, which nothing merges here. A state may have 64.
    for _ in range(count(1, 2)):
        hold_against_qemu(IMAGES, "desktop", tmp_path, tracking, count(2, 8))


@pytest.mark.parametrize("tracking", ["auto", pytest.param("off", marks=pytest.mark.full)])
def test_a_port_that_drains_in_the_pause_leaves_the_snapshot_whole(own_service, tracking):
    service = own_service("--pool", "0", "--write-tracking", tracking)
    agent = service.identity()
    desktop = agent.create(image="desktop")
    service.stop()
    monitor = MonitorProxy(service, desktop)
    service.start()
    content, qemu = os.urandom(20_000_000), service.pid_of(desktop)
    desktop.put("large", content)
    desktop.snapshot()  # which migrates, after an adoption
    download = urlopen(Request(f"{service.url}{desktop.path}/files?path=large",
                               headers={"Authorization": f"Bearer {agent.token}"}))
    time.sleep(1)  # until the service waits for this reader
    received = []
    reader = threading.Thread(target=lambda: received.append(download.read()))

    def fill_the_port():
        """A whole piece of the file is asked for, and not read. The port drains after QEMU has
        saved the devices, and before the memory is read."""
        monitor.may_reply.clear()
        os.kill(qemu, signal.SIGSTOP)
        reader.start()
        time.sleep(0.5)
        service.process.send_signal(signal.SIGSTOP)
        os.kill(qemu, signal.SIGCONT)
        time.sleep(0.5)
        threading.Timer(0.5, service.process.send_signal, [signal.SIGCONT]).start()
        threading.Timer(1, monitor.may_reply.set).start()

    monitor.before("stop", fill_the_port)
    snapshot = desktop.snapshot()
    reader.join()
    assert snapshot["method"] == "private_pages" and received == [content]
    for each in snapshot, desktop.snapshot():
        (fork,) = agent.fork(each)
        assert fork.read("large") == content
