"""The two ways to a desktop: a token, or a pre-signed URL."""

import asyncio
import inspect
import io
import secrets
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from ._api import Api, route
from ._desktop import AsyncDesktop, AsyncForks, fork
from ._error import HotdeskError
from ._http import is_url
from ._link import Link
from ._patience import RECONNECT_TIMEOUT_S
from ._run import AsyncRun
from ._values import Json, Size, Snapshot, build, bytes_of, given, id_of


class AsyncClient:
    """A token's view of the service. It holds no connection, so it needs no closing.

    `url` and `token` default to HOTDESK_URL and HOTDESK_TOKEN. The admin, who owns no desktops,
    names an `identity`. A broken connection is tried again for `reconnect_timeout` seconds.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        identity: str | None = None,
        reconnect_timeout: float = RECONNECT_TIMEOUT_S,
    ) -> None:
        self._api = Api(url, token, reconnect_timeout)
        self._identity = identity

    async def desktop(
        self,
        /,
        name: str | None = None,
        *,
        temporary: bool = False,
        image: str | None = None,
        snapshot: Snapshot | str | None = None,
        keyboard: str | None = None,
        screen: Size | None = None,
        size: Size | None = None,
        **settings: Any,
    ) -> AsyncDesktop:
        """The identity's desktop of this name ("default"), which is made on first use and kept.

        With `temporary`, a new desktop instead, which is deleted when it is closed. `settings` are
        further fields of the route, such as `labels` or `expires_in`.
        """
        if temporary and name is not None:
            raise ValueError("a temporary desktop takes no name, so that it is never one you kept")
        body = self._settings(keyboard, screen, settings) | given(
            name=f"temporary-{secrets.token_hex(8)}" if temporary else name,
            image=image,
            snapshot=snapshot and id_of(snapshot),
        )
        about = await self._api.call("POST", route("desktops"), body, repeatable=True)
        return AsyncDesktop(self._api, about, size, temporary)

    async def desktop_by_id(self, id: str, *, size: Size | None = None) -> AsyncDesktop:
        return AsyncDesktop(self._api, await self._api.call("GET", route("desktops", id)), size)

    async def fork(
        self,
        /,
        snapshot: Snapshot | str,
        count: int = 1,
        *,
        temporary: bool = True,
        keyboard: str | None = None,
        screen: Size | None = None,
        size: Size | None = None,
        **settings: Any,
    ) -> AsyncForks:
        """New desktops that go on from a snapshot: all of them, or none."""
        body = self._settings(keyboard, screen, settings) | {"count": count}
        return await fork(self._api, snapshot, body, size, temporary)

    async def list_desktops(self, *, labels: Mapping[str, str] | None = None) -> list[Json]:
        """With `labels`, only the desktops that have them all."""
        wanted = [f"{name}={value}" for name, value in (labels or {}).items()]
        return await self._api.items("desktops", identity=self._identity, label=wanted)

    async def list_snapshots(self, *, label: str | None = None) -> list[Snapshot]:
        items = await self._api.items("snapshots", identity=self._identity, label=label)
        return [build(Snapshot, item) for item in items]

    async def delete_snapshot(self, snapshot: Snapshot | str) -> None:
        await self._api.call("DELETE", route("snapshots", id_of(snapshot)))

    async def set_job(
        self, /, name: str, files: Mapping[str, str], desktops: Sequence[str], **settings: Any
    ) -> Json:
        """Stores a flow, to be run on the desktops of these names. `files` has the text of the
        flow first, then of each file that it includes. `settings` are further fields of the route,
        such as `schedule`."""
        body = {"flow": next(iter(files), None), "files": dict(files), "desktops": desktops}
        return await self._api.call("PUT", await self._job(name), body | settings, repeatable=True)

    async def update_job(self, /, name: str, **changes: Any) -> Json:
        """Changes only these fields, as in `paused=True` or `schedule=None`."""
        return await self._api.call("PATCH", await self._job(name), changes, repeatable=True)

    async def get_job(self, name: str) -> Json:
        return await self._api.call("GET", await self._job(name))

    async def list_jobs(self) -> list[Json]:
        return await self._api.items("jobs", identity=self._identity)

    async def delete_job(self, name: str) -> None:
        await self._api.call("DELETE", await self._job(name))

    async def start_run(
        self, /, job: str, rows: bytes | str = b"", **options: str | bool
    ) -> AsyncRun:
        """Has the service key `rows`, the content of a CSV file or a workbook. `options` are the
        route's, such as `file_name`, `sheet` or `scheduled=True`."""
        query = {name: str(value).lower() if isinstance(value, bool) else value
                 for name, value in options.items()}
        path = await self._job(job, "runs", **query)
        about = await self._api.send("POST", path, io.BytesIO(bytes_of(rows)))
        return AsyncRun(self._api, about["id"])

    async def run_by_id(self, id: str) -> AsyncRun:
        run = AsyncRun(self._api, id)
        await run.info()
        return run

    async def list_runs(self, *, job: str | None = None, state: str | None = None) -> list[Json]:
        """Newest first."""
        return await self._api.items("runs", identity=self._identity, job=job, state=state)

    async def list_workers(self) -> list[Json]:
        """Of a fleet, for the admin."""
        return await self._api.items("workers")

    async def drain_worker(self, name: str) -> Json:
        """Moves all that the worker has to the others, and returns once it is empty."""
        return await self._api.call("POST", route("workers", name, "drain"), {}, repeatable=True)

    async def resume_worker(self, name: str) -> Json:
        """Lets a drained worker take desktops again."""
        return await self._api.call("POST", route("workers", name, "resume"), {}, repeatable=True)

    async def request(self, method: str, path: str, body: Json | None = None) -> Json:
        """Calls any JSON route, as in `request("GET", "/v1/whoami")`."""
        return await self._api.call(method.upper(), path, body)

    async def _job(self, *rest: str, **query: str) -> str:
        owner = self._identity or (await self._api.call("GET", route("whoami")))["name"]
        return route("identities", owner, "jobs", *rest, **query)

    def _settings(self, keyboard: str | None, screen: Size | None, others: Json) -> Json:
        sides = screen and {"width": screen[0], "height": screen[1]}
        return given(identity=self._identity, keyboard=keyboard, screen=sides) | given(**others)


async def connect_async(
    url: str | Callable[[], str | Awaitable[str]],
    *,
    size: Size | None = None,
    reconnect_timeout: float = RECONNECT_TIMEOUT_S,
) -> AsyncDesktop:
    """Opens a desktop by its pre-signed `ws_url` alone. Closing it never deletes it.

    To reconnect after that URL has expired, give a function that fetches a fresh one.
    """

    async def source() -> str:
        # On a thread, as it may block, or use the blocking client.
        fresh = await asyncio.to_thread(url) if callable(url) else url
        text = str(await fresh if inspect.isawaitable(fresh) else fresh).strip()
        if not is_url(text, "ws", "wss") or not text.partition("?")[0].endswith("/ws"):
            raise HotdeskError(
                "url_malformed",
                "give a desktop's ws_url, as `hotdesk url create` prints it; a service's address "
                "goes to Client()",
            )
        return text

    link = Link(source, reconnect_timeout)
    await link.open()
    return AsyncDesktop(link, {**link.hello, "id": link.hello["desktop"]}, size)
