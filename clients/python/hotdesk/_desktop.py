"""A desktop's handle: its socket's actions, and all that needs a token."""

import asyncio
import contextlib
import io
import secrets
import tarfile
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Literal

from ._actions import Actions
from ._api import Api, route
from ._error import HotdeskError, from_json
from ._forward import AsyncForward
from ._link import Link
from ._process import AsyncProcess
from ._values import Command, Json, LocalPath, PortUrl, SignedUrl, Size, Snapshot
from ._values import base64_of, build, bytes_of, command_of, given, id_of, milliseconds, terminal_of

# Each socket gets a URL of its own, so none is ever found expired.
OWN_URL_LIFETIME_S = 60


class AsyncDesktop(Actions):
    """Leaving it as a context manager closes it, which deletes the desktop only if `temporary`.

    With `size`, pictures are scaled to that width and height, and coordinates are in their pixels.
    """

    def __init__(
        self, origin: Api | Link, about: Json, size: Size | None, temporary: bool = False
    ) -> None:
        self.id: str = about["id"]
        self.name: str = about["name"]
        self.identity: str = about["identity"]
        self.temporary = temporary
        self._forwards: set[AsyncForward] = set()
        self._api_or_none = origin if isinstance(origin, Api) else None
        link = origin if isinstance(origin, Link) else Link(self._sign, origin.reconnect_timeout)
        super().__init__(link, size)

    def __repr__(self) -> str:
        return f"<Desktop {self.identity}/{self.name} {self.id}>"

    async def open(self, target: str, *, timeout: float | None = None) -> Json:
        """Opens a URL, a file or a program, and gives its window once that is there. The last two
        take the permission `exec`, which no socket has."""
        if not self._api_or_none:
            return await super().open(target, timeout=timeout)
        action = given(action="open", target=target, timeout_ms=milliseconds(timeout))
        body = given(actions=[action], size=self.size)
        reply = await self._api.post_once(self._route("actions"), body)
        if not reply["ok"]:
            raise from_json(reply["error"])
        return dict(reply["results"][0]["window"])

    async def exec(
        self,
        argv: Sequence[str],
        *,
        shell: bool = False,
        timeout: float | None = None,
        background: bool = False,
        max_output_bytes: int | None = None,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        stdin: bytes | str | None = None,
        root: bool = False,
        idempotency_key: str | None = None,
    ) -> Command:
        """Runs a program as the desktop's user. Any exit code is a success. With `shell`, `argv`
        is one line for the guest's own shell."""
        body = _launch(argv, shell, timeout, cwd, env, stdin or None, root, idempotency_key)
        body |= given(background=background, max_output_bytes=max_output_bytes)
        return command_of(await self._api.post_once(self._route("exec"), body))

    async def start_process(
        self,
        argv: Sequence[str],
        *,
        shell: bool = False,
        terminal: Size | None = None,
        timeout: float | None = None,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        stdin: bytes | str | None = None,
        root: bool = False,
        idempotency_key: str | None = None,
    ) -> AsyncProcess:
        """Starts a program as `exec` does, and returns at once. `terminal` is columns and rows."""
        body = _launch(argv, shell, timeout, cwd, env, stdin, root, idempotency_key)
        body |= given(terminal=terminal_of(terminal))
        about = await self._api.post_once(self._route("processes"), body)
        return AsyncProcess(self._api, self.id, about)

    async def process_by_id(self, id: str) -> AsyncProcess:
        """Its first read starts at the oldest output that the guest still has."""
        about = await self._api.call("GET", self._route("processes", id, max_output_bytes="4"))
        return AsyncProcess(self._api, self.id, about)

    async def list_processes(self) -> list[Json]:
        """Those from `start_process`, each with `id`, `command`, `running`, `exit_code`."""
        return await self._api.items("desktops", self.id, "processes")

    async def read_file(self, path: str, *, archive: bool = False) -> bytes:
        """A relative path, or one with ~/, starts at the home of the desktop's user. With
        `archive`, here and in the next three calls, `path` is a folder and its content a tar."""
        return await self._api.read(self._file(path, archive))

    async def write_file(self, path: str, content: bytes | str, *, archive: bool = False) -> None:
        await self._api.send("PUT", self._file(path, archive), io.BytesIO(bytes_of(content)))

    async def upload(self, local: LocalPath, path: str, *, archive: bool = False) -> None:
        """Copies a file into the guest, piece by piece, or a folder with all that it holds."""
        is_folder = Path(local).is_dir()
        with await asyncio.to_thread(_pack, local) if is_folder else open(local, "rb") as source:
            await self._api.send("PUT", self._file(path, archive or is_folder), source)

    async def download(self, path: str, local: LocalPath, *, archive: bool = False) -> None:
        """Copies a file out of the guest. `local` is replaced only once it is whole."""
        target = Path(local).resolve()
        draft = target.with_name(f".hotdesk-{secrets.token_hex(8)}")
        try:
            with draft.open("xb") as sink:
                await self._api.transfer("GET", self._file(path, archive), None, sink)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)

    async def list_directory(self, path: str | None = None) -> list[Json]:
        """The home by default. Each entry has `name`, `type`, `bytes` and `modified_at`."""
        return await self._api.items("desktops", self.id, "directory", path=path)

    async def get_clipboard(self) -> str:
        return str((await self._api.call("GET", self._route("clipboard")))["text"])

    async def set_clipboard(self, text: str) -> None:
        await self._api.call("PUT", self._route("clipboard"), {"text": text}, repeatable=True)

    async def snapshot(
        self,
        label: str | None = None,
        *,
        durable: bool = True,
        replicated: bool = False,
        expires_in: int | None = None,
        idempotency_key: str | None = None,
    ) -> Snapshot:
        """Saves memory and disk. The snapshot outlives the desktop, and in a fleet, with
        `replicated`, also the loss of its worker."""
        body = given(
            label=label,
            durable=durable,
            replicated=replicated or None,
            expires_in=expires_in,
            idempotency_key=idempotency_key,
        )
        return build(Snapshot, await self._api.post_once(self._route("snapshots"), body))

    async def restore(
        self, snapshot: Snapshot | str, *, idempotency_key: str | None = None
    ) -> None:
        body = given(snapshot=id_of(snapshot), idempotency_key=idempotency_key)
        await self._api.post_once(self._route("restore"), body)

    async def delete_snapshot(self, snapshot: Snapshot | str) -> None:
        """This harms neither its children nor the desktops that were made from it."""
        await self._api.call("DELETE", route("snapshots", id_of(snapshot)))

    async def fork(
        self, count: int = 1, *, temporary: bool = True, labels: Mapping[str, str] | None = None
    ) -> "AsyncForks":
        """New desktops that go on from this moment. No snapshot is left behind."""
        moment = await self.snapshot(durable=False, expires_in=3600)
        try:
            body = given(count=count, labels=dict(labels) if labels else None)
            return await fork(self._api, moment, body, self.size, temporary)
        finally:
            with contextlib.suppress(HotdeskError):  # then it expires
                await self.delete_snapshot(moment)

    async def create_url(
        self,
        scope: Literal["view", "control", "assist"],
        *,
        expires_in: int | None = None,
        holder: str | None = None,
    ) -> SignedUrl:
        """Lets someone without a token see or drive this desktop."""
        body = given(scope=scope, expires_in=expires_in, holder=holder)
        issued = await self._api.call("POST", self._route("urls"), body, repeatable=True)
        return build(SignedUrl, issued)

    async def create_port_url(
        self, port: int, *, expires_in: int | None = None, holder: str | None = None
    ) -> PortUrl:
        """Lets someone without a token reach this port of the guest's loopback."""
        body = given(scope="port", port=port, expires_in=expires_in, holder=holder)
        issued = await self._api.call("POST", self._route("urls"), body, repeatable=True)
        return build(PortUrl, issued)

    async def forward(self, port: int, *, local_port: int = 0) -> AsyncForward:
        """Leads a port of this host's loopback, by default a free one, to the guest's `port`."""

        async def sign() -> str:
            return (await self.create_port_url(port, expires_in=OWN_URL_LIFETIME_S)).ws_url

        return await AsyncForward(sign, self._forwards)._listen(local_port)

    async def list_urls(self) -> list[Json]:
        """Those that still open or are connected, without their signatures."""
        return await self._api.items("desktops", self.id, "urls")

    async def revoke_url(self, url: SignedUrl | PortUrl | str) -> None:
        """Takes what `create_url` gave, or its id. Its sockets are closed."""
        await self._api.call("DELETE", route("urls", url if isinstance(url, str) else url.id))

    async def info(self) -> Json:
        """The desktop as it is now: `state`, `screen`, `control` and more."""
        return await self._api.call("GET", self._route())

    async def set_labels(self, labels: Mapping[str, str]) -> None:
        """They replace all that it had."""
        await self._api.call("PATCH", self._route(), {"labels": dict(labels)}, repeatable=True)

    async def capabilities(self) -> list[str]:
        """What the guest can do now, such as "exec", "files", "elements" and "ports"."""
        return list((await self.info())["capabilities"])

    async def suspend(self) -> None:
        """Saves it to disk and ends its process. The next request resumes it."""
        await self._post("suspend")

    async def start(self) -> None:
        """Boots a stopped or failed desktop from its disk."""
        await self._post("start")

    async def delete(self) -> None:
        """Deletes the desktop, temporary or not, and closes this handle."""
        with _unless_gone():
            await self._api.call("DELETE", self._route(), repeatable=True)
        self.temporary = False
        await self._hang_up()

    async def close(self) -> None:
        """Hangs up, which lets go of held keys, and deletes the desktop if it is `temporary`."""
        await self._hang_up()
        if self.temporary:
            await self.delete()

    async def __aenter__(self) -> "AsyncDesktop":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def _api(self) -> Api:
        if not self._api_or_none:
            raise HotdeskError(
                "token_required",
                "a pre-signed URL only sees and acts: for this, open the desktop with a Client",
            )
        return self._api_or_none

    def _route(self, *rest: str, **query: str) -> str:
        return route("desktops", self.id, *rest, **query)

    def _file(self, path: str, archive: bool) -> str:
        return self._route("archive" if archive else "files", path=path)

    async def _post(self, verb: str) -> Json:
        return await self._api.call("POST", self._route(verb), {})

    async def _hang_up(self) -> None:
        while self._forwards:
            await self._forwards.pop().close()
        await super()._hang_up()

    async def _sign(self) -> str:
        try:
            return (await self.create_url("control", expires_in=OWN_URL_LIFETIME_S)).ws_url
        except HotdeskError as refusal:
            if refusal.code != "forbidden":
                raise
        return (await self.create_url("view", expires_in=OWN_URL_LIFETIME_S)).ws_url


