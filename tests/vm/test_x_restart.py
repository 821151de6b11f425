"""When a guest's X server restarts, the desktop's keyboard layout and screen size come back."""

import pytest
from harness import wait_until
from x_restart import GERMAN, SCREEN, assert_set_up, end_x


@pytest.fixture
def german(agent):
    return agent.create(image="desktop", keyboard="de", screen=SCREEN)


def test_typing_under_way_fails_and_the_next_waits_for_the_layout(german):
    german.type("stty -icanon -echo; cat > typed\n")
    german.await_file("typed", "")
    with german.connect() as socket:
        typing = socket.send(actions=[{"action": "type", "text": GERMAN * 4000}] * 8)
        wait_until(lambda: german.read("typed"), "the text arrives")
        end_x(german)
        # The guest refuses instead if X has stood still for long, as memory ran out.
        assert socket.reply(typing)["error"]["code"] in ("guest_unavailable", "guest_refused")
    assert (GERMAN * 32000).encode().startswith(german.read("typed"))
    # A stray key in the new terminal would spoil this command.
    assert_set_up(german)


@pytest.mark.full
def test_the_size_comes_back_without_any_input(german):
    german.act({"action": "key", "text": "Caps_Lock"})
    end_x(german)
    wait_until(lambda: "windows" not in german.show()["capabilities"], "X is known to be gone")
    wait_until(lambda: "windows" in german.show()["capabilities"], "X is back")
    assert german.show()["screen"] == SCREEN
    assert_set_up(german)


@pytest.mark.full
def test_a_snapshot_of_a_restarting_x_is_set_up_too(german):
    end_x(german)
    german.restore(german.snapshot())
    assert_set_up(german)


@pytest.mark.full
def test_a_restart_that_no_service_saw(own_service):
    service = own_service("--pool", "0")
    desktop = service.identity().create(image="desktop", keyboard="de", screen=SCREEN)
    end_x(desktop)
    service.kill()
    service.start()
    assert_set_up(desktop)
