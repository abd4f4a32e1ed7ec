# SPDX-License-Identifier: GPL-2.0-only
"""The headers of a Debian kernel, with the compiler and tools that built it.

They come from the kernel's own suite, whose programs may need a newer libc than this
machine's. Each is therefore started through that suite's dynamic loader.
"""

import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from . import Trouble, cache, kernels, source

PROGRAM_FOLDERS = ("usr/bin", "usr/lib/gcc", "usr/libexec/gcc", "usr/lib/linux-kbuild-*")


class NoHeaders(Trouble):
    """The module cannot be built, because the kernel lacks headers or module support."""


@dataclass(frozen=True)
class Kbuild:
    folder: Path
    variables: list[str]  # for make's command line
    path: str  # PATH


def _needs_loader(path: Path) -> bool:
    if path.is_symlink() or not path.is_file() or not os.access(path, os.X_OK):
        return False
    with path.open("rb") as file:
        start = file.read(4096)
    return start.startswith(b"\x7fELF") and b"/ld-linux" in start and ".so" not in path.name


def _wrap_programs(root: Path, final: Path) -> None:
    """Replace each program in `root` with a script that runs it through its suite's loader.

    The scripts use paths under `final`, because `root` will be renamed to that.
    """
    loader = next(path for path in root.glob("**/lib/*-linux-gnu/ld-linux*.so.?"))
    libraries = [final / top / loader.parent.name for top in ("lib", "usr/lib")]
    start = [final / loader.relative_to(root), "--library-path", ":".join(map(str, libraries))]
    found = [p for top in PROGRAM_FOLDERS for p in root.glob(f"{top}/**/*") if _needs_loader(p)]
    for program in found:
        # Keep the real program in the same folder: gcc finds its parts relative to itself.
        real = program.rename(program.with_name(program.name + ".elf"))
        command = shlex.join(map(str, [*start, final / real.relative_to(root)]))
        program.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        program.chmod(0o755)
        # Debian's modpost and objtool are launchers that add ".real-*" to their own name and
        # run that. Renaming them changes the name that they look for, so provide it too.
        if ".real-" in program.name:
            program.with_name(program.name.replace(".real-", ".elf.real-")).symlink_to(program.name)


def _fetch(name: str, release: str, compiler: str, into: Path, final: Path) -> None:
    archive = kernels.archive_of(name)
    names = set(archive.names("linux-"))
    version, real_time, _ = release.rsplit("-", 1)[0].partition("-rt")
    headers = [f"linux-headers-{release}", f"linux-headers-{version}-common{real_time}"]
    kbuild = {f"linux-kbuild-{version}", f"linux-kbuild-{kernels.debian_name(name)[0]}"} & names
    if not kbuild or not names.issuperset(headers):
        raise NoHeaders(f"Debian's archive no longer has the headers of {release}")
    archive.unpack([compiler, *kbuild], into, depends=True)
    # Leave out the dependencies of the headers, which include the kernel image itself.
    archive.unpack(headers + list({f"linux-base-{release}"} & names), into)
    _wrap_programs(into, final)
    makefile = into / f"usr/src/linux-headers-{release}/Makefile"
    makefile.write_text(makefile.read_text().replace("/usr/src/", f"{final}/usr/src/"))


def _debian(name: str, kernel: kernels.Kernel) -> Kbuild:
    if kernel.arch != kernels.HOST_ARCH:
        raise NoHeaders(f"Debian's build tools for {kernel.release} run only on {kernel.arch}")
    compiler = re.findall(r"gcc-\d+", kernel.options()["CC_VERSION_TEXT"])[0]
    final = cache.root() / f"headers-{kernel.release}"
    cache.entry(final.name, lambda into: _fetch(name, kernel.release, compiler, into, final))
    # Build the module without BTF. That would need vmlinux, which the headers do not include.
    variables = [f"CC={compiler}", "CONFIG_DEBUG_INFO_BTF_MODULES="]
    folder = final / f"usr/src/linux-headers-{kernel.release}"
    return Kbuild(folder, variables, f"{final}/usr/bin:{os.environ['PATH']}")


def find(name: str, kernel: kernels.Kernel) -> Kbuild:
    """Return what kbuild needs to build a module for `kernel`, which is kernels.find(name)."""
    options = kernel.options()
    if options and "MODULES" not in options:
        raise NoHeaders(f"kernel {kernel.release} takes no modules: enable CONFIG_MODULES")
    if name == "host":
        folder = Path("/lib/modules") / kernel.release / "build"
        if not folder.exists():
            raise NoHeaders(f"{folder} is missing: install the running kernel's headers")
        return Kbuild(folder, [], os.environ["PATH"])
    if name in source.BUILDS:
        raise NoHeaders(f"the build tree of the kernel '{name}' is not kept")
    if "/" in name or name == ".":
        llvm = ["LLVM=1"] if {"CC_IS_CLANG", "LD_IS_LLD"} <= options.keys() else []
        return Kbuild(Path(name).resolve(), llvm, os.environ["PATH"])
    return _debian(name, kernel)
