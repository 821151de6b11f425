"""Draining, failover and fencing, with real desktops."""

import itertools
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import websocket
from cutting_proxy import Proxy
from harness import Refusal, Socket, refusal, wait_until
from rig import Worker

LEASE = ("--lease", "6")


def states(fleet):
    return {worker["name"]: worker["state"] for worker in fleet.admin.items("/v1/workers")}


def causes(caller):
    return [desktop["cause"] for desktop in caller.items("/v1/desktops")]


def patiently(call):
    """The result of a call, once the fleet no longer asks to try again."""
    def attempt():
        try:
            return [call()]
        except Refusal as refused:
            assert refused.status == 503, refused

    return wait_until(attempt, "the fleet answers")[0]


def is_stopped(pid):
    return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0] == "T"


def remember(desktop, text):
    """Keeps it in the guest's memory alone."""
    desktop.sh(f"echo {text} >> /dev/shm/memory")


def recall(desktop):
    return patiently(lambda: desktop.sh("cat /dev/shm/memory")).split()


@pytest.fixture
def pair(own_fleet):
    """`one` and a router. `two` joins once a test has put its desktops on `one`."""
    fleet = own_fleet()
    fleet.link = Proxy(fleet.postgres.port)  # between `one` and the database
    fleet.callback(fleet.link.close)
    url = fleet.postgres.url(fleet.name).replace(f":{fleet.postgres.port}/", f":{fleet.link.port}/")
    fleet.add_worker("one", *LEASE, "--database", url)
    fleet.add_router()
    return fleet


def test_a_drain_moves_everything_behind_the_same_ids_and_urls(pair):
    agent = pair.router.identity()
    desktop, stopped = agent.create(), agent.create(name="stopped")
    stopped.sh("echo kept > ~/file; sync")
    stopped.post("stop", force=True)
    remember(desktop, "first")
    snapshot = desktop.snapshot(label="early")
    url, revoked = desktop.url(), desktop.url()
    agent.delete(f"/v1/urls/{revoked['id']}")
    socket = Socket(url["ws_url"])
    socket.type("a")
    refused = refusal(pair.admin.post, "/v1/workers/one/drain")
    assert refused.code == "conflict" and "no other worker" in refused.message
    assert desktop.show()["state"] == "running" and states(pair) == {"one": "draining"}

    pair.add_worker("two", *LEASE)
    done, written = threading.Event(), ["first"]

    def keep_writing():
        while not done.is_set():
            remember(desktop, len(written))
            written.append(str(len(written)))

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(keep_writing)
        try:
            drained = pair.admin.post("/v1/workers/one/drain")
        finally:
            done.set()
        writer.result()
    assert (drained["state"], drained["desktops"]) == ("draining", 0)
    assert socket.await_close().code == 4503
    one = pair.workers["one"]
    assert not list(one.home.glob("identities/*/*/*_*"))
    one.close()

    shown = desktop.show()
    assert (shown["state"], shown["worker"], shown["restored_at"]) == ("running", "two", None)
    assert recall(desktop) == written and stopped.show()["state"] == "stopped"
    with Socket(url["ws_url"]) as again:
        again.type("b")
    with pytest.raises(Exception, match="403"):
        Socket(revoked["ws_url"])
    (recording,) = pair.admin.items("/v1/recordings", desktop=desktop.id)
    steps = pair.admin.items(f"/v1/recordings/{recording['id']}/steps")
    assert [step["action"]["text"] for step in steps if step["kind"] == "action"] == ["a", "b"]
    desktop.restore(snapshot)
    assert recall(desktop) == ["first"]


def test_a_worker_that_is_cut_off_is_fenced_before_its_desktop_runs_elsewhere(pair):
    agent = pair.router.identity()
    desktop, stranded = agent.create(), agent.create(name="stranded")
    unwanted = agent.create(name="unwanted")
    unwanted.post("stop", force=True)
    remember(desktop, "replicated")
    remember(stranded, "intact")
    snapshot = desktop.snapshot(replicated=True)
    remember(desktop, "lost")
    url = desktop.url()
    one, two = pair.workers["one"], pair.add_worker("two", *LEASE)
    old = one.pid_of(desktop)
    socket = Socket(url["ws_url"])

    pair.link.refuses = True
    pair.link.silence()
    socket.type("a")
    wait_until(lambda: pair.worker_of(desktop) is two, "it is taken")
    assert is_stopped(old)
    with pytest.raises((websocket.WebSocketConnectionClosedException, ConnectionError)):
        socket.type("b")
    assert recall(desktop) == ["replicated"]
    lost = desktop.show()["lost"]
    assert (lost["worker"], lost["snapshot"]) == ("one", snapshot["id"])
    assert lost["since"] == snapshot["created_at"]
    with Socket(url["ws_url"]) as again:
        again.type("c")
    assert states(pair) == {"one": "lost", "two": "ready"}
    assert patiently(lambda: agent.get(f"/v1/snapshots/{snapshot['id']}"))["replicated"]
    wait_until(lambda: causes(agent) == [None, "worker_lost", "worker_lost"], "the list says so")
    assert refusal(unwanted.seen_by(pair.router.identity()).delete).status == 404
    unwanted.delete()
    assert refusal(stranded.show).status == 503
    assert "discard" in refusal(pair.admin.delete, "/v1/workers/one").message

    pair.link.refuses = False
    wait_until(lambda: states(pair)["one"] == "ready", "it is back")
    assert old not in one.machines().values()
    assert recall(stranded) == ["intact"] and recall(desktop) == ["replicated"]
    assert causes(agent) == [None, None]
    aside = {it["name"]: it["problem"] for it in pair.admin.items("/v1/quarantine")}
    assert aside == {"default": None, "unwanted": None}

    pair.admin.post("/v1/workers/two/drain")
    assert recall(desktop) == ["replicated"]
    assert len(pair.admin.items("/v1/recordings", desktop=desktop.id)) == 2


