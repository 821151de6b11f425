"""What is installed, and whether the system's own tools accept it."""

import re
import subprocess

import pytest


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def root(package, tmp_path_factory):
    directory = tmp_path_factory.mktemp("root")
    run("dpkg-deb", "--raw-extract", package, directory)
    return directory


def test_an_install_keeps_to_its_prefix_and_runs(release, tmp_path):
    run("cmake", "--install", release, "--prefix", tmp_path / "prefix")
    installed = (release / "install_manifest.txt").read_text().split()
    assert all(path.startswith(f"{tmp_path}/prefix/") for path in installed)
    assert (tmp_path / "prefix/share/man/man1/hotdesk.1.gz").exists()
    assert run(tmp_path / "prefix/bin/hotdesk", "--version").stdout.startswith("hotdesk ")


def test_the_package_depends_on_what_its_embedded_programs_need(package):
    depends = run("dpkg-deb", "--field", package, "Depends").stdout
    for name in ("qemu-system-x86", "libwebsockets", "libvncserver", "libseccomp",
                 "debian-archive-keyring"):
        assert name in depends
    assert "-dev" not in depends
    run("apt-get", "install", "--simulate", "--no-install-recommends", package)


def test_the_man_page_is_clean_and_names_every_command(root):
    page = run("man", "--warnings", "--local-file", root / "usr/share/man/man1/hotdesk.1.gz",
               env={"PATH": "/usr/bin", "MANWIDTH": "200", "LC_ALL": "C.UTF-8"})
    assert page.stderr == ""
    listed = run(root / "usr/bin/hotdesk", "--help").stdout
    commands = re.findall(r"^  (\w[a-z -]*?) +[A-Z]", listed, re.MULTILINE)
    assert "desktop create" in commands
    for command in commands:
        assert f"\n   hotdesk {command}" in page.stdout


def test_every_setting_in_the_sample_file_is_accepted(root, tmp_path):
    sample = (root / "etc/hotdesk/hotdesk.conf").read_text()
    assert "\n#listen = " in sample
    path = tmp_path / "all.conf"
    path.write_text(re.sub(r"^#(?=\w)", "", sample, flags=re.MULTILINE))
    run(root / "usr/bin/hotdesk", "image", "list", "--config", path, "--images", tmp_path)


def test_systemd_accepts_the_units_and_finds_them_hardened(root, tmp_path):
    units = []
    for unit in (root / "usr/lib/systemd/system").iterdir():
        units.append(tmp_path / unit.name)
        units[-1].write_text(unit.read_text().replace("=/usr/bin/", f"={root}/usr/bin/"))
    assert len(units) == 2
    assert run("systemd-analyze", "verify", "--man=no", *units).stderr == ""
    run("systemd-analyze", "security", "--offline=true", "--threshold=30", *units)
