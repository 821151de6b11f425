"""MCP's tools on a real desktop, through the official clients."""

import base64
import json
import os

import pytest
import received_input
from harness import Caller, Desktop, wait_until
from mcp_host import HANDSHAKE, STATELESS, Driver
from received_input import action, key, typing

pytest_plugins = [received_input.__name__]

every_way = pytest.mark.parametrize(
    "way", [(r, t) for r in (HANDSHAKE, STATELESS) for t in ("http", "stdio")], ids="-".join
)


@pytest.fixture(scope="module")
def driver():
    started = Driver()
    with started.process:
        yield started


@pytest.fixture
def host(driver, logger):
    with driver.connect(logger.desktop.caller) as connected:
        yield connected


@every_way
def test_a_host_sees_clicks_and_types(driver, logger, way):
    with driver.connect(logger.desktop.caller, *way) as host:
        assert host.greeting["server"]["name"] == "hotdesk"
        assert host.greeting.get("revision", HANDSHAKE) == way[0]
        assert "screenshot" in host.greeting["instructions"]
        assert {"screenshot", "left_click", "batch", "exec", "restore"} <= host.tools().keys()
        assert [picture.size for picture in host.call("screenshot").pictures] == [(1280, 800)]
        assert len(host.call("left_click", coordinate=[321, 234]).pictures) == 1
        assert logger.events().story == "+1@321,234 -1@321,234"
        assert host.call("type", text='Say "hi"\n', screenshot=False).text == "Done."
        assert "Enter" in host.failure("key", text="Entre")
    assert logger.events().text == 'Say "hi"\n'


@every_way
def test_a_long_call_holds_up_no_other_and_can_be_cancelled(driver, logger, way):
    desktop = logger.desktop
    with driver.connect(desktop.caller, *way) as host:
        steps = [action("ask_human", message="Stuck?", timeout_ms=600_000), typing("too late")]
        call = host.start("batch", actions=steps)
        wait_until(lambda: desktop.show()["help"], "help is asked for")
        if way[0] == HANDSHAKE:
            assert driver.run("ping", host.tag) == {}
        assert host.call("list_desktops").data["items"][0]["id"] == desktop.id
        driver.run("cancel", call)
        assert "failure" in driver.reply(call)
        wait_until(lambda: not desktop.show()["help"], "the request for help is withdrawn")
        host.call("type", text="next", screenshot=False)
    assert logger.events().text == "next"


def test_a_person_answers_while_progress_keeps_the_host_waiting(driver, logger, service):
    desktop = logger.desktop
    with driver.connect(desktop.caller) as one, \
            driver.connect(desktop.caller, STATELESS, "stdio") as other:
        calls = {
            host: host.start("ask_human", message="Code?", timeout_ms=600_000, screenshot=False)
            for host in (one, other)
        }
        wait_until(lambda: all(driver.run("progress", c) for c in calls.values()), "progress came")
        for asked in desktop.show()["help"]:
            service.admin.post(f"{desktop.path}/help/{asked['id']}", answer="4711")
        for host, call in calls.items():
            assert json.loads(host.finish(call).text)["answer"] == "4711"


def test_cancelling_spares_another_hosts_call_with_the_same_key_and_id(driver, logger, service):
    desktop = logger.desktop
    with driver.connect(desktop.caller) as one, driver.connect(desktop.caller) as other:
        doomed = one.start("ask_human", message="one", timeout_ms=600_000)
        spared = other.start("ask_human", message="other", timeout_ms=600_000, screenshot=False)
        wait_until(lambda: len(desktop.show()["help"]) == 2, "both have asked")
        driver.run("cancel", doomed)
        (left,) = wait_until(lambda: len(h := desktop.show()["help"]) == 1 and h, "one is left")
        service.admin.post(f"{desktop.path}/help/{left['id']}", answer="still here")
        assert "still here" in other.finish(spared).text


