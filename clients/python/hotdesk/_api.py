"""Calls on the HTTP API, which are sent again only where that cannot do anything twice."""

import asyncio
import io
import json
import os
import re
import secrets
import time
from typing import IO
from urllib.parse import quote, urlencode

from ._error import HotdeskError, connection_failed, outcome_unknown
from ._http import Connection, is_graphic, is_url
from ._patience import Patience, outwait
from ._values import Json, encode

DEFAULT_URL = "http://127.0.0.1:7480"
# The service remembers an idempotency key for ten minutes.
RESEND_WITHIN_S = 9 * 60


def route(*segments: str, **query: str | list[str] | None) -> str:
    for segment in segments:
        # Escaping is not enough: a server decodes "..%2F" before it resolves the path.
        if not re.fullmatch(r"[A-Za-z0-9_-][A-Za-z0-9._@-]*", segment):
            raise HotdeskError("invalid_request", f"{segment!r} is not an id or a name")
    path = "/v1/" + "/".join(segments)
    pairs = {name: value for name, value in query.items() if value is not None}
    return f"{path}?{urlencode(pairs, doseq=True, quote_via=quote)}" if pairs else path


class Api:
    def __init__(self, url: str | None, token: str | None, reconnect_timeout: float) -> None:
        url = (url or os.environ.get("HOTDESK_URL") or DEFAULT_URL).strip()
        self.url = (url if "://" in url else f"http://{url}").rstrip("/")
        self.reconnect_timeout = reconnect_timeout
        self._token = (os.environ.get("HOTDESK_TOKEN", "") if token is None else token).strip()
        self._was_reached = False
        if not is_url(self.url, "http", "https") or "?" in url or "#" in url:
            raise HotdeskError(
                "invalid_request",
                f"a service's URL looks like {DEFAULT_URL}; a desktop's ws_url goes to connect()",
            )
        if not self._token or not is_graphic(self._token):
            raise HotdeskError(
                "unauthenticated",
                "set HOTDESK_TOKEN to the token that `hotdesk identity create NAME` prints",
            )

    async def call(
        self, method: str, path: str, body: Json | None = None, *, repeatable: bool = False
    ) -> Json:
        source = None if body is None else io.BytesIO(encode(body))
        has_key = bool(body and body.get("idempotency_key"))
        sink = io.BytesIO()
        await self.transfer(
            method, path, source, sink, is_json=True, repeatable=repeatable, has_key=has_key
        )
        return self._parse(path, sink)

    async def read(self, path: str) -> bytes:
        sink = io.BytesIO()
        await self.transfer("GET", path, None, sink)
        return sink.getvalue()

    async def send(self, method: str, path: str, source: IO[bytes]) -> Json:
        """For a route whose body is a file."""
        sink = io.BytesIO()
        await self.transfer(method, path, source, sink)
        return self._parse(path, sink)

    async def post_once(self, path: str, body: Json) -> Json:
        """For a route that takes an idempotency key. One is made up unless `body` has it."""
        return await self.call("POST", path, {"idempotency_key": secrets.token_hex(16)} | body)

    async def items(self, *segments: str, **query: str | list[str] | None) -> list[Json]:
        found: list[Json] = []
        cursor = None
        while True:
            page = await self.call("GET", route(*segments, cursor=cursor, limit="1000", **query))
            found += page["items"]
            if not (cursor := page["next"]):
                return found

    async def transfer(
        self,
        method: str,
        path: str,
        source: IO[bytes] | None,
        sink: IO[bytes],
        *,
        is_json: bool = False,
        repeatable: bool = False,
        has_key: bool = False,
    ) -> None:
        """An address that never answered is more likely wrong than down, so it fails at once."""
        if not path.startswith("/") or not is_graphic(path):
            raise ValueError("a path starts with a slash, and is percent-encoded")
        patience = Patience(self.reconnect_timeout if self._was_reached else 0)
        size = source.seek(0, os.SEEK_END) if source else 0
        headers = {
            "Authorization": f"Bearer {self._token}",
            "Connection": "close",
            "Content-Length": str(size),
            "Content-Type": "application/json" if is_json else "application/octet-stream",
        }
        may_have_run = False
        resend_until = time.time() + RESEND_WITHIN_S
        while True:
            was_in_doubt = may_have_run
            try:
                connection = await Connection.open(method, self.url + path, headers)
                may_have_run = method != "GET" and not repeatable
                await self._exchange(connection, source, size, sink)
                return
            except HotdeskError as refusal:
                may_have_run = was_in_doubt
                if not await outwait(refusal):
                    raise
            except OSError as failure:
                if failure.filename:
                    raise
                if may_have_run:
                    if not (has_key and await patience.pause() and time.time() < resend_until):
                        raise outcome_unknown(failure) from failure
                elif not await patience.pause():
                    raise connection_failed(self.url, failure) from failure

    def _parse(self, path: str, sink: io.BytesIO) -> Json:
        try:
            reply: Json = json.loads(sink.getvalue())
        except ValueError:
            raise connection_failed(self.url + path, "the reply is not JSON") from None
        return reply

    async def _exchange(
        self, connection: Connection, source: IO[bytes] | None, size: int, sink: IO[bytes]
    ) -> None:
        # A refusal may come while the body is still on its way.
        sending = asyncio.create_task(_send(connection, source, size))
        try:
            await connection.read_head()
            if connection.status >= 300:
                raise await connection.refusal()
            self._was_reached = True
            sink.seek(0)
            sink.truncate()
            async for piece in connection.pieces():
                _write(sink, piece)
        finally:
            sending.cancel()
            connection.close()


async def _send(connection: Connection, source: IO[bytes] | None, size: int) -> None:
    try:
        if source:
            source.seek(0)
            await connection.send_body(source, size)
    except ConnectionError:
        pass  # the reader finds out, or finds the refusal
    except (OSError, EOFError):
        connection.close()


def _write(sink: IO[bytes], piece: bytes) -> None:
    """A full disk is named, so that it is not taken for a fault of the connection."""
    try:
        sink.write(piece)
    except OSError as failure:
        raise OSError(failure.errno, failure.strerror, sink.name) from None
