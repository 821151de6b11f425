"""A fleet's bucket as its operator sees it, a second S3 server, and a proxy that counts bytes."""

import contextlib
import json
import re
import secrets
import socket
import subprocess
import threading
from pathlib import Path

from harness import ROOT
from rig import Server, Store, find_program, free_port, is_listening


def request(fleet, path, *options, content=None):
    key, secret, region = fleet.store.env.values()
    return subprocess.run(
        ["curl", "-sSf", "--noproxy", "*", "--aws-sigv4", f"aws:amz:{region}:s3", "-u",
         f"{key}:{secret}", "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD", *options,
         f"{fleet.store.url(fleet.name)}/{path}"],
        input=content, stdout=subprocess.PIPE, check=True).stdout


def objects(fleet):
    return set(re.findall("<Key>(.*?)</Key>", request(fleet, "?list-type=2").decode()))


def replace(fleet, name, content):
    request(fleet, name, "-X", "PUT", "-H", "Content-Type: application/octet-stream",
            "--data-binary", "@-", content=content)


class SeaweedFS(Server):
    """In place of a rig.Store."""

    url = Store.url

    def __init__(self):
        weed = find_program("weed", ROOT / "build/servers/bin")
        super().__init__()
        key, secret = secrets.token_hex(8), secrets.token_hex(16)
        self.env = {"AWS_ACCESS_KEY_ID": key, "AWS_SECRET_ACCESS_KEY": secret,
                    "AWS_REGION": "us-east-1"}
        (self.directory / "s3.json").write_text(json.dumps({"identities": [{
            "name": "test", "credentials": [{"accessKey": key, "secretKey": secret}],
            "actions": ["Admin", "Read", "Write", "List"]}]}))
        ports = [f"-{part}.{kind}={free_port()}" for part in ("master", "volume", "filer")
                 for kind in ("port", "port.grpc")]
        self.command = [
            weed, "-logtostderr", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", *ports,
            "-master.telemetry=false", "-master.volumeSizeLimitMB=256", "-volume.max=20",
            "-volume.preStopSeconds=0", "-s3", "-s3.config=s3.json", f"-s3.port={self.port}",
            f"-s3.port.grpc={free_port()}", "-s3.port.iceberg=0", "-filer.localSocket=filer.sock",
            "-s3.localSocket=s3.sock"]
        self.start()

    def is_ready(self):
        return is_listening(self.port)

    def stop(self):
        super().stop()
        for port in re.findall(r"grpc=(\d+)", " ".join(self.command)):
            for left in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                left.unlink()


class Meter:
    """Stands in for a rig.Store. While it `is_cut`, it ends each connection that is used."""

    def __init__(self, store):
        self.env, self.target = store.env, ("127.0.0.1", store.port)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.counts, self.is_cut = [], False
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def url(self, bucket):
        return f"http://127.0.0.1:{self.listener.getsockname()[1]}/{bucket}"

    def take(self):
        """The bytes in both directions since the last call."""
        counts, self.counts = self.counts, []
        return sum(counts)

    @contextlib.contextmanager
    def down(self):
        self.is_cut = True
        try:
            yield
        finally:
            self.is_cut = False

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                ends = self.listener.accept()[0], socket.create_connection(self.target)
                threading.Thread(target=self._serve, args=ends, daemon=True).start()

    def _serve(self, near, far):
        with near, far:
            back = threading.Thread(target=self._relay, args=(far, near), daemon=True)
            back.start()
            self._relay(near, far)
            back.join()

    def _relay(self, source, target):
        with contextlib.suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(1 << 20)) and not self.is_cut:
                self.counts.append(len(data))
                target.sendall(data)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)
