"""The tests of tests/vm, sent through a router: HOTDESK_ROUTED=1 python3 -m pytest tests/vm"""

import contextlib

from harness import FULL
from rig import Fleet, Postgres, Store

# The default run has only these, and the full run has the whole of their files.
QUICK = {
    "test_chunked_bodies": ["test_each_routes_limit_holds"],
    "test_files": [],
    "test_mcp": [],
    "test_ports": ["test_a_socket_carries_every_byte_both_ways_and_each_half_can_end",
                   "test_a_request_arrives_as_it_was_sent_but_for_credentials",
                   "test_a_whole_body_arrives_and_a_part_never_passes_for_it"],
    "test_requests": [],
    "test_urls": ["test_a_url_from_botocore_drives_the_desktop",
                  "test_a_refusal_says_which_check_failed"],
    "test_vnc": ["test_what_is_not_rfb_is_closed"],
}


def suits(item):
    quick = QUICK.get(item.path.stem)
    if quick is None or "service" not in item.fixturenames or item.get_closest_marker("full"):
        return False
    return FULL or item.originalname in quick


class RoutedService:
    """Its address is the router's, and its home and process are those of the desktops' worker."""

    def __init__(self, router, worker):
        self.router, self.worker = router, worker

    def __getattr__(self, name):
        is_public = name in ("url", "port", "admin", "identity", "operator", "cli")
        return getattr(self.router if is_public else self.worker, name)


@contextlib.contextmanager
def service(directory):
    """The second worker has no room for desktops, and takes its share of the other requests."""
    with Postgres("--fsync=off") as postgres, Store() as store:
        with Fleet(directory / "fleet", postgres, store) as fleet:
            worker = fleet.add_worker("one")
            (worker.home / "admin.token").write_text(fleet.admin_token)  # for commands
            fleet.add_worker("two", "--memory-limit", "1")
            yield RoutedService(fleet.add_router(), worker)
