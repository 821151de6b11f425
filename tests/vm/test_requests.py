"""Batches, cancelling, retrying, and what ends a request."""

import time

import pytest
from harness import refusal, wait_until
from received_input import ASCII, Logger, action, key, stopped, typing

pytest_plugins = ["received_input"]

ENDLESS = ASCII[65:91] * 2500
WAIT = action("wait", duration=300)
MISSING_WINDOW = action("focus_window", title="no such window")


def codes(reply):
    return [result.get("error", {}).get("code") for result in reply["results"]]


def send_and_await_start(logger, socket, *actions, **request):
    sent = socket.send(actions=[key("F2"), *actions], **request)
    logger.await_story("+F2 -F2")
    return sent


@pytest.mark.parametrize("bad, code", [
    (action("dance"), "unknown_action"),
    (key("Bogus"), "unknown_key"),
    (action("left_click", coordinate=[1280, 0]), "out_of_bounds"),
    (typing("a\a"), "untypable_text"),
])
def test_a_whole_batch_is_checked_before_its_first_action_runs(logger, bad, code):
    with logger.desktop.connect() as socket:
        error = socket.ask(actions=[typing("a"), bad])["error"]
        assert error["code"] == code and error["message"].startswith("actions[1]")
        assert refusal(logger.desktop.act, typing("b"), bad).status == 400
        socket.type("c")
    assert logger.events().story == "+c -c"


def test_the_actions_after_a_failure_are_reported_as_not_run(logger):
    reply = logger.desktop.post("actions", actions=[typing("a"), MISSING_WINDOW, key("b"), WAIT])
    assert not reply["ok"] and reply["error"]["code"] == "not_found"
    assert codes(reply) == [None, "not_found", "not_run", "not_run"]
    assert logger.events().text == "a"


@pytest.mark.parametrize("text", [ENDLESS, "é請求ñ" * 16000], ids=["keys", "foreign"])
def test_cancelling_says_exactly_how_far_the_text_got(spent_logger, text):
    with spent_logger.desktop.connect() as socket:
        request = send_and_await_start(spent_logger, socket, typing(text), key("Return"))
        spent_logger.await_story("-F2 +")
        progress = socket.ask(cancel=request)
        reply = socket.reply(request)
    assert progress["cancelled"] and progress["completed"] == 1
    assert codes(reply) == [None, "cancelled", "not_run"]
    assert 0 < progress["typed"] == reply["results"][1]["typed"] < len(text)
    assert spent_logger.events().text == text[:progress["typed"]]


def test_cancelling_lets_go_of_a_held_key(logger):
    with logger.desktop.connect() as socket:
        request = socket.send(actions=[action("hold_key", text="ctrl", duration=300)])
        logger.await_story("+Control_L")
        assert socket.ask(cancel=request)["completed"] == 0
        assert logger.events().story == "+Control_L -Control_L"


def test_a_queued_request_is_cancelled_alone_and_an_unknown_one_is_no_error(logger):
    with logger.desktop.connect() as socket:
        running = send_and_await_start(logger, socket, WAIT)
        queued, last = (socket.send(actions=[typing(text)]) for text in "ab")
        progress = socket.ask(cancel=queued)
        assert (progress["cancelled"], progress["completed"], progress["typed"]) == (True, 0, 0)
        assert socket.ask(cancel="nobody's")["cancelled"] is False
        assert socket.ask(cancel=running)["completed"] == 1
        assert socket.reply(queued)["error"]["code"] == "cancelled"
        assert socket.reply(last)["ok"]
        assert socket.ask(cancel=last)["cancelled"] is False
    assert logger.events().text == "b"


def test_connections_that_come_and_go_leave_nothing_in_the_queue(service, logger):
    def gauge(name):
        lines = service.admin.get("/metrics").decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(f"hotdesk_{name}"))

    with logger.desktop.connect() as socket:
        running = send_and_await_start(logger, socket, WAIT)
        queued, sockets = gauge("queued_requests"), gauge("sockets")
        for _ in range(10):
            logger.desktop.connect().drop()
        wait_until(lambda: gauge("sockets") <= sockets, "they have gone")
        assert gauge("queued_requests") <= queued
        assert socket.ask(cancel=running)["cancelled"]
    assert logger.events().story == "+F2 -F2"


