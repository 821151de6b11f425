"""A web site on the host, for a guest's browser. It keeps the forms that are posted to it.

A test file imports this module before it names it in `pytest_plugins`, hence PYTEST_DONT_REWRITE.
"""

import contextlib
import email
import email.policy
import http.server
import subprocess
import threading

import pytest
from harness import HOTDESK

ADDRESS = "http://site.internal"


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def handle(self):
        with contextlib.suppress(ConnectionResetError):  # a browser opens connections in advance
            super().handle()

    def do_GET(self):
        page = self.server.pages.get(self.path)
        self.send_response(404 if page is None else 200)
        if isinstance(page, bytes):
            self.send_header("Content-Disposition", "attachment")
        else:
            self.send_header("Content-Type", "text/html; charset=utf-8")
            page = f"<!doctype html>{page}".encode()
        self.end_headers()
        self.wfile.write(page)

    def do_POST(self):
        form = email.message_from_bytes(
            f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
            + self.rfile.read(int(self.headers["Content-Length"])), policy=email.policy.HTTP)
        fields = {}
        for part in form.iter_parts():
            content, file_name = part.get_payload(decode=True), part.get_filename()
            name = part.get_param("name", header="content-disposition")
            fields[name] = content.decode() if file_name is None else (file_name, content)
        self.server.posted.append((self.path, fields))
        self.do_GET()


def form(action, content, attributes=""):
    return (f'<form action="{action}" method=post enctype=multipart/form-data {attributes}>'
            f"{content}</form>")


@contextlib.contextmanager
def serve(desktop, pages):
    """`pages` has HTML as text, and downloads as bytes, by path. Gives the list of posted forms."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages, server.posted = pages, []
        threading.Thread(target=server.serve_forever).start()
        try:
            desktop.caller.service.cli("network", "set", desktop.caller.name,
                                       f"site.internal:80=127.0.0.1:{server.server_port}")
            yield server.posted
        finally:
            server.shutdown()


@pytest.fixture
def browser(agent):
    """A desktop of the image `browser`, which is built unless it is up to date."""
    subprocess.run([HOTDESK, "image", "build", "browser"], check=True)
    return agent.create(image="browser")
