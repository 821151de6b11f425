"""Secure Boot and the TPM, under Debian's signed boot chain and the stock tpm2-tools."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from foreign_disk import Foreign, run
from harness import Service, wait_until
from signed_disk import LOAD_TOOLS, make_signed_disk
from test_compatible import import_command

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    directory = tmp_path_factory.mktemp("signed")
    command = import_command(directory / "images", "signed", make_signed_disk(directory / "disk"),
                             "--secure-boot", "--tpm")
    image = json.loads(run(*command))
    assert (image["firmware"], image["secure_boot"], image["tpm"]) == ("uefi", True, True)
    yield directory / "images"
    shutil.rmtree(directory)


@pytest.fixture(scope="module", params=["qemu", "libvirt"])
def service(request, images):
    options = ("--pool", "1", "--images", images, "--launcher", request.param)
    with Service(images.parent / request.param, *options) as started:
        yield started
    assert not started.machines("tpm")


def booted(guest, boots):
    guest.await_boots(boots)
    assert guest.sh(LOAD_TOOLS) == ""
    return guest


@pytest.fixture
def guest(agent, images):
    guest = booted(Foreign(agent.create(image="signed"), images), 1)
    assert guest.sh("seal 1 kept;secure_boot") == "1"
    return guest


def secrets(guest):
    return guest.sh("unseal").split()


def test_a_sealed_secret_goes_with_restores_and_forks(guest, agent, service, images):
    snapshot = guest.desktop.snapshot()
    assert guest.sh("seal 2 lost") == "" and secrets(guest) == ["kept", "lost"]
    fork = Foreign(agent.fork(snapshot)[0], images)
    assert fork.sh("seal 3 own") == "" and secrets(fork) == ["kept", "own"]
    guest.desktop.restore(snapshot)
    guest.desktop.post("suspend")
    assert secrets(guest) == ["kept"]
    assert secrets(booted(Foreign(agent.create(image="signed", name="new"), images), 1)) == []

    pid = service.machines("tpm")[service.record(fork.desktop)["machine"]]
    status = dict(line.split(":\t") for line in Path(f"/proc/{pid}/status").read_text().split("\n")
                  if ":\t" in line)
    assert status["Uid"].split()[0] != "0" and status["Seccomp"] == "2"
    assert not Path(f"/proc/{pid}/root{service.home}").exists()
    fork.desktop.delete()
    assert not Path(f"/proc/{pid}").exists()


def test_a_sealed_secret_outlasts_the_service_a_crash_and_a_boot(guest, service):
    guest.desktop.restore(guest.desktop.snapshot())
    service.kill()
    service.start()
    top = guest.layers()[-1]
    assert guest.sh("seal 2 late") == ""
    state = service.home / "machines" / service.record(guest.desktop)["machine"] / "tpm/state"
    wait_until(lambda: state.read_bytes().rstrip(b"\0") in top.read_bytes(), "the disk has it")
    os.kill(service.pid_of(guest.desktop), signal.SIGKILL)
    guest.desktop.await_state("failed")
    guest.desktop.post("start")
    assert secrets(booted(guest, 2)) == ["kept", "late"]


def test_an_archive_takes_the_tpm_to_a_boot_in_another_home(guest, service, own_service):
    guest.desktop.restore(guest.desktop.snapshot())
    archive = service.admin.get(f"/v1/snapshots/{guest.desktop.snapshot()['id']}/archive")
    store = service.directory / "other-images"
    other = own_service("--pool", "0", "--images", store)
    owner = other.identity()
    snapshot = other.admin.call("POST", "/v1/snapshots/import", archive, identity=owner.name)
    moved = Foreign(owner.fork(snapshot)[0], store)
    assert secrets(moved) == ["kept"]
    moved.desktop.restore(snapshot, discard_memory=True)
    assert secrets(booted(moved, 2)) == ["kept"]


def test_a_backup_holds_the_tpm_and_erasure_leaves_none_of_it(guest, service, images, tmp_path):
    def holders():
        found = subprocess.run(["grep", "-rlF", marker, service.home], capture_output=True)
        return {Path(os.fsdecode(path)).suffix for path in found.stdout.splitlines()}

    # The marker is put together in the guest, so that no record of what was typed holds it.
    marker = "kept42inside"
    assert guest.sh("tpm2 nvdefine -Q -s12 1;printf kept%sinside 42|tpm2 nvwrite -i- 1") == ""
    service.cli("home", "backup", tmp_path / "backup", "--no-images", "--images", images)
    assert {"", ".qcow2"} <= holders()
    service.admin.post(f"{guest.desktop.path}/erase")
    assert holders() == set()

    other = Service(tmp_path / "other", "--pool", "0", "--images", images)
    service.cli("home", "restore", tmp_path / "backup", "--home", other.home, "--images", images)
    with other:
        moved = Foreign(guest.desktop.seen_by(other.admin), images)
        assert secrets(moved) == ["kept"] and moved.sh("tpm2 nvread -s12 1") == marker
