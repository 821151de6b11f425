import signal
import subprocess
import sys

import pytest
from guest_harness import PATIENCE_S, Refused, eventually
from Xlib import X
from Xlib.protocol import request

LIMIT_BYTES = 2 << 20
KEY_SHIFT, KEY_CONTROL, KEY_INSERT, KEY_V = 50, 37, 118, 55
TEXTS = pytest.mark.parametrize(
    "text", ["", "İş€漢\t1,5\r\n\0end", "é漢" * 250_000, "x" * LIMIT_BYTES],
    ids=["empty", "small", "large", "limit"])


def paste(selection="clipboard", target="UTF8_STRING"):
    return subprocess.check_output(["xclip", "-o", "-selection", selection, "-t", target],
                                   timeout=PATIENCE_S)


@pytest.fixture
def copy(spawn, x):
    def own(content, target="UTF8_STRING"):
        owner = spawn(["xclip", "-quiet", "-selection", "clipboard", "-t", target],
                      stdin=subprocess.PIPE)
        owner.stdin.write(content)
        owner.stdin.close()
        eventually(lambda: x.get_selection_owner(x.intern_atom("CLIPBOARD")) != X.NONE)
        return owner

    return own


@TEXTS
def test_set_text_reaches_other_clients(guest, text):
    guest.call("clipboard_set", text=text)
    assert paste() == paste("primary") == text.encode()
    assert guest.call("clipboard_get") == {"text": text}


@TEXTS
def test_copied_text_is_read(guest, copy, text):
    copy(text.encode())
    assert guest.call("clipboard_get") == {"text": text}


def test_no_owner_is_no_text(guest):
    assert guest.call("clipboard_get") == {"text": ""}


def test_a_picture_is_no_text(guest, copy):
    copy(b"\x89PNG", "image/png")
    assert guest.call("clipboard_get") == {"text": ""}


def test_old_clients_are_offered_latin1(guest):
    guest.call("clipboard_set", text="é漢")
    assert paste(target="STRING") == b"\xe9?"


@pytest.mark.parametrize("target, text", [("STRING", "aé"), ("UTF8_STRING", "a\ufffd")])
def test_other_bytes_become_utf8(guest, copy, target, text):
    copy(b"a\xe9", target)
    assert guest.call("clipboard_get") == {"text": text}


def test_too_much_is_refused_both_ways(guest, copy):
    copy(b"x" * (LIMIT_BYTES + 1))
    with pytest.raises(Refused, match=str(LIMIT_BYTES)):
        guest.call("clipboard_get")
    with pytest.raises(Refused, match=str(LIMIT_BYTES)):
        guest.call("clipboard_set", text="x" * (LIMIT_BYTES + 1))


def test_a_hung_owner_is_an_error_and_others_are_served_meanwhile(guest, copy, x):
    guest.call("clipboard_set", text="ours")
    ours = x.get_selection_owner(x.intern_atom("CLIPBOARD"))
    owner = copy(b"theirs")
    eventually(lambda: x.get_selection_owner(x.intern_atom("CLIPBOARD")) != ours)
    owner.send_signal(signal.SIGSTOP)
    reading = guest.send("clipboard_get")
    assert paste("primary") == b"ours"
    with pytest.raises(Refused, match="does not answer"):
        guest.receive(reading)


@pytest.mark.parametrize("kind, chord", [("xterm", (KEY_SHIFT, KEY_INSERT)),
                                         ("gtk", (KEY_CONTROL, KEY_V))])
def test_each_paste_gets_the_text_set_before_it(guest, launch, press, kind, chord):
    application = launch(kind)
    texts = [f"é{number}," for number in range(100)]
    for text in texts:
        guest.call("clipboard_set", text=text)
        press(*chord)
    application.expect("".join(texts))


def owner_of(x):
    return x.get_selection_owner(x.intern_atom("CLIPBOARD"))


@pytest.mark.parametrize("text", ["Größe 漢\n", "é漢" * 400_000], ids=["small", "large"])
def test_copied_text_outlives_its_program(guest, copy, x, text):
    guest.call("clipboard_set", text="older")
    ours = owner_of(x)
    owner = copy(text.encode())
    eventually(lambda: owner_of(x) != ours)
    assert guest.call("clipboard_get") == {"text": text}
    owner.kill()
    eventually(lambda: owner_of(x) == ours)
    assert (paste(), paste("primary")) == (text.encode(), b"older")
    guest.call("clipboard_set", text="newer")
    assert paste() == b"newer"


def test_a_clipboard_that_was_emptied_stays_empty(guest, copy, x):
    guest.call("hello")
    owner = copy(b"password")
    assert guest.call("clipboard_get") == {"text": "password"}
    request.SetSelectionOwner(display=x.display, window=X.NONE, time=X.CurrentTime,
                              selection=x.intern_atom("CLIPBOARD"))
    x.sync()
    owner.wait()
    assert guest.call("clipboard_get") == {"text": ""}


def test_a_toolkit_that_copies_and_quits_at_once_leaves_its_text(guest):
    guest.call("hello")
    subprocess.run([sys.executable, "-c", """import gi
gi.require_version("Gtk", "3.0")
from gi.repository import Gdk, Gtk
clipboard = Gtk.Clipboard.get(Gdk.SELECTION_CLIPBOARD)
clipboard.set_text("last words", -1)
clipboard.store()"""], check=True, timeout=PATIENCE_S)
    eventually(lambda: guest.call("clipboard_get") == {"text": "last words"})
