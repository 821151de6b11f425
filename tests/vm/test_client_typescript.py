"""The TypeScript client, from its tarball, in Node and in Chromium."""

import pytest
from harness import wait_until
from installed_clients import Thrown, snippets

pytest_plugins = ["received_input", "installed_clients"]

CODE_OF = "const codeOf = (call) => call.then(() => 'none', (error) => error.code);"


@pytest.fixture(params=["node", "chromium"])
def signed(request, logger):
    """Runs a script whose `desktop` came from a pre-signed URL."""
    script = request.getfixturevalue(request.param)
    script("globalThis.desktop = await hotdesk.connect(url);", url=logger.desktop.url()["ws_url"])
    yield script
    script("await desktop[Symbol.asyncDispose]();")


@pytest.fixture
def owned(node, logger, service):
    """Runs a script whose `client` and `desktop` came from a token."""
    node("globalThis.client = new hotdesk.Client({ url, token });"
         "globalThis.desktop = await client.desktop();",
         url=service.url, token=logger.desktop.caller.token)
    yield node
    node("await desktop.close();")


def test_input_reaches_the_guest(signed, logger):
    signed("""
        await desktop.click(30, 40, { button: "right", count: 2 });
        await desktop.click(50, 60, { hold: "shift" });
        await desktop.scroll(70, 80, "down", 1);
        await desktop.drag([[100, 110], [300, 120]]);
        await desktop.key("ctrl+a");""")
    assert logger.events().story == (
        "+3@30,40 -3@30,40 +3@30,40 -3@30,40 +Shift_L +1@50,60 -1@50,60 -Shift_L "
        "+5@70,80 -5@70,80 +1@100,110 -1@300,120 +Control_L +a -a -Control_L"
    )
    signed("""
        await desktop.type("Größe 😀");
        await desktop.act([{ type: "type", text: "o" }], { dialect: "openai" });""")
    assert logger.events().text == "Größe 😀o"


def test_a_failure_has_its_code_results_and_pictures(signed, logger):
    seen = signed(CODE_OF + """
        desktop.size = [640, 400];
        const actions = [{ action: "zoom", region: [0, 0, 50, 20] },
                         { action: "focus_window", title: "none" }, { action: "type", text: "b" }];
        const error = await desktop.act(actions, { observe: true }).catch((thrown) => thrown);
        const widthOf = ({ data }) => new DataView(data.buffer).getUint32(16);
        return [
          error instanceof hotdesk.HotdeskError && error.code,
          error.results.map((result) => result.ok),
          [error.results[0].frame, error.frame].map(widthOf),
          await codeOf(desktop.key("Entre")),
          await codeOf(desktop.type("half of \\ud83d")),
          await codeOf(desktop.type("x".repeat(5e6))),
          await codeOf(desktop.snapshot()),
        ];""")
    assert seen == ["not_found", [True, False, False], [100, 640], "unknown_key", "invalid_json",
                    "too_large", "token_required"]
    assert logger.events().text == ""


def test_events_the_stream_and_aborting(signed, logger):
    seen = signed("""
        let whole;
        for await (whole of await desktop.stream({ fps: 5 })) break;
        const events = await desktop.events();
        const stop = new AbortController();
        const actions = [{ action: "wait", duration: 300 }, { action: "type", text: "never" }];
        const slow = desktop.act(actions, { signal: stop.signal }).catch((error) => error.name);
        const names = [];
        for await (const { event } of events) {
          if (names.push(event) && event === "action") break;
        }
        stop.abort();
        await desktop.type("!");
        return [whole.width, whole.dataUrl.slice(0, 27), names[0], await slow];""")
    assert seen == [1280, "data:image/jpeg;base64,/9j/", "hello", "AbortError"]
    assert logger.events().text == "!"


def test_the_manuals_page_draws_the_screen(chromium, logger):
    (snippet,) = snippets("docs/guides/typescript.md", "js")
    url = logger.desktop.url("view")
    chromium(f"""
        globalThis.canvas = document.createElement("canvas");
        globalThis.ending = (async () => {{ {snippet} }})().catch((error) => error.code);""",
             url=url["ws_url"])
    wanted = logger.desktop.screenshot().getpixel((1200, 700))

    def is_drawn():
        *seen, alpha = chromium("return [...canvas.getContext('2d').getImageData(1200, 700, 1, 1)"
                                ".data];")
        return alpha and all(abs(one - other) < 8 for one, other in zip(seen, wanted))

    wait_until(is_drawn, "the canvas shows the screen")
    logger.desktop.caller.delete(f"/v1/urls/{url['id']}")
    assert chromium("return ending;") == "url_revoked"


def test_a_refused_url_says_why(signed, logger):
    url = logger.desktop.url()["ws_url"].replace("scope=control", "scope=view")
    with pytest.raises(Thrown) as caught:
        signed("await hotdesk.connect(url);", url=url)
    assert caught.value.code == "signature_mismatch"


def test_a_token_works_only_on_a_page_that_the_service_allows(chromium, service, own_service):
    script = 'return (await new hotdesk.Client({ url, token }).listDesktops()).length;'
    with pytest.raises(Thrown) as caught:
        chromium(script, url=service.url, token=service.admin.token)
    assert caught.value.code == "connection_failed" and "--allow-origin" in caught.value.message
    allowing = own_service("--pool", "0", "--allow-origin", chromium.origin)
    assert chromium(script, url=allowing.url, token=allowing.admin.token) == 0


