"""read_text, wait_for_text and click_text, on a terminal that reports the cell of each click."""

import base64
import os
import re
import subprocess
from pathlib import Path

import pytest
from harness import HOTDESK, picture, refusal, wait_until
from received_input import stopped

SCREEN = (
    "\033[2J\033[?25l"
    "\033[2;3HCustomer number 004711"
    "\033[4;3HSave\033[4;20HSave as draft\033[4;50HDelete"
    "\033[6;3H\033[7m  Inverted label here  \033[0m"
    "\033[8;3H\033[97;44m  White on blue  \033[0m\033[8;40H\033[30;107m  Black on white  \033[0m"
    "\033[10;3HZoë Müller, Société Générale"
    "\033[12;50HDelete"
    "\033[14;3HWorking"
)


def action(name, text=None, **fields):
    return {"action": name, **({"text": text} if text else {}), **fields}


@pytest.fixture(scope="module")
def terminal(service):
    desktop = service.identity().create(image="desktop")
    desktop.type("tty > tty; stty -icanon -echo; printf '\\033[?9h\\033[?1006h'; cat >> clicks\n")
    desktop.await_file("clicks", "")
    yield desktop
    desktop.delete()


def show(desktop, text):
    desktop.put("shown", text.encode())
    desktop.sh('cat shown > "$(cat tty)"')


@pytest.fixture
def form(terminal):
    show(terminal, SCREEN)
    terminal.sh(": > clicks")
    terminal.act(action("wait_for_text", "Working", timeout_ms=120_000))
    return terminal


def clicked_cells(desktop):
    """Each click's column and row so far. A key marks the end, as input keeps its order."""
    desktop.type("!")
    log = wait_until(lambda: (log := desktop.read("clicks")).endswith(b"!") and log, "the key came")
    return [(int(x), int(y)) for x, y in re.findall(rb"<0;(\d+);(\d+)M", log)]


def result(desktop, *actions, **request):
    return desktop.post("actions", actions=actions, **request)["results"][-1]


def test_text_is_read_in_every_colour_with_its_accents(service, form):
    text = service.cli("desktop", "read", form.id, "--region", "0,0,900,600", text=True).stdout
    for line in ("Customer number 004711", "Inverted label here", "White on blue Black on white",
                 "Zoë Müller, Société Générale"):
        assert line in text.split("\n")


def test_regions_and_boxes_are_in_the_callers_pixels(form):
    (match,) = result(form, action("wait_for_text", "white on blue"))["matches"]
    x0, y0, x1, y1 = match["box"]
    region = [x0 // 2 - 2, y0 // 2 - 2, x1 // 2 + 3, y1 // 2 + 3]
    read = result(form, action("read_text", region=region), size=[640, 400])
    assert read["text"] == "White on blue"
    assert read["words"][0]["box"][:2] == [x0 // 2, y0 // 2]


@pytest.mark.parametrize("label, fields, columns, row", [
    ("Save", {}, range(3, 7), 4),
    ("save as", {}, range(20, 27), 4),
    ("Inverted label", {}, range(5, 19), 6),
    ("Delete", {"occurrence": 2}, range(50, 56), 12),
    ("Working", {"offset": [100, 0]}, range(20, 45), 14),
])
def test_a_click_lands_on_its_label(form, label, fields, columns, row):
    form.act(action("click_text", label, **fields), size=[640, 400])
    ((column, clicked_row),) = clicked_cells(form)
    assert column in columns and clicked_row == row


def test_an_ambiguous_label_lists_its_places_and_clicks_none(form):
    failed = result(form, action("click_text", "Delete"))
    assert failed["error"]["code"] == "ambiguous"
    assert len(failed["matches"]) == 2
    assert all(str(match["box"]) in failed["error"]["message"] for match in failed["matches"])
    assert clicked_cells(form) == []


def test_a_time_out_carries_the_picture_and_the_text(form):
    failed = result(form, action("wait_for_text", "4711", timeout_ms=200))
    assert failed["error"]["code"] == "timeout"
    assert "004711" in failed["text"]
    assert picture(base64.b64decode(failed["frame"]["data"])).size == (1280, 800)


def test_waiting_ends_when_text_appears_or_vanishes(form):
    with form.connect() as socket:
        gone = socket.send(actions=[action("wait_for_text", "Working", vanish=True),
                                    action("wait_for_text", "Finished", timeout_ms=120_000)])
        show(form, "\033[14;3HFinished")
        assert socket.reply(gone)["results"][1]["matches"][0]["text"] == "Finished"


def test_a_wait_can_be_cancelled(form):
    with form.connect() as socket:
        waiting = socket.send(actions=[action("wait_for_text", "Never", timeout_ms=3_600_000)])
        assert socket.ask(cancel=waiting)["cancelled"]
        assert socket.reply(waiting)["error"]["code"] == "cancelled"


def test_nothing_is_read_in_a_private_interval(service, form):
    person = form.seen_by(service.admin).connect("assist", holder="Ann")
    with person, form.connect("view") as watcher:
        waiting = watcher.send(actions=[action("wait_for_text", "Secret", timeout_ms=120_000)])
        assert person.ask(control="take", private=True)["ok"]
        person.act(action("triple_click", "shift", coordinate=[300, 300]))
        for reply in watcher.reply(waiting), watcher.ask(actions=[action("read_text")]):
            assert reply["error"]["code"] == "screen_private"
            assert not {"text", "frame"} & reply["results"][0].keys()
        assert watcher.ask(actions=[action("click_text", "Save")])["error"]["code"] == "forbidden"
        assert person.ask(control="release")["ok"]


def test_languages_are_chosen_and_a_missing_one_names_its_package(form):
    assert "Customer number" in result(form, action("read_text", language="eng"))["text"]
    for language in "chr", "eng+chr":
        failed = result(form, action("read_text", language=language))["error"]
        assert failed["code"] == "unsupported"
        assert "tesseract-ocr-chr" in failed["message"] and "Latin" in failed["message"]
    assert refusal(result, form, action("read_text", language="../eng")).status == 400


def engines(service):
    pid = service.process.pid
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [int(child) for child in children if "hotdesk-ocr" in os.readlink(f"/proc/{child}/exe")]


def test_tesseract_runs_apart_on_one_thread_and_is_replaced_if_it_dies(service, form):
    assert b"tesseract" not in subprocess.check_output(["ldd", HOTDESK])
    assert 1 <= len(engines(service)) <= 2
    for pid in engines(service):
        assert len(os.listdir(f"/proc/{pid}/task")) == 1
        os.kill(pid, 9)
    show(form, "\033[16;3HStill reading")
    form.act(action("wait_for_text", "Still reading", timeout_ms=120_000))


def test_one_identity_cannot_take_both_engines(own_service):
    service = own_service("--pool", "0")
    desktop = service.identity().create(image="desktop")
    read = action("read_text", language="eng")
    desktop.act({**read, "region": [0, 0, 2, 2]})
    (engine,) = engines(service)
    with desktop.connect() as first, desktop.connect("view") as second:
        with stopped(engine):
            stuck = first.send(actions=[read])
            first.ask(ping=1)
            waiting = second.send(actions=[read])
            second.ask(ping=1)
            assert result(desktop.seen_by(service.operator(permissions=["view"])),
                          action("read_text"))["text"]
            assert second.ask(cancel=waiting)["cancelled"]
            assert second.reply(waiting)["error"]["code"] == "cancelled"
        assert first.reply(stuck)["results"][0]["text"]
