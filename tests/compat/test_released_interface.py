"""Programs that were written against the released build work with the current one."""

import importlib.util
import json
import re
import shutil
import sys

import pytest
from harness import HOTDESK, ROOT, picture
from installed_clients import Node
from release import RELEASED, SOURCE, run


def options_of(program, command):
    return set(re.findall(r"^  (--[\w-]+)", run(program, *command.split(), "--help"), re.M))


def test_every_command_keeps_its_options(images):
    commands = re.findall(r"^  (\w+(?: [\w-]+)?)  ", run(RELEASED, "--help"), re.M)
    assert {"serve", "operator add-key", "desktop screenshot"} <= set(commands)
    for command in commands:
        assert options_of(RELEASED, command) <= options_of(HOTDESK, command), command


def names_in(document, node, place="", within=()):
    """Each field, parameter and allowed value that a part of an OpenAPI file names, as a path."""
    if isinstance(node, list):
        for item in node:
            yield from names_in(document, item, place, within)
    if not isinstance(node, dict):
        return
    if (link := node.get("$ref")) and link not in within:
        _, section, kind, name = link.split("/")
        yield from names_in(document, document[section][kind][name], place, (*within, link))
    if "in" in node:
        place += f" ?{node['name']}"
        yield place
    for value in node.get("enum", []) + ([node["const"]] if "const" in node else []):
        yield f"{place} ={value}"
    for key, child in node.items():
        if key in ("paths", "properties", "responses"):
            for name, member in child.items():
                yield f"{place} {name}"
                yield from names_in(document, member, f"{place} {name}", within)
        elif key in ("get", "put", "post", "patch", "delete"):
            yield from names_in(document, child, f"{place} {key}", within)
        elif key not in ("components", "examples", "example"):
            yield from names_in(document, child, place, within)


def test_every_route_keeps_its_fields(images):
    documents = [json.loads(run(program, "openapi")) for program in (RELEASED, HOTDESK)]
    old, new = (set(names_in(document, document)) for document in documents)
    assert " /v1/desktops/{id} get 200 state =suspended" in old
    assert sorted(old - new) == []


@pytest.mark.parametrize("program", [RELEASED, HOTDESK], ids=["released", "current"])
def test_a_script_of_released_commands(home, agent, program):
    def cli(*arguments, **options):
        return home.service.run(program, *arguments, **options).stdout

    name = f"{agent.name}/erp"
    cli("desktop", "create", name, "--keyboard", "fr", "--expires-in", "1h")
    (listed,) = json.loads(cli("desktop", "list", "--identity", agent.name, "--json"))["items"]
    assert listed["id"] in cli("desktop", "list") and listed["id"] in cli("desktop", "show", name)
    desktop = agent.create(name="erp")

    cli("desktop", "click", name, "200", "150")
    cli("desktop", "type", name, "echo azé > typed")
    cli("desktop", "key", name, "Enter")
    desktop.await_file("typed", "azé\n")
    saved = json.loads(cli("snapshot", "create", name, "--label", "typed", "--json"))
    cli("file", "put", name, "-", "typed", input="uploaded")
    done = home.service.run(program, "desktop", "exec", name, "sh", "-c", "cat typed; exit 7",
                            check=False)
    assert (done.returncode, done.stdout) == (7, "uploaded")
    cli("desktop", "restore", name, saved["id"])
    assert cli("file", "get", name, "typed", "-") == "azé\n"

    cli("clipboard", "set", name, "copied")
    assert desktop.sh("xclip -o -selection clipboard") == "copied"
    cli("desktop", "screenshot", name, "screen.png")
    assert picture((home.directory / "screen.png").read_bytes()).size == (1280, 800)
    assert "XTerm" in cli("desktop", "windows", name)
    cli("desktop", "delete", name)
    assert agent.items("/v1/desktops") == []


def test_the_released_mcp_command(home, agent):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {},
             "clientInfo": {"name": "test", "version": "1"}}
    typing = {"name": "type", "arguments": {"text": "echo mcp > typed\n"}}
    lines = "".join(
        json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}) + "\n"
        for method, params in [("initialize", hello), ("tools/call", typing)])
    done = home.cli("mcp", "--url", home.service.url, "--token", agent.token, input=lines)
    result = json.loads(done.stdout.splitlines()[-1])["result"]
    assert "image" in [part["type"] for part in result["content"]], result
    agent.create().await_file("typed", "mcp\n")


@pytest.fixture(scope="module")
def hotdesk(images):
    """The released package, under a name of its own."""
    path = SOURCE / "clients/python/hotdesk/__init__.py"
    spec = importlib.util.spec_from_file_location("released_hotdesk", path)
    package = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return package


def test_the_released_python_client(home, agent, hotdesk):
    client = hotdesk.Client(home.service.url, agent.token)
    with client.desktop() as desktop:
        guest = agent.create()
        desktop.click(200, 150)
        reply = desktop.act([{"type": "type", "text": "word=Größe; echo $word > typed\n"}],
                            dialect="openai", observe=True)
        assert picture(reply.frame.data).size == (1280, 800)
        guest.await_file("typed", "Größe\n")
        saved = desktop.snapshot("typed")
        desktop.write_file("typed", "written")
        assert desktop.exec(["cat", "typed"]).stdout == "written"
        with desktop.events() as events:
            desktop.restore(saved)
            assert next(it for it in events if it["event"] == "restored")["snapshot"] == saved.id
        with desktop.stream() as patches:
            assert next(iter(patches)).screen == {"width": 1280, "height": 800}
        with hotdesk.connect(desktop.create_url("control").ws_url) as signed:
            signed.type("echo $word > again\n")
        guest.await_file("again", "Größe\n")
        with desktop.fork(1) as (fork,):
            assert fork.read_file("again").decode() == "Größe\n"
        with pytest.raises(hotdesk.HotdeskError) as failure:
            desktop.key("Entre")
        assert failure.value.code == "unknown_key"
        assert [item["id"] for item in client.list_desktops()] == [desktop.info()["id"]]
        assert client.list_snapshots() == [saved]


@pytest.fixture
def node(images, tmp_path):
    shutil.copytree(SOURCE / "clients/typescript", tmp_path / "node_modules/hotdesk")
    (tmp_path / "node_modules/ws").symlink_to(ROOT / "node_modules/ws")
    script = Node(tmp_path)
    yield script
    script.close()


def test_the_released_typescript_client(home, agent, node):
    seen = node("""
        const client = new hotdesk.Client({ url, token });
        const desktop = await client.desktop();
        await desktop.click(200, 150);
        const { frame } = await desktop.act([{ action: "type", text: "word=Größe\\n" }],
                                            { observe: true });
        await desktop.writeFile("note", "first");
        const saved = await desktop.snapshot("typed");
        await desktop.exec(["rm", "note"]);
        const events = await desktop.events();
        await desktop.restore(saved);
        for await (const { event } of events) if (event === "restored") break;
        const signed = await hotdesk.connect((await desktop.createUrl("control")).ws_url);
        await signed.type("echo $word > typed\\n");
        await signed.close();
        const forks = await desktop.fork(1);
        const note = (await forks[0].exec(["cat", "note"])).stdout;
        await forks.close();
        const code = await desktop.key("Entre").catch((error) => error.code);
        await desktop.close();
        return { width: frame.width, note, code, desktops: (await client.listDesktops()).length };
    """, url=home.service.url, token=agent.token)
    assert seen == {"width": 1280, "note": "first", "code": "unknown_key", "desktops": 1}
    agent.create().await_file("typed", "Größe\n")
