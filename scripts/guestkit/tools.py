# SPDX-License-Identifier: GPL-2.0-only
"""Running other programs."""

import os
import shutil
import subprocess
from pathlib import Path

from . import Trouble


def find(name: str) -> str:
    """Find a program, also in the sbin folders, which Debian leaves out of a user's PATH."""
    path = shutil.which(name, path=os.environ.get("PATH", "") + ":/usr/sbin:/sbin")
    if not path:
        raise Trouble(f"{name} is not installed: run scripts/setup guest")
    return path


def run(name: str, *args: str | Path, cwd: Path | None = None) -> str:
    """Return what the program printed; raise Trouble with its complaint if it failed."""
    done = subprocess.run([find(name), *args], cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise Trouble(f"{name} failed: {(done.stderr or done.stdout).strip()[-800:]}")
    return done.stdout
