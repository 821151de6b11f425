"""Every test here runs under KVM: this machine's own, or that of scripts/kvm-host, where guests are
slow. Those that need the image `desktop` are marked `full`."""

import os
import shutil
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "vm"))
os.environ.setdefault("HOTDESK_PATIENCE_S", "600")

import kvm_harness  # noqa: E402
from boot_sector import import_boot_sector  # noqa: E402


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(Path(__file__).parent) and not kvm_harness.has_kvm():
            item.add_marker(pytest.mark.skip(reason="no KVM here: use `scripts/test --kvm`"))


@pytest.fixture(scope="session")
def tiny_image():
    """The name of a small imported image in IMAGES."""
    return kvm_harness.import_tiny("tiny")


@pytest.fixture(scope="session")
def sector_image():
    """The name of the image of boot_sector.py in IMAGES."""
    return import_boot_sector()


@pytest.fixture(scope="session")
def desktop_image():
    """The name of the image `desktop` in IMAGES."""
    return kvm_harness.build_desktop()


@pytest.fixture
def own_service(tmp_path):
    """Starts a service under KVM with these options, for this test alone."""
    services = []

    def start(*options, env=None):
        directory = tmp_path / str(len(services))
        services.append(kvm_harness.kvm_service(directory, *options, env=env).start())
        return services[-1]

    yield start
    for started in services:
        started.close()
        shutil.rmtree(started.directory)