def test_commands_files_and_clipboard(owned, logger):
    name = "ä b+&?#%.bin"
    seen = owned(CODE_OF + """
        const done = await desktop.exec(["sh", "-c", "echo out; exit 3"]);
        await desktop.writeFile(name, new Blob([new Uint8Array([0, 255, 10])]));
        await desktop.setClipboard("Řezáč");
        return [
          done.exit_code, done.stdout,
          [...await desktop.readFile(name)],
          (await new Response(await desktop.streamFile(name)).arrayBuffer()).byteLength,
          await codeOf(desktop.readFile("missing")),
          await codeOf(desktop.writeFile("no/such/folder", new Uint8Array(3e7))),
          await codeOf(desktop.deleteSnapshot(`../desktops/${desktop.id}`)),
          await desktop.getClipboard(),
        ];""", name=name)
    assert seen == [3, "out\n", [0, 255, 10], 3, "not_found", "not_found", "invalid_request",
                    "Řezáč"]
    assert logger.desktop.read(name) == b"\0\xff\n"
    assert logger.desktop.sh("xclip -o") == "Řezáč"


def test_options_are_honoured_or_refused(owned, logger):
    assert owned(CODE_OF + """
        const stdin = new Uint8Array([97, 0, 255]);
        const done = await desktop.exec(["sh", "-c", 'cat; echo "$PWD $A" >&2'],
                                        { cwd: "/tmp", env: { A: "é" }, stdin });
        const flagged = { text: "x", safety_decision: { decision: "require_confirmation" } };
        const issued = await desktop.createUrl("view");
        return [[...done.stdoutBytes], done.stderr,
                await codeOf(desktop.exec(["true"], { directory: "/tmp" })),
                await codeOf(desktop.act([{ name: "type", args: flagged }],
                                         { dialect: "gemini", confirm: "refuse" })),
                (await desktop.listUrls()).some((url) => url.id === issued.id)];
    """) == [[97, 0, 255], "/tmp é\n", "invalid_request", "confirmation_required", True]
    assert logger.events() == []


def test_secrets_and_text(owned, spent_logger, service):
    secret = f"/v1/identities/{spent_logger.desktop.caller.name}/secrets/erp"
    service.admin.call("PUT", secret, {"value": "hunter2"})
    owned('await desktop.typeSecret("erp");')
    assert spent_logger.events().text == "hunter2"
    box, text, point, pointer, failure = owned("""
        await desktop.focusWindow(terminal);
        await desktop.type("\\nInvoice paid\\n");
        const [{ box }] = await desktop.waitForText("Invoice paid", { timeoutMs: 120000 });
        const region = [0, box[1] - 3, 640, box[3] + 3];
        const error = await desktop.waitForText("paid", { vanish: true, region, timeoutMs: 0 })
          .catch((thrown) => thrown);
        return [
          box, (await desktop.readText({ region })).text,
          await desktop.clickText("paid", { region, timeoutMs: 120000 }),
          (await desktop.act([{ action: "cursor_position" }])).results[0].coordinate,
          [error.code, error.frame.data.length > 0],
        ];""", terminal=spent_logger.window("XTerm")["id"])
    assert "Invoice paid" in text and failure == ["timeout", True]
    assert point == pointer and box[0] < point[0] < box[2] and box[1] < point[1] < box[3]


def test_snapshots_forks_and_what_leaving_deletes(owned, logger):
    seen = owned("""
        const mark = async (one) => (await one.exec(["cat", "mark"])).stdout;
        await desktop.writeFile("mark", "before");
        const snapshot = await desktop.snapshot("marked", { durable: false });
        await desktop.writeFile("mark", "after");
        const forks = await desktop.fork(1, { labels: { run: "7", team: "a&b" } });
        await desktop.setLabels({ run: "7" });
        const found = await client.listDesktops({ labels: { run: "7", team: "a&b" } });
        if (found.map((one) => one.id).join() !== forks[0].id) throw new Error("it found others");
        await desktop.restore(snapshot, { idempotencyKey: "once" });
        await desktop.writeFile("later", "kept");
        await desktop.restore(snapshot, { idempotencyKey: "once" });
        await desktop.readFile("later");
        const fresh = await client.desktop({ temporary: true, keyboard: "de", expiresIn: 600 });
        if (!(await fresh.capabilities()).includes("exec")) throw new Error("it lacks exec");
        const seen = [await mark(desktop), await mark(forks[0]), (await fresh.info()).keyboard,
                      (await client.listDesktops()).length];
        await Promise.all([forks, fresh, desktop].map((one) => one[Symbol.asyncDispose]()));
        return seen;""")
    assert seen == ["before", "after", "de", 3]
    assert [one["id"] for one in logger.desktop.caller.items("/v1/desktops")] == [logger.desktop.id]


def test_a_person_answers(owned, service):
    seen = owned("""
        const events = await desktop.events();
        const answer = desktop.askHuman("The code?", { timeoutMs: 600000 });
        for await (const { help } of events) {
          if (help?.id) {
            const path = `/v1/desktops/${desktop.id}/help/${help.id}`;
            await new hotdesk.Client({ url, token }).request("POST", path, { answer: "4711" });
            return [help.message, await answer];
          }
        }""", url=service.url, token=service.admin.token)
    assert seen == ["The code?", "4711"]
