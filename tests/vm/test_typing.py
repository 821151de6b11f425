"""Text arrives identical, or is refused whole."""

import random
import time

import pytest
from harness import count, refusal
from received_input import ASCII, CAPS_LOCK, NUM_LOCK, action, key, stopped, typing

pytest_plugins = ["received_input"]

FOREIGN = "ÉCOLE Ñuño Řezáč INV-請求書-𠮷-👍🏽-end"
ALPHABETS = [ASCII, ASCII, "\n\t ", "äöüßÄÖÜéèêëàçùÉÈÇñ£€§°µ²¬¦´¨^`~", "ŘřłŁİıØøαβΩЖжя請求書𠮷👍🏽"]
AWKWARD = ["-125.00", "--help", "O'Neil \"A\" $HOME %s", "--", "`id`; \\n"]


def random_text(seed, length):
    chance = random.Random(seed)
    text = ""
    while len(text) < length:
        text += "".join(chance.choices(chance.choice(ALPHABETS), k=chance.randint(1, 12)))
    return text


@pytest.mark.parametrize("layout", ["us", "gb", "de", "fr"])
def test_ascii_and_random_text_arrive_on_each_layout(spent_logger, layout):
    logger = spent_logger
    assert logger.set(keyboard=layout)["keyboard"] == layout
    logger.desktop.type(ASCII)
    assert logger.events().text == ASCII
    for seed in range(count(1, 8)):
        text = random_text(f"{layout} {seed}", count(150, 400))
        logger.desktop.type(text)
        assert logger.events().text == text
    logger.focus("XTerm")
    for seed in range(count(1, 8)):
        text = ASCII + random_text(f"{layout} terminal {seed}", count(60, 400))
        logger.desktop.type(text)
        assert logger.terminal_text() == text


def test_altgr_and_dead_keys_leave_nothing_pending(spent_logger):
    spent_logger.set(keyboard="de")
    for text in ["yz@€{[]}\\ß", "x^", "e"]:
        spent_logger.desktop.type(text)
    events = spent_logger.events()
    assert events.text == "yz@€{[]}\\ßx^e"
    assert "+ISO_Level3_Shift +at" in events.story


def test_characters_that_the_layout_lacks_arrive(spent_logger):
    spent_logger.desktop.type(FOREIGN)
    assert spent_logger.events().text == FOREIGN
    spent_logger.focus("XTerm")
    text = FOREIGN + "".join(chr(0x4E00 + i) for i in range(count(60, 600)))
    spent_logger.desktop.type(text)
    assert spent_logger.terminal_text() == text


def test_a_starved_guest_loses_no_key(spent_logger):
    """Small letters put the most events in one lot, and a repeated key the most reports."""
    desktop = spent_logger.desktop
    desktop.exec("sh", "-c", "for i in 1 2 3 4; do while :; do :; done & done", background=True)
    chance = random.Random(1)
    half = count(1000, 5000)
    text = "".join(chance.choices(ASCII[65:91], k=half) + chance.choices(ASCII, k=half))
    desktop.act(typing(text), key("x", repeat=200))
    events = spent_logger.events()
    assert events.text == text + "x" * 200
    assert len(events.of("down")) == len(events.of("up"))


@pytest.mark.parametrize("victim", ["service", "machine"])
def test_a_stall_repeats_no_key(service, logger, victim):
    pid = service.process.pid if victim == "service" else service.pid_of(logger.desktop)
    chance = random.Random(victim)
    rounds, amounts = count(4, 20), "1000.00" * 10
    with logger.desktop.connect() as socket:
        for _ in range(rounds):
            request = socket.send(actions=[typing(amounts)])
            time.sleep(chance.uniform(0.002, 0.04))
            with stopped(pid):
                time.sleep(0.8)
            assert socket.reply(request)["ok"]
    assert logger.events().text == amounts * rounds


