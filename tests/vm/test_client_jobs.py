"""Jobs and their runs, from Python and from TypeScript."""

import pytest
from harness import picture

pytest_plugins = ["installed_clients"]
pytestmark = pytest.mark.full

# The row "b" goes wrong after it was saved, and so is held.
FILES = {"notes.yaml": """\
version: 2
key: Key
timeout_ms: 120000
row:
  - {action: type, text: "echo {{Key}} >> ledger; cp ledger new; mv new {{Key}}.txt\\n",
     saves: true}
  - {action: fetch_file, path: "{{Key}}.txt"}
  - {if_value: Key, equals: b, then: [{action: wait_for_text, text: Nowhere, timeout_ms: 0}]}
recover:
  - {action: key, text: Return}
"""}
ROWS = "Key\na\nb\n"


def from_python(request, agent):
    client = request.getfixturevalue("hotdesk").Client(agent.service.url, agent.token)
    client.set_job("notes.v1", FILES, ["default"], schedule="0 2 1 1 *", time_zone="Asia/Tokyo")
    run = client.run_by_id(client.start_run("notes.v1", ROWS, file_name="a.csv", scheduled=True).id)
    states = [run.info()["state"]]
    run.cancel()
    states.append(run.wait()["state"])
    run.resume()
    states.append(run.wait()["state"])
    (held,) = run.list_rows(state="held")
    png = run.picture(held["number"])
    run.decide("done", "held")
    seen = {
        "states": states, "held": held["key"], "picture": png, "open": run.info()["open"],
        "files": {file["name"]: run.read_file(file["id"]).decode() for file in run.list_files()},
        "results": run.results().decode(),
        "runs": [item["file_name"] for item in client.list_runs(job="notes.v1")],
        "schedule": client.update_job("notes.v1", schedule=None)["schedule"],
        "zones": [job["time_zone"] for job in [*client.list_jobs(), client.get_job("notes.v1")]],
    }
    run.delete(force=True)
    client.delete_job("notes.v1")
    return seen


def from_typescript(request, agent):
    return request.getfixturevalue("node")("""
        const client = new hotdesk.Client({ url, token }), name = "notes.v1";
        const text = (bytes) => new TextDecoder().decode(bytes);
        await client.setJob(name, files, ["default"],
                            { schedule: "0 2 1 1 *", timeZone: "Asia/Tokyo" });
        const { id } = await client.startRun(name, rows, { fileName: "a.csv", scheduled: true });
        const run = await client.runById(id);
        const states = [(await run.info()).state];
        await run.cancel();
        states.push((await run.wait()).state);
        await run.resume({ retryFailed: true });
        states.push((await run.wait()).state);
        const [held] = await run.listRows({ state: "held" });
        const picture = [...(await run.picture(held.number))];
        await run.decide("done", [held.number]);
        const seen = {
          states, held: held.key, picture, open: (await run.info()).open, files: {},
          results: text(await run.results()),
          runs: (await client.listRuns({ job: name })).map((item) => item.file_name),
          schedule: (await client.updateJob(name, { schedule: null })).schedule,
          zones: [...(await client.listJobs()), await client.getJob(name)].map((j) => j.time_zone),
        };
        for (const file of await run.listFiles()) {
          seen.files[file.name] = text(await run.readFile(file.id));
        }
        await run.delete({ force: true });
        await client.deleteJob(name);
        return seen;""", url=agent.service.url, token=agent.token, files=FILES, rows=ROWS)


@pytest.mark.parametrize("drive", [from_python, from_typescript])
def test_a_job_is_stored_run_decided_and_deleted(request, agent, desktop, drive):
    seen = drive(request, agent)
    assert desktop.read("ledger") == b"a\nb\n"
    assert picture(bytes(seen.pop("picture"))).size == (1280, 800)
    assert seen.pop("results").count("done") >= 2
    assert seen == {
        "states": ["waiting", "cancelled", "needs_attention"], "held": "b", "open": 0,
        "files": {"a.txt": "a\n", "b.txt": "a\nb\n"}, "runs": ["a.csv"], "schedule": None,
        "zones": ["Asia/Tokyo"] * 2,
    }
    assert agent.items("/v1/jobs") == agent.items("/v1/runs") == []
