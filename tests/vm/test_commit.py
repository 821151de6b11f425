"""Committed images: who may use one, what its desktops get, and what removing things harms."""

import json
import os
import shutil

import pytest
from harness import refusal
from storage import IMAGES


def names(caller):
    return {image["name"]: image for image in caller.items("/v1/images")}


def versions_on_disk(service):
    return len(list(service.home.glob("identities/*/images/*")))


def sign_in(desktop, word):
    """The word is only in the memory of the terminal's shell, and in a file."""
    desktop.type(f"word={word}; echo $word > disk\n")
    desktop.await_file("/home/user/disk", f"{word}\n")


def assert_signed_in(desktop, word):
    desktop.type("echo $word $(cat disk) > seen\n")
    desktop.await_file("/home/user/seen", f"{word} {word}\n")


@pytest.fixture
def image(service, agent, desktop):
    sign_in(desktop, "first")
    done = service.cli("image", "commit", desktop.id, f"of-{agent.name}", "--json")
    made = json.loads(done.stdout)
    yield made
    service.admin.raw("DELETE", f"/v1/images/{made['name']}")


def test_a_desktop_keeps_its_version_whatever_the_image_does(service, agent, desktop, image):
    name = image["name"]
    assert (image["kind"], image["identity"]) == ("committed", agent.name)
    assert agent.name.encode() in service.cli("image", "list").stdout
    old = agent.create(image=name, name="old")
    assert (old.created["image"], old.created["image_version"]) == (name, image["version"])
    assert agent.create(image=name, name="old").id == agent.create(name="old").id == old.id
    assert old.id.encode() in service.cli("desktop", "create", f"{agent.name}/old").stdout
    assert old.sh("hostname") != desktop.sh("hostname")
    snapshot = old.snapshot()

    sign_in(desktop, "second")
    newer = desktop.post("commit", name=name)
    assert newer["version"] != image["version"] and versions_on_disk(service) == 1
    desktop.delete()
    assert old.post("reset")["image_version"] == newer["version"]
    assert_signed_in(old, "second")

    agent.delete(f"/v1/images/{name}")
    assert name not in names(agent) and versions_on_disk(service) == 0
    assert old.restore(snapshot)["image_version"] == image["version"]
    assert_signed_in(old, "first")
    assert refusal(old.post, "reset").code == "image_not_found"


def test_another_identity_needs_a_grant(service, agent, image):
    name, other = image["name"], service.identity()
    missing = refusal(other.create, image="nothing").message
    assert refusal(other.create, image=name).message == missing.replace("nothing", name)
    assert name not in names(other)
    assert refusal(agent.call, "PUT", f"/v1/images/{name}/grants/{other.name}").status == 403

    service.cli("image", "grant", name, other.name)
    assert names(agent)[name]["grants"] == [other.name] and "grants" not in names(other)[name]
    theirs = other.create(image=name)
    assert refusal(other.delete, f"/v1/images/{name}").status == 404
    assert refusal(theirs.post, "commit", name=name).code == "conflict"
    owners = agent.create(name="replacing")
    assert refusal(owners.post, "commit", name=name).code == "forbidden"
    assert names(agent)[name]["version"] == image["version"]
    owners.delete()

    service.cli("image", "revoke", name, other.name)
    assert refusal(other.create, image=name, name="more").code == "image_not_found"
    assert refusal(theirs.post, "reset").code == "image_not_found"
    assert_signed_in(theirs, "first")
    theirs.delete()


def test_an_image_and_its_desktops_are_erased_with_their_owner(service):
    owner, other = service.identity(), service.identity()
    source = owner.create(image="desktop")
    source.post("commit", name="erased")
    service.cli("image", "grant", "erased", other.name)
    theirs = other.create(image="erased")
    service.admin.call("PUT", f"{source.path}/hold", {"reason": "a dispute"})
    assert refusal(owner.delete, "/v1/images/erased").code == "legal_hold"
    by_admin = source.seen_by(service.admin)
    assert refusal(by_admin.post, "commit", name="erased").code == "legal_hold"
    service.admin.delete(f"{source.path}/hold")
    source.delete()

    assert service.admin.post(f"/v1/identities/{owner.name}/erase")["images"] == ["erased"]
    assert "erased" not in names(service.admin) and versions_on_disk(service) == 0
    assert refusal(theirs.show).status == 404 and not service.machines()


def test_names_and_quotas_are_checked(service, agent, desktop, image):
    assert refusal(desktop.post, "commit", name="desktop").code == "conflict"
    assert refusal(desktop.post, "commit", name="../x").code == "invalid_request"
    assert refusal(agent.delete, "/v1/images/desktop").status == 403
    service.admin.call("PUT", f"/v1/identities/{agent.name}/quota", {"snapshots": 1})
    assert refusal(desktop.post, "commit", name="another").code == "quota_exceeded"
    assert desktop.post("commit", name=image["name"])["version"] != image["version"]


@pytest.mark.full
def test_a_commit_that_is_killed_at_any_step_is_whole_or_absent(own_service, tmp_path):
    trigger = tmp_path / "crash"
    service = own_service("--pool", "0", env={"HOTDESK_CRASH_FILE": str(trigger)})
    agent = service.identity()
    desktop = agent.create(image="desktop")
    sign_in(desktop, "first")
    for number in range(1, 20):
        trigger.write_text(str(number))
        with pytest.raises(ConnectionError):
            desktop.post("commit", name="cut")
        service.process.wait()
        step = trigger.read_text()
        service.start()
        is_stored = "image stored" in step
        assert ("cut" in names(agent), versions_on_disk(service)) == (is_stored, is_stored), step
        if is_stored:
            break
    assert_signed_in(agent.create(image="cut", name="new"), "first")


def test_only_versions_that_nothing_stands_on_are_removed(own_service, tmp_path):
    store = tmp_path / "images"
    built = IMAGES / "desktop" / (IMAGES / "desktop/current").read_text().strip()

    def publish(digit):
        shutil.copytree(built, store / "own" / (digit * 16), copy_function=os.symlink)
        (store / "own/current").write_text(digit * 16)

    publish("0")
    service = own_service("--pool", "0", "--images", store)
    agent = service.identity()
    desktop = agent.create(image="own")
    snapshot = desktop.snapshot()
    publish("1")
    desktop.post("reset")
    desktop.post("commit", name="kept")
    publish("2")
    desktop.post("reset")
    publish("3")
    publish("4")

    def prune(*options):
        reply = json.loads(service.cli("image", "prune", "--json", *options).stdout)
        return [item["version"][0] for item in reply["items"]]

    assert prune("--dry-run") == prune() == ["3"] and prune() == []
    assert "stands on" in refusal(service.admin.delete, "/v1/images/own").message
    assert desktop.restore(snapshot)["image_version"] == "0" * 16
    desktop.delete()
    agent.delete(f"/v1/snapshots/{snapshot['id']}")
    assert prune() == ["0", "2"]
    service.cli("image", "delete", "kept")
    service.cli("image", "delete", "own")
    assert not names(agent) and not list(store.rglob("image.json"))
