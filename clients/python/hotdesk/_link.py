"""A desktop's socket, which is opened when it is needed and again when it breaks.

Requests that have had no reply are sent again, in order. One that acts has an idempotency key, so
the service runs it once. Where the service cannot be asked, the caller gets `outcome_unknown`.
"""

import asyncio
import contextlib
import json
import secrets
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol

from ._error import HotdeskError, closed, connection_failed, from_json, outcome_unknown
from ._patience import Patience
from ._values import Json, encode
from ._websocket import Closed, WebSocket

UrlSource = Callable[[], Awaitable[str]]

DESKTOP_DELETED = 4404
# The service forgets a key ten minutes after its request has ended.
KEY_LIFETIME_S = 8 * 60
# A socket that lasted this long was no mere flicker.
STEADY_S = 30
# Refusals that the service gives only once it has found the key to be new.
REFUSALS_OF_NEW_KEYS = {
    "idempotency_conflict",
    "invalid_request",
    "out_of_bounds",
    "outcome_unknown",
    "rate_limited",
    "unknown_action",
    "unknown_key",
    "untypable_text",
}


class Watcher(Protocol):
    """Keeps a link open, to hear its events."""

    def hear(self, event: Json) -> None:
        ...

    def end(self, failure: Exception) -> None:
        ...


@dataclass
class Pending:
    message: Json
    key: str | None
    reply: "asyncio.Future[Json]"
    sent_at: float | None = None
    lost_at: float | None = None  # since when it may have been over


class Link:
    def __init__(
        self, source: UrlSource, reconnect_timeout: float, watcher: Watcher | None = None
    ) -> None:
        self.source, self.reconnect_timeout = source, reconnect_timeout
        self.hello: Json = {}
        self.is_closed = False
        self._watcher = watcher
        self._pending: dict[str, Pending] = {}
        self._socket: WebSocket | None = None
        self._task: asyncio.Task[None] | None = None
        self._heard_at = 0.0
        self._is_opening = self._was_useful = False

    async def request(self, message: Json, key: str | None = None) -> Json:
        """Gives the reply, even a failed one. Without a `key`, it must be harmless to repeat."""
        if self.is_closed:
            raise closed()
        # Any socket of the same key can cancel by id, so ids must differ between clients.
        id = secrets.token_hex(8)
        copy = json.loads(encode({**message, "id": id}))
        pending = Pending(copy, key, asyncio.get_running_loop().create_future())
        self._pending[id] = pending
        if self._socket:
            self._send(self._socket, pending)
        elif not self._task:
            self._task = asyncio.create_task(self._run())
        try:
            return await pending.reply
        except asyncio.CancelledError:
            self.tell({"cancel": id})
            raise
        finally:
            del self._pending[id]

    async def open(self) -> None:
        """Tries once, as an address that has never answered is more likely wrong than down."""
        self._is_opening = True
        try:
            await self.request({"ping": 1})
        except BaseException:
            await self.close()
            raise
        finally:
            self._is_opening = False

    def tell(self, message: Json) -> None:
        """Sends it if the socket is open, and ignores the reply."""
        if self._socket:
            self._socket.send(encode({**message, "id": "unheeded"}))

    def drop(self) -> None:
        if self._socket:
            self._socket.close()

    async def close(self) -> None:
        self.is_closed = True
        for pending in self._waiting():
            self.tell({"cancel": pending.message["id"]})
        self._fail(closed())
        if task := self._task:
            task.cancel()
            self.drop()
            await asyncio.wait([task])

    def _waiting(self) -> list[Pending]:
        return [pending for pending in self._pending.values() if not pending.reply.done()]

    def _send(self, socket: WebSocket, pending: Pending) -> None:
        if self.hello["scope"] == "view":
            pending.key = None
        data = encode(pending.message | ({"idempotency_key": pending.key} if pending.key else {}))
        limit = self.hello["limits"]["message_bytes"]
        if len(data) > limit:
            text = f"a request may have {limit} bytes, and this has {len(data)}: split it"
            pending.reply.set_exception(HotdeskError("too_large", text))
        elif pending.key and pending.lost_at and time.time() - pending.lost_at > KEY_LIFETIME_S:
            pending.reply.set_exception(outcome_unknown("too long ago to ask again"))
        else:
            pending.sent_at = time.time()
            socket.send(data)

    def _fail(self, failure: Exception) -> None:
        is_final = isinstance(failure, HotdeskError) and failure.code in ("closed", "not_found")
        for pending in self._waiting():
            is_unknown = pending.key and pending.sent_at and not is_final
            pending.reply.set_exception(outcome_unknown(failure) if is_unknown else failure)
        if self._watcher:
            self._watcher.end(failure)

    async def _run(self) -> None:
        patience = Patience(self.reconnect_timeout)
        try:
            while not self.is_closed and (self._waiting() or self._watcher):
                started_at, self._was_useful = time.time(), False
                url = await self.source()
                try:
                    await self._serve(await WebSocket.open(url))
                except OSError as failure:
                    if isinstance(failure, Closed) and failure.code == DESKTOP_DELETED:
                        raise HotdeskError("not_found", "the desktop was deleted") from None
                    if self._was_useful or started_at + STEADY_S < self._heard_at:
                        patience = Patience(self.reconnect_timeout)
                    if self._is_opening or not await patience.pause():
                        raise connection_failed(url, failure) from failure
        except Exception as failure:
            self._fail(failure)
        finally:
            self._task = None

    async def _serve(self, socket: WebSocket) -> None:
        with contextlib.closing(socket):
            self.hello = await _receive(socket)
            self._socket = socket
            try:
                self._dispatch(self.hello)
                for pending in self._waiting():
                    self._send(socket, pending)
                while not self.is_closed:
                    self._dispatch(await _receive(socket))
            finally:
                self._socket = None
                self._heard_at = socket.heard_at
                for pending in self._waiting():
                    _note_loss(pending, socket.heard_at)

    def _dispatch(self, message: Json) -> None:
        if "event" in message:
            if self._watcher:
                self._watcher.hear(message)
            return
        self._was_useful = True
        waiting = self._waiting()
        if message["id"] is None and len(waiting) > 1:
            # The service could not read one of them, and so cannot say which.
            return self._fail(from_json(message["error"]))
        for pending in waiting:
            if message["id"] in (None, pending.message["id"]):
                _settle(pending, message)


def _note_loss(pending: Pending, heard_at: float) -> None:
    if pending.sent_at and (not pending.lost_at or heard_at > pending.sent_at + STEADY_S):
        pending.lost_at = max(heard_at, pending.sent_at)


def _settle(pending: Pending, reply: Json) -> None:
    """That the second try was refused, say at a take-over, tells nothing of the first."""
    if pending.key and pending.lost_at and not reply["ok"] and "results" not in reply:
        if reply["error"]["code"] not in REFUSALS_OF_NEW_KEYS:
            return pending.reply.set_exception(outcome_unknown(reply["error"]["message"]))
    pending.reply.set_result(reply)


async def _receive(socket: WebSocket) -> Json:
    message: Json = json.loads(await socket.receive())
    for holder in [*message.get("results", []), message]:
        if "frame" in holder:
            holder["frame"]["data"] = await socket.receive()
    return message
