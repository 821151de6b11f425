"""The commands of flows, against a stand-in for the service."""

import signal
import sqlite3

import pytest

from flow_service import FLOW, Job


@pytest.fixture
def job(tmp_path):
    with Job(tmp_path) as server:
        yield server


def test_rows_are_keyed_once_with_their_values_as_written(job):
    rows = "007,{{Code}} 008,Return 009,*x:[no] 010,null"
    assert job.run(rows) == "setup 007={{Code}} 008=Return 009=*x:[no] 010=null"
    assert "[4/4] line 5, 010: done" in job.errors and job.output == "4 done\n"
    assert job.run(rows) == ""


def test_a_killed_run_holds_its_row_and_goes_on_in_a_file_that_was_sorted_and_corrected(job):
    job.fates["2=b"] = job.kill
    assert job.run("1,a 2,b 3,c", code=-signal.SIGKILL) == "setup 1=a 2=b"
    assert job.states() == "done held pending"
    assert job.run("4,d 3,C 2,b 1,a", code=3) == "recover 4=d 3=C"
    assert "f.yaml:7" in job.rows()["2"]["reason"] and job.rows()["2"]["picture"]
    assert job.run("4,d 3,C 2,b 1,a", "--retry-failed", code=3) == ""
    job.decide("retry", "--line", "4")
    assert job.run("4,d 3,C 2,b 1,a") == "2=b"


def test_a_run_that_is_killed_in_its_last_row_gets_that_rows_picture_later(job):
    job.fates["1=a"] = job.kill
    job.run("1,a", code=-signal.SIGKILL)
    assert job.run("1,a", code=3) == "" and job.rows()["1"]["picture"]


def test_a_run_outlasts_the_service_and_a_limit_on_its_rate(job):
    job.fates.update({"saved a": "drop", "2=b": "rate_limited"})
    assert job.run("1,a 2,b", code=3) == "setup 1=a recover 2=b"
    job.decide("done", "--all-held")
    assert job.run("1,a 2,b") == ""


def test_a_failed_row_keeps_its_picture_and_one_that_may_be_saved_is_held(job):
    job.fates.update({"a": "timeout", "saved b": "timeout"})
    assert job.run("1,a 2,b 3,c", code=3) == "setup 1=a recover 2=b recover 3=c"
    assert job.states() == "failed held done"
    failed = job.rows()["1"]
    assert failed["reason"] == "f.yaml:8: it went wrong"
    assert (job.directory / failed["picture"]).read_bytes() == b"picture"
    assert job.run("1,A 2,b 3,c", "--retry-failed", code=3) == "1=A"


@pytest.mark.parametrize("fates, flow, typed, cause", [
    ({"a": "control_held"}, FLOW, "setup 1=a", "it went wrong"),
    ({"setup": "timeout"}, FLOW, "setup", "stopped.png"),
    ({"a": "timeout", "recover": "timeout"}, FLOW, "setup 1=a recover", "f.yaml:12"),
    ({"a": "timeout"}, FLOW.split("recover:")[0], "setup 1=a", "no 'recover' steps"),
    ({"a": "timeout", "b": "timeout"}, FLOW + "max_failures: 2", "setup 1=a recover 2=b", "2 rows"),
], ids=["take-over", "set-up", "recovery", "no recovery", "failures"])
def test_a_run_stops_where_it_would_key_blindly(job, fates, flow, typed, cause):
    job.fates.update(fates)
    job.write_flow(flow)
    assert job.run("1,a 2,b 3,c", code=1) == typed
    assert cause in job.errors


def test_a_signal_stops_the_run_after_its_row(job):
    job.fates["1=a"] = lambda: job.process.terminate()
    assert job.run("1,a 2,b", code=1) == "setup 1=a"
    assert job.run("1,a 2,b") == "2=b"


@pytest.mark.parametrize("rows, options, typed, states", [
    ("007,a 008,B", [], "", "done held"),
    ("007,a 009,b", [], "", "done held"),
    ("7,a 8,b", [], "", "held held"),
    ("007,a 009,b", ["--new-batch"], "009=b", "done done"),
    ("009,c Total,2", [], "setup 009=c", "done held"),
])
def test_a_keyed_row_that_was_edited_is_held(job, rows, options, typed, states):
    job.run("007,a 008,b")
    assert job.run(rows, *options, code=3 if "held" in states else 0) == typed
    assert job.states() == states


