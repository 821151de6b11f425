"""Installing from discs, with an installer of one sector, and importing what it installs."""

import json
import os
import shutil
import tarfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
from foreign_disk import INIT, MIB, make_loader, run
from harness import Desktop, Service, refusal, wait_until
from test_compatible import import_command

WHITE, GREEN, RED = (255, 255, 255), (0, 170, 0), (170, 0, 0)


def make_disc(directory, *options):
    run("xorriso", "-as", "mkisofs", "-quiet", "-o", f"{directory}.iso", *options, directory)
    return directory.with_suffix(".iso")


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    directory = tmp_path_factory.mktemp("install")
    yield directory
    shutil.rmtree(directory)


@pytest.fixture(scope="module")
def installer(scratch):
    (scratch / "installer").mkdir()
    run("as", "--32", "-o", scratch / "installer.o", INIT.with_name("installer.s"))
    run("ld", "-m", "elf_i386", "-Ttext=0x7c00", "-e", "0x7c00", "--oformat=binary", "-o",
        scratch / "installer/boot", scratch / "installer.o")
    return make_disc(scratch / "installer", "-b", "boot", "-no-emul-boot")


@pytest.fixture(scope="module")
def service(scratch):
    with Service(scratch / "service", "--pool", "1", "--images", scratch / "images") as started:
        yield started


def create(agent, *options, check=True):
    service = agent.service
    return service.cli("desktop", "create", f"{agent.name}/setup", "--json", "--cpus", "1",
                       "--images", service.directory.parent / "images", "--memory-mib", "128",
                       *options, text=True, check=check)


def install(agent, disc, *options):
    done = create(agent, "--iso", disc, "--disk-gib", "1", *options)
    return Desktop(agent, json.loads(done.stdout))


def await_colour(desktop, colour):
    def shows():
        seen = desktop.screenshot().getpixel((100, 100))
        return all(abs(one - other) < 4 for one, other in zip(seen, colour))

    wait_until(shows, f"the screen is {colour}")


def read_sector(installer):
    return (installer.with_suffix("") / "boot").read_bytes()


def paint(sector, colour):
    """The sector as the installer would write it."""
    return bytes([colour]).join(sector.rsplit(bytes([15]), 1))


def test_a_system_is_installed_and_becomes_an_image(agent, service, installer):
    desktop = install(agent, installer)
    assert desktop.created["state"] == "running"
    await_colour(desktop, WHITE)
    assert install(agent, installer).id == desktop.id
    waiting = desktop.snapshot()
    desktop.type("4")
    await_colour(desktop, RED)
    desktop.restore(waiting)
    desktop.type("2")
    await_colour(desktop, GREEN)
    desktop.await_state("running")  # the installer has rebooted it
    image = json.loads(service.cli("image", "commit", desktop.id, "green", "--json").stdout)
    assert image["screen"] == desktop.show()["screen"]

    clone = agent.create(image="green")
    await_colour(clone, GREEN)
    clone.post("reboot", force=True)
    await_colour(clone, GREEN)
    desktop.post("reset")
    await_colour(desktop, WHITE)
    base = desktop.created["image"]
    assert base in refusal(service.admin.delete, f"/v1/images/{base}").message


def test_another_disc_of_the_same_name_and_size_is_the_one_that_boots(service, installer, tmp_path):
    disc = Path(shutil.copy(installer, tmp_path))
    await_colour(install(service.identity(), disc), WHITE)
    disc.write_bytes(disc.read_bytes().replace(white := read_sector(installer), paint(white, 4)))
    await_colour(install(service.identity(), disc), RED)


def test_an_unsigned_loader_is_refused_and_the_tpm_stays_with_the_disk(agent, service, scratch):
    (scratch / "unsigned").mkdir()
    volume = ("-i", scratch / "unsigned/efi")
    run("mformat", *volume, "-C", "-f", "2880")
    run("mmd", *volume, "::EFI", "::EFI/BOOT")
    run("mcopy", *volume, make_loader(scratch, "uefi", True), "::EFI/BOOT/BOOTX64.EFI")
    disc = make_disc(scratch / "unsigned", "-e", "efi", "-no-emul-boot")
    desktop = install(agent, disc, "--secure-boot", "--tpm", "--memory-mib", "256")
    wait_until(lambda: desktop.post("actions", actions=[
        {"action": "wait_for_text", "text": "Access Denied"}])["ok"], "it is refused")

    desktop.restore(desktop.snapshot())
    machine = service.record(desktop)["machine"]
    assert machine in service.machines("tpm")
    state = (service.home / "machines" / machine / "tpm/state").read_bytes().rstrip(b"\0")
    desktop.post("stop", force=True)
    layers = service.directory_of(desktop.id).glob("lyr_*")
    assert len(state) > 1000 and any(state in layer.read_bytes() for layer in layers)
    assert machine not in service.machines("tpm")


