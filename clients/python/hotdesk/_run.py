"""One run of a job: a file of rows that the service keys."""

import asyncio
from collections.abc import Sequence
from typing import Literal

from ._api import Api, route
from ._values import Json, given

POLL_S = 1
UNFINISHED = ("waiting", "queued", "running")


class AsyncRun:
    """The run lives in the service, and outlives this handle."""

    def __init__(self, api: Api, id: str) -> None:
        self.id, self._api = id, api

    async def info(self) -> Json:
        """The run as it is now: `state`, `counts`, `error`, `log` and more."""
        return await self._api.call("GET", route("runs", self.id))

    async def wait(self) -> Json:
        """Gives `info` once the run has ended, in whatever state."""
        while (about := await self.info())["state"] in UNFINISHED:
            await asyncio.sleep(POLL_S)
        return about

    async def cancel(self, *, force: bool = False) -> None:
        """Stops after the rows in flight. With `force`, stops at once and holds them."""
        await self._post("cancel", force=force)

    async def resume(
        self, *, retry_failed: bool = False, new_batch: bool = False, setup: bool | None = None
    ) -> None:
        """Queues an ended run again, or a waiting run now."""
        await self._post("resume", retry_failed=retry_failed, new_batch=new_batch, setup=setup)

    async def list_rows(self, *, state: str | None = None) -> list[Json]:
        return await self._api.items("runs", self.id, "rows", state=state)

    async def decide(
        self,
        decision: Literal["done", "retry", "skip"],
        rows: Sequence[int] | Literal["held"],
        *,
        force: bool = False,
    ) -> None:
        """Takes the rows' `number`s, or "held" for all held rows. After "retry", call `resume`."""
        which: Json = {"all_held": True} if rows == "held" else {"rows": list(rows)}
        await self._post("decisions", decision=decision, force=force, **which)

    async def picture(self, row: int) -> bytes:
        """A PNG of the screen, for a row that went wrong."""
        return await self._api.read(route("runs", self.id, "picture", row=str(row)))

    async def results(self, format: Literal["csv", "xlsx"] = "csv") -> bytes:
        """The rows with their states, and all that the flow read."""
        return await self._api.read(route("runs", self.id, "results", format=format))

    async def list_files(self) -> list[Json]:
        """What the flow fetched from the guest, each with `id`, `name` and `bytes`."""
        return await self._api.items("runs", self.id, "files")

    async def read_file(self, id: str) -> bytes:
        return await self._api.read(route("runs", self.id, "file", file=id))

    async def delete(self, *, force: bool = False) -> None:
        """A run with done or held rows needs `force`, as the job then forgets them."""
        await self._api.call("DELETE", route("runs", self.id, force="true" if force else None))

    async def _post(self, verb: str, **body: object) -> None:
        await self._api.call("POST", route("runs", self.id, verb), given(**body))
