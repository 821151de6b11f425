"""Ends a guest's X server, as a user's program can, and judges what comes after."""

from harness import PATIENCE_S

SCREEN = {"width": 1024, "height": 768}
GERMAN = "zy-/ä 1.234,50@"
# X holds the pictures, so it is what the kernel kills when they have filled the memory.
FILL_X = """
import ctypes
x = ctypes.CDLL("libX11.so.6")
x.XOpenDisplay.restype = x.XCreateGC.restype = ctypes.c_void_p
display = ctypes.c_void_p(x.XOpenDisplay(None))
root = x.XDefaultRootWindow(display)
pen = ctypes.c_void_p(x.XCreateGC(display, root, 0, None))
while True:
    pixmap = x.XCreatePixmap(display, root, 1024, 4096, 24)
    x.XFillRectangle(display, pixmap, pen, 0, 0, 1, 4096)
    x.XSync(display, False)
"""


def end_x(desktop):
    """Returns as X has just ended."""
    result = desktop.exec("python3", "-c", FILL_X, timeout_ms=5 * PATIENCE_S * 1000)
    assert "X connection to :0 broken" in result["stderr"] or "XIO" in result["stderr"], result


def assert_set_up(desktop):
    """The keys are sent at once, so they must wait for the new terminal."""
    desktop.type(f"echo '{GERMAN}' $(xrandr | grep -o 'current [^,]*') > after-restart\n")
    desktop.await_file("after-restart", f"{GERMAN} current 1024 x 768\n")
    assert desktop.screenshot().size == (SCREEN["width"], SCREEN["height"])
    # Otherwise the service had only given up waiting.
    desktop.sh("test -e /run/hotdesk/ready")