def test_what_cannot_be_installed_is_refused(agent, service, installer, scratch):
    def refused(*options):
        done = create(agent, *options, check=False)
        assert done.returncode != 0
        return done.stderr

    (scratch / "data").mkdir()
    (scratch / "data/notes").write_text("no loader")
    data, cut = make_disc(scratch / "data"), shutil.copy(installer, scratch / "cut.iso")
    os.truncate(cut, 40000)
    size, good = ("--disk-gib", "1"), ("--disk-gib", "1", "--iso", installer)
    for options, words in [
        ((), "goes with --iso"),
        (("--iso", installer), "needs --disk-gib"),
        (("--iso", installer, "--disk-gib", "16385"), "16384"),
        (("--iso", installer) * 3, "at most 2"),
        ((*good, "--image", "desktop"), "not both"),
        ((*good, "--token", agent.token), "only the admin"),
        ((*good, "--iso", scratch / "missing"), "No such file"),
        ((*size, "--iso", scratch / "installer/boot"), "not an ISO image"),
        ((*size, "--iso", data, "--iso", installer), "not bootable"),
        ((*size, "--iso", cut), "truncated"),
        ((*good, "--firmware", "bios", "--tpm"), "only UEFI"),
        ((*good, "--windows-user", "a<b"), "1 to 20 letters"),
        ((*good, "--windows-user", "Guest"), "keeps the name"),
        ((*good, "--windows-user", "a", "--windows-locale", "German"), "en-US or de-DE"),
        ((*good, "--windows-user", "a", "--keyboard", "ru"), "cannot set the keyboard"),
        ((*good, "--disk-gib", "2", "--images", scratch / "elsewhere"), "does not see the discs"),
    ]:
        assert words in refused(*options)
    assert agent.items("/v1/desktops") == []


def test_the_last_disc_has_an_answer_file_for_windows(agent, installer, scratch):
    desktop = install(agent, installer, "--windows-user", "Jörg B", "--windows-locale", "de-DE",
                      "--keyboard", "ch")
    (disc,) = scratch.glob(f"images/{desktop.created['image']}/*/disc3.iso")
    run("xorriso", "-report_about", "sorry", "-read_fs", "norock", "-osirrox", "on", "-indev", disc,
        "-extract", "/autounattend.xml", scratch / "answers",
        "-extract", "/windows/hotdesk-guest.exe", scratch / "program")
    settings = {}

    def collect(element, path):
        for child in element:
            name = child.get("pass") or child.get("name") or child.tag.partition("}")[2]
            if len(child) == 0:
                settings.setdefault("/".join([*path, name]), []).append(child.text or "")
            collect(child, [*path, name.removeprefix("Microsoft-Windows-")])

    collect(ElementTree.parse(scratch / "answers").getroot(), [])
    shell = "oobeSystem/Shell-Setup/"
    command = shell + "FirstLogonCommands/SynchronousCommand/"
    commands = settings.pop(command + "CommandLine")
    assert "powercfg /hibernate off" in commands and max(map(len, commands)) <= 1024
    assert any(line.endswith(r"\windows\hotdesk-guest.exe install") for line in commands)
    assert (scratch / "program").read_bytes().startswith(b"MZ")
    assert settings.pop(command + "Order") == [str(n + 1) for n in range(len(commands))]
    account = shell + "UserAccounts/LocalAccounts/LocalAccount/"
    # Each pass and hierarchy is as in Microsoft's Unattended Windows Setup Reference.
    assert {path: value for path, (value,) in settings.items()} == {
        **{f"{component}/{name}": "de-CH" if name == "InputLocale" else "de-DE"
           for component in ["windowsPE/International-Core-WinPE", "oobeSystem/International-Core"]
           for name in ["InputLocale", "SystemLocale", "UILanguage", "UserLocale"]},
        "windowsPE/International-Core-WinPE/SetupUILanguage/UILanguage": "de-DE",
        "windowsPE/Setup/UserData/ProductKey/WillShowUI": "Always",
        shell + "TimeZone": "UTC",
        shell + "OOBE/HideOnlineAccountScreens": "true",
        shell + "OOBE/HideWirelessSetupInOOBE": "true",
        shell + "OOBE/ProtectYourPC": "3",
        account + "Name": "Jörg B",
        account + "Group": "Administrators",
        account + "Password/Value": "",
        account + "Password/PlainText": "true",
        shell + "AutoLogon/Username": "Jörg B",
        shell + "AutoLogon/Enabled": "true",
        shell + "AutoLogon/LogonCount": "999999",
        shell + "AutoLogon/Password/Value": "",
        shell + "AutoLogon/Password/PlainText": "true",
    }


def as_virtualbox_writes_it(vhd):
    """Its size is exact, though its geometry is whole cylinders, and so smaller."""
    content = bytearray(vhd.read_bytes())
    footer = content[-512:]
    footer[28:32], footer[56:60], footer[64:68] = b"vbox", b"\0\1\4\x11", bytes(4)
    footer[64:68] = (~sum(footer) & 0xffffffff).to_bytes(4, "big")
    vhd.write_bytes(footer + content[512:-512] + footer)


@pytest.mark.parametrize("kind", [
    "ova", *(pytest.param(kind, marks=pytest.mark.full) for kind in ["vdi", "vhd", "fixed-vhd"])])
def test_another_hypervisors_file_imports_whole(agent, installer, scratch, tmp_path, kind):
    raw, disk = tmp_path / "raw", tmp_path / "disk"
    raw.write_bytes(paint(read_sector(installer), 2) + os.urandom(3 * MIB - 512))
    options = {"ova": "vmdk -o subformat=streamOptimized", "vdi": "vdi", "vhd": "vpc -o force_size",
               "fixed-vhd": "vpc -o force_size,subformat=fixed"}[kind]
    run("qemu-img", "convert", "-O", *options.split(), raw, disk)
    if kind == "vhd":
        as_virtualbox_writes_it(disk)
    if kind == "ova":
        with tarfile.open(tmp_path / "ova", "w") as archive:
            archive.add(__file__, "machine.ovf")
            archive.add(disk, "machine-disk001.vmdk")
        disk = tmp_path / "ova"
    command = import_command(scratch / "images", kind, disk, "--memory-mib", "64")
    image = json.loads(run(*command))
    assert image["disk_bytes"] == 3 * MIB
    run("qemu-img", "compare", raw, scratch / "images" / kind / image["version"] / "disk.qcow2")
    await_colour(agent.create(image=kind), GREEN)
