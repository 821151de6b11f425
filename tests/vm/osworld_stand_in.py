"""A stand-in for the server in OSWorld's image, which the tests cannot have. It runs in the guest,
and has only /platform and /execute."""

import http.server
import json
import subprocess


class Handler(http.server.BaseHTTPRequestHandler):
    def answer(self, text):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(text.encode())

    def do_GET(self):
        self.answer("Linux")

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        done = subprocess.run(request["command"], shell=True, capture_output=True, text=True)
        self.answer(json.dumps({"output": done.stdout}))


if __name__ == "__main__":
    with http.server.HTTPServer(("127.0.0.1", 5000), Handler) as server:
        print("ready", flush=True)
        server.serve_forever()
