"""Recordings: what is stored, who may read it, and what is left after a kill or a limit."""

import base64
import json
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import Caller, picture, refusal, wait_until
from PIL import ImageChops, ImageStat
from rfb_viewer import is_same

RETURN, CONTROL = 0xFF0D, 0xFFE3
REST_TIMEOUT_S = 10
AT_REST = {"quiet_ms": 500, "timeout_ms": 60000}
MOVE = {"action": "mouse_move", "coordinate": [5, 5]}


class Recording:
    def __init__(self, desktop):
        self.service = desktop.caller.service
        self.admin = self.service.admin
        (listed,) = self.admin.items("/v1/recordings", desktop=desktop.id)
        self.id = listed["id"]
        self.path = f"/v1/recordings/{self.id}"

    def show(self):
        return self.admin.get(self.path)

    def steps(self, **query):
        return self.admin.items(f"{self.path}/steps", **query)

    def picture(self, step, when, **query):
        query = {"step": step["index"], "when": when, "format": "png", **query}
        return picture(self.admin.get(f"{self.path}/picture", **query))

    def lines(self):
        exported = self.admin.get(f"{self.path}/export", format="jsonl")
        return [json.loads(line) for line in exported.splitlines()]

    def parts(self):
        return sorted(self.service.directory_of(self.id).iterdir())


def keys(text):
    codes = [RETURN if letter == "\n" else ord(letter) for letter in text]
    return [{"key": code, "down": down} for code in codes for down in (True, False)]


def red_pixels(image):
    return sum(n for n, colour in image.getcolors(1 << 24) if colour == (255, 0, 0))


def paint(colour):
    """A command that gives the terminal this background."""
    return f"printf '\\033]11;{colour}\\007'\n"


def test_each_action_is_kept_with_its_actor_and_the_real_screen(service, agent, desktop):
    recording = Recording(desktop)
    desktop.act(MOVE, observe=AT_REST)
    first = desktop.screenshot()
    desktop.act({"action": "type", "text": "echo Überweisung 4711\n"}, observe=AT_REST)
    second = desktop.screenshot()
    assert not desktop.post("actions", actions=[{"action": "focus_window", "title": "Nil"}])["ok"]

    moved, typed, failed = recording.steps(limit=2)
    assert [step["index"] for step in (moved, typed, failed)] == [0, 1, 2]
    assert typed["action"] == {"action": "type", "text": "echo Überweisung 4711\n"}
    assert (typed["kind"], typed["ok"], typed["pictures"]) == ("action", True, True)
    assert typed["actor"]["name"] == agent.name
    assert typed["screen"] == {"width": 1280, "height": 800}
    assert (failed["ok"], failed["error"]["code"]) == (False, "not_found")
    assert not is_same(first, second)
    assert is_same(recording.picture(typed, "before"), first)
    assert is_same(recording.picture(typed, "after"), second)
    assert is_same(recording.picture(failed, "after"), second)
    assert recording.picture(typed, "after", format="jpeg", size="320,200").size == (320, 200)
    assert recording.steps(q="üBERWEISUNG") == [typed]
    assert recording.steps(q="nowhere") == []

    for wrong in [{}, {"step": "x"}, {"step": 0, "when": "now"}, {"step": 0, "size": "0,9"}]:
        assert refusal(service.admin.get, f"{recording.path}/picture", **wrong).status == 400
    assert refusal(service.admin.get, f"{recording.path}/picture", step=3).status == 404

    stored = [*recording.parts(), *service.home.glob("hotdesk.db*")]
    for signature in [b"rweisung", b"focus_window", b"\x28\xb5\x2f\xfd\xa0", b"\x89PNG"]:
        assert not [path for path in stored if signature in path.read_bytes()]


