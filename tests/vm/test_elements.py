"""Elements and `open` in a real guest's text editor, judged by the files that it writes.
tests/guest/test_guest_elements.py has the other toolkits."""

import json

import pytest
from harness import picture, refusal, wait_until
from received_input import action

TEXT = "Müller 請求書"


@pytest.fixture(scope="module")
def opened(service):
    desktop = service.identity().create(image="desktop")
    desktop.put("note.txt", b"old")
    window = result(desktop, "open", target="~/note.txt", timeout_ms=120_000)["window"]
    assert (window["title"], window["class"]) == ("note.txt", "L3afpad")
    result(desktop, "wait_for_element", role="menuitem", name="File", timeout_ms=120_000)
    yield desktop, desktop.snapshot()
    desktop.delete()


@pytest.fixture
def editor(opened):
    desktop, snapshot = opened
    yield desktop
    desktop.restore(snapshot)


def result(desktop, kind, **fields):
    return desktop.post("actions", actions=[{"action": kind, **fields}])["results"][0]


def failure(desktop, kind, **fields):
    error = result(desktop, kind, **fields)["error"]
    return f"{error['code']}: {error['message']}"


def click(name, **fields):
    return {"action": "click_element", "name": name, **fields}


def test_a_dialog_is_filled_in_by_selectors(service, editor):
    service.admin.call("PUT", f"/v1/identities/{editor.caller.name}/secrets/word",
                       {"value": "Müller"})
    editor.act(action("type", text=TEXT, element={"role": "textbox"}, clear=True),
               action("key", text="ctrl+Home"), click("Search"), click("replace"),
               action("wait_for_element", role="dialog", name="Replace"))

    assert "a dialog blocks" in failure(editor, "click_element", name="File", timeout_ms=0)
    several = result(editor, "type", text="x", element={"role": "textbox"})
    assert several["error"]["code"] == "ambiguous" and several["typed"] == 0
    wanted, replacement = several["elements"]
    assert (wanted["label"], replacement["label"]) == ("Find what:", "Replace with:")
    assert 'similar are: checkbox "Match case"' in failure(
        editor, "click_element", name="Match", timeout_ms=0)
    assert "no field" in failure(editor, "type", text="x", element={"name": "Cancel"}, timeout_ms=0)
    assert "is disabled" in failure(editor, "click_element", role="button", name="Find and Replace",
                                    timeout_ms=0)

    reply = editor.act({"action": "type_secret", "name": "word", "element": {"label": "Find what"}},
                       action("type", text="Meier", element={"id": replacement["id"]}),
                       click("Replace all at once"), observe={"elements": True})
    shown = {(e["role"], e["name"]): e for e in reply["elements"]}
    assert shown["textbox", "Replace with:"]["value"] == "Meier"
    assert shown["textbox", "Replace with:"]["parent"] == shown["dialog", "Replace"]["id"]
    assert "checked" in shown["checkbox", "Replace all at once"]["states"]

    editor.act(click("Find and Replace"), click("OK"),
               action("wait_for_element", role="dialog", vanish=True))
    assert failure(editor, "click_element", id=replacement["id"]).startswith("not_found")
    editor.act(click("File"), click("Save"))
    editor.await_file("note.txt", "Meier 請求書")


def test_marks_and_boxes_follow_the_size(editor):
    look = {"format": "png", "cursor": False}
    plain = picture(editor.act(observe=look, size=[640, 400])["frame"]["data"])
    marked = editor.act(observe={**look, "marks": True}, size=[640, 400])
    (small,) = [e for e in marked["elements"] if e["name"] == "File"]
    (large,) = result(editor, "read_elements", id=small["id"])["elements"]

    assert all(abs(2 * a - b) <= 2 for a, b in zip(small["box"], large["box"]))
    drawn = picture(marked["frame"]["data"])
    assert drawn.crop(small["box"]).tobytes() != plain.crop(small["box"]).tobytes()
    assert drawn.crop((0, 380, 640, 400)).tobytes() == plain.crop((0, 380, 640, 400)).tobytes()
    assert picture(editor.act(observe=look, size=[640, 400])["frame"]["data"]) == plain
    inside = result(editor, "read_elements", region=large["box"])["elements"]
    assert [e["name"] for e in inside if e["role"] == "menuitem"] == ["File"]


@pytest.mark.full
def test_a_covered_element_is_not_clicked(editor):
    opened = result(editor, "open", target="xterm -T cover -geometry 210x58+0+0 -e cat")
    assert opened["window"]["title"] == "cover"
    assert [e["name"] for e in result(editor, "read_elements")["elements"]] == ["cover"]
    assert "another window covers" in failure(editor, "click_element", name="File", window="note",
                                              timeout_ms=0)


@pytest.mark.full
def test_a_hung_program_gives_a_partial_list_and_holds_up_no_key(editor):
    editor.sh("pkill -STOP -x l3afpad")
    editor.act(action("focus_window", title="user@"))
    with editor.connect("view") as watcher, editor.connect() as socket:
        reading = watcher.send(
            actions=[action("wait_for_element", name="File", timeout_ms=600_000)])
        socket.type("echo alive >typed\n")
        editor.await_file("typed", "alive\n")
        assert watcher.ask(cancel=reading)["cancelled"]

    partial = result(editor, "read_elements")
    assert partial["truncated"] and "note.txt" in [e["name"] for e in partial["elements"]]
    assert "Not all was read" in failure(editor, "wait_for_element", name="File", vanish=True,
                                         timeout_ms=0)
    editor.sh("pkill -CONT -x l3afpad")
    wait_until(lambda: not result(editor, "read_elements")["truncated"], "the editor answers")


def test_nothing_is_read_in_a_private_interval(service, editor):
    person = editor.seen_by(service.admin).connect("assist", holder="Ann")
    with person, editor.connect("view") as watcher:
        waiting = watcher.send(
            actions=[action("wait_for_element", name="Paste", timeout_ms=120_000)])
        assert person.ask(control="take", private=True)["ok"]
        person.act(click("Edit"))
        for reply in (watcher.reply(waiting), watcher.ask(actions=[action("read_elements")]),
                      watcher.ask(observe={"elements": True})):
            assert reply["error"]["code"] == "screen_private" and '"role"' not in json.dumps(reply)
        assert person.ask(control="release")["ok"]


def test_what_cannot_be_opened_says_why(service, editor):
    assert "no file or program" in failure(editor, "open", target="~/missing.txt")
    assert "no installed program opens http" in failure(editor, "open", target="http://localhost/")
    assert "showed no window" in failure(editor, "open", target="true", timeout_ms=0)
    key = service.admin.post(f"/v1/identities/{editor.caller.name}/keys",
                             permissions=["view", "act"])
    limited = editor.seen_by(type(editor.caller)(service, key["token"]))
    assert 'needs the permission "exec"' in failure(limited, "open", target="xterm")
    assert "the nearest is" in str(refusal(result, editor, "click_element", role="push button"))


@pytest.mark.full
def test_the_command_line_has_them(service, editor, tmp_path):
    def run(command, *words):
        return service.cli("desktop", command, *words, text=True).stdout

    run("type", "--role", "textbox", editor.id, TEXT)
    run("click-on", editor.id, "--name", "File")
    assert "Save As" in run("wait-for", editor.id, "--name", "Save as")
    assert TEXT in run("elements", editor.id, "--role", "textbox",
                       "--marks", tmp_path / "marks.jpg")
    assert picture((tmp_path / "marks.jpg").read_bytes()).size == (1280, 800)