def test_a_retry_after_a_dropped_socket_types_one_copy(logger):
    actions = [typing("first half, "), action("wait", duration=1), typing("second half")]
    with logger.desktop.connect() as socket:
        send_and_await_start(logger, socket, *actions, idempotency_key="invoice 1")
    with logger.desktop.connect() as socket:
        assert socket.act(key("F2"), *actions, idempotency_key="invoice 1")["replayed"]
    assert logger.desktop.act(key("F2"), *actions, idempotency_key="invoice 1")["replayed"]
    refused = refusal(logger.desktop.act, typing("other"), idempotency_key="invoice 1")
    assert (refused.status, refused.code) == (409, "idempotency_conflict")
    assert logger.events().text == "first half, second half"


def test_a_retry_gives_the_first_outcome_with_its_picture_or_its_failure(logger):
    desktop = logger.desktop
    first, again = (desktop.act(key("a"), observe={}, idempotency_key="seen") for _ in range(2))
    assert again == {**first, "replayed": True}
    request = {"actions": [key("b"), MISSING_WINDOW], "idempotency_key": "failed"}
    first, again = (desktop.post("actions", **request) for _ in range(2))
    assert not first["ok"] and again == {**first, "replayed": True}
    assert refusal(desktop.act, key("Bogus"), idempotency_key="unused").code == "unknown_key"
    desktop.act(key("c"), idempotency_key="unused")
    assert logger.events().text == "abc"


def test_a_retry_after_the_service_died_runs_nothing(own_service, logger_program):
    service = own_service("--pool", "0")
    logger = Logger(service.identity().create(image="desktop"), logger_program)
    desktop = logger.desktop
    desktop.act(typing("done"), idempotency_key="finished")
    hold = action("hold_key", text="ctrl", duration=300)
    with desktop.connect() as socket:
        socket.send(actions=[hold], idempotency_key="cut short")
        logger.await_story("+Control_L")
        service.kill()
    service.start()
    refused = refusal(desktop.act, hold, idempotency_key="cut short")
    assert (refused.status, refused.code) == (409, "outcome_unknown")
    assert desktop.act(typing("done"), idempotency_key="finished")["replayed"]
    desktop.type("s")
    events = logger.events()
    assert events.text == "dones" and events.story.endswith("+Control_L -Control_L +s -s")


def test_a_restore_ends_the_running_request_and_those_behind_it(spent_logger):
    desktop = spent_logger.desktop
    before = desktop.snapshot(durable=False)
    with desktop.connect() as socket:
        running = send_and_await_start(spent_logger, socket, typing(ENDLESS))
        queued = socket.send(actions=[typing("late")])
        socket.ask(ping=1)
        desktop.restore(before)
        for request in [running, queued]:
            error = socket.reply(request)["error"]
            assert error["code"] == "cancelled" and "restored" in error["message"]
        socket.type("new")
    assert spent_logger.events().text == "new"


@pytest.mark.parametrize("stuck", [typing("a"), key("Return"), None],
                         ids=["sync", "send", "release"])
def test_a_frozen_guest_does_not_block_a_restore(service, spent_logger, stuck):
    """A call to the guest gives up by itself only after a minute, and so would the restore."""
    desktop = spent_logger.desktop
    before = desktop.snapshot(durable=False)
    with desktop.connect() as socket, desktop.connect() as other:
        other.act(action("key_down", text="ctrl"))
        with stopped(service.pid_of(desktop)):
            request = socket.send(actions=[stuck]) if stuck else other.drop()
            socket.ask(ping=1)
            began = time.monotonic()
            desktop.restore(before)
            assert time.monotonic() - began < 50
        assert not stuck or socket.reply(request)["error"]["code"] == "cancelled"
        socket.type("thawed")
    assert spent_logger.events().text == "thawed"


def test_a_frozen_guest_does_not_block_deleting(service, desktop):
    pid = service.pid_of(desktop)
    with desktop.connect() as socket, stopped(pid):
        socket.send(actions=[typing("a")])
        socket.ask(ping=1)
        began = time.monotonic()
        desktop.delete()
        assert time.monotonic() - began < 50
        assert pid not in service.machines().values()
        socket.await_close()
