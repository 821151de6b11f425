"""A program that runs in the guest, and whose output is read as it comes."""

import base64
import codecs
from typing import Literal

from ._api import Api, route
from ._values import Json, Output, Size, base64_of, given, milliseconds, terminal_of

# Under the minute after which many proxies give up on a request.
LONG_POLL_S = 30
STREAMS = ("stdout", "stderr")


class AsyncProcess:
    """Iterate over it for its output, until it ends. It lives in the guest, so it outlives this
    handle and goes with snapshots."""

    def __init__(self, api: Api, desktop: str, about: Json) -> None:
        self.id: str = about["id"]
        self.pid: int = about["pid"]
        self._api, self._path = api, ("desktops", desktop, "processes", self.id)
        self._cursor: str | None = None
        self._has_ended = False
        decoder = codecs.getincrementaldecoder("utf-8")
        self._decoders = {name: decoder("replace") for name in STREAMS}

    async def read(self, *, wait: float = 0) -> Output:
        """What it has written since the last read. With `wait`, up to 60 s, waits for some."""
        query = given(cursor=self._cursor, wait_ms=str(milliseconds(wait)), base64="true")
        reply = await self._api.call("GET", route(*self._path, **query))
        self._cursor, self._has_ended = reply["next"], not reply["running"]
        out, err = (base64.b64decode(reply[name]) for name in STREAMS)
        return Output(
            stdout=self._decoders["stdout"].decode(out, self._has_ended),
            stderr=self._decoders["stderr"].decode(err, self._has_ended),
            stdout_bytes=out,
            stderr_bytes=err,
            running=reply["running"],
            exit_code=reply["exit_code"],
            timed_out=reply["timed_out"],
            dropped_bytes=reply["dropped_bytes"],
        )

    async def write(self, data: bytes | str = b"", *, close: bool = False) -> None:
        """Sends input. With `close`, the input then ends."""
        await self._send(given(data=base64_of(data), base64=True, close=close))

    async def resize(self, terminal: Size) -> None:
        """Takes columns and rows."""
        await self._send({"terminal": terminal_of(terminal)})

    async def wait(self) -> int | None:
        """Gives the exit code, and discards the output that was not read."""
        while (output := await self.read(wait=LONG_POLL_S)).running:
            pass
        return output.exit_code

    async def kill(self, signal: Literal["KILL", "TERM", "INT", "HUP"] = "KILL") -> None:
        """Signals its whole process group. Its output can still be read."""
        path = route(*self._path, signal=signal)
        await self._api.call("DELETE", path, repeatable=signal == "KILL")

    async def __anext__(self) -> Output:
        if self._has_ended:
            raise StopAsyncIteration
        while True:
            output = await self.read(wait=LONG_POLL_S)
            if output.stdout_bytes or output.stderr_bytes or not output.running:
                return output

    def __aiter__(self) -> "AsyncProcess":
        return self

    async def _send(self, body: Json) -> None:
        await self._api.call("POST", route(*self._path, "input"), body)
