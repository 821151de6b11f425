"""One fleet's life, in order. The `ledgers` fixture judges each step."""

import os

import pytest
from harness import PATIENCE_S, refusal, wait_until
from installation import CHART, IMAGES, TIMEOUT, WORKERS
from ledger import patiently


def shown(ledger):
    return patiently(ledger.desktop.show)


def victim_of(fleet, ledgers):
    """A worker that has desktops, its node, and their ledgers. Clients enter by the other node."""
    worker = shown(ledgers[0])["worker"]
    node = fleet.node_of(worker)
    fleet.enter_by(next(other for other in fleet.cluster.nodes.values() if other is not node))
    return worker, node, [ledger for ledger in ledgers if shown(ledger)["worker"] == worker]


def await_failover(worker, ledgers):
    for ledger in ledgers:
        ledger.forgive()
    for ledger in ledgers:
        wait_until(lambda: shown(ledger)["worker"] != worker, "it has failed over", 3 * PATIENCE_S)
        ledger.check()
        lost = shown(ledger)["lost"]
        assert (lost["worker"], lost["snapshot"]) == (worker, ledger.snapshot["id"])


@pytest.mark.parametrize("values", [
    "kvm.group=104,worker.replicas=null,router.tlsSecret=tls",
    "kvm.mode=privileged,seccomp.install=false",
    "ingress.host=desk.example.com,ingress.tlsSecret=tls,publicUrl=https://desk.example.com",
])
def test_kubernetes_accepts_the_settings_that_this_cluster_cannot_run(cluster, values):
    manifests = cluster.helm("template", "other", CHART,
                             f"--set=image=i,database=d,store=s,{values}")
    accepted = cluster.kubectl("create", "--dry-run=server", "--filename=-", input=manifests)
    assert "statefulset.apps/other-worker" in accepted
    assert ("ingress" in accepted) == ("ingress" in values)


def test_desktops_are_confined_in_their_pods_and_snapshots_are_quick(fleet, ledgers, witness):
    machines = witness.machines()
    assert len(machines) == len(ledgers)
    for machine in machines:
        status = (machine.process / "status").read_text()
        assert "Uid:\t7480" in status and "CapEff:\t0000000000000000" in status
        assert not {"var", "run"} & set(os.listdir(machine.process / "root"))
    assert ledgers[0].desktop.snapshot()["method"] == "private_pages"
    metrics = fleet.admin.get("/metrics").decode()
    assert all(f'hotdesk_free_desktops{{worker="{name}"}}' in metrics for name in fleet.pods())


def test_an_upgrade_leaves_guests_running(fleet, ledgers, witness):
    before = witness.machines()
    fleet.deploy(IMAGES[1])
    fleet.cluster.kubectl("set", "image", "pods", WORKERS, f"service={IMAGES[1]}")

    def is_upgraded(pod):
        service = pod["status"]["initContainerStatuses"][-1]
        return service["image"] == IMAGES[1] and service["ready"]

    wait_until(lambda: all(map(is_upgraded, fleet.pods().values())), "the services are new")
    for ledger in ledgers:
        ledger.check()
    assert witness.machines() == before


def test_draining_a_node_moves_its_desktops_with_their_memory(fleet, ledgers, witness):
    worker, node, moved = victim_of(fleet, ledgers)
    fleet.cluster.kubectl("drain", node.name, "--delete-emptydir-data", TIMEOUT)
    for ledger in moved:
        assert shown(ledger)["worker"] != worker and not shown(ledger).get("lost")
        ledger.check()
    (last,) = {machine.node for machine in witness.machines()}
    with pytest.raises(AssertionError, match="disruption budget"):
        fleet.cluster.kubectl("drain", last, "--delete-emptydir-data", "--timeout=3s",
                              "--pod-selector=app.kubernetes.io/component=worker")
    fleet.cluster.kubectl("uncordon", *fleet.cluster.nodes)


def test_a_dead_node_loses_nothing_that_was_replicated(fleet, ledgers):
    worker, node, stricken = victim_of(fleet, ledgers)
    for ledger in stricken:
        ledger.replicate()
    node.kill()
    await_failover(worker, stricken)
    assert fleet.states()[worker] == "lost"
    node.start()


def test_an_unplugged_node_stops_its_desktops_before_another_runs_them(fleet, ledgers, witness):
    worker, node, stricken = victim_of(fleet, ledgers)
    for ledger in stricken:
        ledger.replicate()
    stale = [machine for machine in witness.machines() if machine.node == node.name]
    assert len(stale) == len(stricken)
    with node.unplugged():
        await_failover(worker, stricken)
        assert not any(machine.is_running() for machine in stale)
    wait_until(lambda: not set(stale) & set(witness.machines()), "the stale copies have ended")


def test_guests_pause_while_the_database_is_down_and_lose_nothing(fleet, ledgers, witness):
    before = witness.machines()
    with fleet.postgres.down():
        for ledger in ledgers:
            ledger.await_work()
        wait_until(lambda: not any(machine.is_running() for machine in before), "the leases end")
        assert refusal(fleet.admin.get, "/v1/workers").code == "unavailable"
    for ledger in ledgers:
        ledger.check()
    assert witness.machines() == before


def test_desktops_with_nowhere_to_go_are_suspended_until_workers_return(fleet, ledgers, witness):
    fleet.cluster.kubectl("scale", "statefulset/hotdesk-worker", "--replicas=0")
    wait_until(lambda: not fleet.pods(), "the workers are gone", 5 * PATIENCE_S)
    assert not witness.machines()
    fleet.cluster.kubectl("scale", "statefulset/hotdesk-worker", "--replicas=2")
