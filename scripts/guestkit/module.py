# SPDX-License-Identifier: GPL-2.0-only
"""Build numatrace_lab.ko for a kernel, away from its sources."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from . import Trouble, cache, headers, tools
from .kernels import Kernel

SOURCES = Path(__file__).resolve().parents[2] / "kmod"


def build(name: str, kernel: Kernel, out: Path, variables: Sequence[str] = ()) -> Path:
    """Build in a folder below `out`, and return the module, which is named after the release."""
    kbuild = headers.find(name, kernel)
    work = out.resolve() / kernel.release
    work.mkdir(parents=True, exist_ok=True)
    for source in [SOURCES / "Kbuild", *SOURCES.glob("*.[ch]")]:
        if not source.name.endswith(".mod.c"):
            shutil.copy2(source, work)
    # Do not pass on the variables of a calling make. Some, like O, mean something else to
    # kbuild.
    outer = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "O", "V", "KERNELS", "CFLAGS")
    env = {key: value for key, value in os.environ.items() if key not in outer}
    command = [tools.find("make"), "-s", f"-j{len(os.sched_getaffinity(0))}"]
    command += ["-C", str(kbuild.folder), f"M={work}", *kbuild.variables, *variables, "modules"]
    with cache.locked(f"module-{kernel.release}"):
        if subprocess.run(command, env={**env, "PATH": kbuild.path}, stdout=2).returncode:
            raise Trouble(f"the module did not build for {kernel.release}")
    return Path(shutil.copy2(work / "numatrace_lab.ko", out / f"numatrace_lab-{kernel.release}.ko"))
