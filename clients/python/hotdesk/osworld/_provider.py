"""Gives OSWorld's own `DesktopEnv` its machines. That talks to OSWorld's server in the guest, over
forwarded ports, so its controllers and evaluators need no change."""

import contextlib
import http.client
import importlib
import time
from typing import Any

from .._blocking import Client, Desktop
from .._error import HotdeskError
from .._values import Snapshot

DEFAULT_IMAGE = "osworld"
SERVER_PORT = 5000
# In the order that OSWorld reads them: its server, Chrome's debugging port, noVNC and VLC.
GUEST_PORTS = (SERVER_PORT, 9222, 8006, 8080)


class Provider:
    """Both OSWorld's `Provider` and its `VMManager`, for one desktop at a time. What it calls the
    path to a VM is the name of an image. `settings` go to `Client.desktop`."""

    def __init__(
        self, client: Client | None = None, *, start_timeout: float = 300, **settings: Any
    ) -> None:
        self.desktop: Desktop | None = None
        self._client, self._settings = client or Client(), settings
        self._start_timeout = start_timeout
        self._ports: list[int] = []
        self._snapshots: dict[str | None, Snapshot] = {}
        self._cleanup = contextlib.ExitStack()

    def get_vm_path(self, **_: Any) -> str:
        return DEFAULT_IMAGE

    def start_emulator(self, path_to_vm: str, headless: bool = True, os_type: str = "") -> None:
        """OSWorld also calls this after each revert, when there is nothing left to do."""
        if self.desktop:
            return
        try:
            desktop = self._client.desktop(temporary=True, image=path_to_vm, **self._settings)
            self.desktop = self._cleanup.enter_context(desktop)
            self._ports = [desktop.forward(port).port for port in GUEST_PORTS]
            self._await_server(path_to_vm)
            self.save_state(path_to_vm, None)
        except BaseException:
            self.stop_emulator(path_to_vm)
            raise

    def get_ip_address(self, path_to_vm: str) -> str:
        return ":".join(["127.0.0.1", *map(str, self._ports)])

    def save_state(self, path_to_vm: str, snapshot_name: str | None) -> None:
        desktop = self._started()
        self._snapshots[snapshot_name] = saved = desktop.snapshot(snapshot_name, durable=False)
        self._cleanup.callback(desktop.delete_snapshot, saved)

    def revert_to_snapshot(self, path_to_vm: str, snapshot_name: str | None) -> str:
        """A name that was never saved, such as "init_state", stands for the start."""
        self._started().restore(self._snapshots.get(snapshot_name, self._snapshots[None]))
        return path_to_vm

    def stop_emulator(self, path_to_vm: str, *_: Any, **__: Any) -> None:
        """Deletes the desktop and its snapshots."""
        self.desktop = None
        self._snapshots.clear()
        self._cleanup.close()

    def _started(self) -> Desktop:
        if not self.desktop:
            raise HotdeskError("closed", "this provider has no desktop: call start_emulator")
        return self.desktop

    def _await_server(self, image: str) -> None:
        deadline = time.monotonic() + self._start_timeout
        while (left := deadline - time.monotonic()) > 0:
            connection = http.client.HTTPConnection("127.0.0.1", self._ports[0], timeout=left)
            with contextlib.closing(connection), contextlib.suppress(OSError):
                connection.request("GET", "/platform")
                connection.getresponse().read()
                return
            time.sleep(1)
        raise HotdeskError(
            "timeout",
            f"nothing answered on port {SERVER_PORT} of the image {image!r} within "
            f"{self._start_timeout} s: it must start OSWorld's server",
        )


def install(name: str = "docker", **options: Any) -> None:
    """Makes OSWorld's provider of this name a `Provider` with these options. Its `DesktopEnv`
    refuses new names, and treats "docker" as Hotdesk needs: a new machine is clean."""
    module: Any = importlib.import_module("desktop_env.desktop_env")
    create_other = module.create_vm_manager_and_provider

    def create(provider_name: str, *args: Any, **kwargs: Any) -> Any:
        if provider_name != name:
            return create_other(provider_name, *args, **kwargs)
        provider = Provider(**options)
        return provider, provider

    module.create_vm_manager_and_provider = create
