"""Each job at its usual size and at ten times that. Figures are for one item, so they should be
equal. It also checks that the large job's results are right."""

import contextlib
import hashlib
import http.client
import os
import resource
import signal
import tempfile
import time
from typing import Any, Iterator

import audit
from harness import Desktop, Service, Socket
from measuring import Figures, Samples
from resident import peak_mib, private_mib
from rfb_viewer import Viewer

SIZES = {"small": 1, "large": 10}
SNAPSHOTS, AUDIT_ENTRIES, SOCKETS, FILE_MB = 500, 100_000, 100, 100


def measure_snapshots(samples: Samples, service: Service, rounds: int) -> None:
    desktop = service.identity().create()
    desktop.sh("echo kept > /dev/shm/note")
    taken = [desktop.snapshot(durable=False)]
    for size, times in SIZES.items():
        while len(taken) < SNAPSHOTS * times:
            with samples.time_ms(f"snapshot_ms_{size}"):
                taken.append(desktop.snapshot(durable=False))
        for _ in range(rounds):
            with samples.time_ms(f"snapshot_page_ms_{size}"):
                desktop.caller.get("/v1/snapshots")
        samples.add(f"snapshots_service_mib_{size}", private_mib(service.process.pid))
        service.stop()
        started = time.perf_counter()
        service.start()
        samples.add(f"start_ms_per_1000_{size}", (time.perf_counter() - started) * 1e6 / len(taken))
    assert len(desktop.caller.items("/v1/snapshots")) == len(taken)
    for snapshot in (taken[0], taken[-1]):
        desktop.restore(snapshot)
        assert desktop.read("/dev/shm/note") == b"kept\n"


def measure_sockets(samples: Samples, service: Service, rounds: int) -> None:
    desktops = [service.identity().create() for _ in range(2)]
    urls = [desktop.url("view")["ws_url"] for desktop in desktops]
    desktops[0].screenshot()
    # A deletion makes the service give its free memory back, or the first sockets would fit in it.
    spare = service.identity().create()
    time.sleep(2)
    spare.delete()
    time.sleep(3)
    empty_mib = private_mib(service.process.pid)
    with contextlib.ExitStack() as stack:
        sockets: list[Socket] = []
        for size, times in SIZES.items():
            while len(sockets) < SOCKETS * times:
                with samples.time_ms(f"connect_ms_{size}"):
                    sockets.append(stack.enter_context(Socket(urls[len(sockets) % 2])))
            assert all(socket.ask(ping=1)["pong"] for socket in sockets)
            grown_mib = private_mib(service.process.pid) - empty_mib
            samples.add(f"socket_kib_{size}", grown_mib * 1024 / len(sockets))

        # Whatever is opened now gets a descriptor above 1,024, which select() cannot watch.
        late = service.identity().create()
        late.restore(late.snapshot())
        with Viewer(late.url("view")["vnc_url"]) as viewer:
            assert viewer.look().size == late.screenshot().size
        assert max(map(int, os.listdir(f"/proc/{service.process.pid}/fd"))) > 1024


def transfer(desktop: Desktop, method: str, **request: Any) -> str:
    """Gives the digest of the reply's body."""
    connection = http.client.HTTPConnection("127.0.0.1", desktop.caller.service.port)
    headers = {"Authorization": f"Bearer {desktop.caller.token}", **request.pop("headers", {})}
    with contextlib.closing(connection):
        connection.request(method, f"{desktop.path}/files?path=large", headers=headers, **request)
        response, digest = connection.getresponse(), hashlib.sha256()
        assert response.status < 300, response.read()
        while piece := response.read(1 << 20):
            digest.update(piece)
    return digest.hexdigest()


def measure_files(samples: Samples, service: Service, rounds: int) -> None:
    def pieces(count: int) -> Iterator[bytes]:
        for _ in range(count):
            digest.update(piece := os.urandom(1_000_000))
            yield piece

    desktop = service.identity().create()
    for size, times in SIZES.items():
        megabytes, digest = FILE_MB * times, hashlib.sha256()
        peak_mib(service)
        started = time.perf_counter()
        transfer(desktop, "PUT", body=pieces(megabytes),
                 headers={"Content-Length": megabytes * 1_000_000})
        stored = time.perf_counter()
        assert transfer(desktop, "GET") == digest.hexdigest()
        samples.add(f"put_ms_per_mb_{size}", (stored - started) * 1000 / megabytes)
        samples.add(f"get_ms_per_mb_{size}", (time.perf_counter() - stored) * 1000 / megabytes)
        samples.add(f"file_service_peak_mib_{size}", peak_mib(service))


def measure_neighbours(samples: Samples, service: Service, rounds: int) -> None:
    """One guest is frozen with requests waiting, and a client of another has stopped reading."""
    def press_keys(name: str) -> None:
        for _ in range(10):
            with samples.time_ms(name):
                socket.act({"action": "key", "text": "x"}, observe={"settle": False})

    desktop, frozen, unread = (service.identity().create() for _ in range(3))
    pid = service.pid_of(frozen)
    with desktop.connect() as socket, frozen.connect() as waiting:
        press_keys("key_ms_cold")
        for _ in range(rounds):
            press_keys("key_ms")
            with unread.connect("view") as deaf:
                os.kill(pid, signal.SIGSTOP)
                try:
                    request = waiting.send(actions=[{"action": "type", "text": "\n"}], observe={})
                    for _ in range(400):
                        deaf.send(observe={})
                    time.sleep(1)
                    press_keys("key_ms_beside_stalled")
                finally:
                    os.kill(pid, signal.SIGCONT)
            assert waiting.reply(request)["ok"]


def measure(rounds: int) -> Figures:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    samples = Samples()
    for job in (measure_neighbours, measure_sockets, measure_snapshots, measure_files):
        with tempfile.TemporaryDirectory() as name, \
                Service(name, "--pool", "0", "--no-recording") as service:
            job(samples, service, rounds)
    for size, times in SIZES.items():
        for name, values in audit.measure(rounds, AUDIT_ENTRIES * times).values.items():
            samples.values[f"audit_{name}_{size}"] = values
    return samples.values
