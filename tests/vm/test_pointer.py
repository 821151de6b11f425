"""Clicks, drags and the wheel reach the exact pixel, in order."""

import json
import random
import time

from harness import count, refusal, wait_until
from received_input import CONTROL, LEFT_BUTTON, SHIFT, action, key, typing
from websocket import ABNF

pytest_plugins = ["received_input"]


def click(x, y, name="left_click", **fields):
    return action(name, coordinate=[x, y], **fields)


def drag(start, end):
    return action("left_click_drag", start_coordinate=start, coordinate=end)


def buttons(events):
    return [int(event.name) for event in events.of("press")]


def assert_exact_pixels(logger, width, height, extra):
    chance = random.Random(width)
    points = [(x, y) for x in (0, width - 1) for y in (0, height - 1)]
    points += [(chance.randrange(width), chance.randrange(height)) for _ in range(extra)]
    for start in range(0, len(points), 256):
        logger.desktop.act(*(click(*point) for point in points[start:start + 256]))
    assert [event.point for event in logger.events().of("press")] == points


def test_the_corners_and_random_points_are_hit_exactly(logger):
    assert_exact_pixels(logger, 1280, 800, count(100, 500))


def test_no_click_of_several_is_merged_with_the_next(logger):
    rounds = count(40, 250)
    logger.desktop.act(*(click(30 + i % 2 * 20, 40, "triple_click") for i in range(rounds)))
    assert buttons(logger.events()) == 3 * rounds * [1]


def test_two_single_clicks_are_too_far_apart_for_a_double_click(logger):
    logger.desktop.act(click(70, 70), click(71, 70))
    logger.desktop.act(drag([70, 71], [90, 90]))
    first, second, third = (event.time_ms for event in logger.events().of("press"))
    assert second - first > 500 and third - second > 500


def test_fractions_of_the_screen_are_refused(logger):
    refused = refusal(logger.desktop.act, click(0.42, 0.55))
    assert refused.code == "invalid_request" and "(537, 440)" in refused.message
    logger.desktop.act(click(1, 1.0), click(0.5, 20.5))
    assert [event.point for event in logger.events().of("press")] == [(1, 1), (0, 20)]


def test_points_are_exact_and_scaled_on_other_screens(spent_logger):
    logger, desktop = spent_logger, spent_logger.desktop
    for width, height in [(1366, 768), (1920, 1080)]:
        logger.set(screen={"width": width, "height": height})
        whole = [0, 0, width, height]
        wait_until(lambda: logger.window("Event logger")["box"] == whole, "the logger has grown")
        assert_exact_pixels(logger, width, height, count(20, 500))
    reply = desktop.act(click(640, 360), action("cursor_position"), size=[1280, 720])
    assert reply["results"][1]["coordinate"] == [640, 360]
    for point in [(1280, 0), (-1, 5), (0, 720)]:
        assert refusal(desktop.act, click(*point), size=[1280, 720]).code == "out_of_bounds"
    assert logger.events().story == "+1@960,540 -1@960,540"


def test_a_click_lands_though_a_program_has_moved_the_pointer(logger):
    logger.desktop.act(click(500, 500))
    logger.desktop.sh("xdotool mousemove --sync 7 9")
    reply = logger.desktop.act(action("cursor_position"), click(500, 500))
    assert reply["results"][0]["coordinate"] == [7, 9]
    assert [event.point for event in logger.events().of("press")] == [(500, 500)] * 2


def test_a_triple_click_counts_three_across_a_slow_link(spent_logger):
    desktop = spent_logger.desktop
    spent_logger.focus("XTerm")
    desktop.type("\n\none two three\n")
    spent_logger.terminal_text()
    left, top, _, _ = spent_logger.window("XTerm")["box"]
    request = {"id": "slow", "actions": [click(left + 20, top + 72, "triple_click")]}
    frame = ABNF.create_frame(json.dumps(request), ABNF.OPCODE_TEXT).format()
    with desktop.connect() as socket:
        for piece in [frame[:20], frame[20:40], frame[40:]]:
            time.sleep(0.6)
            socket.ws.sock.sendall(piece)
        assert socket.reply("slow")["ok"]
    assert wait_until(lambda: desktop.exec("xclip", "-o")["stdout"] == "one two three\n",
                      "the whole line is selected")


