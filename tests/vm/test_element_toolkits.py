"""Elements of Qt and Java Swing in a real guest, judged by what each program logs."""

import subprocess

import pytest
from harness import HOTDESK, ROOT, wait_until
from received_input import action

pytestmark = pytest.mark.full

PATIENT = {"timeout_ms": 600_000}
PROGRAMS = {"qt": ["python3", "/opt/forms/qt_form.py"],
            "swing": ["java", "-XX:TieredStopAtLevel=1", "-cp", "/opt/forms", "SwingInvoice"]}


@pytest.fixture(scope="module")
def image():
    subprocess.run([HOTDESK, "image", "build", ROOT / "tests/guest/forms/image.yaml"], check=True)
    return "toolkit-forms"


@pytest.fixture(scope="module", params=PROGRAMS)
def opened(request, service, image):
    desktop = service.identity().create(image=image)
    desktop.exec("sh", "-c", 'echo $$ >pid; exec "$@" log', "sh", *PROGRAMS[request.param],
                 background=True)
    desktop.act(action("wait_for_element", role="button", name="Save", **PATIENT))
    yield desktop, desktop.snapshot()
    desktop.delete()


@pytest.fixture
def form(opened):
    desktop, snapshot = opened
    yield desktop
    desktop.restore(snapshot)


def result(desktop, kind, **fields):
    return desktop.post("actions", actions=[action(kind, **fields)])["results"][0]


def click(role, name="", **fields):
    return action("click_element", role=role, name=name, **fields, **PATIENT)


def test_a_form_is_read_and_worked_by_selectors(form):
    elements = result(form, "read_elements", window="Invoice", **PATIENT)["elements"]
    fields = {each["name"]: each for each in elements if each["role"] == "textbox"}
    assert fields["Customer:"]["value"] == "Müller 請求書"
    assert "password" in fields["Password:"]["states"] and "hunter2" not in str(elements)
    assert [each["name"] for each in elements if each["role"] == "cell"][:2] == ["Item 0", "0.50"]

    form.act(action("type", element={"label": "Amount"}, text="12,50 €", **PATIENT),
             click("combobox"), click("option", "Peru"), click("button", "Scroll"),
             click("cell", "Item 401", count=2), click("menuitem", "File"),
             click("menuitem", "Export"), click("button", "Save"))

    form.await_file("log", "country Peru\nrow 401\nexport\nsave 12,50 €\n")


def test_a_hung_program_gives_a_partial_list_and_holds_up_no_key(form):
    form.sh("kill -STOP $(cat pid)")
    form.act(action("open", target="xterm -T other -geometry 30x4-0-0", **PATIENT))
    with form.connect("view") as watcher, form.connect() as socket:
        reading = watcher.send(actions=[action("wait_for_element", name="Save", **PATIENT)])
        socket.type("echo alive >typed\n")
        form.await_file("typed", "alive\n")
        assert watcher.ask(cancel=reading)["cancelled"]

    partial = result(form, "read_elements")
    assert partial["truncated"] and "Invoice" in [each["name"] for each in partial["elements"]]
    refused = result(form, "click_element", name="Save", timeout_ms=0)["error"]
    assert refused["code"] == "timeout" and "Not all was read" in refused["message"]
    form.sh("kill -CONT $(cat pid)")
    wait_until(lambda: not result(form, "read_elements")["truncated"], "the program answers")
    form.act(click("button", "Save"))
    form.await_file("log", "save \n")
