"""A flow on a real editor, judged by the files that it saved."""

import json

import pytest

FLOW = """\
version: 1
key: File
timeout_ms: 120000
settle_ms: 60000
row:
  - {action: click_text, text: Text editor}
  - {action: wait_for_text, text: Options}
  - {action: type, text: "{{Text}}"}
  - {action: check_field, text: "{{Expected}}"}
  - {action: key, text: ctrl+s}
  - {action: wait_for_text, text: Cancel}
  - {action: type, text: "/home/user/{{File}}.txt", clear: true}
  - {action: click_text, text: Save As, region: [0, 200, 1280, 760], saves: true}
  - {action: wait_for_text, text: Cancel, vanish: true}
  - {action: key, text: ctrl+q}
  - {action: wait_for_text, text: Options, vanish: true}
recover:
  - {action: key, text: ctrl+q}
  - {action: click_text, text: "No"}
  - {action: wait_for_text, text: Options, vanish: true}
"""
TEXT = '007 {{Text}} Zoë;\r\n€ "Return"'


def test_a_row_that_reads_back_wrong_is_not_saved_and_the_next_is(service, desktop, tmp_path):
    cell = '"' + TEXT.replace('"', '""') + '"'
    rows = f"File;Text;Expected\r\nwrong;Muller;Müller\r\nright;{cell};{cell}\r\n"
    (tmp_path / "rows.csv").write_bytes(rows.encode("windows-1252"))
    (tmp_path / "flow.yaml").write_text(FLOW)

    run = service.cli("flow", "run", "flow.yaml", "--rows", "rows.csv", "--desktop", desktop.id,
                      "--json", cwd=tmp_path, check=False, text=True)

    assert run.returncode == 3, run.stderr
    wrong, right = json.loads(run.stdout)["items"]
    assert (wrong["state"], right["state"]) == ("failed", "done"), run.stderr
    assert wrong["reason"] == 'flow.yaml:9: the field holds "Muller", and not "Müller"'
    assert (tmp_path / wrong["picture"]).read_bytes().startswith(b"\x89PNG")
    assert desktop.sh("ls *.txt") == "right.txt\n"
    assert desktop.read("right.txt").decode() == TEXT.replace("\r", "")


@pytest.mark.full
def test_a_field_is_read_into_a_name_and_typed_again(service, desktop, tmp_path):
    desktop.put("number.txt", "Nº 0042/ä".encode())
    (tmp_path / "flow.yaml").write_text("""\
version: 2
timeout_ms: 120000
setup:
  - {action: type, text: "l3afpad number.txt\\n"}
  - {action: wait_for_text, text: Options}
  - {action: read_field, into: Voucher, pattern: '\\d.*'}
  - {action: type, text: "[{{Voucher}}]"}
  - {action: key, text: ctrl+s}
""")

    run = service.cli("flow", "run", "flow.yaml", "--desktop", desktop.id, "--json", cwd=tmp_path)

    assert json.loads(run.stdout)["read"] == {"Voucher": "0042/ä"}
    desktop.await_file("number.txt", "[0042/ä]")
