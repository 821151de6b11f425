"""Elements, processes, folders and ports, from Python, from TypeScript and over MCP."""

import asyncio
import base64
import io
import json
import os
import socket
import tarfile
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import PATIENCE_S, Caller, picture
from mcp_host import Driver

pytest_plugins = ["installed_clients"]

PATIENCE_MS = PATIENCE_S * 1000
ECHO_PORT, WEB_PORT, DEAD_PORT = 7000, 7001, 7002
# The echo ends only once its peer has half-closed.
SERVERS = f"""
import socket, subprocess, threading
def serve(listener, script):
    while True:
        with listener.accept()[0] as peer:
            subprocess.Popen(script, shell=True, stdin=peer, stdout=peer)
for port, script in (({ECHO_PORT}, "cat; printf end"),
                     ({WEB_PORT}, r"sed -n '/^.$/q'; printf 'HTTP/1.0 200 OK\\r\\n\\r\\nserved'")):
    threading.Thread(target=serve, args=(socket.create_server(("", port)), script)).start()
print("ready", flush=True)
"""


@pytest.fixture(scope="module")
def guest(service):
    desktop = service.identity().create(image="desktop")
    yield desktop
    desktop.delete()


@pytest.fixture(scope="module")
def python(hotdesk, guest):
    with hotdesk.Client(guest.caller.service.url, guest.caller.token).desktop() as desktop:
        yield desktop


@pytest.fixture(scope="module")
def typescript(node, guest):
    node("globalThis.desktop = await new hotdesk.Client({ url, token }).desktop();"
         "globalThis.codeOf = (call) => call.then(() => 'none', (error) => error.code);",
         url=guest.caller.service.url, token=guest.caller.token)
    yield node
    node("await desktop.close();")


@pytest.fixture(scope="module")
def driver():
    started = Driver()
    with started.process:
        yield started


@pytest.fixture(scope="module")
def mcp(driver, guest):
    with driver.connect(guest.caller) as host:
        yield host


@pytest.fixture(scope="module")
def servers(python):
    assert next(python.start_process(["python3", "-c", SERVERS])).stdout.startswith("ready")


def code_of(hotdesk, call, *args, **kwargs):
    with pytest.raises(hotdesk.HotdeskError) as caught:
        call(*args, **kwargs)
    return caught.value.code


