"""Each kind of write tracking, held against QEMU's own migration and its dump of all memory."""

import pytest
import storage
from capture_trial import hold_against_qemu
from kvm_harness import IMAGES

pytestmark = pytest.mark.full

each_kind = pytest.mark.parametrize("tracking", ["userfaultfd", "soft-dirty"])


@each_kind
def test_an_imported_guest_with_its_video_memory(tiny_image, tmp_path, tracking):
    hold_against_qemu(IMAGES, tiny_image, tmp_path, tracking, 2, "kvm")


@each_kind
def test_a_guest_that_gives_freed_memory_back(desktop_image, tmp_path, tracking):
    hold_against_qemu(IMAGES, desktop_image, tmp_path, tracking, 1, "kvm")


def test_soft_dirty_under_emulation(tmp_path):
    """tests/vm skips this where the host's own kernel lacks the bits."""
    if not list(storage.IMAGES.glob("desktop/*/template-tcg")):
        pytest.skip("the image `desktop` was built for KVM alone")
    hold_against_qemu(storage.IMAGES, "desktop", tmp_path, "soft-dirty", 1, "tcg")