def test_the_desktop_is_made_on_first_use_and_calls_keep_their_order(driver, agent):
    with driver.connect(agent, transport="stdio", desktop="ledger") as host:
        host.tools()
        assert "list_desktops" in host.failure("screenshot", desktop="legder")
        assert "no desktop" in host.failure("delete_desktop", desktop="ledger")
        assert agent.items("/v1/desktops") == []
        parts = ["echo ", *"0123456789", " Größe 請求", " > order\n"]
        calls = [host.start("type", text=part, screenshot=False) for part in parts]
        assert [host.finish(call).text for call in calls] == ["Done."] * len(parts)
    (made,) = agent.items("/v1/desktops")
    assert made["name"] == "ledger"
    Desktop(agent, made).await_file("order", "0123456789 Größe 請求\n")


def test_a_large_screen_is_shrunk_and_its_coordinates_match(driver, spent_logger):
    logger = spent_logger
    with driver.connect(logger.desktop.caller, size="640x640") as host:
        assert host.call("screenshot").pictures[0].size == (640, 400)
        host.call("left_click", coordinate=[100, 150], screenshot=False)
        x, y = logger.events().of("press")[0].point
        assert x in (200, 201) and y in (300, 301)
        assert json.loads(host.call("cursor_position").text) == {"coordinate": [100, 150]}
        assert host.call("zoom", region=[0, 0, 100, 50]).pictures[0].size == (200, 100)
        refused = host.failure("left_click", coordinate=[700, 10])
        assert "out_of_bounds" in refused and "screenshot" in refused and "actions[" not in refused
    logger.set(screen={"width": 1920, "height": 1080})
    with driver.connect(logger.desktop.caller) as host:
        assert host.call("screenshot").pictures[0].size == (1280, 720)
    logger.set(screen={"width": 1280, "height": 800})


def test_a_batch_says_how_far_it_got(host, logger):
    assert "nothing ran: actions[1]" in host.failure("batch", actions=[typing("a"), key("Bogus")])
    steps = [typing("b"), action("focus_window", title="No such"), typing("c")]
    result = host.finish(host.start("batch", actions=steps))
    assert result.failed and "actions[1] failed" in result.text and len(result.pictures) == 1
    assert logger.events().text == "b"
    flood = host.call("batch", actions=[action("screenshot")] * 12)
    assert len(flood.pictures) == 8 and "8 at most" in flood.text


def test_a_wrong_argument_is_explained_and_nothing_is_sent(host, logger):
    assert "coordinate" in host.failure("left_click", x=5, y=5)
    assert '"text" is required' in host.failure("type")
    assert "u0000" in host.failure("type", text="a\0b")
    assert "u0000" in host.failure("batch", actions=[typing("a\0b")])
    assert "true or false" in host.failure("type", text="a", screenshot="no")
    assert "at least one" in host.failure("batch", actions=[])
    assert "no desktop" in host.failure("delete_desktop", desktop="")
    assert "list_snapshots" in host.failure("delete_snapshot", snapshot="../desktops")
    assert logger.events() == []


def test_loose_arguments_are_understood(host, logger):
    host.call("left_click", coordinate="[412, 300]", text="", screenshot="false")
    host.call("focus_window", title="Event logger", id=0, screenshot=False)
    steps = [action("left_click", coordinate="(20, 30)"), typing(4711, coordinate=[]),
             action("scroll", scroll_direction="up", scroll_amount="1", notches_x=0, notches_y=0)]
    host.call("batch", actions=json.dumps(steps), screenshot=False)
    events = logger.events()
    assert events.of("press").story == "+1@412,300 +1@20,30 +4@20,30" and events.text == "4711"
    done = host.call("exec", command='cat; echo "$PWD $A"', argv=[], timeout_ms=0, cwd="/tmp",
                     env='{"A": "1"}', stdin="in ")
    assert done.data["stdout"] == "in /tmp 1\n"
    assert "two numbers" in host.failure("left_click", coordinate="the middle")


def test_a_model_chooses_how_long_to_wait_and_is_told_of_a_busy_screen(host, logger):
    never = {"quiet_ms": 60_000, "timeout_ms": 50}
    assert "still busy" in host.call("type", text="a", settle=never).text
    assert "still busy" in host.call("screenshot", settle=never).text
    assert "without waiting" in host.call("type", text="b", settle={"timeout_ms": 0}).text
    assert "busy" not in host.call("screenshot", settle={"timeout_ms": 100_000}).text
    assert logger.events().text == "ab"


