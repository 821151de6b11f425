"""A fleet on loopback: real PostgreSQL, a real S3 server, workers and a router."""

import contextlib
import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import HOTDESK, PATIENCE_S, ROOT, Caller, Service, wait_until


def find_program(name, *directories):
    found = shutil.which(name, path=os.pathsep.join(map(str, [*directories, os.environ["PATH"]])))
    return found or pytest.skip(f"{name} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Server:
    """A program that a test may stop and start again, on the same port."""

    stop_signal = signal.SIGTERM

    def __init__(self):
        self.port, self.process, self.user = free_port(), None, None
        self.directory = Path(tempfile.mkdtemp(prefix="hotdesk-"))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.directory)

    def run(self, *command, check=True):
        return subprocess.run(command, user=self.user, cwd=self.directory, check=check, text=True,
                              capture_output=True)

    def start(self):
        with (self.directory / "log").open("a") as log:
            self.process = subprocess.Popen(self.command, user=self.user, cwd=self.directory,
                                            stdout=log, stderr=log)
        wait_until(self.is_ready, "the server answers")

    def stop(self):
        if self.process:
            self.process.send_signal(self.stop_signal)
            self.process.wait(PATIENCE_S)

    @contextlib.contextmanager
    def down(self):
        self.stop()
        try:
            yield
        finally:
            self.start()


class Postgres(Server):
    stop_signal = signal.SIGINT  # which does not wait for clients

    def __init__(self, *settings):
        found = find_program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin")))
        super().__init__()
        self.bin = Path(found).parent
        if os.geteuid() == 0:
            self.user = "nobody"
            shutil.chown(self.directory, self.user)
        self.run(found, "--auth=trust", "--no-sync", "--encoding=UTF8", "-U", "hotdesk", "data")
        self.command = [self.bin / "postgres", "-D", "data", "-h", "127.0.0.1", "-k", "",
                        "-p", str(self.port), "--max_connections=300", *settings]
        self.start()

    def url(self, database):
        return f"postgresql://hotdesk@127.0.0.1:{self.port}/{database}"

    def is_ready(self):
        return not self.run(self.bin / "pg_isready", "-d", self.url("postgres"),
                            check=False).returncode

    def sql(self, database, statement):
        """Its rows, as a line each with | between the values."""
        done = self.run(self.bin / "psql", "-XqAt", self.url(database), "-c", statement)
        return done.stdout.strip()


class Store(Server):
    """Garage, with one key that may make buckets."""

    def __init__(self):
        garage = find_program("garage", ROOT / "build/servers/bin")
        super().__init__()
        self.env = {"AWS_ACCESS_KEY_ID": "GK" + secrets.token_hex(12),
                    "AWS_SECRET_ACCESS_KEY": secrets.token_hex(32), "AWS_REGION": "us-east-1"}
        rpc = f"127.0.0.1:{free_port()}"
        (self.directory / "garage.toml").write_text(f"""
            metadata_dir = "{self.directory}/meta"
            data_dir = "{self.directory}/data"
            db_engine = "sqlite"
            replication_factor = 1
            compression_level = "none"
            rpc_bind_addr = "{rpc}"
            rpc_public_addr = "{rpc}"
            rpc_secret = "{secrets.token_hex(32)}"
            [s3_api]
            s3_region = "us-east-1"
            api_bind_addr = "127.0.0.1:{self.port}"
        """)
        self.garage = (garage, "-c", "garage.toml")
        self.command = [*self.garage, "server"]
        self.start()
        node = self.run(*self.garage, "node", "id", "-q").stdout.split("@")[0]
        key, secret, _ = self.env.values()
        for words in (("layout", "assign", "-z", "here", "-c", "50G", node),
                      ("layout", "apply", "--version", "1"),
                      ("key", "import", "--yes", "-n", "test", key, secret),
                      ("key", "allow", "--create-bucket", "test")):
            self.run(*self.garage, *words)

    def is_ready(self):
        return is_listening(self.port) and not self.run(*self.garage, "status",
                                                        check=False).returncode

    def url(self, bucket):
        return f"http://127.0.0.1:{self.port}/{bucket}"


