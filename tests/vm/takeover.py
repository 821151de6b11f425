"""Fixtures for tests in which a person steps in. They build on received_input's.

A test file imports this module before it names it in `pytest_plugins`, hence PYTEST_DONT_REWRITE.
"""

import copy

import pytest


def code(reply):
    assert not reply["ok"], reply
    return reply["error"]["code"]


def take(socket, **fields):
    reply = socket.ask(control="take", **fields)
    assert reply["ok"], reply


def release(socket):
    reply = socket.ask(control="release")
    assert reply["ok"], reply


def clipboard(desktop):
    return desktop.caller.get(f"{desktop.path}/clipboard")["text"]


def keys(text):
    return [{"key": ord(letter), "down": down} for letter in text for down in (True, False)]


@pytest.fixture
def overseen(service, logger):
    """The logger's desktop as the admin has it, who can sign `assist` URLs."""
    desktop = logger.desktop.seen_by(service.admin)
    yield desktop
    service.admin.delete(f"{desktop.path}/urls")


@pytest.fixture
def witness(logger, overseen):
    """The logger, readable while a URL of the admin's has control."""
    reader = copy.copy(logger)
    reader.desktop = overseen
    return reader