def test_the_compact_set_is_small_and_has_every_action(driver, host, logger):
    with driver.connect(logger.desktop.caller, transport="stdio", tools="compact") as compact:
        tools = compact.tools()
        # Such JSON has about four bytes a token.
        assert len(json.dumps(list(tools.values()), separators=(",", ":"))) < 10000
        step = host.tools()["batch"]["inputSchema"]["properties"]["actions"]["items"]
        for name in step["properties"]["action"]["enum"]:
            assert f" {name}(" in tools["batch"]["description"]
        assert compact.call("batch", actions=[typing("a")]).pictures
    assert logger.events().text == "a"


def test_commands_have_bounded_output(host):
    done = host.call("exec", command="echo $((6 * 7)); echo oh >&2; exit 3").data
    assert (done["exit_code"], done["stdout"], done["stderr"]) == (3, "42\n", "oh\n")
    assert host.call("exec", argv=["echo", "$HOME"]).data["stdout"] == "$HOME\n"
    flood = host.call("exec", command="yes | head -c 100000").data
    assert len(flood["stdout"]) == 16384 and "read_file" in flood["note"]
    assert "background" in host.call("exec", command="sleep 60", timeout_ms=100).data["note"]
    assert '"argv" must list' in host.failure("exec")
    assert "either" in host.failure("exec", command="true", argv=["true"])


def read_whole(host, path, **arguments):
    offset, content = 0, b""
    while offset is not None:
        heading, *part = host.call("read_file", path=path, offset=offset, **arguments).texts
        heading = json.loads(heading)
        decode = base64.b64decode if heading["encoding"] == "base64" else str.encode
        content, offset = content + decode("".join(part)), heading["next_offset"]
    return content, heading["encoding"]


def test_files_of_text_and_of_bytes_go_both_ways(host, logger):
    name, text, noise = "März 請求 #1 (50%)+x.txt", "a€請\r\n" * 3, os.urandom(70_000)
    host.call("write_file", path=name, content=text)
    assert logger.desktop.read(name) == text.encode()
    assert read_whole(host, name, length=8) == (text.encode(), "text")
    host.call("write_file", path="noise", content=base64.encodebytes(noise).decode(),
              encoding="base64")
    assert logger.desktop.read("noise") == noise
    assert read_whole(host, "noise", length=65536) == (noise, "base64")
    assert "base64" in host.failure("write_file", path="noise", content="a!b", encoding="base64")
    for content in ["", "a\0b"]:
        host.call("write_file", path="odd", content=content)
        assert logger.desktop.read("odd") == read_whole(host, "odd")[0] == content.encode()
    assert len(host.call("read_file", path="/dev/zero").text) < 50_000
    assert "not_found" in host.failure("read_file", path="missing")
    host.call("set_clipboard", text=text)
    assert host.call("get_clipboard").data == {"text": text}


def test_snapshot_restore_and_fork(driver, agent):
    with driver.connect(agent, STATELESS) as host:
        host.call("write_file", path="state", content="before")
        saved = host.call("snapshot", label="safe").data["id"]
        host.call("write_file", path="state", content="after")
        for _ in range(2):
            forked = host.call("fork", snapshot=saved, labels={"try": "1"}, idempotency_key="once")
        (fork,) = forked.data["items"]
        found = host.call("list_desktops", label="try=1").data["items"]
        assert [item["id"] for item in found] == [fork["id"]]
        assert host.call("read_file", path="state", desktop=fork["name"]).texts[1] == "before"
        assert host.call("read_file", path="state").texts[1] == "after"
        host.call("delete_desktop", desktop=fork["id"])
        host.call("restore", snapshot=saved)
        assert host.call("read_file", path="state").texts[1] == "before"
        assert [item["label"] for item in host.call("list_snapshots").data["items"]] == ["safe"]
        assert host.call("list_snapshots", label="other").data["items"] == []
        assert len(host.call("list_snapshots", label="safe").data["items"]) == 1
        host.call("delete_snapshot", snapshot=saved)
        assert host.call("start_desktop").data["state"] == "running"
        assert "scope=view" in host.call("share_view").data["watch_url"]
        assert [url["scope"] for url in host.call("list_urls").data["items"]] == ["view"]
    assert len(agent.items("/v1/desktops")) == 1 and agent.items("/v1/snapshots") == []


