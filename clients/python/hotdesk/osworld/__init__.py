"""OSWorld on Hotdesk: a provider for its own `DesktopEnv`, and an environment in that shape."""

from ._env import DesktopEnv
from ._provider import Provider, install

__all__ = ["DesktopEnv", "Provider", "install"]
