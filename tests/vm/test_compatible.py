"""Imported disks on the compatible hardware, in a guest that has nothing of ours."""

import base64
import datetime
import json
import os
import random
import shutil
import signal
import struct
import subprocess
import zlib
import zoneinfo

import pytest
from capture_trial import assert_tracked, hold_against_qemu
from foreign_disk import DISK_BYTES, RESEEDS, Foreign, make_disk, run
from harness import HOTDESK, Service, count, picture, refusal, wait_until
from test_killed_service import begin_upload

ASCII = "".join(map(chr, range(32, 127)))
ZONE = "Asia/Kathmandu"


def import_command(images, name, path, *options):
    return [HOTDESK, "image", "import", name, path, "--images", images, "--memory-mib", "512",
            "--cpus", "1", "--quiet-for", "2", "--time-zone", ZONE, "--json", *options]


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    """Each is named after the firmware that its disk is made for. Nothing else tells it which."""
    directory = tmp_path_factory.mktemp("foreign")
    imports = []
    for firmware, kind in [("bios", "vmdk"), ("uefi", "vhdx")]:
        raw, disk = make_disk(directory / "raw", firmware), directory / f"{firmware}.{kind}"
        run("qemu-img", "convert", "-O", kind, raw, disk)
        disk.chmod(0o600)
        imports.append(json.loads(run(*import_command(directory / "images", firmware, disk))))
    assert [image["firmware"] for image in imports] == ["bios", "uefi"]
    yield directory / "images"
    shutil.rmtree(directory)


@pytest.fixture(scope="module", params=["qemu", pytest.param("libvirt", marks=pytest.mark.full)])
def service(request, images):
    options = ("--pool", "1", "--images", images, "--launcher", request.param)
    with Service(images.parent / request.param, *options) as started:
        yield started


def open_guest(agent, images, firmware):
    guest = Foreign(agent.create(image=firmware), images)
    guest.await_boots(1)
    return guest


@pytest.fixture(params=["bios", "uefi"])
def guest(request, agent, images):
    return open_guest(agent, images, request.param)


@pytest.fixture
def bios(agent, images):
    return open_guest(agent, images, "bios")


def fingerprint(image):
    return image.size, zlib.crc32(image.tobytes())


def still_picture(desktop):
    return fingerprint(desktop.screenshot(settle="true"))


def test_the_first_picture_is_the_one_that_was_saved(guest, images):
    shown = guest.desktop.show()
    (saved,) = images.glob(f"{shown['image']}/*/template-*/screen.png")
    size = {"bios": (720, 400), "uefi": (1280, 800)}[shown["image"]]
    assert (shown["screen"]["width"], shown["screen"]["height"]) == size
    first = guest.desktop.screenshot()
    assert first.getbbox() and fingerprint(first) == fingerprint(picture(saved.read_bytes()))