class AsyncForks(list[AsyncDesktop]):
    """A list of desktops. Leaving it as a context manager closes each."""

    async def close(self) -> None:
        for failure in await asyncio.gather(*(one.close() for one in self), return_exceptions=True):
            if failure:
                raise failure

    async def __aenter__(self) -> "AsyncForks":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


async def fork(
    api: Api, snapshot: Snapshot | str, body: Json, size: Size | None, temporary: bool
) -> AsyncForks:
    made = await api.post_once(route("snapshots", id_of(snapshot), "fork"), body)
    return AsyncForks(AsyncDesktop(api, about, size, temporary) for about in made["items"])


def _launch(
    argv: Sequence[str],
    shell: bool,
    timeout: float | None,
    cwd: str | None,
    env: Mapping[str, str] | None,
    stdin: bytes | str | None,
    root: bool,
    idempotency_key: str | None,
) -> Json:
    if isinstance(argv, str) != shell:
        raise TypeError('give a list, such as ["ls", "-l"], or a line with shell=True')
    return {"command" if shell else "argv": argv} | given(
        timeout_ms=milliseconds(timeout),
        cwd=cwd,
        env=dict(env) if env else None,
        stdin=base64_of(stdin),
        base64=True,
        root=root or None,
        idempotency_key=idempotency_key,
    )


def _pack(folder: LocalPath) -> IO[bytes]:
    file = tempfile.TemporaryFile()
    with tarfile.open(fileobj=file, mode="w") as tar:
        for entry in sorted(Path(folder).iterdir()):
            tar.add(entry, entry.name)
    return file


@contextlib.contextmanager
def _unless_gone() -> Iterator[None]:
    try:
        yield
    except HotdeskError as refusal:
        if refusal.code != "not_found":
            raise
