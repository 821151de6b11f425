"""The Python client installs from a git URL, with its licence and nothing of the service."""

import shutil
import subprocess
import sys
from pathlib import Path

CLIENT = Path(__file__).resolve().parents[2] / "clients/python"


def test_it_installs_from_a_repository_that_has_nothing_else(tmp_path):
    repository, site = tmp_path / "repository", tmp_path / "site"
    shutil.copytree(CLIENT, repository / "clients/python",
                    ignore=shutil.ignore_patterns("build", "*.egg-info", "__pycache__"))
    subprocess.run("git init -q && git add . && git -c user.name=t -c user.email=t commit -qm t",
                   shell=True, cwd=repository, check=True)
    subprocess.run([sys.executable, "-m", "pip", "--isolated", "--disable-pip-version-check",
                    "install", "--no-index", "--no-build-isolation", "--target", site,
                    f"git+file://{repository}#subdirectory=clients/python"], check=True)
    subprocess.run([sys.executable, "-ES", "-c", "import hotdesk.osworld"], cwd=site, check=True)
    (licence,) = site.glob("hotdesk-*.dist-info/**/LICENSE")
    assert licence.read_text().startswith("MIT License")
