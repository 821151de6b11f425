"""The host's end of hotdesk-data, on a socket in place of its port."""

import json
import socket

from guest_harness import BUILD, PATIENCE_S, Refused

PIECE_BYTES = 256 * 1024
RESET = b"#" * PIECE_BYTES + b"#\n"


class Host:
    def __init__(self, spawn, directory, *options):
        self.socket, theirs = socket.socketpair()
        self.socket.settimeout(PATIENCE_S)
        with theirs:
            spawn([BUILD / "hotdesk-data", *options, str(theirs.fileno())],
                  pass_fds=[theirs.fileno()], cwd=directory)
        self.stream = self.socket.makefile("rb")

    def encode(self, op, payload=b"", id=1, **fields):
        line = json.dumps({"id": id, "op": op, "bytes": len(payload), **fields}).encode()
        return line + b"\n" + (payload and payload + b"\n")

    def receive(self):
        while (line := self.stream.readline()) == b"\n":
            pass
        reply = json.loads(line)
        if "error" in reply:
            raise Refused(reply["error"])
        return {**reply, "payload": self.stream.read(reply.get("bytes", 0))}

    def call(self, op, payload=b"", **fields):
        self.socket.sendall(self.encode(op, payload, **fields))
        return self.receive()