@pytest.mark.full
def test_a_desktop_that_cannot_resume_after_a_move_keeps_its_disk_through_a_failover(pair):
    agent = pair.router.identity()
    desktop = agent.create()
    desktop.snapshot(replicated=True)
    small = pair.add_worker("small", *LEASE, "--memory-limit", "1M")
    pair.admin.post("/v1/workers/one/drain")
    shown = desktop.show()
    assert (shown["worker"], shown["cause"]) == ("small", "resume_failed")
    pair.admin.post("/v1/workers/one/resume")
    small.stop()
    wait_until(lambda: pair.worker_of(desktop) is pair.workers["one"], "it is taken")
    small.start()
    wait_until(lambda: states(pair)["small"] == "ready", "it is back")
    assert [it["name"] for it in pair.admin.items("/v1/quarantine")] == ["default"]


def test_guests_outlive_a_restart_and_an_outage_of_the_database(pair):
    desktop = pair.router.identity().create()
    remember(desktop, "kept")
    desktop.snapshot(replicated=True)
    remember(desktop, "too")
    one = pair.workers["one"]
    pair.add_worker("two", *LEASE)
    machine = one.pid_of(desktop)
    one.stop()
    one.start()
    assert recall(desktop) == ["kept", "too"]
    with pair.postgres.down():
        assert refusal(pair.router.identity).code == "unavailable"
        wait_until(lambda: is_stopped(machine), "the guest is paused")
    assert recall(desktop) == ["kept", "too"] and one.pid_of(desktop) == machine
    assert "lost" not in desktop.show()


@pytest.mark.full
def test_a_service_that_hangs_is_fenced_too(pair):
    desktop = pair.router.identity().create()
    remember(desktop, "replicated")
    desktop.snapshot(replicated=True)
    one, two = pair.workers["one"], pair.add_worker("two", *LEASE)
    old = one.pid_of(desktop)
    one.process.send_signal(signal.SIGSTOP)
    wait_until(two.machines, "it runs elsewhere")
    assert is_stopped(old) and recall(desktop) == ["replicated"]
    one.process.send_signal(signal.SIGCONT)
    wait_until(lambda: states(pair)["one"] == "ready", "it is back")
    assert old not in one.machines().values()


@pytest.mark.full
@pytest.mark.parametrize("victim", ["old", "new"])
def test_a_kill_at_any_step_of_a_move_loses_nothing(own_fleet, victim):
    fleet = own_fleet()
    for name in ("one", "two"):
        worker = Worker(fleet, name, "--pool", "0")
        worker.env = {**worker.env, "HOTDESK_CRASH_FILE": str(worker.directory / "crash")}
        fleet.workers[name] = fleet.enter_context(worker)
    desktop = fleet.add_router().identity().create()
    remember(desktop, "kept")
    steps = []
    for number in itertools.count(1):
        old = fleet.worker_of(desktop)
        (new,) = set(fleet.workers.values()) - {old}
        killed = old if victim == "old" else new
        crash = killed.directory / "crash"
        fleet.admin.post(f"/v1/workers/{new.name}/resume")
        crash.write_text(str(number))
        fleet.admin.raw("POST", f"/v1/workers/{old.name}/drain")
        step = crash.read_text()
        crash.unlink()
        if step.isdigit():
            break
        steps.append(step)
        assert killed.process.wait() == -signal.SIGKILL
        killed.start()
        assert recall(desktop) == ["kept"] and "lost" not in desktop.show(), steps
        assert len(old.machines()) + len(new.machines()) == 1, steps
        assert not fleet.admin.items("/v1/quarantine"), steps
    assert ("move handed over" if victim == "old" else "move claimed") in steps


def test_a_name_stands_for_one_home(pair, tmp_path):
    one = pair.workers["one"]

    def complaint(name, home):
        other = Worker(pair, name, *LEASE)
        other.home, other.log = home, tmp_path / f"{name}.log"
        with pytest.raises(AssertionError) as failure:
            other.start()
        assert other.process.wait() == 1
        return str(failure.value)

    assert "its lease has not ended" in complaint("one", tmp_path / "new")
    assert "is not lost" in refusal(pair.admin.delete, "/v1/workers/one").message
    one.stop()
    assert "knows this home as the worker one" in complaint("other", one.home)
    assert b"belongs to a fleet" in one.cli("serve", check=False).stderr

    wait_until(lambda: pair.sql("SELECT lease_until < now() - interval '3 s' FROM workers") == "t",
               "the lease is over")
    os.rename(one.home, tmp_path / "old")
    one.start()
    new, old = patiently(lambda: states(pair)).items()
    assert new == ("one", "ready") and old[0].startswith("one@") and old[1] == "lost"
    pair.admin.delete(f"/v1/workers/{old[0]}")
    assert states(pair) == {"one": "ready"}
    assert refusal(pair.admin.post, "/v1/workers/nobody/drain").status == 404