def test_after_waits_for_rest_and_idle_time_then_adds_nothing(desktop):
    recording = Recording(desktop)
    desktop.type("i=0; while [ $i -lt 3000 ]; do i=$((i+1)); done; " + paint("red"))
    typed_at = time.monotonic()
    after = recording.picture(recording.steps()[-1], "after")
    assert red_pixels(after) or time.monotonic() - typed_at > REST_TIMEOUT_S - 1
    wait_until(lambda: red_pixels(desktop.screenshot()), "the screen is red")

    before = recording.show()["bytes"]
    desktop.sh("for t in /dev/pts/[0-9]*; do printf '\\033]11;blue\\007' > $t; done; sleep 2")
    wait_until(lambda: not red_pixels(desktop.screenshot()), "the screen has changed by itself")
    assert recording.show()["bytes"] == before == sum(p.stat().st_size for p in recording.parts())

    desktop.act(MOVE, {"action": "wait", "duration": 0})
    grown = recording.show()["bytes"]
    desktop.act(*[{"action": "wait", "duration": 0}] * 20)
    assert recording.show()["bytes"] - grown < 20 * 1000


def test_a_persons_input_is_readable_and_a_private_interval_leaves_nothing(service, desktop):
    recording = Recording(desktop)
    with desktop.seen_by(service.operator()).connect("assist", holder="Ada") as person:
        assert person.ask(control="take")["ok"]
        click = [{"pointer": [400, 300], "buttons": mask} for mask in (0, 1, 0)]
        chord = [{"key": CONTROL, "down": True}, *keys("l"), {"key": CONTROL, "down": False}]
        assert person.ask(input=click + chord + keys("echo open\n"))["ok"]
        assert person.ask(control="take", private=True)["ok"]
        assert person.ask(input=keys("echo hunter2\n"))["ok"]
        person.type(paint("red"))
        assert refusal(desktop.screenshot).code == "screen_private"

        def sees_red():
            return red_pixels(picture(person.ask(observe={"format": "png"})["frame"]["data"]))

        wait_until(sees_red, "the screen is red")
        assert recording.steps()[-1]["kind"] == "private"
        person.type(paint("white") + "clear\n")
        wait_until(lambda: not sees_red(), "the screen is white")
        assert person.ask(control="release")["ok"]
    desktop.act(MOVE)

    lines = recording.lines()
    assert [(line["kind"], line["action"], line["pictures"]) for line in lines] == [
        ("control", None, True),
        ("input", {"action": "left_click", "coordinate": [400, 300]}, True),
        ("input", {"action": "key", "text": "ctrl+l"}, True),
        ("input", {"action": "type", "text": "echo open\n"}, True),
        ("private", None, False),
        ("control", None, False),
        ("action", MOVE, True),
    ]
    assert lines[3]["actor"]["holder"] == lines[4]["details"]["holder"] == "Ada"
    pictures = [line[when] for line in lines for when in ("before", "after") if line[when]]
    assert len(pictures) == 10
    assert not any(red_pixels(picture(base64.b64decode(each["data"]))) for each in pictures)
    assert recording.steps(q="hunter") == []
    assert refusal(recording.picture, lines[4], "after").status == 404


def test_reading_needs_the_permission_and_a_recording_outlives_its_desktop(
    service, agent, desktop, tmp_path
):
    recording = Recording(desktop)
    desktop.type("echo kept\n")
    desktop.restore(desktop.snapshot(durable=False))
    desktop.delete()

    key = service.admin.post(f"/v1/identities/{agent.name}/keys", permissions=["recordings"])
    reader = Caller(service, key["token"])
    stranger = service.identity(permissions=["view", "recordings"])
    for tail in ["", "/steps", "/picture?step=0", "/export?format=jsonl"]:
        assert reader.raw("GET", recording.path + tail)[0] == 200
        assert refusal(agent.get, recording.path + tail).status == 403
        assert refusal(stranger.get, recording.path + tail).status == 404
    assert refusal(agent.get, "/v1/recordings").status == 403
    assert stranger.items("/v1/recordings", desktop=desktop.id) == []
    (listed,) = reader.items("/v1/recordings")
    assert (listed["identity"], listed["name"]) == (agent.name, "default")
    assert listed["ended_at"] > listed["started_at"]
    assert [step["kind"] for step in recording.steps()] == ["action", "restored"]

    assert recording.id.encode() in service.cli("recording", "list").stdout
    assert desktop.id.encode() in service.cli("recording", "show", recording.id).stdout
    table = service.cli("recording", "steps", recording.id, "--search", "KEPT").stdout.decode()
    assert len(table.splitlines()) == 2 and agent.name in table
    service.cli("recording", "export", recording.id, tmp_path / "steps.jsonl")
    assert len((tmp_path / "steps.jsonl").read_text().splitlines()) == 2

    directory = service.directory_of(recording.id)
    assert refusal(reader.delete, recording.path).status == 403
    service.cli("recording", "delete", recording.id)
    assert refusal(reader.get, recording.path).status == 404
    assert not directory.exists()


