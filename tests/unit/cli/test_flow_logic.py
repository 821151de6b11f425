"""What version 2 of a flow reads, decides and writes, against a stand-in for the service."""

import csv
import json
import signal

import openpyxl
import pytest

from flow_service import Job

START = "version: 2\ndesktop: DESKTOP\n"
VERIFIED = START + """\
key: Code
row:
  - {action: type, text: "{{Code}}={{Name}}", saves: true}
  - {action: wait_for_text, text: "saved {{Code}}"}
verify:
  - {action: type, text: "find-{{Code}}"}
  - {if_text: "has {{Code}}", then: [{settle: done}]}
  - {if_text: "lacks {{Code}}", then: [{settle: retry}]}
recover: [{action: type, text: recover}]
"""


@pytest.fixture
def job(tmp_path):
    with Job(tmp_path) as server:
        yield server


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_what_is_read_is_used_and_written_as_text(job):
    job.write_flow(START + r"""
key: Code
setup: [{action: read_text, into: Batch, pattern: 'Batch (\d+)'}]
row:
  - {action: type, text: "{{Name}}", saves: true}
  - {action: read_field, into: State}
  - {action: type, text: "{{batch}}/{{State}}"}
""")
    job.readings = ["Loading", "Batch 12 is open", "=1+1", "007"]
    assert job.run('a,-5 b,"@x"""', "--results", "out.csv") == '-5 12/=1+1 @x" 12/007'
    header = ["line", "flow state", "reason", "Name", "Code", "Batch", "State"]
    assert read_csv(job.directory / "out.csv") == [
        header, ["2", "done", "", "-5", "a", "12", "'=1+1"],
        ["3", "done", "", "'@x\"", "b", "12", "007"]]
    job.command("report", "f.yaml", "--results", "out.xlsx")
    sheet = openpyxl.load_workbook(job.directory / "out.xlsx").active
    assert [cell.value for cell in sheet[1]] == header
    assert [(cell.value, cell.data_type) for cell in sheet["G"][1:]] == [("=1+1", "s"),
                                                                         ("007", "s")]


@pytest.mark.parametrize("results, words", [
    ("r.csv", "would replace"), ("out.txt", ".csv or .xlsx"), ("no/out.csv", "cannot write")])
def test_a_wrong_place_for_results_is_refused_before_keying(job, results, words):
    assert job.run("1,a", "--results", results, code=2 if results == "r.csv" else 1) == ""
    assert words in job.errors


def test_an_answer_chooses_the_steps_and_a_take_over_holds_the_row(job):
    job.write_flow(START + """\
key: Code
row:
  - {action: ask_human, message: "Key {{Name}}?", into: Answer}
  - {if_value: Answer, equals: [yes, ja], else: [{reject: "the answer was {{Answer}}"}]}
  - {action: type, text: "{{Name}}", saves: true}
recover: []
""")
    job.readings = [{"status": "answered", "answer": "no"}, {"status": "handed_back"},
                    {"status": "answered", "answer": "Yes "},
                    {"status": "answered", "answer": "yes", "took_control": True}]
    assert job.run("1,a 2,b 3,c 4,d", code=3) == "c"
    assert job.states() == "rejected held done held"
    assert job.rows()["1"]["reason"] == "the answer was no"


def test_a_rejected_row_needs_nobody_and_is_keyed_once_it_is_corrected(job):
    job.write_flow(START + """\
key: Code
max_failures: 1
columns: {Name: {type: number, decimal: ".", format: "0,00"}}
row:
  - {if_value: Name, above: 999.5, then: [{reject: "{{Name}} needs approval"}]}
  - {if_value: Name, equals: 0, then: [{reject: nothing}]}
  - {if_value: Name, below: 0, then: [{action: type, text: credit}]}
  - {if_value: Code, matches: "K.*", then: [{action: type, text: "{{Name}}"}]}
""")
    assert job.run("K1,1000 K2,0 K3,-2 K4,999.5 XK,1") == "credit -2,00 999,50"
    assert "1000,00 needs approval" in job.output and "3 done, 2 rejected" in job.output
    assert job.run("K1,100 K2,0 K3,-2 K4,999.5 XK,1") == "100,00"


def test_a_documents_lines_repeat_the_steps_of_a_shared_sub_flow(job):
    (job.directory / "parts").mkdir()
    (job.directory / "parts/line.yaml").write_text(
        "version: 2\nsteps: [{include: field.yaml, with: {Value: '<{{What}}>'}}]")
    (job.directory / "parts/field.yaml").write_text(
        "version: 2\nsteps: [{action: type, text: '{{value}}'}]")
    job.write_flow(START + """\
key: Code
row:
  - {include: parts/field.yaml, with: {Value: "{{Code}}"}}
  - for_each: line
    steps:
      - {include: parts/line.yaml, with: {What: "{{Name}}"}}
      - {action: read_field, into: Price}
    between: [{action: type, text: next}]
""")
    job.readings = ["5", "6", "7"]
    assert job.run("1,a 1,b 2,c", "--results", "out.csv") == "1 <a> next <b> 2 <c>"
    assert [row[3:] for row in read_csv(job.directory / "out.csv")] == [
        ["Code", "Name", "Price"], ["1", "a", "5"], ["1", "b", "6"], ["2", "c", "7"]]
    assert job.run("1,a 1,B 2,c 2,d", code=3) == "" and job.states() == "held held"


