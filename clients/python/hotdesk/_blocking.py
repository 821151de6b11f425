"""The same API without `await`. Each call runs its asynchronous twin on one background thread,
which also answers the service's pings while the caller's model thinks."""

import asyncio
import concurrent.futures
import functools
import os
import threading
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from ._client import AsyncClient, connect_async
from ._desktop import AsyncDesktop, AsyncForks
from ._feed import AsyncFeed
from ._forward import AsyncForward
from ._patience import RECONNECT_TIMEOUT_S
from ._process import AsyncProcess
from ._run import AsyncRun
from ._values import Json, Output, Patch, Size

P = ParamSpec("P")
T = TypeVar("T")
U = TypeVar("U")

_starting = threading.Lock()


@functools.cache
def _loop_of(pid: int) -> asyncio.AbstractEventLoop:
    """One for each process, as a forked child has lost its parent's thread."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="hotdesk", daemon=True).start()
    return loop


def _wait(work: Coroutine[Any, Any, T]) -> T:
    with _starting:
        loop = _loop_of(os.getpid())
    future: concurrent.futures.Future[T] = asyncio.run_coroutine_threadsafe(work, loop)
    try:
        return future.result()
    except KeyboardInterrupt:
        future.cancel()
        # The program may end next, and the service must hear of it first.
        asyncio.run_coroutine_threadsafe(asyncio.sleep(0.01), loop).result()
        raise


def _wrapping(
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]], wrap: Callable[[T], U]
) -> Callable[Concatenate[Any, P], U]:
    def call(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> U:
        return wrap(_wait(method(self._twin, *args, **kwargs)))

    functools.update_wrapper(call, method)
    return call


def _blocking(
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]
) -> Callable[Concatenate[Any, P], T]:
    return _wrapping(method, lambda result: result)


def _next(twin: AsyncIterator[T]) -> T:
    async def step() -> T:
        return await anext(twin)

    try:
        return _wait(step())
    except StopAsyncIteration:
        raise StopIteration from None


class Feed(Generic[T]):
    """Iterate over it. It ends when it, or its desktop's handle, is closed."""

    def __init__(self, twin: AsyncFeed[T]) -> None:
        self._twin = twin

    def close(self) -> None:
        _wait(self._twin.close())

    def __next__(self) -> T:
        return _next(self._twin)

    def __iter__(self) -> "Feed[T]":
        return self

    def __enter__(self) -> "Feed[T]":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Process:
    __doc__ = AsyncProcess.__doc__

    def __init__(self, twin: AsyncProcess) -> None:
        self._twin = twin
        self.id, self.pid = twin.id, twin.pid

    read = _blocking(AsyncProcess.read)
    write = _blocking(AsyncProcess.write)
    resize = _blocking(AsyncProcess.resize)
    wait = _blocking(AsyncProcess.wait)
    kill = _blocking(AsyncProcess.kill)

    def __next__(self) -> Output:
        return _next(self._twin)

    def __iter__(self) -> "Process":
        return self


class Forward:
    __doc__ = AsyncForward.__doc__

    def __init__(self, twin: AsyncForward) -> None:
        self._twin = twin
        self.port = twin.port

    @property
    def error(self) -> Exception | None:
        return self._twin.error

    close = _blocking(AsyncForward.close)

    def __enter__(self) -> "Forward":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Run:
    __doc__ = AsyncRun.__doc__

    def __init__(self, twin: AsyncRun) -> None:
        self._twin = twin
        self.id = twin.id

    info = _blocking(AsyncRun.info)
    wait = _blocking(AsyncRun.wait)
    cancel = _blocking(AsyncRun.cancel)
    resume = _blocking(AsyncRun.resume)
    list_rows = _blocking(AsyncRun.list_rows)
    decide = _blocking(AsyncRun.decide)
    picture = _blocking(AsyncRun.picture)
    results = _blocking(AsyncRun.results)
    list_files = _blocking(AsyncRun.list_files)
    read_file = _blocking(AsyncRun.read_file)
    delete = _blocking(AsyncRun.delete)


class Forks(list["Desktop"]):
    """A list of desktops. Leaving it as a context manager closes each."""

    def close(self) -> None:
        _wait(AsyncForks(desktop._twin for desktop in self).close())

    def __enter__(self) -> "Forks":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _forks(twins: AsyncForks) -> Forks:
    return Forks(map(Desktop, twins))


