"""The released Hotdesk: its programs, clients and images, built from the git history and cached."""

import contextlib
import fcntl
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from foreign_disk import make_disk
from harness import HOTDESK, ROOT, Service

COMMIT = "14eb99a"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "hotdesk/releases", COMMIT)
SOURCE, BUILD, IMAGES = CACHE / "source", CACHE / "build", CACHE / "images"
RELEASED = BUILD / "hotdesk"


def run(*argv, **options):
    done = subprocess.run(argv, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{argv} failed:\n{done.stdout[-4000:]}{done.stderr[-4000:]}"
    return done.stdout


def unpack_source():
    git = ["git", "-c", f"safe.directory={ROOT}", "-C", ROOT]
    if subprocess.run([*git, "cat-file", "-e", f"{COMMIT}^{{commit}}"]).returncode != 0:
        pytest.fail(f"the git history lacks the released commit {COMMIT}. Run this in a full "
                    "clone: `git fetch --unshallow` completes a shallow one", pytrace=False)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        run(*git, "archive", "--prefix=source/", "--output", f"{scratch}/source.tar", COMMIT)
        run("tar", "-xf", "source.tar", cwd=scratch)
        Path(scratch, "source").rename(SOURCE)


def build_programs():
    # Without optimisation it compiles in half the time. The guest programs fix their own flags.
    run("cmake", "-S", SOURCE, "-B", BUILD, "-G", "Ninja", "-DCMAKE_BUILD_TYPE=None")
    run("cmake", "--build", BUILD, "--target", "hotdesk")
    run(ROOT / "node_modules/.bin/tsc", "--noCheck", "--project", SOURCE / "clients/typescript")


def build_images():
    """`desktop`, which has the released guest program, and `foreign`, an imported disk."""
    run(RELEASED, "image", "build", "desktop", "--images", IMAGES)
    shutil.rmtree(IMAGES / ".build/cache", ignore_errors=True)
    listed = json.loads(run(RELEASED, "image", "list", "--images", IMAGES, "--json"))
    if "foreign" not in [image["name"] for image in listed["items"]]:
        with tempfile.TemporaryDirectory() as scratch:
            run(RELEASED, "image", "import", "foreign", make_disk(Path(scratch, "disk"), "bios"),
                "--images", IMAGES, "--memory-mib", "512", "--cpus", "1", "--quiet-for", "2")


@contextlib.contextmanager
def built():
    """Builds what the cache lacks. Gives a copy of the images, for the current build to change."""
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE, prefix="run-") as scratch:
        with open(CACHE / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not SOURCE.exists():
                unpack_source()
            build_programs()
            build_images()
            run("cp", "--archive", "--link", IMAGES, scratch)
        yield Path(scratch, "images")


class Upgradable(Service):
    """A service of the released build, until `upgrade`."""

    program = RELEASED

    def command(self, *options):
        return [self.program, *super().command(*options)[1:]]

    def upgrade(self):
        self.stop()
        self.program = HOTDESK
        self.start()

    def run(self, program, *arguments, check=True, **options):
        """Runs a command of either build, as the admin."""
        env = {**os.environ, **self.env, "HOTDESK_HOME": str(self.home), "G_SLICE": "always-malloc"}
        done = subprocess.run([program, *arguments], env=env, capture_output=True, text=True,
                              cwd=self.directory, **options)
        assert done.returncode == 0 or not check, done.stderr
        return done


def assert_kept(old, new, place="$"):
    """`new` has all of `old`, with the same values. Its objects may have gained fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name, value in old.items():
            assert name in new, f"{place}.{name} is gone"
            assert_kept(value, new[name], f"{place}.{name}")
    elif isinstance(old, list) and isinstance(new, list):
        assert len(new) == len(old), place
        for index, pair in enumerate(zip(old, new)):
            assert_kept(*pair, f"{place}[{index}]")
    else:
        assert new == old, place
