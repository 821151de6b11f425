"""What calls take and give, and its way to and from JSON."""

import base64
import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypedDict, TypeVar

T = TypeVar("T")

Json = dict[str, Any]
Point = tuple[int, int]
Size = tuple[int, int]
Region = tuple[int, int, int, int]
LocalPath = str | os.PathLike[str]
Button = Literal["left", "middle", "right", "back", "forward"]
Dialect = Literal["anthropic", "openai", "gemini", "osworld"]
Format = Literal["png", "jpeg"]
Confirm = Literal["refuse", "ask"]


class Observe(TypedDict, total=False):
    """How to take the picture after a batch: the arguments of `screenshot`. With `elements`, the
    reply lists the elements too, and `marks` also draws their ids into the picture."""

    format: Format
    quality: int
    region: Region
    cursor: bool
    settle: bool
    quiet: float
    timeout: float
    elements: bool
    marks: bool


class Selector(TypedDict, total=False):
    """Names an element by its `id` in a reading, or by any of the other fields."""

    role: str
    name: str
    label: str
    window: str
    occurrence: int
    id: int


@dataclass(frozen=True)
class Picture:
    data: bytes = field(repr=False)
    format: Format
    width: int
    height: int
    seq: int

    @property
    def media_type(self) -> str:
        return f"image/{self.format}"

    @property
    def base64(self) -> str:
        return base64.b64encode(self.data).decode()

    @property
    def data_url(self) -> str:
        return f"data:{self.media_type};base64,{self.base64}"

    def save(self, path: LocalPath) -> None:
        """Writes `data` as it is, whatever the file's name."""
        Path(path).write_bytes(self.data)


@dataclass(frozen=True)
class Frame(Picture):
    """A picture of the screen, or of a region. If `busy`, the guest had not finished in time."""

    changed: bool
    settled: bool
    busy: bool = False


@dataclass(frozen=True)
class Patch(Picture):
    """A rectangle of the live stream, to be drawn at `x`, `y`. `last` ends an update."""

    x: int
    y: int
    screen: dict[str, int]
    last: bool


@dataclass(frozen=True)
class Element:
    """An item of the accessibility tree. Roles and states are ARIA's words."""

    id: int
    parent: int | None
    role: str
    name: str
    value: str | None
    box: Region
    states: list[str]
    label: str | None = None


@dataclass(frozen=True)
class ScreenElements:
    """If `truncated`, a limit or a hung program cut the list short. `frame` has the marks."""

    elements: list[Element]
    truncated: bool
    frame: Frame | None


@dataclass(frozen=True)
class Reply:
    """One result for each action. That of a `screenshot` or `zoom` has a Frame in "frame"."""

    results: list[Json]
    frame: Frame | None
    replayed: bool
    elements: list[Element] | None = None
    truncated: bool = False


@dataclass(frozen=True)
class TextBox:
    text: str
    box: Region


@dataclass(frozen=True)
class ScreenText:
    text: str
    words: list[TextBox]


@dataclass(frozen=True)
class Command:
    """One that runs in the background has only a `pid`. The outputs are text, in which NUL and what
    is not UTF-8 have become U+FFFD; `stdout_bytes` and `stderr_bytes` are exact."""

    exit_code: int | None = None
    stdout: str = ""
    stderr: str = ""
    timed_out: bool = False
    truncated: bool = False
    pid: int | None = None

    # No fields, so that `asdict` still gives plain JSON.
    @property
    def stdout_bytes(self) -> bytes:
        return bytes(vars(self).get("_stdout", b""))

    @property
    def stderr_bytes(self) -> bytes:
        return bytes(vars(self).get("_stderr", b""))


@dataclass(frozen=True)
class Output:
    """What a process wrote since the last read. `running` is true until all has been read, and
    `dropped_bytes` counts what the guest had to forget before it was read."""

    stdout: str
    stderr: str
    stdout_bytes: bytes = field(repr=False)
    stderr_bytes: bytes = field(repr=False)
    running: bool
    exit_code: int | None
    timed_out: bool
    dropped_bytes: int


@dataclass(frozen=True)
class Snapshot:
    id: str
    parent: str | None
    desktop: str | None
    label: str | None
    bytes: int
    pause_ms: float
    created_at: str
    expires_at: str | None
    replicated: bool = False


@dataclass(frozen=True)
class SignedUrl:
    """The addresses are credentials, so printing this leaves them out."""

    id: str
    scope: str
    expires_at: str
    ws_url: str = field(repr=False)
    vnc_url: str = field(repr=False)
    watch_url: str = field(repr=False)


@dataclass(frozen=True)
class PortUrl:
    """`http_url` proxies HTTP and WebSockets to a port of the guest. Each socket to `ws_url` is
    one TCP connection. Both are credentials, so printing this leaves them out."""

    id: str
    port: int
    expires_at: str
    ws_url: str = field(repr=False)
    http_url: str = field(repr=False)


def build(kind: type[T], source: Json) -> T:
    """Leaves out the fields that a later service may add."""
    names = getattr(kind, "__dataclass_fields__")
    return kind(**{name: value for name, value in source.items() if name in names})


def command_of(reply: Json) -> Command:
    """The reply's outputs are in base64."""
    outputs = {name: base64.b64decode(reply[name]) for name in ("stdout", "stderr")}
    texts = {name: output.decode(errors="replace").replace("\0", "\ufffd")
             for name, output in outputs.items()}
    command = build(Command, reply | texts)
    vars(command).update(_stdout=outputs["stdout"], _stderr=outputs["stderr"])
    return command


def bytes_of(data: bytes | str) -> bytes:
    return data.encode() if isinstance(data, str) else data


def base64_of(data: bytes | str | None) -> str | None:
    return None if data is None else base64.b64encode(bytes_of(data)).decode()


def terminal_of(size: Size | None) -> Json | None:
    return None if size is None else {"columns": size[0], "rows": size[1]}


def given(**values: Any) -> Json:
    return {name: value for name, value in values.items() if value is not None}


def milliseconds(seconds: float | None) -> int | None:
    return None if seconds is None else round(seconds * 1000)


def id_of(snapshot: Snapshot | str) -> str:
    return snapshot if isinstance(snapshot, str) else snapshot.id


def _plain(value: Any) -> Any:
    """Models' SDKs give pydantic objects, and vision code gives numpy's numbers."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_none=True)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be sent as JSON")


def encode(message: Json) -> bytes:
    """Half of a surrogate pair goes as JSON's escape, for the service to judge."""
    text = json.dumps(message, ensure_ascii=False, allow_nan=False, default=_plain)
    return text.encode(errors="backslashreplace")
