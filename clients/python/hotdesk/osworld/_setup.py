"""The steps of a task's "config", which prepare the desktop."""

import http.client
import shlex
import shutil
import string
import tempfile
import time
import urllib.parse
import urllib.request
from collections.abc import Callable
from pathlib import Path, PurePosixPath

from .._blocking import Desktop
from .._error import HotdeskError
from .._http import is_url
from .._values import Command, Json, LocalPath
from ._code import TIMEOUT_S, run_code, screen_size

DOWNLOAD_SILENCE_S = 300
RETRY_PAUSE_S = 0.3


class Setup:
    def __init__(self, desktop: Desktop, password: str) -> None:
        self._desktop, self._password = desktop, password
        self._steps: dict[str, Callable[[Json], object]] = {
            "execute": self._execute,
            "command": self._execute,
            "launch": lambda given: desktop.exec(self._argv(given), background=True),
            "download": self._download,
            "upload_file": self._upload,
            "open": lambda given: desktop.open(given["path"], timeout=TIMEOUT_S),
            "activate_window": lambda given: desktop.focus_window(given["window_name"]),
            "sleep": lambda given: time.sleep(given["seconds"]),
        }

    def check(self, steps: list[Json]) -> None:
        for step in steps:
            if step["type"] not in self._steps:
                raise ValueError(
                    f"the setup step {step['type']!r} is not one of {', '.join(self._steps)}: "
                    "do its work before the snapshot, or use the provider"
                )

    def run(self, steps: list[Json]) -> None:
        for number, step in enumerate(steps, 1):
            try:
                self._steps[step["type"]](step["parameters"])
            except HotdeskError as failure:
                failure.message = f"setup step {number} ({step['type']}): {failure.message}"
                raise

    def _argv(self, parameters: Json) -> list[str]:
        width, height = screen_size(self._desktop)
        values = {
            "{SCREEN_WIDTH}": width,
            "{SCREEN_HEIGHT}": height,
            "{SCREEN_WIDTH_HALF}": width // 2,
            "{SCREEN_HEIGHT_HALF}": height // 2,
            "{CLIENT_PASSWORD}": self._password,
        }

        def expand(text: str) -> str:
            for placeholder, value in values.items():
                text = text.replace(placeholder, str(value))
            return text

        command: str | list[str] = parameters["command"]
        if isinstance(command, str):
            command = ["sh", "-c", command] if parameters.get("shell") else shlex.split(command)
        return [expand(word) for word in command]

    def _execute(self, parameters: Json) -> None:
        argv = self._argv(parameters)
        if argv[:2] in (["python", "-c"], ["python3", "-c"]) and "pyautogui" in argv[-1]:
            return run_code(self._desktop, argv[-1])
        until, deadline = parameters.get("until"), time.monotonic() + TIMEOUT_S
        while not _meets(done := self._desktop.exec(argv, timeout=TIMEOUT_S), until):
            if not until or time.monotonic() > deadline:
                ending = "timed out" if done.timed_out else f"gave the exit code {done.exit_code}"
                raise HotdeskError("setup_failed", f"{argv[0]} {ending}: {done.stderr[-1000:]}")
            time.sleep(RETRY_PAUSE_S)

    def _download(self, parameters: Json) -> None:
        """On this host, as in OSWorld, so the guest needs no network."""
        for file in parameters["files"]:
            url = urllib.parse.quote(file["url"], safe=string.punctuation)
            if not is_url(url, "http", "https"):
                raise HotdeskError("setup_failed", f"{url} is not an http or https URL")
            with tempfile.TemporaryDirectory() as folder:
                local = Path(folder, "download")
                try:
                    with urllib.request.urlopen(url, timeout=DOWNLOAD_SILENCE_S) as reply:
                        with local.open("wb") as sink:
                            shutil.copyfileobj(reply, sink)
                        if reply.length:
                            raise ConnectionError("the reply was cut short")
                except (OSError, http.client.HTTPException) as failure:
                    raise HotdeskError("setup_failed", f"cannot get {url}: {failure}") from None
                self._put(local, file["path"])

    def _upload(self, parameters: Json) -> None:
        for file in parameters["files"]:
            self._put(file["local_path"], file["path"])

    def _put(self, local: LocalPath, path: str) -> None:
        try:
            self._desktop.upload(local, path)
        except HotdeskError as failure:
            if failure.code != "not_found":
                raise
            folder = PurePosixPath(path.removeprefix("~/")).parent
            self._desktop.exec(["mkdir", "-p", "--", str(folder)])
            self._desktop.upload(local, path)


def _meets(done: Command, until: Json | None) -> bool:
    if not until:
        return done.exit_code == 0
    return (
        ("returncode" in until and done.exit_code == until["returncode"])
        or ("stdout" in until and until["stdout"] in done.stdout)
        or ("stderr" in until and until["stderr"] in done.stderr)
    )
