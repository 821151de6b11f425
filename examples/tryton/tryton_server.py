"""A real Tryton server on loopback, with a new SQLite database."""

import contextlib
import os
import secrets
import socket
import sqlite3
import subprocess
import time
from pathlib import Path


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class TrytonServer:
    def __init__(self, directory: Path, gives_codes: bool = False) -> None:
        """With `gives_codes`, Tryton numbers new parties itself."""
        directory.mkdir(mode=0o700)
        self.database = directory / "erp.sqlite"
        self.log = directory / "server.log"
        self.password = secrets.token_urlsafe(18)
        self.port = free_port()
        settings = directory / "trytond.conf"
        settings.write_text(
            f"[database]\nuri = sqlite://\npath = {str(directory).replace('%', '%%')}\n"
            f"[web]\nlisten = 127.0.0.1:{self.port}\n"
        )
        options = ["--config", str(settings), "--database", "erp"]
        self._create_database(options)
        if not gives_codes:
            self._sql("UPDATE party_configuration_party_sequence SET party_sequence = NULL")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(["trytond", *options], stdout=log, stderr=log)

    def _create_database(self, options: list[str]) -> None:
        self.database.touch()
        subprocess.run(
            ["trytond-admin", *options, "--update", "party", "--activate-dependencies",
             "--email", "", "--password"],
            env={**os.environ, "TRYTONPASSFILE": "/dev/stdin"}, input=self.password, text=True,
            check=True,
        )
        # No wizard greets the first sign-in.
        self._sql("UPDATE ir_module_config_wizard_item SET state = 'done'")

    def _sql(self, statement: str) -> list[tuple[str, str]]:
        connection = sqlite3.connect(self.database, timeout=60, isolation_level=None)
        with contextlib.closing(connection):
            return connection.execute(statement).fetchall()

    def await_start(self) -> None:
        while self.process.poll() is None:
            with contextlib.suppress(ConnectionRefusedError):
                socket.create_connection(("127.0.0.1", self.port)).close()
                return
            time.sleep(0.2)
        raise SystemExit(f"Tryton's server ended: see {self.log}")

    def parties(self) -> list[tuple[str, str]]:
        """The code and name of each, straight from the database."""
        return self._sql("SELECT code, name FROM party_party ORDER BY code")

    def stop(self) -> None:
        self.process.terminate()
        self.process.wait()
