"""Each client through cut connections and a killed service, judged by what the guest received."""

import contextlib
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from cutting_proxy import Proxy
from harness import FULL, PATIENCE_S, Caller, Service, count, wait_until

pytest_plugins = ["received_input", "installed_clients"]


def numbers(length):
    """No part of it repeats, so nothing that is lost or doubled can hide."""
    return "".join(f"{number} " for number in range(length))[:length]


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    directory = tmp_path_factory.mktemp("killed")
    with Service(directory, "--pool", "0") as own:
        yield own
    shutil.rmtree(directory)


@pytest.fixture
def proxy(service):
    with contextlib.closing(Proxy(service.port)) as opened:
        yield opened


@pytest.fixture
def terminal(spent_logger):
    spent_logger.focus("XTerm")
    return spent_logger


class Python:
    def __init__(self, hotdesk):
        self.hotdesk = hotdesk

    def open(self, url, token, seconds=PATIENCE_S):
        self.desktop = self.hotdesk.Client(url, token, reconnect_timeout=seconds).desktop()
        self.desktop.list_windows()

    def connect(self, urls):
        self.desktop = self.hotdesk.connect(lambda: urls.pop(0) if urls[1:] else urls[0])

    def type(self, *texts):
        for text in texts:
            self.desktop.type(text)

    def type_and_look(self, text):
        reply = self.desktop.act([{"action": "type", "text": text}], observe=True)
        return [reply.replayed, reply.frame.width]

    def exec(self, *argv):
        self.desktop.exec(argv)

    def close(self):
        self.desktop.close()


class TypeScript:
    def __init__(self, script):
        self.script = script

    def open(self, url, token, seconds=PATIENCE_S):
        self.script("globalThis.desktop = await new hotdesk.Client(options).desktop();"
                    "await desktop.listWindows();",
                    options={"url": url, "token": token, "reconnectTimeoutMs": seconds * 1000})

    def connect(self, urls):
        self.script("globalThis.desktop = await hotdesk.connect("
                    "() => urls.length > 1 ? urls.shift() : urls[0]);", urls=urls)

    def type(self, *texts):
        self.script("await Promise.all(texts.map((text) => desktop.type(text)));", texts=texts)

    def type_and_look(self, text):
        return self.script("const reply = await desktop.act([{ action: 'type', text }],"
                           "{ observe: true }); return [reply.replayed, reply.frame.width];",
                           text=text)

    def exec(self, *argv):
        self.script("await desktop.exec(argv);", argv=argv)

    def close(self):
        self.script("await desktop.close();")


@pytest.fixture(params=["hotdesk", "node"])
def client(request):
    kind = Python if request.param == "hotdesk" else TypeScript
    with contextlib.closing(kind(request.getfixturevalue(request.param))) as driver:
        yield driver


@pytest.fixture
def background():
    pool = ThreadPoolExecutor()
    yield pool.submit
    pool.shutdown(wait=False)


def code_of(call):
    return call.exception(PATIENCE_S).code


def url_through(proxy, desktop, **body):
    return desktop.seen_by(Caller(proxy, desktop.caller.token)).url(**body)["ws_url"]


def await_typing(terminal):
    return wait_until(lambda: terminal.desktop.read("typed"), "typing has begun")


def await_expiry(proxy, url):
    target = url.removeprefix(proxy.url.replace("http", "ws"))
    wait_until(lambda: Caller(proxy, None).raw("GET", target)[0] == 403, "the URL has expired")


@pytest.mark.parametrize(
    "client", ["hotdesk", "node", pytest.param("chromium", marks=pytest.mark.full)], indirect=True
)
def test_a_cut_while_typing_loses_and_doubles_nothing(client, proxy, terminal, background):
    text = numbers(count(400, 10000))
    client.connect([url_through(proxy, terminal.desktop)])
    proxy.loses_replies = True
    typing = background(client.type, text, "and", " then")
    so_far = await_typing(terminal)
    proxy.cut()
    assert len(so_far) < len(text) or not FULL  # a short text may be over; its reply is lost
    typing.result(5 * PATIENCE_S)
    assert terminal.terminal_text() == text + "and then"
    assert proxy.upgrades == 2


