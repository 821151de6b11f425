"""The tests of tests/vm, sent through a router: HOTDESK_ROUTED=1 python3 -m pytest tests/vm"""

import contextlib

from harness import FULL
from rig import Fleet, Postgres, Store

# The default run has the first files whole, and the next tests. The full run adds the rest.
QUICK_FILES = {"desktops", "keys", "labels", "snapshots", "url_list"}
QUICK_TESTS = {
    "test_each_routes_limit_holds",
    "test_a_socket_carries_every_byte_both_ways_and_each_half_can_end",
    "test_a_request_arrives_as_it_was_sent_but_for_credentials",
    "test_a_whole_body_arrives_and_a_part_never_passes_for_it",
    "test_a_url_from_botocore_drives_the_desktop",
    "test_a_refusal_says_which_check_failed",
    "test_what_is_not_rfb_is_closed",
}
FULL_FILES = {"admin_role", "archives", "audit", "chunked_bodies", "commit", "erasure", "files",
              "isolation", "key_changes", "limits", "mcp", "ports", "recordings", "requests",
              "retries", "rule_changes", "secrets", "urls", "vnc"}

LEFT_OUT = {
    # A fleet shows an identity's use of disk a few seconds late.
    "test_a_quota_of_disk_pauses_the_writer",
    # These look into one host's home.
    "test_what_cannot_be_recorded_is_not_run",
    "test_each_action_is_kept_with_its_actor_and_the_real_screen",
    "test_after_waits_for_rest_and_idle_time_then_adds_nothing",
    "test_a_desktop_keeps_its_version_whatever_the_image_does",
}


def suits(item):
    name, file = item.originalname, item.path.stem.removeprefix("test_")
    if "service" not in item.fixturenames or item.get_closest_marker("full") or name in LEFT_OUT:
        return False
    return file in QUICK_FILES or name in QUICK_TESTS or (FULL and file in FULL_FILES)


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
