# SPDX-License-Identifier: GPL-2.0-only
"""Build a small x86 kernel from Debian's source package, for what Debian's builds leave out."""

import os
import shutil
import zlib
from pathlib import Path

from . import Trouble, breaks, cache, say, tools

TARBALL = Path("/usr/src/linux-source-6.12.tar.xz")
SCRIPTS = Path(__file__).resolve().parent.parent
# The kernels that can be built, each with what it adds to "make tinyconfig".
CONFIGS = {
    name: (SCRIPTS / "small-kernel.config", SCRIPTS / f"{name}.config")
    for name in ("idle-pages", "clang")
}
# The faults do nothing until one is switched on at boot, so they need no build of their own.
WITH_BREAKS = "idle-pages"
BUILDS = {name: name for name in CONFIGS} | {"breakable": WITH_BREAKS}
MAKE_VARIABLES = {"clang": ("CC=clang",)}
# What is kept of a build tree: enough for it to be booted like any other.
KEPT = (".config", "arch/x86/boot/bzImage", "include/config/kernel.release")


def _make(tree: Path, *arguments: str) -> None:
    # The variables of a calling make, like O, mean something else to kbuild.
    clean = ["-i", f"PATH={os.environ['PATH']}"]
    tools.run("env", *clean, tools.find("make"), "-s", *arguments, cwd=tree)


def _build(name: str, into: Path) -> None:
    if not TARBALL.exists() or not all(map(shutil.which, ("flex", "pahole"))):
        raise Trouble(f"the kernel '{name}' is built here: run scripts/setup test kernel")
    say(f"Building the kernel '{name}' into {cache.root()}, which takes some minutes")
    tree = into / "source"
    tree.mkdir()
    tools.run("tar", "-xf", TARBALL, "-C", tree, "--strip-components=1")
    if name == WITH_BREAKS:
        breaks.apply(tree)
    variables = MAKE_VARIABLES.get(name, ())
    _make(tree, *variables, "tinyconfig")
    tools.run("sh", "scripts/kconfig/merge_config.sh", "-m", ".config", *CONFIGS[name], cwd=tree)
    _make(tree, *variables, "olddefconfig")
    _make(tree, *variables, f"-j{len(os.sched_getaffinity(0))}", "bzImage")
    for path in KEPT:
        (into / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(tree / path, into / path)
    shutil.rmtree(tree)


def built(kernel: str) -> Path:
    """Return the folder of the kernel. Its name follows the options, so a change builds anew."""
    name = BUILDS[kernel]
    lines = [line for path in CONFIGS[name] for line in path.read_text().splitlines()]
    wanted = [line for line in lines if "CONFIG_" in line]
    wanted += map(repr, breaks.BREAKS if name == WITH_BREAKS else ())
    options = zlib.crc32(" ".join(wanted).encode())
    return cache.entry(f"kernel-{name}-{options:08x}", lambda into: _build(name, into))