@pytest.mark.full
def test_a_connection_that_falls_silent_is_replaced(client, proxy, terminal):
    client.open(proxy.url, terminal.desktop.caller.token)
    proxy.silence()
    client.type("once")
    assert (terminal.terminal_text(), proxy.upgrades) == ("once", 2)


def test_a_killed_service_gives_outcome_unknown_and_nothing_twice(
    client, service, terminal, background
):
    text = numbers(60000)
    client.open(service.url, terminal.desktop.caller.token)
    typing = background(client.type, text)
    await_typing(terminal)
    service.kill()
    service.start()
    assert code_of(typing) == "outcome_unknown"
    client.type("|on")
    part, rest = terminal.terminal_text().split("|")
    assert (text.startswith(part), 0 < len(part) < len(text), rest) == (True, True, "on")


@pytest.mark.full
def test_what_ended_before_a_kill_is_replayed_with_a_new_picture(
    client, service, proxy, terminal, background
):
    client.open(proxy.url, terminal.desktop.caller.token)
    proxy.loses_replies = proxy.refuses = True
    typing = background(client.type_and_look, "once")
    await_typing(terminal)
    terminal.window("XTerm")  # waits its turn behind the request
    service.kill()
    service.start()
    proxy.cut()
    proxy.refuses = False
    assert typing.result(PATIENCE_S) == [True, 1280]
    assert terminal.terminal_text() == "once"


def test_a_service_that_stays_away_gives_unknown_only_for_what_was_sent(
    client, proxy, terminal, background
):
    client.open(proxy.url, terminal.desktop.caller.token, seconds=0.2)
    proxy.loses_replies = proxy.refuses = True
    typing = background(client.type, "sent")
    await_typing(terminal)
    proxy.cut()
    assert code_of(typing) == "outcome_unknown"
    assert code_of(background(client.type, "unsent")) == "connection_failed"
    proxy.refuses = False
    client.type(" back")
    assert terminal.terminal_text() == "sent back"


@pytest.mark.full
def test_an_expired_url_is_replaced_if_there_is_a_way(client, proxy, terminal, background):
    for seconds in (2, 10, 60):  # a slow host may need a longer one, to connect at all
        brief = url_through(proxy, terminal.desktop, expires_in=seconds)
        urls = [brief, brief, url_through(proxy, terminal.desktop)]
        if not background(client.connect, urls).exception():
            break
    await_expiry(proxy, brief)
    proxy.loses_replies = True
    typing = background(client.type, "sent")
    await_typing(terminal)
    proxy.cut()
    failure = typing.exception(PATIENCE_S)
    assert failure.code == "outcome_unknown" and "expired" in failure.message
    client.type(" fresh")
    assert terminal.terminal_text() == "sent fresh"


def test_a_command_whose_reply_is_lost_is_not_run_again(client, proxy, terminal, background):
    client.open(proxy.url, terminal.desktop.caller.token)
    proxy.loses_replies = True
    running = background(client.exec, "sh", "-c", "echo ran >> runs")
    terminal.desktop.await_file("runs", "ran\n")
    proxy.cut()
    running.result(PATIENCE_S)
    assert terminal.desktop.read("runs") == b"ran\n"


def test_a_command_is_in_doubt_while_the_service_is_away(client, proxy, terminal, background):
    client.open(proxy.url, terminal.desktop.caller.token, seconds=1)
    proxy.loses_replies = True
    running = background(client.exec, "sh", "-c", "echo ran >> runs")
    terminal.desktop.await_file("runs", "ran\n")
    proxy.refuses = True
    proxy.cut()
    assert code_of(running) == "outcome_unknown"
    proxy.refuses = False


@pytest.mark.full
def test_a_limit_on_the_rate_is_waited_out(client, service, terminal):
    caller = terminal.desktop.caller
    limits = f"/v1/identities/{caller.name}/limits"
    client.open(service.url, caller.token)
    service.admin.call("PUT", limits, {"actions_per_minute": 200, "action_burst": 1})
    try:
        for letter in "abc":
            client.type(letter)
        client.exec("true")
    finally:
        service.admin.call("PUT", limits, {"actions_per_minute": 0, "action_burst": 0})
    assert terminal.terminal_text() == "abc"
