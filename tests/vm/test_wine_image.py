"""The shipped recipe `wine` reads its programs' elements through the guest program for Windows."""

import pytest
from imported_wine import build_wine, find_element

pytestmark = pytest.mark.full


def test_notepads_field_is_found_typed_into_and_read(own_service):
    build_wine()
    desktop = own_service("--pool", "0").identity().create(image="wine")
    field = find_element(desktop, role="textbox", value="")
    desktop.act({"action": "type", "element": {"id": field["id"]}, "text": "Invoice 4711",
                 "timeout_ms": 60000})
    find_element(desktop, role="textbox", value="Invoice 4711")
