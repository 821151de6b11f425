"""Runs in a guest. Port 7000 obeys a connection's first line, and port 8000 speaks HTTP."""

import base64
import hashlib
import http.server
import json
import random
import socket
import socketserver
import struct
import threading

open_connections = set()


class Raw(socketserver.StreamRequestHandler):
    def handle(self):
        verb, *words = self.rfile.readline().decode().split() or [""]
        open_connections.add(self)
        try:
            getattr(self, verb, int)(*words)
        except OSError:
            pass
        finally:
            open_connections.remove(self)

    def echo(self):
        while data := self.rfile.read1(65536):
            self.wfile.write(data)

    def digest(self):
        self.wfile.write(hashlib.sha256(self.rfile.read()).digest())

    def give(self, size):
        self.wfile.write(random.Random(1).randbytes(int(size)))

    def flood(self):
        while True:
            self.wfile.write(bytes(65536))

    def reset(self):
        self.wfile.write(b"last words")
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.rfile.close()
        self.connection.close()

    def others(self):
        self.wfile.write(b"%d" % (len(open_connections) - 1))


class Http(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def read_body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while piece := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
            body += piece
        return body

    def echo_frames(self):
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        accept = base64.b64encode(hashlib.sha1(key.encode()).digest())
        self.wfile.write(b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                         b"Sec-WebSocket-Accept: %s\r\n\r\n\x81\x05hello" % accept)
        while start := self.rfile.read(6):
            size, mask = start[1] & 127, start[2:]
            data = bytes(byte ^ mask[i % 4] for i, byte in enumerate(self.rfile.read(size)))
            self.wfile.write(bytes([start[0], size]) + data)

    def do_GET(self):
        body = self.read_body()
        if self.path == "/socket":
            self.echo_frames()
        elif self.path in ("/say", "/json/version"):  # the request's body is the whole reply
            self.wfile.write(body)
        elif self.path == "/endless":
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nfirst")
            self.rfile.read()
        elif self.path.startswith("/file/"):
            with open(self.path.split("/")[-1], "rb") as file:
                self.wfile.write(b"HTTP/1.0 200 OK\nContent-Type: text/html\n\n" + file.read())
        else:
            seen = json.dumps({"method": self.command, "target": self.path,
                               "headers": dict(self.headers),
                               "digest": hashlib.sha256(body).hexdigest()}).encode()
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(seen), seen))

    do_HEAD = do_POST = do_PUT = do_GET


class Server(socketserver.ThreadingTCPServer):
    request_queue_size = 256


threading.stack_size(256 * 1024)
servers = [Server(("127.0.0.1", 7000), Raw), Server(("127.0.0.1", 8000), Http)]
for server in servers:
    threading.Thread(target=server.serve_forever).start()
with open("listening", "w") as sign:
    sign.write("yes")