def tar_of(**files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            tar.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def files_in(packed):
    with tarfile.open(fileobj=io.BytesIO(packed)) as tar:
        return {entry.name: tar.extractfile(entry).read() for entry in tar if entry.isfile()}


def echo(port, data):
    with socket.create_connection(("127.0.0.1", port), PATIENCE_S) as peer, \
            ThreadPoolExecutor() as pool:
        pool.submit(lambda: peer.sendall(data) or peer.shutdown(socket.SHUT_WR))
        return peer.makefile("rb").read()


def check_forwards(alive, dead):
    noise = os.urandom(1_000_000)
    assert echo(alive, noise) == noise + b"end"
    assert echo(alive, b"") == b"end"
    with pytest.raises(ConnectionResetError), socket.create_connection(("127.0.0.1", dead)) as peer:
        peer.recv(1)


def fetch(url):
    with urllib.request.urlopen(url, timeout=PATIENCE_S) as reply:
        return reply.read()


def test_each_client_writes_into_an_editor_by_its_elements(hotdesk, python, typescript, mcp, guest):
    field = {"role": "textbox", "window": "note.txt"}
    guest.put("note.txt", b"old")
    assert python.open("note.txt", timeout=PATIENCE_S)["title"] == "note.txt"
    (box,) = python.wait_for_element(field, timeout=PATIENCE_S)
    assert box.value == "old"
    python.type("請求 ", element={"id": box.id}, clear=True)
    reading = python.read_elements({"role": "menubar"}, marks=True)
    assert "File" in [element.name for element in reading.elements]
    assert picture(reading.frame.data).size == (1280, 800)
    assert box.id in [element.id for element in python.act([], observe={"elements": True}).elements]
    assert code_of(hotdesk, python.click_element, {"name": "Nowhere"}, timeout=1) == "timeout"

    assert typescript("""
        await desktop.type("ts ", { element: field });
        const [box] = await desktop.waitForElement(field, { timeoutMs });
        const { elements, frame } = await desktop.readElements({ id: box.id }, { marks: true });
        const seen = await desktop.act([], { observe: { elements: true } });
        const clicked = await desktop.clickElement(field, { timeoutMs });
        return [elements[0].value, frame.width, seen.elements.length > 1, clicked.id === box.id,
                await codeOf(desktop.open("no-such-program")) !== "forbidden"];
    """, field=field, timeoutMs=PATIENCE_MS) == ["請求 ts ", 1280, True, True, True]

    mcp.call("type", text="mcp", element=json.dumps(field), screenshot=False)
    marked = mcp.call("read_elements", **field, marks=True)
    assert json.loads(marked.texts[-1])["elements"][0]["id"] == box.id and marked.pictures
    mcp.call("click_element", name="File", window="note.txt", screenshot=False)
    python.click_element({"role": "menuitem", "name": "Save"}, timeout=PATIENCE_S)
    guest.await_file("note.txt", "請求 ts mcp")


def test_processes_from_python(hotdesk, python, guest):
    script = r"printf '\350'; read a; printf '\253\213 %s' $a; cat >&2; exit 3"
    process = python.start_process(script, shell=True)
    first = next(process)
    assert (first.stdout_bytes, first.stdout, first.running) == (b"\xe8", "", True)
    process.write("in\nrest", close=True)
    rest = list(process)
    assert "".join(output.stdout for output in rest) == "請 in"
    assert ("".join(output.stderr for output in rest), rest[-1].exit_code) == ("rest", 3)

    async def drive():
        client = hotdesk.AsyncClient(guest.caller.service.url, guest.caller.token)
        async with await client.desktop() as desktop:
            script = "read a; stty size"
            started = await desktop.start_process(script, shell=True, terminal=(80, 24))
            found = await desktop.process_by_id(started.id)
            await found.resize((100, 30))
            await found.write("\n")
            return "".join([output.stdout async for output in found])

    assert asyncio.run(drive()).split() == ["30", "100"]
    sleeper = python.start_process(["sleep", "999"])
    assert sleeper.id in [item["id"] for item in python.list_processes() if item["running"]]
    sleeper.kill("TERM")
    assert sleeper.wait() == 128 + 15
    assert python.exec("echo $((6 * 7))", shell=True).stdout == "42\n"
    assert code_of(hotdesk, python.exec, ["id"], root=True) == "forbidden"


def test_processes_from_typescript(typescript):
    assert typescript(r"""
        const script = "printf '\\350'; read a; printf '\\253\\213 %s' $a; cat; exit 3";
        const process = await desktop.startProcess(script, { shell: true });
        const first = await process.read({ waitMs: 60000 });
        await process.write("in\n!", { close: true });
        let text = first.stdout, last;
        for await (last of process) text += last.stdout;

        const started = await desktop.startProcess(["sh", "-c", "read a; stty size; sleep 999"],
                                                   { terminal: [80, 24] });
        const found = await desktop.processById(started.id);
        await found.resize([100, 30]);
        await found.write("\n");
        let size = "";
        for await (const { stdout } of found) if ((size += stdout).includes("100")) break;
        const listed = (await desktop.listProcesses()).find(({ id }) => id === found.id);
        await found.kill();
        return [[...first.stdoutBytes], text, last.exit_code, size.trim(), listed.running,
                await found.wait(), await codeOf(desktop.exec(["id"], { root: true }))];
    """) == [[0xE8], "請 in!", 3, "30 100", True, 128 + 9, "forbidden"]


def test_processes_over_mcp(driver, mcp, guest, service):
    id = mcp.call("start_process", command="read a; echo $a$a; exec yes").data["id"]
    mcp.call("write_process", process=id, data="請\n")
    first = mcp.call("read_process", process=id, wait_ms=50000).data
    assert first["stdout"].startswith("請請\n") and first["running"]
    more = mcp.call("read_process", process=id, cursor=first["next"], wait_ms=50000).data
    assert set(more["stdout"]) == set("y\n") and len(more["stdout"]) <= 16384
    mcp.call("kill_process", process=id)
    assert {item["id"]: item["exit_code"] for item in mcp.call("list_processes").data["items"]}[
        id] == 128 + 9
    assert "start_process" in mcp.failure("kill_process", process="../..")
    assert '"root"' in mcp.failure("exec", command="id -u", root=True)
    key = service.admin.post(f"/v1/identities/{guest.caller.name}/keys",
                             permissions=["exec", "root"])
    with driver.connect(Caller(service, key["token"])) as privileged:
        assert privileged.call("exec", command="id -u", root=True).data["stdout"] == "0\n"


def test_folders(python, typescript, mcp, guest, tmp_path):
    (tmp_path / "in/sub").mkdir(parents=True)
    (tmp_path / "in/sub/ä b").write_bytes(b"\0py")
    python.upload(tmp_path / "in", "tree")
    typescript("await desktop.writeFile('tree', new Uint8Array(tar), { archive: true });",
               tar=list(tar_of(ts=b"ts")))
    mcp.call("write_folder", path="tree", content=base64.b64encode(tar_of(mcp=b"mcp")).decode())
    assert guest.sh("cd tree; cat sub/* ts mcp | tr '\\0' 0") == "0pytsmcp"

    python.download("tree", tmp_path / "out.tar", archive=True)
    listed, packed = typescript("return [await desktop.listDirectory('tree'),"
                                "[...(await desktop.readFile('tree', { archive: true }))]];")
    for tar in ((tmp_path / "out.tar").read_bytes(), bytes(packed),
                base64.b64decode(mcp.call("read_folder", path="tree").text)):
        assert files_in(tar) == {"sub/ä b": b"\0py", "ts": b"ts", "mcp": b"mcp"}
    assert [entry["name"] for entry in listed] == ["mcp", "sub", "ts"]
    assert python.list_directory("tree") == listed
    assert mcp.call("list_directory", path="tree").data["items"] == listed
    guest.put("tree/large", bytes(1_000_000))
    assert "more than 65536 bytes" in mcp.failure("read_folder", path="tree")


def test_ports_from_python(hotdesk, python, servers):
    with python.forward(ECHO_PORT) as alive, python.forward(DEAD_PORT) as dead:
        check_forwards(alive.port, dead.port)
        assert alive.error is None and str(DEAD_PORT) in str(dead.error)
    with pytest.raises(ConnectionRefusedError):
        echo(alive.port, b"")
    url = python.create_port_url(WEB_PORT)
    assert fetch(url.http_url) == b"served"
    python.revoke_url(url)
    with pytest.raises(urllib.error.HTTPError):
        fetch(url.http_url)
    assert code_of(hotdesk, python.forward, 70000) == "invalid_request"


def test_ports_from_typescript_and_mcp(typescript, mcp, servers):
    """The forwards are left open: closing the desktop must end them, or Node would not exit."""
    check_forwards(*typescript("""
        globalThis.forwards = await Promise.all(ports.map((port) => desktop.forward(port)));
        return forwards.map(({ port }) => port);""", ports=[ECHO_PORT, DEAD_PORT]))
    alive, dead = typescript("return forwards.map(({ error }) => error?.message);")
    assert alive is None and str(DEAD_PORT) in dead
    url = typescript("return desktop.createPortUrl(port);", port=WEB_PORT)
    assert fetch(url["http_url"]) == b"served"
    assert fetch(mcp.call("share_port", port=WEB_PORT).data["http_url"]) == b"served"
