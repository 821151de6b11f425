"""The speed that Hotdesk aims at, and how a run stands to it."""

from typing import NamedTuple

# For each group and measure: its "median", "p95" and number of "samples".
Results = dict[str, dict[str, dict[str, float]]]


class Goal(NamedTuple):
    """The baseline's median divided by ours should be at least `ratio`."""

    name: str
    group: str
    ours: str
    baseline: str | float  # a measure, or a fixed allowance
    ratio: float


class Outcome(NamedTuple):
    name: str
    ours: float
    baseline: float
    ratio: float
    wanted: float
    met: bool


GOALS = [
    Goal("screenshot, to a bare JPEG encode", "pictures", "screenshot_jpeg_ms", "bare_jpeg_ms",
         1 / 1.5),
    Goal("JPEG screenshot, to screendump", "pictures", "screenshot_jpeg_ms", "screendump_png_ms",
         10),
    Goal("PNG screenshot, to screendump", "pictures", "screenshot_png_ms", "screendump_png_ms", 4),
    Goal("key to pixels, to QEMU's VNC", "pictures", "key_to_pixels_ms", "vnc_key_to_pixels_ms", 2),
    Goal("click to picture, to xdotool and scrot", "acting", "click_to_settled_ms",
         "xdotool_scrot_ms", 4),
    Goal("typing, to xdotool", "acting", "type_2000_ms", "xdotool_type_ms", 3),
    Goal("a dialog's elements, to OCR of it", "elements", "read_elements_ms", "read_text_ms", 5),
    Goal("snapshot's reply, to savevm", "snapshots", "snapshot_ms", "savevm_ms", 25),
    Goal("snapshot's size, to savevm's", "snapshots", "snapshot_mib", "savevm_mib", 15),
    Goal("first restore to a picture, to loadvm", "snapshots", "restore_to_picture_ms", "loadvm_ms",
         10),
    Goal("the same to an earlier snapshot", "snapshots", "restore_earlier_to_picture_ms",
         "loadvm_ms", 10),
    Goal("create from the pool, to loadvm", "snapshots", "create_ms", "loadvm_ms", 20),
    Goal("idle clone's memory, to a booted VM's", "snapshots", "idle_clone_mib", "booted_mib", 10),
    Goal("heavy guest's snapshot, to an idle one's", "heavy", "snapshot_ms", "idle_snapshot_ms",
         1 / 1.5),
    Goal("heavy guest's snapshot, to savevm", "heavy", "snapshot_ms", "savevm_ms", 60),
    Goal("heavy guest's first restore, to loadvm", "heavy", "restore_to_picture_ms", "loadvm_ms",
         20),
    Goal("the same to an earlier heavy snapshot", "heavy", "restore_earlier_to_picture_ms",
         "loadvm_ms", 20),
    Goal("imported guest's snapshot, to savevm", "imported", "snapshot_ms", "savevm_ms", 50),
    Goal("guest's work, tracked to untracked", "tracking", "tracked_work_ms", "untracked_work_ms",
         1 / 1.05),
    Goal("service with 30 idle, to 1 % of a core", "idle", "service_cpu_percent", 1.0, 1),
    Goal("service for each idle one, to 10 MB", "idle", "service_mb_each", 10.0, 1),
    Goal("20 viewers of a scroll, to one", "viewers", "scroll_cpu_many", "scroll_cpu_one", 1 / 2),
    Goal("20 viewers of a count, to one", "viewers", "counter_cpu_many", "counter_cpu_one", 1 / 2),
    Goal("download, to QEMU's user network", "network", "download_64_mib_ms",
         "user_download_64_mib_ms", 0.8),
    Goal("upload, to QEMU's user network", "network", "upload_64_mib_ms", "user_upload_64_mib_ms",
         0.8),
    Goal("file in, to the guest's curl", "guest_access", "put_ms", "curl_in_ms", 1 / 2),
    Goal("file out, to the guest's curl", "guest_access", "get_ms", "curl_out_ms", 1 / 2),
    Goal("exec of true, to the release", "guest_access", "exec_ms", "released_exec_ms", 3),
    Goal("recorded action, to one that is not", "recording", "with_ms", "without_ms", 1 / 1.1),
    Goal("a key through a router, to direct", "routing", "routed_key_ms", "direct_key_ms",
         1 / 1.15),
    Goal("a create through a router, to direct", "routing", "routed_create_ms", "direct_create_ms",
         1 / 1.5),
    # Ten times the job should cost each item no more. The allowance is for noise.
    *(Goal(f"tenfold: {name}", "scale", f"{name}_large", f"{name}_small", 1 / 1.5) for name in (
        "snapshot_ms", "snapshot_page_ms", "start_ms_per_1000", "audit_entry_us",
        "audit_page_desktop_ms", "audit_verify_us", "connect_ms", "socket_kib", "put_ms_per_mb",
        "get_ms_per_mb",
    )),
    Goal("beside a stalled client and guest", "scale", "key_ms_beside_stalled", "key_ms", 1 / 1.5),
    Goal("placing among 200 simulated workers, to 2", "many_workers", "place_200_ms", "place_2_ms",
         1 / 2),
    Goal("listing of 20,000 simulated desktops, to 200", "many_workers", "list_all_200_ms",
         "list_all_2_ms", 1 / 2),
    Goal("bytes of a second fork to another worker, to the first's", "spill", "second_fork_mib",
         "first_fork_mib", 10),
]


def judge(results: Results) -> list[Outcome]:
    outcomes = []
    for goal in GOALS:
        if figures := results.get(goal.group):
            ours, baseline = figures[goal.ours]["median"], goal.baseline
            if isinstance(baseline, str):
                baseline = figures[baseline]["median"]
            ratio = baseline / ours
            outcomes.append(
                Outcome(goal.name, ours, baseline, ratio, goal.ratio, ratio >= goal.ratio))
    return outcomes
