"""Runs one of OSWorld's scripts, unchanged, with Hotdesk in place of its `docker` provider."""

import os
import runpy
import sys

from ._provider import install

if len(sys.argv) < 2:
    sys.exit("usage, in OSWorld's folder: python -m hotdesk.osworld SCRIPT [ARGUMENT]...")
del sys.argv[0]
sys.path.insert(0, os.path.dirname(os.path.abspath(sys.argv[0])))
install()
runpy.run_path(sys.argv[0], run_name="__main__")