@pytest.mark.full
def test_the_guest_finds_plain_hardware_and_a_local_clock(bios):
    assert bios.sh("cat /sys/block/sda/size") == str(DISK_BYTES // 512)
    assert bios.sh("cat /sys/bus/scsi/devices/*/model|grep -c DVD") == "3"
    assert bios.sh("grep -c 16550A /proc/tty/driver/serial") == "3"
    lease = bios.sh("load network;ip link set eth0 up;udhcpc -qnt9 -s true")
    assert "lease of 10.0.2.15 obtained" in lease
    clock = datetime.datetime.fromisoformat(bios.sh("cat /sys/class/rtc/*/since*|xargs -I_ "
                                                    "date -d@_ +%FT%T"))
    now = datetime.datetime.now(zoneinfo.ZoneInfo(ZONE)).replace(tzinfo=None)
    assert abs(now - clock) < datetime.timedelta(minutes=3)


@pytest.mark.full
def test_a_busy_guest_gets_every_character(bios):
    bios.sh("(while :;do :;done&)")
    for number in range(4):
        text = "x" + "".join(random.Random(number).sample(ASCII, len(ASCII)))
        assert bios.say(text) == [text]


def test_clicks_arrive_whole_and_where_they_were_aimed(bios):
    bios.desktop.act({"action": "double_click", "coordinate": [700, 10]},
                     {"action": "left_click_drag", "start_coordinate": [0, 0],
                      "coordinate": [719, 399]},
                     {"action": "scroll", "scroll_direction": "down", "scroll_amount": 3})
    place, buttons, notches = [0, 0], [], 0
    for _, kind, code, value in struct.iter_unpack(
            "16sHHi", base64.b64decode(bios.sh("base64 /pointer"))):
        if kind == 3:
            place[code] = value * (720, 400)[code] // 32768
        elif kind == 1:
            buttons.append((value, *place))
        elif (kind, code) == (2, 8):
            notches += value
    assert buttons == [(1, 700, 10), (0, 700, 10)] * 2 + [(1, 0, 0), (0, 719, 399)]
    assert notches == -3


def test_a_change_of_mode_is_followed(bios):
    with bios.desktop.connect("view") as socket:
        bios.sh("load graphics")
        assert socket.event("resized", screen={"width": 1280, "height": 800})
    bios.sh(r"printf '\e[41m\e[2J'>/dev/tty1")
    wait_until(lambda: bios.desktop.screenshot().getpixel((1200, 700)) == (170, 0, 0), "it is red")


def test_memory_screen_and_disk_come_back_together(guest, agent, images):
    reseeds = int(guest.sh(f"v=1;{RESEEDS}"))
    before, journal = still_picture(guest.desktop), guest.journal()
    snapshot = guest.desktop.snapshot()
    assert snapshot["method"] == "private_pages"
    assert_tracked(guest.desktop)
    guest.sh("v=2")
    assert still_picture(guest.desktop) != before
    guest.desktop.restore(snapshot)
    for each in [guest, Foreign(agent.fork(snapshot)[0], images)]:
        assert fingerprint(each.desktop.screenshot()) == before
        assert each.journal() == journal
        assert each.sh(f"echo $v;v=3;{RESEEDS}").split() == ["1", str(reseeds + 1)]
    guest.desktop.post("suspend")
    assert guest.sh("echo $v") == "3"


@pytest.mark.parametrize("firmware", [pytest.param("bios", marks=pytest.mark.full), "uefi"])
def test_video_and_flash_memory_agree_with_migration(images, tmp_path, firmware):
    hold_against_qemu(images, firmware, tmp_path, "auto", count(1, 6))


@pytest.mark.full
def test_uefi_variables_go_with_the_snapshot_and_outlast_a_boot(agent, images):
    guest = open_guest(agent, images, "uefi")
    guest.sh("variable Kept")
    snapshot = guest.desktop.snapshot()
    assert guest.sh("variable Lost;variables").split() == ["Kept", "Lost"]
    guest.desktop.restore(snapshot)
    guest.sh("variable Late")
    guest.desktop.post("reboot")
    guest.await_boots(2)
    assert guest.journal()[-2:] == ["shut down", "booted"]
    assert guest.sh("variables").split() == ["Kept", "Late"]


@pytest.mark.full
def test_it_reboots_by_itself_and_outlives_the_service(guest, service):
    guest.desktop.type("!reboot -f\n")
    guest.await_boots(2)
    service.kill()
    service.start()
    snapshot = guest.desktop.snapshot()
    assert guest.say("after") == ["after"]
    guest.desktop.restore(snapshot, discard_memory=True)
    guest.await_boots(3)
    assert "after" not in guest.journal()


@pytest.mark.full
def test_an_archive_takes_the_firmware_to_another_home(agent, service, images, own_service):
    guest = open_guest(agent, images, "uefi")
    guest.sh("v=1")
    archive = service.admin.get(f"/v1/snapshots/{guest.desktop.snapshot()['id']}/archive")
    store = service.directory / "other-images"
    other = own_service("--pool", "0", "--images", store)
    owner = other.identity()
    snapshot = other.admin.call("POST", "/v1/snapshots/import", archive, identity=owner.name)
    assert Foreign(owner.fork(snapshot)[0], store).sh("echo $v") == "1"


def test_what_needs_an_agent_says_so_until_the_stock_one_runs(bios):
    desktop = bios.desktop
    for refused in [refusal(desktop.exec, "true"), refusal(desktop.read, "/init"),
                    refusal(desktop.put, "/tmp/a", b"a")]:
        assert refused.code == "guest_unavailable" and "qemu-guest-agent" in refused.message
    assert "hotdesk-guest" in refusal(desktop.caller.get, f"{desktop.path}/clipboard").message
    assert refusal(desktop.type, "é").code == "untypable_text"
    assert desktop.created["capabilities"] == desktop.show()["capabilities"] == []
    assert desktop.show()["os"] is None and "will not help" in refused.message

    bios.sh("start_agent")
    wait_until(lambda: desktop.caller.raw("GET", f"{desktop.path}/files", path="/init")[0] == 200,
               "the agent answers")
    result = desktop.exec("sh", "-c", "echo 123456; echo no >&2; exit 3", max_output_bytes=4)
    assert result == {"exit_code": 3, "stdout": "1234", "stderr": "no\n", "timed_out": False,
                      "truncated": True}
    assert desktop.exec("sleep", "999", timeout_ms=200)["timed_out"]
    assert "sleep 999" not in desktop.sh("ps")
    desktop.put("/tmp/März", b"one\0two")
    desktop.restore(desktop.snapshot())
    assert desktop.read("/tmp/März") == b"one\0two"
    assert (desktop.show()["capabilities"], desktop.show()["os"]) == (["exec", "files"], "linux")
    assert desktop.post("exec", command="echo a | wc -l")["stdout"] == "1\n"
    assert [refusal(desktop.read, path).code for path in ("/none", "/init/x")] == [
        "not_found", "guest_refused"]
    assert refusal(desktop.post, "processes", argv=["true"]).code == "unsupported"

    bios.sh("killall qemu-ga;sleep 1;/qemu-ga -d -p /dev/vport0p1 -t /tmp -f /tmp/p -b guest-exec")
    wait_until(lambda: desktop.show()["capabilities"] == ["files"], "the agent has said so")
    assert refusal(desktop.exec, "true").code == "guest_refused"
    assert desktop.post("suspend")["capabilities"] == ["files"]


def test_a_killed_service_leaves_nothing_down_or_open(bios, service):
    desktop = bios.desktop
    bios.sh("start_agent")
    wait_until(lambda: "files" in desktop.show()["capabilities"], "the agent answers")
    desktop.type("!note_presses\n")
    with begin_upload(desktop, "/tmp/upload"), desktop.connect() as socket:
        wait_until(lambda: "/tmp/upload" in desktop.sh("ls -l /proc/$PPID/fd"), "it is open")
        socket.send(actions=[{"action": "left_mouse_down"},
                             {"action": "hold_key", "text": "ctrl", "duration": 100}])
        wait_until(lambda: bios.journal()[-1] == "down: 29 272", "both are down")
        service.kill()
    try:
        wait_until(lambda: bios.journal()[-1] == "down:", "both are up", timeout=30)
    finally:
        service.start()
    assert "/tmp/upload" not in desktop.sh("ls -l /proc/$PPID/fd")


def test_the_same_import_again_changes_nothing(images):
    before = (images / "bios/current").read_text()
    done = subprocess.run(import_command(images, "bios", images.parent / "bios.vmdk"),
                          capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["version"] == before.strip() and "Booting" not in done.stderr


def test_an_interrupted_import_leaves_no_image_and_no_process(images):
    command = import_command(images, "cut", images.parent / "bios.vmdk", "--quiet-for", "999")
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        children = f"/proc/{process.pid}/task/{process.pid}/children"
        wait_until(lambda: list(images.glob(".build/work/import/image/*/mch_*/qmp")), "it boots")
        pids = wait_until(lambda: open(children).read().split(), "QEMU runs")
        process.send_signal(signal.SIGINT)
    wait_until(lambda: not any(os.path.exists(f"/proc/{pid}/fd/2") for pid in pids), "QEMU is gone")
    assert not (images / "cut").exists()
    run(*import_command(images, "bios", images.parent / "bios.vmdk"))
    assert not list(images.glob(".build/work/*"))