def test_a_deleted_recording_gives_way_to_a_new_one(service, desktop):
    deleted = Recording(desktop)
    desktop.type("old")
    service.admin.delete(deleted.path)
    desktop.type("new")
    assert [step["action"]["text"] for step in Recording(desktop).steps()] == ["new"]
    assert not list(service.home.glob(f"identities/*/recordings/{deleted.id}"))


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")
def test_a_video_shows_every_size_of_screen(service, desktop, tmp_path):
    recording = Recording(desktop)
    desktop.type(paint("red"))
    wait_until(lambda: red_pixels(desktop.screenshot()), "the screen is red")
    desktop.act(MOVE)
    desktop.caller.call("PATCH", desktop.path, {"screen": {"width": 800, "height": 600}})
    desktop.act(MOVE, observe=AT_REST)
    video = tmp_path / "video.mp4"
    service.cli("recording", "export", recording.id, video)

    probe = ["ffprobe", "-v", "error", "-show_streams", "-of", "json", video]
    (stream,) = json.loads(subprocess.check_output(probe))["streams"]
    assert (stream["codec_name"], stream["width"], stream["height"]) == ("h264", 1280, 800)
    subprocess.run(["ffmpeg", "-v", "error", "-i", video, tmp_path / "%02d.png"], check=True)
    frames = [picture(path.read_bytes()) for path in sorted(tmp_path.glob("*.png"))]
    steps = recording.steps()
    assert len(steps) < len(frames) <= 2 * len(steps)
    for frame, expected in [
        (frames[1], recording.picture(steps[0], "after")),
        (frames[-1].crop((240, 100, 1040, 700)), recording.picture(steps[-1], "after")),
    ]:
        assert frame.size == expected.size
        assert max(ImageStat.Stat(ImageChops.difference(frame, expected)).mean) < 5


def test_a_kill_loses_only_a_torn_tail_and_damage_is_reported(own_service, tmp_path):
    service = own_service("--pool", "0")
    desktop = service.identity().create(image="desktop")
    recording = Recording(desktop)
    desktop.type("echo one\n")
    desktop.type("echo two\n")
    steps = recording.steps()
    shown = recording.picture(steps[0], "after")
    recording.picture(steps[1], "after")
    service.kill()
    (part,) = recording.parts()
    part.write_bytes(part.read_bytes()[:-7])

    service.start()
    desktop.type("echo three\n")
    actions = recording.steps(q="echo")
    assert actions[:2] == steps and actions[2]["action"]["text"] == "echo three\n"
    assert is_same(recording.picture(steps[0], "after"), shown)
    assert refusal(recording.picture, steps[1], "after").status == 404

    content = bytearray(part.read_bytes())
    content[60] ^= 1
    part.write_bytes(content)
    damage = refusal(recording.steps)
    assert damage.code == "damaged" and "steps from 2 on" in damage.message
    assert recording.steps(cursor=2, q="echo") == actions[2:]

    def export(name):
        service.cli("recording", "export", recording.id, tmp_path / name, "--skip-damaged")
        return tmp_path / name

    assert refusal(service.admin.get, f"{recording.path}/export", format="jsonl").code == "damaged"
    gap, *rest = map(json.loads, export("steps.jsonl").read_text().splitlines())
    assert (gap["kind"], gap["details"]) == ("damaged", {"steps": 2})
    assert rest[-1]["action"] == actions[2]["action"] and rest[-1]["after"]
    first = subprocess.check_output(["ffmpeg", "-v", "error", "-i", export("video.mp4"),
                                     "-frames:v", "1", "-c:v", "png", "-f", "image2", "-"])
    red, green, _ = picture(first).getpixel((9, 9))
    assert red > 120 > green
    content[60] ^= 1
    content[2000] ^= 1  # in the first picture, on which the others of its part build
    part.write_bytes(content)
    lines = [json.loads(line) for line in export("pictures.jsonl").read_text().splitlines()]
    assert (lines[0]["action"], lines[0]["before"], lines[0]["damaged"]) == (
        steps[0]["action"], None, True)
    assert "damaged" not in lines[-1]

    service.stop()
    service.options += ("--no-recording",)
    service.env["PATH"] = str(tmp_path)
    service.start()
    desktop.type("echo four\n")
    assert recording.steps(cursor=2, q="echo") == actions[2:]
    assert recording.picture(actions[2], "after").size == (1280, 800)
    assert "install it" in refusal(service.admin.get, f"{recording.path}/export").message


