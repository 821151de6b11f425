"""An agent loop for Anthropic's Messages API, with nothing but Hotdesk's client to install. It is
tested against a local stand-in for the model, and has not been run against the real API."""

import json
import os
import sys
import urllib.error
import urllib.request
from typing import Any

import hotdesk

Json = dict[str, Any]

MAX_TURNS = 50
MODEL = os.environ.get("MODEL", "claude-sonnet-5-6")
API = os.environ.get("ANTHROPIC_BASE_URL", "https://api.anthropic.com")


def ask_model(messages: list[Json]) -> list[Json]:
    tools = [{"type": "computer_toolset_20260801"}]
    body = {"model": MODEL, "max_tokens": 4096, "tools": tools, "messages": messages}
    headers = {
        "x-api-key": os.environ["ANTHROPIC_API_KEY"],
        "anthropic-version": "2023-06-01",
        "content-type": "application/json",
    }
    request = urllib.request.Request(f"{API}/v1/messages", json.dumps(body).encode(), headers)
    try:
        with urllib.request.urlopen(request, timeout=600) as reply:
            return list(json.load(reply)["content"])
    except urllib.error.HTTPError as refusal:
        sys.exit(f"The model's API answered {refusal.code}: {refusal.read().decode()}")


def perform(desktop: hotdesk.Desktop, calls: list[Json]) -> list[Json]:
    """Runs a turn's calls as one batch, untouched. A mistake goes back to the model."""
    try:
        return desktop.act(calls, dialect="anthropic", settle=True, confirm="ask").results
    except hotdesk.HotdeskError as error:
        if error.code == "connection_failed":
            raise
        return error.results or [{"ok": False, "error": {"message": error.message}}] * len(calls)


def describe(result: Json) -> str | list[Json]:
    if "error" in result:
        return str(result["error"]["message"])
    if frame := result.get("frame"):
        source = {"type": "base64", "media_type": frame.media_type, "data": frame.base64}
        return [{"type": "image", "source": source}]
    return json.dumps(result)


def run(desktop: hotdesk.Desktop, task: str) -> None:
    messages: list[Json] = [{"role": "user", "content": task}]
    for _ in range(MAX_TURNS):
        content = ask_model(messages)
        print(*(block["text"] + "\n" for block in content if block["type"] == "text"), end="")
        calls = [block for block in content if block["type"] == "tool_use"]
        if not calls:
            return
        answers = [
            {
                "type": "tool_result",
                "tool_use_id": call["id"],
                "toolset_name": call["toolset_name"],
                "is_error": not result["ok"],
                "content": describe(result),
            }
            for call, result in zip(calls, perform(desktop, calls))
        ]
        messages.append({"role": "assistant", "content": content})
        messages.append({"role": "user", "content": answers})
    sys.exit(f"The task is not done after {MAX_TURNS} turns.")


if __name__ == "__main__":
    with hotdesk.Client().desktop(size=(1280, 800)) as desktop:
        print("Watch:", desktop.create_url("view").watch_url)
        run(desktop, " ".join(sys.argv[1:]) or "Find out which Linux kernel this desktop runs.")
