"""The client's side of RFC 6455, without extensions."""

import base64
import hashlib
import os
import struct
import time

from ._http import Connection

TEXT, BINARY, CLOSE, PING, PONG = 1, 2, 8, 9, 10
ACCEPT_SUFFIX = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
MAX_MESSAGE_BYTES = 64 * 1024 * 1024
SILENCE_S = 45  # the service pings every 10 s


class Closed(ConnectionError):
    def __init__(self, code: int, reason: str) -> None:
        super().__init__(f"the socket was closed with {code} {reason}".strip())
        self.code = code


class WebSocket:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.heard_at = time.time()

    @staticmethod
    async def open(url: str) -> "WebSocket":
        key = base64.b64encode(os.urandom(16))
        headers = {
            "Connection": "Upgrade",
            "Upgrade": "websocket",
            "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": key.decode(),
        }
        connection = await Connection.open("GET", url, headers)
        connection.silence_s = SILENCE_S
        try:
            await connection.read_head()
            if connection.status != 101:
                raise await connection.refusal()
            proof = base64.b64encode(hashlib.sha1(key + ACCEPT_SUFFIX).digest()).decode()
            if connection.headers.get("sec-websocket-accept") != proof:
                raise ConnectionError("the reply is not a WebSocket's")
        except BaseException:
            connection.close()
            raise
        return WebSocket(connection)

    def send(self, payload: bytes, opcode: int = TEXT) -> None:
        """Never fails: a broken connection shows in `receive`."""
        size = len(payload)
        if size < 126:
            head = struct.pack("!BB", 0x80 | opcode, 0x80 | size)
        elif size < 65536:
            head = struct.pack("!BBH", 0x80 | opcode, 0x80 | 126, size)
        else:
            head = struct.pack("!BBQ", 0x80 | opcode, 0x80 | 127, size)
        mask = os.urandom(4)
        pad = (mask * (size // 4 + 1))[:size]
        masked = int.from_bytes(payload, "big") ^ int.from_bytes(pad, "big")
        if not self._connection.writer.is_closing():
            self._connection.writer.write(head + mask + masked.to_bytes(size, "big"))

    async def drain(self) -> None:
        """Waits while much that was sent is still to leave."""
        await self._connection.writer.drain()

    async def receive(self) -> bytes:
        """The next message, text or binary. Pings are answered meanwhile."""
        message = bytearray()
        while True:
            first, second = await self._connection.read(2)
            size = second & 0x7F
            if size >= 126:
                size = int.from_bytes(await self._connection.read(2 if size == 126 else 8), "big")
            if len(message) + size > MAX_MESSAGE_BYTES:
                raise ConnectionError("a message is too large")
            payload = await self._connection.read(size)
            self.heard_at = time.time()
            opcode = first & 0x0F
            if opcode == CLOSE:
                code = int.from_bytes(payload[:2], "big")
                raise Closed(code, payload[2:].decode(errors="replace"))
            if opcode == PING:
                self.send(payload, PONG)
            elif opcode != PONG:
                message += payload
                if first & 0x80:
                    return bytes(message)

    def close(self) -> None:
        self.send(struct.pack("!H", 1000), CLOSE)
        self._connection.close()