def test_without_a_key_rows_are_known_by_all_their_values(job):
    job.write_flow(FLOW.replace("key: Code\n", ""))
    assert job.run("1,a 1,a") == "setup 1=a 1=a"
    assert job.run("2,b 1,a 1,a") == "2=b"
    job.write_flow(FLOW)
    assert job.run("1,a", code=1) == "" and "key: [code, name]" in job.errors


def test_two_runs_cannot_share_a_journal(job):
    seen = []

    def meanwhile():
        seen.append(job.command("run", "f.yaml", "--rows", "r.csv", code=1)[1])
        seen.append(job.decide("skip", "--line", "3", code=1))
        seen.append(job.states())

    job.fates["1=a"] = meanwhile
    assert job.run("1,a 2,b") == "setup 1=a 2=b"
    assert all("another run" in refusal for refusal in seen[:2]) and seen[2] == "running pending"


def test_a_dry_run_keys_and_keeps_nothing(job):
    assert job.run("007,a", "--dry-run") == "" and '"007"' in job.output
    assert not (job.directory / "f.journal").exists()
    job.run("007,a")
    job.run("007,b 008,c", "--dry-run")
    assert job.output.count("1 pending, 1 held") == 1 and job.states() == "done"


def test_a_done_row_is_changed_only_by_force(job):
    job.run("1,a")
    assert "'force'" in job.decide("retry", "--key", "1", code=1)
    assert "no such row" in job.decide("retry", "--key", "2", code=1)
    job.decide("retry", "--key", "1", "--force")
    assert job.run("1,a") == "1=a"


def test_a_journal_that_cannot_be_trusted_is_refused(job):
    job.run("1,a")
    path = job.directory / "f.journal/journal.db"
    database = sqlite3.connect(path, isolation_level=None)
    database.execute("UPDATE versions SET version = 99")
    database.close()
    assert job.run("1,a", code=1) == ""
    path.write_bytes(path.read_bytes()[:5000])
    assert job.run("1,a", code=1) == "" and "damaged" in job.errors


def test_conditions_choose_steps(job):
    job.write_flow(FLOW.split("setup:")[0] + """row:
  - if_value: Name
    then: [{action: wait_for_text, text: "{{Name}}"}, {action: type, text: 007}]
    else: [{action: type, text: "{{{{none}}"}]
  - {if_text: "Error {{Code}}", then: [{action: type, text: yes}]}
""")
    job.fates["Error 1"] = "timeout"
    assert job.run("1,a 2,") == "007 {{none}} yes"


@pytest.mark.parametrize("step, words", [
    ("{action: tpye, text: a}", 'nearest is "type"'),
    ("{action: somersault}", 'nearest is "s'),
    ("{action: type, txet: a}", "unknown key 'txet'"),
    ("{action: key, text: ctrl+Entre}", "Enter"),
    ("{action: key, text: '{{Name}}'}", "values cannot go"),
    ("{action: type, text: '{{Name'}", "never closed"),
    ("{action: type, text: {{Name}}}", "quote it"),
    ("{action: left_click, coordinate: [1280, 5]}", "1280"),
    ("{action: wait, duration: soon}", "must be a number"),
    ("{type: a}", "needs 'action'"),
    ("{if_text: a}", "'then' or 'else'"),
])
def test_a_mistake_in_the_flow_is_reported_with_its_line_before_anything_is_keyed(job, step, words):
    job.write_flow(FLOW.replace("recover:", f"  - {step}\nrecover:"))
    assert job.run("1,a", code=1) == ""
    assert "hotdesk: f.yaml:11: " in job.errors and words in job.errors


@pytest.mark.parametrize("row, words", [
    ("1,b", "line 2 has the key"), (",b", "nothing in [code]"), ("2,", "f.yaml:8"),
    ("2,\x07", "control character"),
])
def test_a_mistake_in_a_row_is_reported_with_its_line_before_anything_is_keyed(job, row, words):
    assert job.run("1,a " + row, code=1) == ""
    assert "hotdesk: r.csv:3: " in job.errors and words in job.errors


def test_a_row_whose_value_pressed_return_is_held_and_never_retried(job):
    job.write_flow(FLOW.replace('text: "{{Name}}"', "text: form").replace(" {{Name}}", ""))
    job.fates["form"] = "timeout"
    assert job.run('1,"a\nb"', code=3) == "setup 1=a\nb" and job.states() == "held"
    assert job.run('1,"a\nb"', "--retry-failed", code=3) == ""