def test_verify_settles_held_rows_and_keys_again_only_what_is_absent(job):
    job.write_flow(VERIFIED)
    job.fates.update(dict.fromkeys(["saved 1", "saved 2", "has 2", "saved 3", "has 3", "lacks 3"],
                                   "timeout"))
    assert job.run("1,a 2,b 3,c", code=3) == (
        "1=a recover find-1 recover 2=b recover find-2 recover 2=b 3=c recover find-3 recover")
    assert job.states() == "done done held"
    assert job.run("1,a 2,b 3,c") == "find-3 recover"


def test_verify_keys_a_row_again_only_once_in_a_run(job):
    def always():
        job.fates.update({"saved 1": always, "has 1": always})
        return "timeout"

    job.write_flow(VERIFIED)
    always()
    assert job.run("1,a", code=3).count("1=a") == 2 and job.states() == "failed"


def test_verify_leaves_a_row_whose_values_have_changed_since(job):
    job.write_flow(VERIFIED)
    job.fates["1=a"] = job.kill
    job.run("1,a", code=-signal.SIGKILL)
    assert job.run("1,A", code=3) == "" and job.rows()["1"]["cause"] == "changed"


def test_rows_that_a_restore_may_have_undone_are_held_unless_a_server_has_them(job):
    job.write_flow(VERIFIED + "saves_to: server\n")
    job.run("1,a 2,b")
    job.restored_at = "2030-01-01T00:00:00Z"
    assert job.run("1,a 2,b") == ""
    job.write_flow(VERIFIED)
    job.fates["has 2"] = "timeout"
    assert job.run("1,a 2,b") == "find-1 recover find-2 recover 2=b"
    assert job.run("1,a 2,b") == ""


def test_without_a_mark_any_input_may_have_saved_the_row(job):
    job.write_flow(VERIFIED.split("verify:")[0].replace(", saves: true", ""))
    job.fates["saved 1"] = "timeout"
    assert job.run("1,a", code=3) == "1=a" and job.states() == "held"


def test_closing_steps_run_once_after_the_last_row(job):
    job.write_flow(VERIFIED + "finish: [{action: type, text: finish}]\n")
    job.run("1,a 2,b", "--limit", "1", "--dry-run", "--json")
    assert len(json.loads(job.output)["items"]) == 1
    assert job.run("1,a 2,b", "--limit", "1") == "1=a"
    job.fates["finish"] = "timeout"
    assert job.run("1,a 2,b", code=1) == "2=b finish"
    assert job.run("1,a 2,b") == "recover finish"
    assert job.run("1,a 2,b") == ""


def test_a_flow_without_rows_reads_and_fetches_at_every_run(job):
    job.write_flow(START + """\
setup: [{action: read_field, into: Name}]
finish: [{action: fetch_file, path: "out/{{Name}}", to: "{{Name}}", into: File}]
""")
    for name, file in [("May 24.pdf", "May 24.pdf"), ("../2024/1", "%..%2F2024%2F1")]:
        job.readings = [name]
        job.command("run", "f.yaml", "--results", "out.csv", "--files", "got")
        assert read_csv(job.directory / "out.csv") == [["Name", "File"], [name, f"got/{file}"]]
        assert (job.directory / "got" / file).read_text() == f'"out/{name}"'


def test_stepping_waits_before_each_step(job):
    job.write_flow(VERIFIED)
    assert job.run("1,a 2,b 3,c", "--step", code=1, answers="\nwhat\n\nq\n") == "1=a"
    assert 'f.yaml:5: {"action":"type","text":"2=b"}' in job.errors
    assert job.states() == "done pending pending"
    assert job.run("1,a 2,b 3,c", "--step", answers="c\n") == "2=b 3=c"


def test_an_element_is_read_until_it_fits_and_a_cut_table_is_refused(job):
    job.write_flow(START + """\
row:
  - {action: read_element, label: "{{Name}}", into: Number, pattern: '.+'}
  - {if_element: {name: "{{Code}}"}, then: [{action: type, text: "{{Number}}", element: {name: N}}]}
  - {action: read_table, into: Lines}
""")
    job.readings = [{"elements": [{"role": "textbox", "value": value}]} for value in ["", "007"]]
    job.readings += [{}, {"elements": [{"role": "table"}], "truncated": True}]
    assert job.run("A,Voucher", code=3) == "007"
    (row,) = job.rows().values()
    assert "only a part of the table" in row["reason"]


def test_an_element_counts_as_absent_only_once_that_is_confirmed(job):
    job.write_flow(START + """\
row:
  - {action: type, text: "{{Code}}"}
  - {if_element: {name: Saved}, else: [{action: type, text: absent}]}
recover: []
""")

    def time_out_again():
        return job.fates.setdefault(None, "timeout")

    job.readings = [{}] * 4
    job.fates = {"A": lambda: job.fates.update({None: "timeout"}),
                 "B": lambda: job.fates.update({None: time_out_again})}
    assert job.run("A,a B,b", code=3) == "A absent B"


@pytest.mark.parametrize("step, words", [
    ('{action: click_element, role: option, name: "{{Name}}"}', "'name' is blank"),
    ('{action: type, text: x, element: {role: textbox, label: "{{Name}}"}}', "'label' is blank"),
    ('{action: type, text: x, element: {role: "{{Name}}"}}', "cannot go into the 'role'"),
    ("{action: type, text: x, element: {lable: Name}}", "lable"),
    ("{action: read_element, into: X}", "say which element"),
    ("{action: read_elements}", "use read_element or read_table"),
    ("{if_element: Save, then: []}", "f.yaml:4: "),
])
def test_a_selector_that_cannot_work_is_refused_before_anything_is_keyed(job, step, words):
    job.write_flow(START + f'row:\n  - {step}\n  - {{action: type, text: "{{{{Code}}}}"}}\n')
    assert job.run("A,x B,", code=1) == ""
    assert words in job.errors
