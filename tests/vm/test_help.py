"""An agent asks for a person."""

import http.server
import itertools
import json
import queue
import threading

import pytest
from harness import PATIENCE_S, Service, refusal
from received_input import action, typing
from takeover import code, keys, release, take

pytest_plugins = ["received_input", "takeover"]


class Receiver(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        fails = self.server.failures > 0
        self.server.failures -= fails
        if not fails:
            self.server.bodies.put(body)
        self.send_response(503 if fails else 204)
        self.end_headers()


@pytest.fixture(scope="module")
def webhook():
    with http.server.HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.bodies, server.failures = queue.Queue(), 0
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def service(tmp_path_factory, webhook):
    options = ["--pool", "0", "--help-webhook", f"http://127.0.0.1:{webhook.server_port}/help"]
    with Service(tmp_path_factory.mktemp("help"), *options, env={"no_proxy": "*"}) as started:
        yield started


def ask(agent, *then, message="What is the code?", **fields):
    """Gives the ids of the request and of the help."""
    request = agent.send(actions=[action("ask_human", message=message, **fields), *then])
    return request, await_help(agent, "open")["id"]


def await_help(socket, status):
    return socket.find(lambda m: m.get("event") == "help" and m["help"]["status"] == status)["help"]


def test_an_answer_reaches_the_agent_alone(logger, overseen):
    desktop = logger.desktop
    with desktop.connect() as agent, overseen.connect("assist", holder="Ada") as person:
        request, help = ask(agent, typing("on"))
        assert await_help(person, "open")["message"] == "What is the code?"
        assert [item["id"] for item in overseen.show()["help"]] == [help]
        assert code(agent.ask(help=help, answer="self-help")) == "forbidden"
        assert refusal(desktop.post, f"help/{help}", answer="self-help").code == "forbidden"
        desktop.type("go ")
        assert person.ask(help=help, answer="492817")["ok"]
        result = agent.reply(request)["results"][0]
        assert result == {"ok": True, "status": "answered", "answer": "492817", "by": "Ada"}
        assert code(person.ask(help=help, answer="again")) == "not_found"
        assert await_help(person, "answered")["by"] == "Ada"
        assert "492817" not in json.dumps(person.backlog)
    assert overseen.show()["help"] == []
    assert logger.events().text == "go on"


def test_an_answer_that_is_kept_for_a_retry_is_not_readable_in_the_home(service, logger, overseen):
    request = {"actions": [action("ask_human", message="Which?")], "idempotency_key": "asked once"}
    with logger.desktop.connect() as agent:
        sent = agent.send(**request)
        overseen.post(f"help/{await_help(agent, 'open')['id']}", answer="the blue folder")
        assert agent.reply(sent)["ok"]
        again = agent.ask(**request)
    assert again["replayed"] and again["results"][0]["answer"] == "the blue folder"
    stored = b"".join(path.read_bytes() for path in service.home.glob("hotdesk.db*"))
    assert b"asked once" in stored and b"the blue folder" not in stored


def test_a_hand_back_ends_the_wait_and_a_lost_connection_does_not(logger, overseen):
    with logger.desktop.connect() as agent:
        request, help = ask(agent, typing("agent"))
        with overseen.connect("assist", holder="Ada") as person:
            take(person)
        agent.event("control", holder=None)
        with overseen.connect("assist", holder="Bob") as person:
            assert [item["id"] for item in person.hello["help"]] == [help]
            take(person)
            person.send(input=[*keys("bob "), {"key": 0xFFE1, "down": True}])
            release(person)
        reply = agent.reply(request)
    assert reply["ok"]
    assert (reply["results"][0]["status"], reply["results"][0]["by"]) == ("handed_back", "Bob")
    assert logger.events().text == "bob agent"


def test_a_key_pressed_after_the_wait_is_released_if_the_agent_has_gone(logger, overseen):
    with logger.desktop.connect() as agent:
        agent.act(action("key_down", text="shift"))
        _, help = ask(agent, action("key_down", text="ctrl"))
    logger.await_story("-Shift_L")
    overseen.post(f"help/{help}", answer="go on")
    logger.await_story("-Control_L")
    assert logger.events().story == "+Shift_L -Shift_L +Control_L -Control_L"


def test_time_runs_out_unless_a_person_has_come(logger, overseen):
    with logger.desktop.connect() as agent, overseen.connect("assist") as person:
        request, help = ask(agent, typing("never"), timeout_ms=100)
        assert code(agent.reply(request)) == "timeout"
        assert await_help(person, "timed_out")["id"] == help
        request, _ = ask(agent, timeout_ms=3000)
        take(person)
        person.act(action("wait", duration=3.2))
        release(person)
        assert agent.reply(request)["results"][0]["status"] == "handed_back"
    assert logger.events() == []


def test_a_cancelled_request_is_withdrawn(logger, overseen):
    with logger.desktop.connect() as agent, overseen.connect("view") as watcher:
        request, help = ask(agent)
        assert agent.ask(cancel=request)["cancelled"]
        assert code(agent.reply(request)) == "cancelled"
        assert await_help(watcher, "cancelled")["id"] == help
        assert refusal(overseen.post, f"help/{help}", answer="late").code == "not_found"


def test_the_webhook_hears_in_order_despite_a_failure(logger, overseen, webhook):
    webhook.failures = 1
    message = 'Is "Müller & <Söhne>" right?'
    with logger.desktop.connect() as agent:
        request, help = ask(agent, message=message)
        overseen.post(f"help/{help}", answer="492817")
        assert agent.reply(request)["results"][0]["answer"] == "492817"
    bodies = (webhook.bodies.get(timeout=PATIENCE_S) for _ in itertools.count())
    bodies = (body for body in bodies if body["help"]["id"] == help)
    opened, answered = next(bodies), next(bodies)
    assert (opened["help"]["status"], opened["help"]["message"]) == ("open", message)
    assert opened["desktop"]["id"] == overseen.id
    assert answered["help"]["status"] == "answered"
    assert "492817" not in json.dumps(answered)