def test_each_kind_of_click_has_its_button_count_and_keys(logger):
    kinds = ["left", "middle", "right", "double", "triple"]
    logger.desktop.act(*(click(9, 9, f"{kind}_click") for kind in kinds),
                       click(9, 9, "click", button="back"),
                       action("click", button="forward", count=2))
    assert buttons(logger.events()) == [1, 2, 3, 1, 1, 1, 1, 1, 8, 9, 9]
    logger.desktop.act(click(9, 9, text="ctrl+shift"), click(9, 9, key="ctrl"), click(9, 9))
    assert [event.state for event in logger.events().of("press")] == [CONTROL | SHIFT, CONTROL, 0]


def test_a_drag_moves_between_its_press_and_its_release(logger):
    by_hand = [click(100, 100, "left_mouse_down"), click(400, 300, "mouse_move"),
               action("left_mouse_up")]
    path = action("left_click_drag", path=[[100, 100], [700, 50], [400, 300]])
    for actions in [[drag([100, 100], [400, 300])], by_hand, [path]]:
        logger.desktop.act(*actions)
        events = logger.events()
        assert events.story == "+1@100,100 -1@400,300"
        passed = {event.point for event in events.of("move") if event.state == LEFT_BUTTON}
        assert len(passed) >= 5
    assert (700, 50) in passed


def test_a_drop_fires_in_a_real_toolkit(spent_logger):
    logger, desktop = spent_logger, spent_logger.desktop
    desktop.put("note", b"first second\n")
    desktop.exec("l3afpad", "note", background=True)
    left, top, right, bottom = logger.await_window("note")["box"]
    word, below = [left + 12, top + 36], [right - 50, bottom - 50]
    desktop.act(key("ctrl+Home ctrl+shift+Right"), observe={})
    desktop.act(drag(word, below), observe={})
    desktop.act(key("ctrl+End"), typing(" Řezáč 請求"), key("ctrl+s"))
    desktop.await_file("note", " second\nfirst Řezáč 請求")


def test_pipelined_actions_keep_their_order(logger):
    rounds = range(count(8, 100))
    with logger.desktop.connect() as socket:
        for start in rounds[::25]:
            requests = [
                socket.send(actions=[step]) for i in rounds[start:start + 25]
                for step in [drag([10, i], [90, i]), click(200, i), typing("xé")]
            ]
            assert all(socket.reply(request)["ok"] for request in requests)
    assert logger.events().story == " ".join(
        f"+1@10,{i} -1@90,{i} +1@200,{i} -1@200,{i} +x -x +eacute -eacute" for i in rounds)


def test_each_notch_is_one_event_in_every_direction(logger):
    for direction, button in [("up", 4), ("down", 5), ("left", 6), ("right", 7)]:
        logger.desktop.act(click(50, 60, "scroll", scroll_direction=direction, scroll_amount=3))
        assert logger.events().story == " ".join([f"+{button}@50,60 -{button}@50,60"] * 3)
    logger.desktop.act(action("scroll", notches_y=100, notches_x=-2, text="ctrl"))
    events = logger.events()
    assert buttons(events) == [5] * 100 + [6] * 2
    assert {event.state for event in events.of("press")} == {CONTROL}


def test_units_of_scrolling_become_notches(logger):
    steps = [{"type": "scroll", "x": 5, "y": 5, "scroll_x": x, "scroll_y": y}
             for x, y in [(0, 400), (0, -10), (200, 0), (-10, 0)]]
    logger.desktop.act(*steps, dialect="openai")
    assert buttons(logger.events()) == [5, 5, 5, 5, 4, 7, 7, 6]