def test_a_model_reads_text_and_types_a_secret_that_it_never_sees(driver, agent, service):
    service.admin.call("PUT", f"/v1/identities/{agent.name}/secrets/erp", {"value": "s3cr3t"})
    with driver.connect(agent, size="640x400") as host:
        assert [item["name"] for item in host.call("list_secrets").data["items"]] == ["erp"]
        host.call("type", text="echo Ledger ready; read -s x; echo $x > got\n", screenshot=False)
        assert "s3cr3t" not in host.call("type_secret", name="erp", press_enter=True).text
        host.call("wait_for_text", text="Ledger ready", timeout_ms=120_000, screenshot=False)
        read = json.loads(host.call("read_text").text)
        assert "Ledger ready" in read["text"] and all(w["box"][3] <= 400 for w in read["words"])
        missed = host.finish(host.start("click_text", text="Nowhere", timeout_ms=0))
        assert missed.failed and "Ledger ready" in missed.text and len(missed.pictures) == 1
    agent.create().await_file("got", "s3cr3t\n")


def test_a_key_reaches_only_what_it_may(driver, logger, agent, service):
    desktop = logger.desktop
    with driver.connect(agent) as stranger:
        assert "there is no desktop" in stranger.failure("type", text="x", desktop=desktop.id)
    owner = desktop.caller
    made = owner.post(f"/v1/identities/{owner.name}/keys", permissions=["view"])
    with driver.connect(Caller(service, made["token"])) as viewer:
        assert "screenshot" in viewer.tools() and not {"type", "exec"} & viewer.tools().keys()
        assert viewer.call("screenshot").pictures
        assert '"act"' in viewer.failure("type", text="x")
        assert '"exec"' in viewer.failure("exec", command="true")
    assert logger.events() == []


def test_a_person_in_control_bars_the_tools(host, logger, service):
    with logger.desktop.seen_by(service.admin).connect("assist", holder="Ada") as person:
        assert person.ask(control="take")["ok"]
        assert "A person is using" in host.failure("type", text="x")
        assert "control_held" in host.failure("exec", command="true")
        assert host.call("screenshot").pictures
        assert person.ask(control="release")["ok"]
    assert logger.events() == []


def test_tools_are_limited_and_recorded_as_their_routes_are(driver, agent, service):
    admin, own = service.admin, f"/v1/identities/{agent.name}"
    with driver.connect(agent, transport="stdio") as host:
        host.call("exec", argv=["true"])
        admin.call("PUT", f"{own}/limits", {"actions_per_minute": 1})
        host.call("type", text="a", screenshot=False)
        assert "rate_limited" in host.failure("type", text="b")
        admin.post(f"{own}/freeze")
        assert "frozen" in host.failure("exec", argv=["true"])
        admin.post(f"{own}/unfreeze")
    record = [entry for entry in admin.items("/v1/audit", identity=agent.name)
              if (entry["actor"] or {}).get("key_id") == agent.key["access_key_id"]]
    assert any(entry["details"].get("argv") == ["true"] for entry in record)
    assert '"text": "a"' in json.dumps(record)
    assert "rate_limited" in {entry["code"] for entry in record}
    assert {entry["code"] for entry in record if entry["event"] == "mcp"} == {"frozen"}


def test_a_host_outlives_the_service_and_is_told_what_was_cut(driver, own_service):
    service = own_service("--pool", "0")
    desktop = service.identity().create()
    with driver.connect(desktop.caller, transport="stdio") as host:
        call = host.start("ask_human", message="?", timeout_ms=600_000)
        wait_until(lambda: desktop.show()["help"], "help is asked for")
        service.stop()
        assert host.finish(call).failed
        assert "hotdesk serve" in host.failure("screenshot")
        service.start()
        assert host.call("screenshot").pictures


def test_a_key_has_a_limited_number_of_calls_and_can_still_cancel_them(driver, logger):
    with driver.connect(logger.desktop.caller, transport="stdio") as host:
        calls = [host.start("wait", duration=300) for _ in range(64)]
        assert "64 calls" in host.failure("list_desktops")
        for call in calls:
            driver.run("cancel", call)
        wait_until(lambda: not host.finish(host.start("screenshot")).failed, "the queue is free")