def test_a_total_is_never_keyed_and_does_not_join_two_nights(job):
    job.run("A1,a Total,1", code=3)
    assert job.run("B7,b B8,c Total,2", code=3) == "setup B7=b B8=c"
    job.decide("retry", "--all-held")
    assert job.run("C1,d Total,3") == "setup C1=d" and job.states() == "done skipped"


def test_a_new_batch_releases_the_rows_that_were_held_as_corrections(job):
    job.run("1,a 2,b")
    assert job.run("1,a 3,c", code=3) == ""
    assert job.run("1,a 3,c", "--new-batch") == "3=c"


def test_open_rows_of_an_earlier_file_count_until_somebody_decides(job):
    job.fates["a"] = "timeout"
    job.run("1,a 2,b", "--limit", "1", code=3)
    assert job.run("3,c", code=3).endswith("3=c") and job.states() == "failed pending done"
    job.decide("skip", "--key", "2")
    job.decide("retry", "--key", "1")
    assert job.run("3,c", code=3) == "" and "earlier file" in job.output
    assert job.run("1,a") == "1=a"


def test_two_runs_cannot_share_a_desktop(job):
    seen = []
    job.fates["1=a"] = lambda: seen.append(
        job.command("run", "f.yaml", "--rows", "r.csv", "--journal", "other", code=1)[1])
    assert job.run("1,a") == "setup 1=a" and "another run is using the desktop" in seen[0]


def test_a_run_says_that_the_desktop_went_back(job):
    job.run("1,a")
    job.restored_at = "2030-01-01T00:00:00Z"
    assert job.run("1,a") == "" and "went back" in job.output
    job.fates["2=b"] = lambda: setattr(job, "restored_at", "2030-01-02T00:00:00Z")
    assert job.run("1,a 2,b 3,c", code=1) == "2=b" and "during the run" in job.errors
    assert job.states() == "done held pending"


def test_a_row_that_the_desktop_refused_from_the_start_stays_pending(job):
    job.fates["2=b"] = "not_running"
    assert job.run("1,a 2,b", code=1) == "setup 1=a" and job.states() == "done pending"
    assert job.run("1,a 2,b") == "2=b"


def test_a_dry_run_checks_secrets_and_shows_how_the_encoding_reads(job):
    secret = FLOW.replace("type, text: setup", "type_secret, name: password")
    job.write_flow(secret.replace("password", "pin"))
    job.run("1,a", "--dry-run", code=1)
    assert 'f.yaml:5: clerk has no secret "pin"' in job.errors
    (job.directory / "r.csv").write_bytes("Code,Name\n1,Dvořák\n".encode("windows-1250"))
    for start, name in [("version: 1", "Dvoøák"), ("version: 2\nencoding: cp1250", "Dvořák")]:
        job.write_flow(secret.replace("version: 1", start))
        output, errors = job.command("run", "f.yaml", "--rows", "r.csv", "--dry-run")
        assert name in output and f'this reads "{name}"' in errors


def test_what_a_step_reads_without_a_name_is_reported(job):
    job.write_flow(FLOW.replace("recover:", "  - {action: read_text}\n"
                                "  - {action: ask_human, message: Right}\nrecover:"))
    job.readings = ["No. 17\n", {"status": "answered", "answer": "no"}]
    job.run("1,a")
    assert job.rows()["1"]["read"] == {"read_text at f.yaml:11": "No. 17",
                                       "ask_human at f.yaml:12": "no"}


def test_a_journal_of_version_1_keeps_its_causes_and_a_look_leaves_it_alone(job):
    job.run("1,a 2,b")
    job.run("1,a 3,c Total,1", code=3)
    database = sqlite3.connect(job.directory / "f.journal/journal.db", isolation_level=None)
    for column in ("cause", "lines", "read", "keyed_on"):
        database.execute(f"ALTER TABLE rows DROP COLUMN {column}")
    database.execute("UPDATE versions SET version = 1")
    assert [row["cause"] for row in job.rows().values()] == [None, "correction", "total"]
    assert database.execute("SELECT version FROM versions").fetchall() == [(1,)]
    database.close()
    assert job.run("1,a 3,c Total,1", "--new-batch", code=3) == "3=c"
