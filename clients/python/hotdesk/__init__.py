"""Drives Hotdesk's desktops. Start with `Client` and a token, or `connect` and a signed URL."""

from ._blocking import Client, Desktop, Feed, Forks, Forward, Process, Run, connect
from ._client import AsyncClient, connect_async
from ._desktop import AsyncDesktop, AsyncForks
from ._error import HotdeskError
from ._feed import AsyncFeed
from ._forward import AsyncForward
from ._process import AsyncProcess
from ._run import AsyncRun
from ._values import (
    Command,
    Element,
    Frame,
    Observe,
    Output,
    Patch,
    PortUrl,
    Reply,
    ScreenElements,
    ScreenText,
    Selector,
    SignedUrl,
    Snapshot,
    TextBox,
)

__all__ = [
    "AsyncClient",
    "AsyncDesktop",
    "AsyncFeed",
    "AsyncForks",
    "AsyncForward",
    "AsyncProcess",
    "AsyncRun",
    "Client",
    "Command",
    "Desktop",
    "Element",
    "Feed",
    "Forks",
    "Forward",
    "Frame",
    "HotdeskError",
    "Observe",
    "Output",
    "Patch",
    "PortUrl",
    "Process",
    "Reply",
    "Run",
    "ScreenElements",
    "ScreenText",
    "Selector",
    "SignedUrl",
    "Snapshot",
    "TextBox",
    "connect",
    "connect_async",
]
