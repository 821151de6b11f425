import pytest
from capture_trial import hold_against_qemu
from harness import count
from storage import IMAGES


@pytest.mark.parametrize(
    "tracking", ["userfaultfd", "soft-dirty", pytest.param("off", marks=pytest.mark.full)])
def test_private_pages_agree_with_migration_and_with_all_of_memory(tmp_path, tracking):
    hold_against_qemu(IMAGES, "desktop", tmp_path, tracking, count(2, 15))
