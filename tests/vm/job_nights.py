"""What happens to the nightly jobs on real programs."""

import io

import openpyxl
from console_page import Browser

NIGHT_S = 1800


def save(book):
    book.save(content := io.BytesIO())
    return content.getvalue()


def kill_after_a_save(service, run, flow):
    """When one row is saved and its number not yet read, and a second row is in flight."""
    saving = next(number for number, line in enumerate(flow.split("\n"), 1)
                  if "saves: true" in line)

    def is_time():
        assert not (shown := run.show())["ended_at"], shown
        lines = [int(row["reason"].split(":")[1]) for row in run.rows(state="running").values()]
        return lines and max(lines) > saving and (len(lines) == 2 or not shown["counts"]["pending"])

    run.follow(is_time, "a row has been saved", timeout=NIGHT_S)
    service.kill()
    service.start()


def skip_in_browser(service, run, title):
    browser = Browser()
    try:
        page = browser.open(f"{service.url}/#/jobs/{run.id}")
        page.sign_in(service.operator("ada").token)
        page.see("may be a correction")
        page.press(f"Decide {title}")
        page.click('dialog label:has-text("Skip")')
        page.press("Decide", "dialog")
        page.see("a person left it out")
        page.finish()
    finally:
        browser.close()


def results(run):
    content = run.caller.get(f"{run.path}/results", format="xlsx")
    sheet = openpyxl.load_workbook(io.BytesIO(content)).active
    assert "f" not in {cell.data_type for row in sheet for cell in row}
    header, *rows = sheet.values
    return [dict(zip(header, row)) for row in rows]
