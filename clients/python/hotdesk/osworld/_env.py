"""An environment in the shape of OSWorld's `DesktopEnv`, whose `reset` is a restore."""

from collections.abc import Callable
from typing import Any

from .._blocking import Desktop
from .._error import HotdeskError
from .._values import Json, Snapshot
from ._code import perform, run_code
from ._setup import Setup

# What an agent gets wrong is part of its episode, and ends nothing.
AGENT_MISTAKES = {
    "invalid_json",
    "invalid_request",
    "out_of_bounds",
    "unknown_action",
    "unknown_key",
    "untypable_text",
}


class DesktopEnv:
    """Takes over `desktop`, and closes it in `close`.

    Each episode starts from `snapshot`, or else from the desktop as it is now. `evaluator` gets the
    desktop and the task's configuration, and gives the score. `client_password` fills
    {CLIENT_PASSWORD} in setup commands.
    """

    def __init__(
        self,
        desktop: Desktop,
        snapshot: Snapshot | str | None = None,
        *,
        evaluator: Callable[[Desktop, Json], float] | None = None,
        client_password: str = "password",
    ) -> None:
        self.desktop = desktop
        self.snapshot = snapshot or desktop.snapshot("start of an episode")
        self.task_config: Json = {}
        self.action_history: list[Json | str] = []
        self._owns_snapshot = not snapshot
        self._evaluator = evaluator
        self._setup = Setup(desktop, client_password)

    @property
    def instruction(self) -> str | None:
        return self.task_config.get("instruction")

    def reset(
        self, task_config: Json | None = None, seed: int | None = None, options: Any = None
    ) -> Json:
        """Restores the snapshot, runs the task's "config", and gives an observation."""
        steps = (task_config or {}).get("config", [])
        self._setup.check(steps)
        self.desktop.restore(self.snapshot)
        self.task_config = task_config or {}
        self.action_history.clear()
        self._setup.run(steps)
        return self._get_obs()

    def step(self, action: Json | str, pause: float = 0) -> tuple[Json, float, bool, Json]:
        """Gives the observation, a reward of 0, whether the agent has ended, and `info`.

        `action` is of the `computer_13` space, pyautogui's code (alone or as a `command`), "WAIT",
        "DONE" or "FAIL". Each action and the picture wait for the guest to settle, so `pause` is
        seldom needed.
        """
        self.action_history.append(action)
        kind = _kind(action)
        if kind in ("DONE", "FAIL"):
            return self._get_obs(), 0, True, {kind.lower(): True}
        try:
            if kind != "WAIT" and (isinstance(action, str) or "command" in action):
                run_code(self.desktop, kind)
            else:
                perform(self.desktop, [kind if kind == "WAIT" else action])
            if pause:
                perform(self.desktop, [{"action": "wait", "duration": pause}])
        except HotdeskError as failure:
            if failure.code not in AGENT_MISTAKES:
                raise
            error = {"code": failure.code, "message": failure.message}
            return self._get_obs(), 0, False, {"error": error}
        return self._get_obs(), 0, False, {}

    def evaluate(self) -> float:
        """As in OSWorld, "FAIL" scores 1 on an infeasible task and 0 on any other."""
        gave_up = bool(self.action_history) and _kind(self.action_history[-1]) == "FAIL"
        if self.task_config.get("evaluator", {}).get("func") == "infeasible":
            return float(gave_up)
        if not self._evaluator:
            raise ValueError("OSWorld's own evaluators are not here: give DesktopEnv an evaluator")
        return 0.0 if gave_up else float(self._evaluator(self.desktop, self.task_config))

    def render(self, mode: str = "rgb_array") -> bytes:
        """A PNG, as in OSWorld."""
        return self.desktop.screenshot().data

    def close(self) -> None:
        """Deletes the snapshot too, if this took it."""
        try:
            if self._owns_snapshot:
                self._owns_snapshot = False
                self.desktop.delete_snapshot(self.snapshot)
        finally:
            self.desktop.close()

    def __enter__(self) -> "DesktopEnv":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _get_obs(self) -> Json:
        """OSWorld's runners call this by name."""
        return {
            "screenshot": self.render(),
            "accessibility_tree": None,
            "terminal": None,
            "instruction": self.instruction,
        }


def _kind(action: Json | str) -> str:
    """The action's type, or its code. A step that has a `command` runs that, as in OSWorld: its
    `input` is the model's own, and may be in the pixels of a smaller picture."""
    if isinstance(action, str):
        return action.strip()
    kind = str(action.get("action_type"))
    return kind if kind in ("WAIT", "DONE", "FAIL") else str(action.get("command", kind)).strip()
