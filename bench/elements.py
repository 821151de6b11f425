"""Reading a dialog through its elements, beside OCR of the same part of the screen. A desktop
remembers the lines that OCR has read, so each round has a new one."""

import tempfile

from harness import Service
from measuring import Figures, Samples

WARM_UPS = 2  # a new machine under emulation must first translate the code
TITLE = "Replace"


def measure(rounds: int) -> Figures:
    samples = Samples()
    with tempfile.TemporaryDirectory() as name, Service(name, "--pool", "0") as service:
        desktop = service.identity().create()
        (dialog,) = desktop.act(
            {"action": "open", "target": "l3afpad", "timeout_ms": 120_000},
            {"action": "type", "element": {"role": "textbox"}, "text": "text"},
            {"action": "key", "text": "ctrl+h"},
            {"action": "wait_for_element", "role": "dialog", "name": TITLE},
            observe=True,
        )["results"][-1]["elements"]
        ways = {"read_elements": {"window": TITLE}, "read_text": {"region": dialog["box"]}}
        snapshot = desktop.snapshot()
        for _ in range(rounds):
            (fork,) = desktop.caller.fork(snapshot)
            with fork.connect() as socket:
                for _ in range(WARM_UPS):
                    socket.act({"action": "read_elements", "window": TITLE})
                for action, fields in ways.items():
                    for figure in f"{action}_ms", f"{action}_again_ms":
                        with samples.time_ms(figure):
                            reply = socket.act({"action": action, **fields})
                        if "Match case" not in str(reply):
                            raise RuntimeError(f"{action} missed the dialog's text")
            fork.delete()
    return samples.values
