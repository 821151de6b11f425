"""Holds the source tree against docs/architecture.md, and the manual against the tree."""

import re
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TABLE = (ROOT / "docs/architecture.md").read_text().split("| folder |")[1].split("\n\n")[0]
FOLDERS = re.findall(r"^\| `(\w+)/` \|", TABLE, re.MULTILINE)
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md",
         *ROOT.glob("docs/**/*.md"), *ROOT.glob("clients/*/README.md"),
         ROOT / "examples/README.md", *ROOT.glob("examples/*/README.md")]


def matches(pattern, folders=FOLDERS):
    """Each match in those folders' C files, with the file's path."""
    return [(path.relative_to(ROOT), found)
            for folder in folders for path in (ROOT / folder).rglob("*.[ch]")
            for found in re.findall(pattern, path.read_text(), re.MULTILINE)]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_architecture_names_every_library():
    libraries = [path.parent.name for path in ROOT.glob("*/CMakeLists.txt")
                 if "hotdesk_library(" in path.read_text()]
    assert sorted(FOLDERS) == sorted(libraries)


@pytest.mark.parametrize("folder", [*FOLDERS, "guest"])
def test_a_folder_includes_only_those_above_it(folder):
    allowed = FOLDERS[:FOLDERS.index(folder) + 1] if folder in FOLDERS else [folder]
    includes = matches(r'^#include "([^"/]+)/', [folder])
    assert includes
    assert [(path, used) for path, used in includes if used not in allowed] == []


@pytest.mark.parametrize("library, place", [
    ("libwebsockets", "api/transport/"),
    ("libvirt/", "desktop/launcher/libvirt_connection.c"),
    ("(?:slirp/)?libslirp", "desktop/network/gateway/"),
    ("rfb/", "streaming/rfb/main.c"),
    ("tesseract/", "ocr/main.c"),
])
def test_a_library_is_known_in_one_place(library, place):
    users = {str(path) for path, _ in matches(f"^#include <{library}")}
    assert users
    assert {user for user in users if not user.startswith(place)} == set()


def test_no_function_is_defined_twice():
    """Between static libraries, the linker would take one of the two without a word."""
    places = defaultdict(list)
    for path, name in matches(r"^(?!static)\w[\w *]*\b(hd_\w+)\([^;{]*\{"):
        places[name].append(path)
    assert places
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}


def test_the_manual_has_no_broken_link():
    broken = []
    for page in PAGES:
        for link in re.findall(r"\]\((?!\w+://)([^)]+)\)", prose(page)):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or anchor and anchor not in anchors(target):
                broken.append(f"{page.relative_to(ROOT)}: {link}")
    assert broken == []


def test_the_index_lists_every_page():
    index = (ROOT / "docs/README.md").read_text()
    pages = [str(page.relative_to(ROOT / "docs")) for page in ROOT.glob("docs/*/*.md")]
    assert pages
    assert [page for page in pages if f"]({page})" not in index] == []


def test_the_manual_gives_each_error_its_status():
    table = re.findall(r'ROW\(\w+, "(\w+)", (\d+)\)', (ROOT / "common/error.h").read_text())
    manual = (ROOT / "docs/reference/api.md").read_text()
    rows = re.findall(r"^\| (\d{3}) \| (.*)", manual, re.MULTILINE)
    documented = {(code, status) for status, row in rows for code in re.findall(r"`(\w+)`", row)}
    assert table
    assert documented == set(table)
