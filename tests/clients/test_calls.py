"""Every client has the same calls."""

import re
from pathlib import Path

import hotdesk
import pytest

TYPESCRIPT = Path(__file__).resolve().parents[2] / "clients/typescript/src"
STREAMING_FILES = {"upload", "download", "stream_file"}  # each language has its own way


def calls(kind):
    return {name for name in dir(kind) if name[0] != "_" and callable(getattr(kind, name))}


@pytest.mark.parametrize("twin, blocking, files", [
    (hotdesk.AsyncDesktop, hotdesk.Desktop, ["actions.ts", "desktop.ts"]),
    (hotdesk.AsyncClient, hotdesk.Client, ["client.ts"]),
    (hotdesk.AsyncProcess, hotdesk.Process, ["process.ts"]),
    (hotdesk.AsyncRun, hotdesk.Run, ["run.ts"]),
])
def test_no_client_lacks_a_call(twin, blocking, files):
    assert calls(twin) == calls(blocking)
    source = "".join((TYPESCRIPT / name).read_text() for name in files)
    names = re.findall(r"^  async (\w+)", source, re.M)
    in_typescript = {re.sub("(?=[A-Z])", "_", name).lower() for name in names}
    assert in_typescript ^ calls(twin) <= STREAMING_FILES
