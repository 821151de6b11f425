"""A tiny imported guest under KVM. The tests that are not `full` are the short part."""

import os
import shutil
import subprocess

import pytest
from capture_trial import assert_tracked
from foreign_disk import RESEEDS, Foreign
from harness import refusal
from kvm_harness import (IMAGES, SETTLED, assert_kvm, host_cpu, import_command, import_tiny,
                         kvm_service, version_of)
from storage import description, redescribe

ASCII = "".join(map(chr, range(32, 127)))
OTHER_VENDOR = "GenuineIntel" if host_cpu("vendor_id") != "GenuineIntel" else "AuthenticAMD"


@pytest.fixture(scope="module")
def service(tmp_path_factory, tiny_image):
    with kvm_service(tmp_path_factory.mktemp("service")) as started:
        yield started


@pytest.fixture(scope="module")
def shared_guest(service, tiny_image):
    guest = Foreign(service.identity().create(image=tiny_image), IMAGES)
    guest.await_boots(1)
    # Just after a load, a guest on the emulated host can stall for so long that a key repeats.
    guest.sh(r"printf '\e[?8l'>/dev/tty1")
    return guest


@pytest.fixture
def guest(shared_guest):
    yield shared_guest
    assert_kvm(shared_guest.desktop)


def read_cpu(guest):
    lines = guest.sh("head -n30 /proc/cpuinfo").splitlines()
    return {name.strip(): value.strip() for name, _, value in (it.partition(":") for it in lines)}


def change_hardware(path, **fields):
    described = description(path)
    path.chmod(0o644)
    redescribe(path, {**described, "hardware": {**described["hardware"], **fields}})


def test_every_character_arrives_and_the_guest_then_settles(guest):
    assert guest.say(ASCII) == [ASCII]
    assert guest.desktop.act(observe=SETTLED)["frame"]["settled"]
    assert guest.service.record(guest.desktop)["hardware"]["idle_ppm"] > 0


def test_the_processor_is_of_the_hosts_vendor_and_has_its_mitigations(guest):
    cpu = read_cpu(guest)
    assert cpu["vendor_id"] == host_cpu("vendor_id")
    family = {"AuthenticAMD": "23", "HygonGenuine": "24"}.get(cpu["vendor_id"], "6")
    assert cpu["cpu family"] == family
    wanted = {"ssbd", "ibpb"} & set(host_cpu("flags").split())
    assert wanted <= set(cpu["flags"].split())


def test_the_guest_has_the_hosts_avx2(guest):
    if guest.sh("dmesg|grep -c 'XSAVE consist'") != "0" and os.path.ismount("/kept"):
        pytest.skip("scripts/kvm-host misreports the size of AVX's state, so Linux turns AVX off")
    assert ("avx2" in read_cpu(guest)["flags"].split()) == ("avx2" in host_cpu("flags").split())


def test_restore_fork_suspend_and_adoption_keep_memory_and_disk(guest, service):
    reseeds = int(guest.sh(f"v=1;{RESEEDS}"))
    journal = guest.journal()
    snapshot = guest.desktop.snapshot()
    assert snapshot["method"] == "private_pages"
    assert_tracked(guest.desktop)
    guest.sh("v=2")
    guest.desktop.restore(snapshot)
    fork = Foreign(guest.desktop.caller.fork(snapshot)[0], IMAGES)
    for each in guest, fork:
        assert each.journal() == journal
        assert each.sh(f"echo $v;v=3;{RESEEDS}").split() == ["1", str(reseeds + 1)]
        assert_kvm(each.desktop)
    fork.desktop.delete()

    guest.desktop.post("suspend")
    guest.desktop.post("resume")
    pid = service.pid_of(guest.desktop)
    service.kill()
    service.start()
    assert guest.sh("echo $v") == "3"
    assert service.pid_of(guest.desktop) == pid


def test_a_snapshot_that_the_host_cannot_run_is_refused(guest, service):
    snapshot = guest.desktop.snapshot()
    path = service.directory_of(snapshot["id"]) / f"{snapshot['id']}.state"
    pid = service.pid_of(guest.desktop)
    saved = description(path)["hardware"]
    assert saved["cpu_vendor"] == host_cpu("vendor_id")
    # Only a Xeon Phi has the features of KnightsMill.
    for change, words in [({"cpu_vendor": OTHER_VENDOR}, OTHER_VENDOR),
                          ({"cpu_model": "KnightsMill"}, "avx512er"),
                          ({"cpu_model": "Later-v9"}, "Later-v9"),
                          ({"cpu_features": saved["cpu_features"] + ",pmu=on"}, "pmu")]:
        features = {**saved, **change}["cpu_features"].lstrip(",")
        change_hardware(path, **{**saved, **change, "cpu_features": features})
        refused = refusal(guest.desktop.restore, snapshot)
        assert refused.code == "incompatible"
        assert words in refused.message and "discard_memory" in refused.message
    assert service.pid_of(guest.desktop) == pid


@pytest.mark.full
def test_a_template_of_another_vendors_host_says_what_to_do(tiny_image, own_service, tmp_path):
    images = tmp_path / "images"
    shutil.copytree(IMAGES / tiny_image, images / tiny_image)
    (state,) = version_of(tiny_image, images).glob("template-kvm/tpl_*")
    change_hardware(state, cpu_vendor=OTHER_VENDOR)
    service = own_service("--images", images, "--pool", "1")
    refused = refusal(service.identity().create, image=tiny_image)
    again = subprocess.run(import_command(tiny_image, images=images),
                           capture_output=True, text=True)
    assert refused.code == "incompatible" and again.returncode != 0
    for message in refused.message, again.stderr:
        assert OTHER_VENDOR in message and f"remove {state.parent}" in message
    assert not service.machines()


@pytest.mark.full
def test_an_import_names_its_processor(own_service):
    refused = subprocess.run(import_command("phi", "--cpu-model", "KnightsMill"),
                             capture_output=True, text=True)
    assert refused.returncode != 0 and "lacks" in refused.stderr and "avx512er" in refused.stderr
    assert not (IMAGES / "phi").exists()

    name = import_tiny("named", "--cpu-model", "qemu64")
    guest = Foreign(own_service().identity().create(image=name), IMAGES)
    cpu = read_cpu(guest)
    assert cpu["model name"].startswith("QEMU Virtual CPU") and "avx2" not in cpu["flags"].split()
    assert_kvm(guest.desktop)
