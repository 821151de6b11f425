"""A guest that KVM cannot go on with."""

import pytest
from harness import refusal
from kvm_harness import assert_kvm

pytestmark = pytest.mark.full


def test_an_internal_error_is_a_state_and_a_restore_mends_it(own_service, sector_image):
    service = own_service()
    desktop = service.identity().create(image=sector_image)
    snapshot = desktop.snapshot()
    assert_kvm(desktop)
    with desktop.connect() as socket:
        socket.send(actions=[{"action": "key", "text": "f"}])
        socket.event("state", state="failed", cause="internal_error")
    assert refusal(desktop.screenshot).code == "not_running"
    assert not service.machines()
    assert desktop.restore(snapshot)["state"] == "running"
