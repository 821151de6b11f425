"""What holds for every suite."""

import os

import pytest


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("full") and not os.environ.get("HOTDESK_FULL"):
            item.add_marker(pytest.mark.skip(reason="it is slow, so only the full run has it"))
