"""All that a desktop does over its socket, for which a pre-signed URL is enough."""

import secrets
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeVar

from ._error import HotdeskError, closed, from_json
from ._feed import AsyncFeed, Backlog
from ._link import Link
from ._patience import outwait
from ._values import (
    Button,
    Confirm,
    Dialect,
    Element,
    Format,
    Frame,
    Json,
    Observe,
    Patch,
    Point,
    Region,
    Reply,
    ScreenElements,
    ScreenText,
    Selector,
    Size,
    TextBox,
    build,
    given,
    milliseconds,
)

T = TypeVar("T")


class Actions:
    def __init__(self, link: Link, size: Size | None) -> None:
        self.size = size
        self._link = link
        self._batches = 0
        self._feed_links: set[Link] = set()

    async def act(
        self,
        actions: Sequence[object],
        *,
        dialect: Dialect | None = None,
        observe: Observe | bool = False,
        idempotency_key: str | None = None,
        settle: bool | None = None,
        confirm: Confirm | None = None,
    ) -> Reply:
        """Runs a batch, as a model emitted it. With `observe`, the reply has a picture of the end.

        With `settle`, each action waits until the guest has finished with the last. `confirm` says
        what becomes of an action that the model flagged for a person's confirmation.
        Give an `idempotency_key` of your own only to stay safe across a restart of your program.
        """
        picture: Json | None = None
        if isinstance(observe, dict) or observe:
            picture = _look_of(**({} if isinstance(observe, bool) else observe))
        message = given(actions=actions, dialect=dialect, observe=picture)
        message |= given(settle=settle, confirm=confirm)
        reply = await self._request(message, idempotency_key or secrets.token_hex(16))
        if picture and not reply.frame:
            # A service that has restarted knows the outcome, but has lost its picture.
            again = await self._request({"observe": picture})
            return replace(again, results=reply.results, replayed=reply.replayed)
        return reply

    async def screenshot(
        self,
        *,
        format: Format = "png",
        quality: int | None = None,
        region: Region | None = None,
        cursor: bool = True,
        settle: bool = True,
        quiet: float | None = None,
        timeout: float | None = None,
    ) -> Frame:
        """With `settle`, first waits until the guest has rested for `quiet` (0.04 s), for up to
        `timeout` (10 s)."""
        how = given(quality=quality, region=region, cursor=cursor)
        reply = await self._request({"observe": _look_of(format, settle, quiet, timeout, **how)})
        assert reply.frame
        return reply.frame

    async def click(
        self, x: int, y: int, *, button: Button = "left", count: int = 1, hold: str | None = None
    ) -> None:
        """`hold` names keys that are down meanwhile, as in "ctrl+shift"."""
        await self._do("click", coordinate=(x, y), button=button, count=count, text=hold)

    async def move(self, x: int, y: int) -> None:
        await self._do("mouse_move", coordinate=(x, y))

    async def drag(self, path: Sequence[Point], *, hold: str | None = None) -> None:
        """Presses the left button at the first point, and lets go at the last."""
        await self._do("left_click_drag", path=path, text=hold)

    async def scroll(
        self,
        x: int,
        y: int,
        direction: Literal["up", "down", "left", "right"],
        notches: int = 3,
        *,
        hold: str | None = None,
    ) -> None:
        wheel = {"scroll_direction": direction, "scroll_amount": notches}
        await self._do("scroll", coordinate=(x, y), text=hold, **wheel)

    async def type(
        self, text: str, *, element: Selector | None = None, clear: bool | None = None
    ) -> None:
        """Types any Unicode. A line break is Return. It first clicks `element`, and with `clear`
        empties the field."""
        await self._do("type", text=text, element=element, clear=clear)

    async def key(self, keys: str, *, repeat: int = 1) -> None:
        """Presses a key, a chord or several: "Enter", "ctrl+s", "ctrl+a Delete"."""
        await self._do("key", text=keys, repeat=repeat)

    async def type_secret(
        self, name: str, *, element: Selector | None = None, clear: bool | None = None
    ) -> None:
        """Types one of the identity's secrets, which never reaches this program."""
        await self._do("type_secret", name=name, element=element, clear=clear)

    async def read_text(
        self, *, region: Region | None = None, language: str | None = None
    ) -> ScreenText:
        result = await self._look("read_text", region=region, language=language)
        return ScreenText(result["text"], _boxes(result["words"]))

    async def wait_for_text(
        self,
        text: str,
        *,
        vanish: bool = False,
        exact: bool = False,
        region: Region | None = None,
        language: str | None = None,
        timeout: float | None = None,
    ) -> list[TextBox]:
        """Gives the places that show it, or fails with the code `timeout` (after 30 s)."""
        search = _search(text, exact, region, language, timeout)
        result = await self._look("wait_for_text", vanish=vanish, **search)
        return _boxes(result.get("matches", []))

    async def click_text(
        self,
        text: str,
        *,
        occurrence: int | None = None,
        offset: Point | None = None,
        button: Button = "left",
        count: int = 1,
        exact: bool = False,
        region: Region | None = None,
        language: str | None = None,
        timeout: float | None = None,
    ) -> Point:
        """Waits for the text, clicks it, and gives the point. Several places are `ambiguous`."""
        search = _search(text, exact, region, language, timeout)
        how = given(occurrence=occurrence, offset=offset, button=button, count=count)
        x, y = (await self._do("click_text", **search, **how))["coordinate"]
        return x, y

    async def read_elements(
        self,
        selector: Selector | None = None,
        *,
        region: Region | None = None,
        marks: bool = False,
        timeout: float | None = None,
    ) -> ScreenElements:
        """What is on the screen, or the matches and all inside them. With `marks`, it adds a
        picture into which the ids are drawn."""
        how = given(region=region, marks=marks, timeout_ms=milliseconds(timeout))
        result = await self._look("read_elements", **(selector or {}), **how)
        return ScreenElements(_elements(result), result["truncated"], result.get("frame"))

    async def wait_for_element(
        self,
        selector: Selector,
        *,
        vanish: bool = False,
        region: Region | None = None,
        timeout: float | None = None,
    ) -> list[Element]:
        """Gives the matches, or fails with the code `timeout` (after 30 s)."""
        how = given(vanish=vanish, region=region, timeout_ms=milliseconds(timeout))
        return _elements(await self._look("wait_for_element", **selector, **how))

    async def click_element(
        self,
        selector: Selector,
        *,
        button: Button = "left",
        count: int = 1,
        region: Region | None = None,
        timeout: float | None = None,
    ) -> Element:
        """Waits for the element, clicks it, and gives it. Several matches are `ambiguous`."""
        how = given(button=button, count=count, region=region, timeout_ms=milliseconds(timeout))
        return _boxed(Element, (await self._do("click_element", **selector, **how))["element"])

    async def open(self, target: str, *, timeout: float | None = None) -> Json:
        """Opens a URL, a file or a program, and gives its window once that is there."""
        result = await self._do("open", target=target, timeout_ms=milliseconds(timeout))
        return dict(result["window"])

    async def list_windows(self) -> list[Json]:
        """Bottom first, each with `id`, `title`, `class`, `pid`, `box`, `focused`, `minimized`."""
        return list((await self._look("list_windows"))["windows"])

    async def focus_window(self, window: int | str) -> None:
        """Takes an id, a title, or a part of one."""
        await self._do("focus_window", **{"title" if isinstance(window, str) else "id": window})

    async def ask_human(self, message: str, *, timeout: float | None = None) -> str | None:
        """Gives the answer, or None if a person took over and handed back without one."""
        result = await self._do("ask_human", message=message, timeout_ms=milliseconds(timeout))
        return result.get("answer")

    async def events(self) -> AsyncFeed[Json]:
        """What happens from now on. A `hello` comes first, and again after any gap."""
        return await self._watch({"ping": 1}, lambda event: event)

    async def stream(
        self,
        *,
        fps: int = 30,
        format: Format = "jpeg",
        quality: int | None = None,
        cursor: bool = True,
    ) -> AsyncFeed[Patch]:
        """The whole screen, then the rectangles that change. After any gap it is whole again."""
        wish = given(fps=fps, format=format, quality=quality, cursor=cursor)
        return await self._watch(given(stream=wish, size=self.size), _patch)

    async def _watch(self, wish: Json, pick: Callable[[Json], T | None]) -> AsyncFeed[T]:
        if self._link.is_closed:
            raise closed()
        backlog = Backlog(self._link)
        feed = AsyncFeed(backlog, pick, self._feed_links)
        try:
            await backlog.open(wish)
        except BaseException:
            await feed.close()
            raise
        return feed

    async def _do(self, action: str, **fields: Any) -> Json:
        return (await self.act([given(action=action, **fields)])).results[0]

    async def _look(self, action: str, **fields: Any) -> Json:
        return (await self._request({"actions": [given(action=action, **fields)]})).results[0]

    async def _request(self, message: Json, key: str | None = None) -> Reply:
        """After a wait for the rate, it is sent again only if that cannot change the order."""
        message = message | given(size=self.size)
        self._batches += key is not None
        number = self._batches
        while True:
            try:
                return await self._request_once(message, key)
            except HotdeskError as refusal:
                if refusal.results or not await outwait(refusal) or number != self._batches:
                    raise

    async def _request_once(self, message: Json, key: str | None) -> Reply:
        reply = await self._link.request(message, key)
        results = reply.get("results", [])
        for holder in [*results, reply]:
            if "frame" in holder:
                holder["frame"] = build(Frame, holder["frame"])
        if not reply["ok"]:
            failure = from_json(reply["error"])
            failed: Json = next((result for result in results if not result["ok"]), {})
            failure.results, failure.frame = results, reply.get("frame") or failed.get("frame")
            raise failure
        elements = _elements(reply) if "elements" in reply else None
        replayed, truncated = reply.get("replayed", False), reply.get("truncated", False)
        return Reply(results, reply.get("frame"), replayed, elements, truncated)

    async def _hang_up(self) -> None:
        await self._link.close()
        while self._feed_links:
            await self._feed_links.pop().close()


def _look_of(
    format: Format = "png",
    settle: bool = True,
    quiet: float | None = None,
    timeout: float | None = None,
    **rest: Any,
) -> Json:
    times = given(quiet_ms=milliseconds(quiet), timeout_ms=milliseconds(timeout))
    return {"format": format, "settle": settle, **times, **rest}


def _search(
    text: str, exact: bool, region: Region | None, language: str | None, timeout: float | None
) -> Json:
    timeout_ms = milliseconds(timeout)
    return given(text=text, exact=exact, region=region, language=language, timeout_ms=timeout_ms)


def _boxed(kind: type[T], item: Json) -> T:
    return build(kind, item | {"box": tuple(item["box"])})


def _boxes(items: list[Json]) -> list[TextBox]:
    return [_boxed(TextBox, item) for item in items]


def _elements(holder: Json) -> list[Element]:
    return [_boxed(Element, item) for item in holder.get("elements", [])]


def _patch(event: Json) -> Patch | None:
    return build(Patch, event["frame"]) if event["event"] == "frame" else None
