"""Pools, quotas, and running out of memory or disk."""

from harness import Service, refusal, wait_until
from storage import MIB, used_bytes


def test_a_pooled_machine_serves_one_identity_and_is_replaced(own_service):
    service = own_service("--pool", "2")

    def pool_is_full():
        images = {item["name"]: item for item in service.admin.items("/v1/images")}
        return images["desktop"]["pool"] == {"size": 2, "ready": 2}

    used, names = set(), set()
    for _ in range(3):
        wait_until(pool_is_full, "the pool is full")
        waiting = set(service.machines())
        desktop = service.identity().create()
        machine = service.record(desktop.id)["machine"]
        assert machine in waiting - used
        assert len(desktop.screenshot().getcolors(1 << 24)) > 100
        names.add(desktop.sh("test ! -e secret && echo > secret && cat /etc/machine-id"))
        snapshot = desktop.snapshot()
        waiting = set(service.machines())
        desktop.restore(snapshot)
        assert service.record(desktop.id)["machine"] in waiting - used - {machine}
        used |= {machine, service.record(desktop.id)["machine"]}
        desktop.delete()
    assert len(names) == 3

    wait_until(pool_is_full, "the pool is full")
    waiting = set(service.machines())
    service.kill()
    service.start()
    assert not waiting & set(service.machines())


def test_quotas_bound_an_identity(service, agent, desktop):
    quota = f"/v1/identities/{agent.name}/quota"
    assert refusal(agent.call, "PUT", quota, {"desktops": 9}).status == 403
    service.admin.call("PUT", quota, {"desktops": 2, "snapshots": 1})
    snapshot = desktop.snapshot()
    assert refusal(desktop.snapshot).code == "quota_exceeded"
    assert "quota is 2" in refusal(agent.fork, snapshot, 2).message
    agent.fork(snapshot)
    assert refusal(agent.create, name="third").code == "quota_exceeded"
    service.admin.call("PUT", quota, {"snapshots": 9, "snapshot_bytes": snapshot["bytes"]})
    assert "bytes" in refusal(desktop.snapshot).message
    used = agent.get(quota)["used"]
    assert used.pop("disk_bytes") > 0 and used.pop("memory_bytes") > 0
    assert used == {"desktops": 2, "snapshots": 1, "snapshot_bytes": snapshot["bytes"]}


def test_memory_is_counted_by_what_clones_hold(own_service):
    agent = own_service("--pool", "0", "--memory-limit", "700M").identity()
    desktops = []
    while (reply := agent.raw("POST", "/v1/desktops", {"name": f"n{len(desktops)}"}))[0] == 201:
        desktops.append(agent.create(name=f"n{len(desktops)}"))
        desktops[-1].sh("true")
        assert len(desktops) < 30
    assert len(desktops) >= 3, "each has 1 GiB, most of which they share"
    assert reply[0] == 503 and b"out_of_memory" in reply[2] and b"--memory-limit" in reply[2]
    assert refusal(agent.fork, desktops[0].snapshot(), 5).code == "out_of_memory"
    assert len(agent.items("/v1/desktops")) == len(desktops)
    for desktop in desktops[:2]:
        desktop.post("suspend")
    assert agent.create(name="fits").sh("echo yes") == "yes\n"


def test_space_that_the_guest_frees_returns_to_the_host(service, desktop):
    directory = service.directory_of(desktop.id)
    desktop.sh("head -c 64M /dev/zero | tr '\\0' x > large; sync")
    assert used_bytes(directory) > 64 * MIB
    desktop.sh("rm large; sync")
    wait_until(lambda: used_bytes(directory) < 16 * MIB, "the space is back")


def test_a_full_disk_is_a_state_and_the_guest_goes_on_when_there_is_room(small_disk):
    with Service(small_disk, "--pool", "0", "--disk-reserve", "50M") as service:
        agent = service.identity()
        desktop = agent.create()
        spare = desktop.snapshot()
        with desktop.connect() as socket:
            ballast = service.home / "ballast"
            ballast.write_bytes(bytes(160 * MIB))
            for call in (desktop.snapshot, lambda: agent.create(name="more")):
                refused = refusal(call)
                assert refused.status == 507 and "--disk-reserve" in refused.message
            socket.type("head -c 48M /dev/zero | tr '\\0' x > large; sync; "
                        "dd if=large iflag=direct bs=1M | tr -d x | wc -c > other\n")
            assert "disk is full" in socket.event("state", state="failed")["reason"]
            assert "disk is full" in refusal(desktop.exec, "true").message
            agent.delete(f"/v1/snapshots/{spare['id']}")
            ballast.unlink()
            socket.event("state", state="running")
        desktop.await_file("other", "0\n")
        assert desktop.sh("wc -c < large") == f"{48 * MIB}\n"