class Desktop:
    __doc__ = AsyncDesktop.__doc__

    def __init__(self, twin: AsyncDesktop) -> None:
        self._twin = twin
        self.id, self.name, self.identity = twin.id, twin.name, twin.identity

    @property
    def size(self) -> Size | None:
        return self._twin.size

    @size.setter
    def size(self, size: Size | None) -> None:
        self._twin.size = size

    @property
    def temporary(self) -> bool:
        return self._twin.temporary

    @temporary.setter
    def temporary(self, temporary: bool) -> None:
        self._twin.temporary = temporary

    act = _blocking(AsyncDesktop.act)
    screenshot = _blocking(AsyncDesktop.screenshot)
    click = _blocking(AsyncDesktop.click)
    move = _blocking(AsyncDesktop.move)
    drag = _blocking(AsyncDesktop.drag)
    scroll = _blocking(AsyncDesktop.scroll)
    type = _blocking(AsyncDesktop.type)
    key = _blocking(AsyncDesktop.key)
    type_secret = _blocking(AsyncDesktop.type_secret)
    read_text = _blocking(AsyncDesktop.read_text)
    wait_for_text = _blocking(AsyncDesktop.wait_for_text)
    click_text = _blocking(AsyncDesktop.click_text)
    read_elements = _blocking(AsyncDesktop.read_elements)
    wait_for_element = _blocking(AsyncDesktop.wait_for_element)
    click_element = _blocking(AsyncDesktop.click_element)
    open = _blocking(AsyncDesktop.open)
    list_windows = _blocking(AsyncDesktop.list_windows)
    focus_window = _blocking(AsyncDesktop.focus_window)
    ask_human = _blocking(AsyncDesktop.ask_human)
    events = _wrapping(AsyncDesktop.events, Feed[Json])
    stream = _wrapping(AsyncDesktop.stream, Feed[Patch])

    exec = _blocking(AsyncDesktop.exec)
    start_process = _wrapping(AsyncDesktop.start_process, Process)
    process_by_id = _wrapping(AsyncDesktop.process_by_id, Process)
    list_processes = _blocking(AsyncDesktop.list_processes)
    read_file = _blocking(AsyncDesktop.read_file)
    write_file = _blocking(AsyncDesktop.write_file)
    upload = _blocking(AsyncDesktop.upload)
    download = _blocking(AsyncDesktop.download)
    list_directory = _blocking(AsyncDesktop.list_directory)
    get_clipboard = _blocking(AsyncDesktop.get_clipboard)
    set_clipboard = _blocking(AsyncDesktop.set_clipboard)
    snapshot = _blocking(AsyncDesktop.snapshot)
    restore = _blocking(AsyncDesktop.restore)
    delete_snapshot = _blocking(AsyncDesktop.delete_snapshot)
    fork = _wrapping(AsyncDesktop.fork, _forks)
    create_url = _blocking(AsyncDesktop.create_url)
    create_port_url = _blocking(AsyncDesktop.create_port_url)
    forward = _wrapping(AsyncDesktop.forward, Forward)
    list_urls = _blocking(AsyncDesktop.list_urls)
    revoke_url = _blocking(AsyncDesktop.revoke_url)
    info = _blocking(AsyncDesktop.info)
    set_labels = _blocking(AsyncDesktop.set_labels)
    capabilities = _blocking(AsyncDesktop.capabilities)
    suspend = _blocking(AsyncDesktop.suspend)
    start = _blocking(AsyncDesktop.start)
    delete = _blocking(AsyncDesktop.delete)
    close = _blocking(AsyncDesktop.close)

    def __repr__(self) -> str:
        return repr(self._twin)

    def __enter__(self) -> "Desktop":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Client:
    __doc__ = AsyncClient.__doc__

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        identity: str | None = None,
        reconnect_timeout: float = RECONNECT_TIMEOUT_S,
    ) -> None:
        self._twin = AsyncClient(url, token, identity=identity, reconnect_timeout=reconnect_timeout)

    desktop = _wrapping(AsyncClient.desktop, Desktop)
    desktop_by_id = _wrapping(AsyncClient.desktop_by_id, Desktop)
    fork = _wrapping(AsyncClient.fork, _forks)
    list_desktops = _blocking(AsyncClient.list_desktops)
    list_snapshots = _blocking(AsyncClient.list_snapshots)
    delete_snapshot = _blocking(AsyncClient.delete_snapshot)
    set_job = _blocking(AsyncClient.set_job)
    update_job = _blocking(AsyncClient.update_job)
    get_job = _blocking(AsyncClient.get_job)
    list_jobs = _blocking(AsyncClient.list_jobs)
    delete_job = _blocking(AsyncClient.delete_job)
    start_run = _wrapping(AsyncClient.start_run, Run)
    run_by_id = _wrapping(AsyncClient.run_by_id, Run)
    list_runs = _blocking(AsyncClient.list_runs)
    list_workers = _blocking(AsyncClient.list_workers)
    drain_worker = _blocking(AsyncClient.drain_worker)
    resume_worker = _blocking(AsyncClient.resume_worker)
    request = _blocking(AsyncClient.request)


def connect(
    url: str | Callable[[], str],
    *,
    size: Size | None = None,
    reconnect_timeout: float = RECONNECT_TIMEOUT_S,
) -> Desktop:
    """Opens a desktop by its pre-signed `ws_url` alone. Closing it never deletes it.

    To reconnect after that URL has expired, give a function that fetches a fresh one.
    """
    return Desktop(_wait(connect_async(url, size=size, reconnect_timeout=reconnect_timeout)))
