"""Folders in the guest: listed, and moved as tar streams."""

import io
import os
import subprocess
import tarfile

import pytest
from harness import refusal


@pytest.fixture(scope="module")
def desktop(service):
    shared = service.identity().create(image="desktop")
    yield shared
    shared.delete()


def tar_of(*entries):
    """Each entry is a name, and then a file's content or another type and its target."""
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as tar:
        for name, content in entries:
            header = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                header.type, header.linkname = content
                tar.addfile(header)
            else:
                header.size = len(content)
                tar.addfile(header, io.BytesIO(content))
    return stream.getvalue()


def put(desktop, path, tar):
    return desktop.caller.call("PUT", f"{desktop.path}/archive", tar, path=path)


def get(desktop, path):
    return desktop.caller.get(f"{desktop.path}/archive", path=path)


DESCRIBE = ("find . -mindepth 1 -printf '%p %y %m %l\\n' -type f -printf '%p %s %Ts\\n' "
            "-exec md5sum {} + | LC_ALL=C sort")


def describe(folder):
    return subprocess.check_output(DESCRIBE, shell=True, cwd=folder, text=True)


def test_a_folder_goes_in_and_comes_out_unchanged(desktop, service, tmp_path):
    source, copy = tmp_path / "source", tmp_path / "copy"
    deep = source / ("d" * 200) / "請求 書"
    for folder in deep, source / "empty", copy:
        folder.mkdir(parents=True)
    for size in 0, 1, 256 * 1024, 512 * 1024, 700_001:
        (deep / f"é-{size}").write_bytes(os.urandom(size))
    (source / "-run").write_text("#!/bin/sh\n")
    (source / "-run").chmod(0o750)
    (source / "same").hardlink_to(source / "-run")
    (source / "python").symlink_to("/usr/bin/python3")
    for format in "gnu", "pax":
        tar = subprocess.check_output(["tar", "-c", f"--format={format}", "-C", source, "."])
        assert put(desktop, f"~/new/{format}", tar) == {
            "path": f"~/new/{format}", "entries": 12, "bytes": 1486444}
        assert desktop.sh(DESCRIBE, cwd=f"new/{format}") == describe(source)
    service.cli("folder", "put", desktop.id, "-", "new/pax", input=tar)
    desktop.sh("mkfifo new/pax/left-out")
    tar = service.cli("folder", "get", desktop.id, "new/pax", "-").stdout
    subprocess.run(["tar", "-xp", "-C", copy], input=tar, check=True)
    assert describe(copy) == describe(source)


def test_a_listing_comes_in_pages(desktop, service):
    desktop.sh("mkdir -p many/sub; cd many; touch $(seq 300) 'a\nb'; ln -s sub link; "
               "printf abc > file; touch -d @86400 file")
    items, page = [], {"next": ""}
    while page["next"] is not None:
        page = desktop.caller.get(f"{desktop.path}/directory", path="many", limit=43,
                                  cursor=page["next"])
        items += page["items"]
    names = sorted([*map(str, range(1, 301)), "a\nb", "file", "link", "sub"])
    assert [item["name"] for item in items] == names
    file, link, sub = items[-3:]
    assert file == {"name": "file", "type": "file", "bytes": 3,
                    "modified_at": "1970-01-02T00:00:00.000Z"}
    assert (link["type"], link["target"], sub["type"]) == ("symlink", "sub", "directory")
    assert tarfile.open(fileobj=io.BytesIO(get(desktop, "many/"))).getnames() == names
    assert "many" in service.cli("folder", "list", desktop.id, text=True).stdout


@pytest.mark.parametrize("entries", [
    [("../escaped", b"x")],
    [("a/../../escaped", b"x")],
    [("/home/user/escaped", b"x")],
    [("up", (tarfile.SYMTYPE, "..")), ("up/escaped", b"x")],
    [("escaped", (tarfile.LNKTYPE, "../.bashrc"))],
])
def test_a_path_that_escapes_is_refused(desktop, entries):
    refused = refusal(put, desktop, "jail", tar_of(*entries))
    assert refused.code == "invalid_request" and "escape" in refused.message
    assert desktop.sh("find . -name escaped") == ""


def test_what_cannot_move_is_refused_and_harms_no_file(desktop):
    put(desktop, "kept", tar_of(("file", b"old")))
    cut = tar_of(("first", b"1"), ("file", bytes(600_000)))[:400_000]
    for tar, words in [(cut, "after 1 entries"),
                       (b"\x1f\x8b" + bytes(range(256)) * 9, "uncompressed"),
                       (b"", "tar"), (tar_of(("null", (tarfile.CHRTYPE, ""))), "null"),
                       (tar_of(("a\udcff", b"")), "UTF-8")]:
        refused = refusal(put, desktop, "kept", tar)
        assert refused.code == "invalid_request" and words in refused.message
    assert desktop.sh("ls -A; cat file", cwd="kept") == "file\nfirst\nold"
    assert "Permission denied" in refusal(put, desktop, "/etc", tar_of(("x", b""))).message

    desktop.sh("chmod 0 kept/first")
    assert "cannot pack first" in refusal(get, desktop, "kept").message
    for route in "archive", "directory":
        codes = [refusal(desktop.caller.get, f"{desktop.path}/{route}", path=path).code
                 for path in ("nowhere", "kept/file", "/root", "x" * 4096)]
        assert codes == ["not_found", "guest_refused", "guest_refused", "invalid_request"]
    assert refusal(desktop.caller.get, f"{desktop.path}/directory", cursor="!").status == 400