def test_caps_lock_that_a_program_sets_between_two_actions_changes_no_text(spent_logger):
    desktop = spent_logger.desktop
    # It shows on the screen that it is done, as any question to the guest would give it away.
    desktop.exec("sh", "-c", "until grep -q ' F7 ' events; do sleep 0.1; done;"
                 " xdotool key Caps_Lock; xterm -xrm '*overrideRedirect: true'", background=True)
    desktop.act(key("F7"), action("wait_for_change", timeout_ms=60_000), typing("aB"))
    events = spent_logger.events()
    assert events.story.index("+Caps_Lock") < events.story.index("+a")
    assert events.text == "aB"


def test_the_locks_change_no_text_and_stay_on_also_after_a_restore(spent_logger):
    desktop = spent_logger.desktop

    def check():
        desktop.act(typing("PaSs-wOrd9éÉ"), key("KP_7"), key("shift+Left"), key("Escape"))
        events = spent_logger.events()
        assert events.text == "PaSs-wOrd9éÉ7\x1b"
        assert "+Shift_L +Left -Left -Shift_L" in events.story
        return events[-1].state

    desktop.act(key("Caps_Lock Num_Lock"))
    locked = desktop.snapshot(durable=False)
    assert check() == CAPS_LOCK | NUM_LOCK
    desktop.act(key("Caps_Lock Num_Lock"))
    assert check() == 0
    desktop.restore(locked)
    assert check() == CAPS_LOCK | NUM_LOCK


def test_text_is_never_taken_as_options_or_shell(service, logger):
    for text in AWKWARD:
        logger.desktop.type(text)
        service.cli("desktop", "type", logger.desktop.id, text)
    service.cli("desktop", "type", logger.desktop.id, input=FOREIGN.encode())
    assert logger.events().text == "".join(text * 2 for text in AWKWARD) + FOREIGN


def test_each_line_end_is_one_return(logger):
    logger.desktop.type("a\nb\r\nc\td\re")
    names = [event.name for event in logger.events().of("down")]
    assert names == ["a", "Return", "b", "Return", "c", "Tab", "d", "Return", "e"]


def test_a_control_character_refuses_the_whole_text(logger):
    refused = refusal(logger.desktop.type, "é請a\x1bb")
    assert refused.code == "untypable_text" and "U+001B at offset 3" in refused.message
    assert logger.events() == []


def test_a_hung_program_fails_the_text_where_it_stopped(spent_logger):
    desktop = spent_logger.desktop
    text = "abc" + "".join(chr(0x4E00 + i) for i in range(40))
    spent_logger.set(keyboard="us")  # which frees every spare keycode
    desktop.sh("kill -STOP $(busybox pidof event_logger)")
    (result,) = desktop.post("actions", actions=[typing(text)])["results"]
    desktop.sh("kill -CONT $(busybox pidof event_logger)")
    assert result["error"]["code"] == "guest_refused" and 3 < result["typed"] < len(text)
    assert spent_logger.events().text == text[:result["typed"]]


def test_a_new_desktop_has_the_layout_that_was_asked_for(agent):
    desktop = agent.create(image="desktop", keyboard="fr")
    assert desktop.created["keyboard"] == "fr"
    desktop.type("echo 'azqw@é1' > seen\n")
    desktop.await_file("seen", "azqw@é1\n")
    assert '"fr"' in desktop.sh("xprop -root _XKB_RULES_NAMES")


@pytest.mark.parametrize("layout", ["nowhere", "de(nothing)", "../us", ""])
def test_a_bad_layout_is_refused_and_changes_nothing(agent, logger, layout):
    for refused in [refusal(agent.create, image="desktop", keyboard=layout),
                    refusal(logger.set, keyboard=layout)]:
        assert refused.status == 400 and "layout" in refused.message
    assert agent.items("/v1/desktops") == []
    assert logger.desktop.show()["keyboard"] == "us"
    logger.desktop.type("yz@")
    assert logger.events().text == "yz@"
