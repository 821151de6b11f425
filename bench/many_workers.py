"""A simulation: placing and listing in a fleet of 200 workers and 20,000 desktops, beside one of 2
and 200. In each, one worker and its router are real. The other workers and all desktops are rows.
"""

import json
import re
import tempfile
from pathlib import Path

from harness import Caller, Service
from measuring import Figures, Samples
from rig import Fleet, Postgres, Store

DESKTOPS_EACH = 100
REQUESTS = 10
HEARTBEAT = "UPDATE workers SET free_desktops = 10 + random() * 40, lease_until = now() + '1 hour'"
PLACE = "SELECT place_desktop('desktop', NULL, '[]', 0)"


def populate(fleet: Fleet, workers: int) -> Caller:
    """Gives the admin at the real worker's own router. The identity `owner` and the label `run=0`
    each have a page of desktops, spread over the whole fleet."""
    worker = fleet.add_worker("w0")
    entrance = Service(worker.directory)
    entrance.port = int((worker.home / "url").read_text().rsplit(":", 1)[1])
    admin = Caller(entrance, fleet.admin_token)
    admin.post("/v1/identities", name="owner")
    owner = admin.get("/v1/identities/owner")["id"]
    document = json.dumps({f"field_{number}": "a value of usual length" for number in range(24)})
    fleet.sql(f"""
        INSERT INTO workers (name, home_id, capacity, cpu)
            SELECT 'w' || n, n, capacity, cpu FROM workers, generate_series(1, {workers - 1}) AS n;
        INSERT INTO reports SELECT name, 0, '{{"desktop": 1}}' FROM workers ON CONFLICT DO NOTHING;
        INSERT INTO items (id, kind, identity_id, name, worker, created_ms, tags, document)
            SELECT 'dsk_' || n, 'desktop',
                CASE n % {workers} WHEN 0 THEN '{owner}' ELSE 'idn_' || n % {workers} END,
                n, 'w' || n / {DESKTOPS_EACH}, n,
                jsonb_build_array('name=' || n, 'label=run', 'label=run=' || n % {workers}),
                '{document}'
            FROM generate_series(0, {workers * DESKTOPS_EACH - 1}) AS n;
        {HEARTBEAT};
        ANALYZE""")
    return admin


def place_ms(fleet: Fleet) -> float:
    """The router's one query, with its round trip, just after every worker has reported."""
    fleet.sql(HEARTBEAT)
    assert fleet.sql(PLACE)
    server = fleet.postgres
    script = server.directory / "place.sql"
    script.write_text(PLACE)
    done = server.run(server.bin / "pgbench", "-n", "-M", "extended", "-t", "500", "-f", script,
                      server.url(fleet.name))
    return float(re.findall(r"latency average = ([\d.]+)", done.stdout)[0])


def measure(rounds: int) -> Figures:
    samples = Samples()
    with (tempfile.TemporaryDirectory() as directory, Postgres() as postgres, Store() as store,
          Fleet(Path(directory, "few"), postgres, store) as few,
          Fleet(Path(directory, "many"), postgres, store) as many):
        fleets = [(workers, fleet, populate(fleet, workers))
                  for workers, fleet in ((2, few), (200, many))]
        for _ in range(rounds):
            for workers, fleet, admin in fleets:
                samples.add(f"place_{workers}_ms", place_ms(fleet))
                middle = fleet.sql("SELECT position FROM items ORDER BY position LIMIT 1 "
                                   f"OFFSET {workers * DESKTOPS_EACH // 2 - 1}")
                queries = {"all": {"cursor": middle}, "identity": {"identity": "owner"},
                           "label": {"label": "run=0"}}
                for name, query in list(queries.items()) * REQUESTS:
                    with samples.time_ms(f"list_{name}_{workers}_ms"):
                        page = admin.get("/v1/desktops", **query)
                    assert len(page["items"]) == DESKTOPS_EACH
    return samples.values
