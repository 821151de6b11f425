"""An agent's whole job in the browser, through MCP alone, with no coordinates and no sleeps."""

import pytest
from harness import PATIENCE_S
from mcp_host import Driver
from web_site import ADDRESS, form, serve

pytest_plugins = ["web_site"]
pytestmark = pytest.mark.full

NAME, REMARKS = "山田 太郎", "请尽快处理\n감사합니다"
RECEIPT, TEMPLATE = "領収書: 1.234,50 €\n", "amount;currency\n"
PAGES = {
    "/": "<title>Claim</title><h1>Traveller</h1>" + form("/details", """
        <p><label>Full name <input name=name required></label>
        <p><label>Country <select name=country><option>France<option>Japan</select></label>
        <p><label>Travelled on <input name=date type=date required></label>
        <p><button>Next</button>"""),
    "/details": "<title>Claim</title><h1>Details</h1>" + form("/done", """
        <p><a href=/template.csv>Download the template</a>
        <p><label>Receipt <input name=receipt type=file required></label>
        <p><label>Remarks <textarea name=remarks></textarea></label>
        <p><label><input name=agreed type=checkbox> I agree</label>
        <p><button>Submit</button>""", """onsubmit='return confirm("Send this claim?")'"""),
    "/template.csv": TEMPLATE.encode(),
    "/done": "<title>Claim</title><h1>Claim 4711 is filed</h1>",
}


@pytest.fixture
def host(browser):
    driver = Driver()
    with driver.process, driver.connect(browser.caller) as connected:
        yield connected


def test_a_form_of_several_steps_is_completed_by_selectors(browser, host):
    def do(tool, **arguments):
        return host.call(tool, timeout_ms=PATIENCE_S * 1000, **arguments)

    with serve(browser, PAGES) as posted:
        host.call("write_file", path="receipt.txt", content=RECEIPT)
        do("open", target=ADDRESS)
        do("type", text=NAME, element={"label": "Full name"})
        do("click_element", role="combobox", name="Country")
        do("click_element", role="option", name="Japan")
        do("wait_for_element", role="option", vanish=True)
        host.call("key", text="Tab")
        do("type", text="03142026")
        do("click_element", name="Next")

        do("click_element", role="link", name="Download the template")
        do("wait_for_element", name="template.csv")
        assert TEMPLATE in host.call("read_file", path="Downloads/template.csv").texts
        do("type", text=REMARKS, element={"label": "Remarks"})
        do("click_element", name="I agree")
        do("click_element", role="button", name="Receipt: No file chosen")
        do("wait_for_element", role="window", name="Open File")
        do("type", text="/home/user/receipt.txt")
        host.call("key", text="alt+o")
        do("wait_for_element", role="button", name="Receipt: receipt.txt")

        do("click_element", name="Submit")
        do("wait_for_element", name="Send this claim?")
        do("click_element", role="button", name="Cancel")
        do("click_element", name="Submit")
        do("click_element", role="button", name="OK")
        assert "Claim 4711 is filed" in do("wait_for_element", role="heading", name="filed").text

    assert posted == [
        ("/details", {"name": NAME, "country": "Japan", "date": "2026-03-14"}),
        ("/done", {"receipt": ("receipt.txt", RECEIPT.encode()),
                   "remarks": REMARKS.replace("\n", "\r\n"), "agreed": "on"}),
    ]