def test_many_pictures_asked_for_at_once_are_made_in_turn(service, desktop):
    """Each that is being made has a thread, and up to 64 MiB."""
    desktop.act(MOVE)
    recording = Recording(desktop)
    (step,) = recording.steps()
    threads = f"/proc/{service.process.pid}/task"
    most = before = len(os.listdir(threads))
    with ThreadPoolExecutor(24) as pool:
        asked = [pool.submit(recording.admin.raw, "GET", f"{recording.path}/picture",
                             step=step["index"], when="before", size="2048,2048")
                 for _ in range(24)]
        while not all(answer.done() for answer in asked):
            most = max(most, len(os.listdir(threads)))
            time.sleep(0.005)
    assert {answer.result()[0] for answer in asked} == {200}
    assert most - before < 8


def test_one_identity_cannot_take_every_export(own_service, tmp_path):
    started, gate, ffmpeg = tmp_path / "started", tmp_path / "gate", tmp_path / "ffmpeg"
    ffmpeg.write_text(f"#!/bin/sh\necho >> {started}\nuntil [ -e {gate} ]; do sleep 0.1; done\n")
    ffmpeg.chmod(0o755)
    started.touch()
    service = own_service("--pool", "0", env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    owner = service.identity(permissions=["view", "act", "recordings"])
    desktop = owner.create(image="desktop")
    desktop.act(MOVE)
    recording = Recording(desktop)
    path = f"{recording.path}/export"
    with ThreadPoolExecutor() as pool:
        try:
            held = [pool.submit(owner.raw, "GET", path) for _ in range(2)]
            wait_until(lambda: started.read_text() == "\n\n", "both have begun")
            refused = refusal(owner.get, path, format="jsonl")
            assert refused.status == 429 and "the identity has 2 exports" in refused.message
            assert len(recording.lines()) == 1
        finally:
            gate.touch()
    assert [export.result()[0] for export in held] == [200, 200]
    assert owner.raw("GET", path, format="jsonl")[0] == 200


def test_old_parts_go_and_the_rest_still_plays(own_service):
    limit = 256 * 1024
    service = own_service("--pool", "0", "--recording-limit", str(limit))
    desktop = service.identity().create(image="desktop")
    recording = Recording(desktop)

    def has_dropped_a_part():
        desktop.act({"action": "type", "text": "head -c 2000 /dev/urandom | base64\n"}, observe={})
        return recording.steps(limit=1)[0]["index"] > 0

    wait_until(has_dropped_a_part, "the limit is reached")
    desktop.act(MOVE, observe=AT_REST)
    lines = recording.lines()
    assert all(line["before"] and line["after"] for line in lines)
    assert is_same(recording.picture(lines[-1], "after"), desktop.screenshot())
    assert sum(part.stat().st_size for part in recording.parts()[:-1]) <= limit
    assert refusal(recording.picture, {"index": 0}, "before").status == 404

    def restart(*options):
        service.stop()
        service.options = ("--pool", "0", *options)
        service.start()

    restart("--disk-reserve", "1000T")
    desktop.act(MOVE)
    assert recording.show()["lost_steps"] == 1
    assert "--disk-reserve" in service.log.read_text()

    restart("--recording-retention", "2")
    desktop.act(MOVE)
    wait_until(lambda: not recording.show()["steps"], "every step has expired")
    assert recording.parts() == []
    desktop.delete()
    wait_until(lambda: not service.admin.items("/v1/recordings"), "the recording is gone")
