"""Which proxy the environment names for a URL."""

import base64
import contextlib
import ipaddress
import urllib.request
from dataclasses import dataclass
from urllib.parse import SplitResult, unquote_to_bytes, urlsplit

from ._error import HotdeskError


@dataclass(frozen=True)
class Proxy:
    host: str
    port: int
    headers: dict[str, str]


def proxy_for(target: SplitResult, is_secure: bool) -> Proxy | None:
    variables = urllib.request.getproxies()
    scheme = next((s for s in ("https" if is_secure else "http", "all") if s in variables), None)
    if not scheme or _is_direct(target, variables.get("no", "")):
        return None
    value = variables[scheme].strip()
    with contextlib.suppress(ValueError):
        parts = urlsplit(value if "://" in value else f"http://{value}")
        if parts.scheme == "http" and parts.hostname:
            return Proxy(parts.hostname, parts.port or 80, _credentials(parts))
    # The value may hold a password, so it is not repeated.
    raise HotdeskError(
        "invalid_request",
        f"{scheme}_proxy must look like http://HOST:PORT; to do without a proxy, add "
        f"{target.hostname} to no_proxy",
    )


def _is_direct(target: SplitResult, no_proxy: str) -> bool:
    host = target.hostname or ""
    entries = [entry.strip().lower() for entry in no_proxy.split(",")]
    if "*" in entries or target.netloc.lower() in entries:
        return True
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        domains = (entry.lstrip("*.") for entry in entries)
        return host == "localhost" or any(f".{host}".endswith(f".{d}") for d in domains if d)
    for entry in entries:
        with contextlib.suppress(ValueError):
            if address in ipaddress.ip_network(entry.strip("[]"), strict=False):
                return True
    return address.is_loopback or address.is_unspecified


def _credentials(proxy: SplitResult) -> dict[str, str]:
    if proxy.username is None:
        return {}
    pair = unquote_to_bytes(f"{proxy.username}:{proxy.password or ''}")
    return {"Proxy-Authorization": f"Basic {base64.b64encode(pair).decode()}"}
