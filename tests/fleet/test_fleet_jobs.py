"""Jobs whose desktops and workers differ, judged by the ledger in the guest."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import refusal, wait_until
from jobs import Job, sheet
from placing import create_on, reserved

RIGHTS = ["view", "act", "exec", "files", "recordings"]


def keyed(desktop):
    wait_until(lambda: desktop.sh("tail -n1 ledger; true") == "finished\n", "the run has finished")
    return [line for line in desktop.read("ledger").decode().splitlines() if line.startswith("Kx")]


def job_on(fleet, worker, clerk):
    with reserved(fleet, worker, clerk, "job", "ledger"):
        job = Job(clerk)
    assert fleet.worker_of(job.stored["id"]).name == worker
    return job


def test_a_job_keys_rows_on_another_workers_desktop(fleet):
    clerk = fleet.router.identity(permissions=RIGHTS)
    desktop = create_on(fleet, "two", clerk)
    job = job_on(fleet, "one", clerk)
    other = Job(clerk, "other")
    assert fleet.worker_of(other.stored["id"]).name == "one"
    assert clerk.items("/v1/jobs", limit=1) == [job.stored, other.stored]
    assert refusal(clerk.get, f"{job.path}x").code == "not_found"

    run = job.start(sheet("Kx1;1;"), file_name="payroll.csv")
    run.await_end("done")
    assert keyed(desktop) == ["Kx1 1.00"]
    place = run.rows()["Kx1"]["recording"]
    steps = clerk.items(f"/v1/recordings/{place['id']}/steps")
    assert steps[place["last_step"]]["action"]["text"] == "echo Kx1 1.00 >> ledger\n"
    (listed,) = clerk.items("/v1/runs", job="ledger", state="done")
    assert (listed["id"], listed["file_name"]) == (run.id, "payroll.csv")
    assert "payroll" not in fleet.sql("SELECT items::text FROM items")
    assert clerk.items("/v1/runs", state="failed") == other.runs() == []
    assert refusal(clerk.get, "/v1/runs", state="lost").code == "invalid_request"
    clerk.delete(job.path)
    assert clerk.items("/v1/runs") == []
    desktop.delete()


def test_a_run_goes_on_after_a_drain(fleet):
    clerk = fleet.router.identity(permissions=RIGHTS)
    desktop = create_on(fleet, "two", clerk)
    job = job_on(fleet, "one", clerk)
    run = job.start(sheet("Kx1;1;", "Kx2;2;gate", "Kx3;3;"))
    run.await_gate("Kx2")
    with ThreadPoolExecutor() as threads:
        drain = threads.submit(fleet.admin.post, "/v1/workers/one/drain")
        wait_until(lambda: fleet.sql("SELECT 1 FROM items WHERE kind = 'job' AND "
                                     "(is_moving OR worker = 'two')"), "the job leaves")
        desktop.sh("echo fetched > gate")
        drain.result()
    fleet.admin.post("/v1/workers/one/resume")
    assert fleet.worker_of(run.id).name == "two"
    ended = run.follow(lambda: (now := run.show())["ended_at"] and now, "it ends")
    assert ended["interruptions"] == 0
    # A slow machine may use up the time that the row in flight has.
    assert run.states() in ("done done done", "done held done")
    assert keyed(desktop) == ["Kx1 1.00", "Kx2 2.00", "Kx3 3.00"]
    assert not list(fleet.workers["one"].home.glob("identities/*/jobs/*"))
    desktop.delete()


@pytest.mark.full
def test_a_lost_workers_run_goes_on_and_keys_no_row_twice(own_fleet):
    fleet = own_fleet()
    one = fleet.add_worker("one", "--lease", "10")
    fleet.add_worker("two")
    clerk = fleet.add_router().identity(permissions=RIGHTS)
    desktop = create_on(fleet, "two", clerk)
    run = job_on(fleet, "one", clerk).start(sheet("Kx1;1;", "Kx2;2;gate", "Kx3;3;"))
    run.await_gate("Kx2")
    one.kill()
    wait_until(lambda: fleet.worker_of(run.id).name == "two", "the other has taken it over")
    assert run.await_end("needs_attention")["interruptions"] == 1
    assert run.states() == "done held done"
    one.start()
    assert not list(one.home.glob("identities/*/jobs/*"))
    assert keyed(desktop) == ["Kx1 1.00", "Kx2 2.00", "Kx3 3.00"]