class Member(Service):
    """A process of a fleet. Nothing reaches a worker but through a router."""

    def __init__(self, fleet, name, *options):
        super().__init__(fleet.directory / name, *fleet.options, *options, env=fleet.store.env)
        self.fleet, self.name = fleet, name

    def start(self):
        self.directory.mkdir(parents=True, exist_ok=True)
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                self.command("--listen", f"127.0.0.1:{self.port}"),
                env={**os.environ, "G_SLICE": "always-malloc", **self.env},
                stdout=subprocess.PIPE, stderr=log, text=True)
        with self.process.stdout as output:
            line = output.readline()
        assert line.startswith("listening on "), self.log.read_text()
        self.url = line.split()[-1]
        self.port = int(self.url.rsplit(":", 1)[1])
        self.admin = Caller(self, self.fleet.admin_token)
        return self

    def close(self):
        """Ends it and all that it started, and fails if it had crashed."""
        try:
            if self.process.poll() is None:
                self.process.send_signal(signal.SIGCONT)
                self.stop()
            assert self.process.returncode in (0, -signal.SIGKILL), self.log.read_text()[-8000:]
        finally:
            print(f"== {self.name}\n{self.log.read_text()[-8000:]}")  # shown after a failure
            self.kill()
            for pid in self.machines().values():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)


class Worker(Member):
    def command(self, *options):
        return super().command("--worker", self.name, *options)

    @property
    def local(self):
        """Its own router, for a Caller. That sends it all that is not another worker's."""
        url = (self.home / "url").read_text().strip()
        return SimpleNamespace(url=url, port=int(url.rsplit(":", 1)[1]))


class Router(Member):
    def command(self, *options):
        return [HOTDESK, "router", *self.options, *options]

    def cli(self, *arguments, **options):
        """A router has no home, so this one only says where it is and who calls."""
        self.home.mkdir(exist_ok=True)
        (self.home / "url").write_text(self.url)
        (self.home / "admin.token").write_text(self.admin.token)
        return super().cli(*arguments, **options)


class Fleet(contextlib.ExitStack):
    """A new database and bucket, after `fleet init` with these options."""

    def __init__(self, directory, postgres, store, *init_options):
        super().__init__()
        self.directory, self.postgres, self.store = Path(directory), postgres, store
        self.name = "fleet" + secrets.token_hex(4)
        self.workers = {}
        self.directory.mkdir(parents=True, exist_ok=True)
        self.callback(shutil.rmtree, self.directory)
        postgres.sql("postgres", f"CREATE DATABASE {self.name}")
        self.options = ("--database", postgres.url(self.name), "--store", store.url(self.name),
                        "--fleet-key", self.directory / "fleet.key")
        self.admin_token = json.loads(self.cli("fleet", "init", *init_options))["admin_token"]

    def cli(self, *arguments):
        """The output of a command that takes the fleet's options."""
        done = subprocess.run([HOTDESK, *arguments, *self.options], text=True, capture_output=True,
                              env={**os.environ, **self.store.env})
        assert done.returncode == 0, done.stderr
        return done.stdout

    def sql(self, statement):
        return self.postgres.sql(self.name, statement)

    def add_worker(self, name, *options):
        """It has no pool, and the user's own images, unless the options say otherwise."""
        pool = () if "--pool" in options else ("--pool", "0")
        self.workers[name] = self.enter_context(Worker(self, name, *pool, *options))
        return self.workers[name]

    def add_router(self, name="router", *options):
        self.router = self.enter_context(Router(self, name, *options))
        self.admin = self.router.admin
        return self.router

    def worker_of(self, item):
        """Of a desktop, or of anything else that has this id."""
        id = getattr(item, "id", item)
        return self.workers[self.sql(f"SELECT worker FROM items WHERE id = '{id}'")]
