"""Files beside the guest's own curl, and commands beside the released build."""

import http.server
import os
import tempfile
import threading

import release
from harness import Service
from measuring import Figures, Samples

CONTENT = os.urandom(100_000_000)
COMMANDS = 20
PATH = "/dev/shm/file"  # so that neither side waits for the guest's disk


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        self.wfile.write(CONTENT)

    def do_PUT(self) -> None:
        is_whole = self.rfile.read(len(CONTENT)) == CONTENT
        self.send_response(204 if is_whole else 400)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def measure_files(samples: Samples, service: Service, rounds: int) -> None:
    desktop = service.identity().create()
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        rules = {"services": {"files.internal:80": f"127.0.0.1:{server.server_port}"}}
        service.admin.call("PUT", f"{desktop.path}/network", rules)
        for _ in range(rounds):
            with samples.time_ms("put_ms"):
                desktop.put(PATH, CONTENT)
            with samples.time_ms("curl_out_ms"):
                desktop.sh(f"curl -fsH Expect: -T {PATH} files.internal")
            desktop.sh(f"rm {PATH}")
            with samples.time_ms("curl_in_ms"):
                desktop.sh(f"curl -fso {PATH} files.internal")
            with samples.time_ms("get_ms"):
                if desktop.read(PATH) != CONTENT:
                    raise RuntimeError("the file came back changed")
            desktop.sh(f"rm {PATH}")
        server.shutdown()
    desktop.delete()


def measure_commands(samples: Samples, service: Service, rounds: int) -> None:
    with release.built() as images, tempfile.TemporaryDirectory() as name:
        # The tests' build of the release is not optimised.
        build = release.CACHE / "build-optimised"
        release.run("cmake", "-S", release.SOURCE, "-B", build, "-G", "Ninja")
        release.run("cmake", "--build", build, "--target", "hotdesk")
        released = release.Upgradable(name, "--pool", "0", "--images", images)
        released.program = build / "hotdesk"
        with released:
            desktops = {"exec_ms": service.identity().create(),
                        "released_exec_ms": released.identity().create()}
            for _ in range(rounds * COMMANDS):
                for figure, desktop in desktops.items():
                    with samples.time_ms(figure):
                        desktop.exec("true")


def measure(rounds: int) -> Figures:
    samples = Samples()
    with tempfile.TemporaryDirectory() as name, Service(name, "--pool", "0") as service:
        measure_files(samples, service, rounds)
        measure_commands(samples, service, rounds)
    return samples.values
