# SPDX-License-Identifier: GPL-2.0-only
"""Turn a kernel's name into an image to boot and the modules that go with it."""

import lzma
import os
import platform
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from . import Trouble, cache, source, tools
from .archive import Archive

SUITES = {
    "5.10": ("bullseye",),
    "6.1": ("bookworm", "bookworm-security"),
    "6.12": ("bookworm", "bookworm-security"),
    "6.18": ("trixie", "trixie-backports"),
    "7.3": ("trixie", "trixie-backports"),
}
# Debian's builds of a series, each with its architecture.
FLAVOURS = {"amd64": "amd64", "rt-amd64": "amd64", "arm64": "arm64", "arm64-16k": "arm64"}
HOST_ARCH = {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())


@dataclass(frozen=True)
class Kernel:
    release: str
    arch: str
    image: Path
    config: Path
    module_root: Path | None  # holds lib/modules/RELEASE

    def options(self) -> dict[str, str]:
        """Return the kernel's options, without CONFIG_. They are empty if it has no config."""
        text = self.config.read_text() if self.config.exists() else ""
        return dict(re.findall(r"^CONFIG_(\w+)=(.*)$", text, re.M))


def debian_name(name: str) -> tuple[str, str]:
    """Split "6.12" or "6.12-arm64-16k" into series and flavour."""
    series, _, flavour = name.partition("-")
    flavour = flavour or HOST_ARCH
    if series not in SUITES or flavour not in FLAVOURS:
        raise Trouble(
            f"no kernel '{name}': give a build tree, 'host', {', '.join(source.BUILDS)}, "
            f"or one of {', '.join(SUITES)}, optionally followed by -{', -'.join(FLAVOURS)}"
        )
    return series, flavour


def archive_of(name: str) -> Archive:
    series, flavour = debian_name(name)
    return Archive(SUITES[series], FLAVOURS[flavour])


def _newest_packages(name: str) -> list[str]:
    """Find the newest release of a Debian kernel series that can be downloaded.

    The release cannot be fixed in advance: old ones vanish from the archive, and some have
    only part of their packages there.
    """
    series, flavour = debian_name(name)
    names = set(archive_of(name).names("linux-"))
    pattern = re.compile(rf"linux-image-({re.escape(series)}\.\d+(-\d+|\+deb\d+)-{flavour})")
    releases = [match[1] for match in map(pattern.fullmatch, names) if match]
    if not releases:
        raise Trouble(f"Debian's archive no longer has a {series} kernel for {flavour}")
    release = max(releases, key=lambda r: [int(n) for n in re.findall(r"\d+", r)])
    parts = (f"linux-{part}-{release}" for part in ("image", "base", "binary", "modules"))
    return [package for package in parts if package in names]


def _unpack_vmlinux(image: Path, vmlinux: Path) -> None:
    """Decompress the kernel once, on the host, so that QEMU can boot it directly (PVH).

    Under emulation, a kernel takes seconds to decompress itself at every boot.
    """
    data = image.read_bytes()
    if (at := data.find(b"\xfd7zXZ\0\0")) >= 0:
        plain = lzma.LZMADecompressor().decompress(data[at:])
    elif (at := data.find(b"\x28\xb5\x2f\xfd")) >= 0:
        # zstd fails on the bytes that follow the compressed kernel, so ignore its exit status.
        unzstd = [tools.find("zstd"), "-dcq"]
        plain = subprocess.run(unzstd, input=data[at:], capture_output=True).stdout
    else:
        return
    if plain.startswith(b"\x7fELF"):
        vmlinux.write_bytes(plain)


def _fetch(name: str, into: Path) -> None:
    archive_of(name).unpack(_newest_packages(name), into)
    if (into / "usr/lib/modules").exists() and not (into / "lib").exists():
        (into / "lib").symlink_to("usr/lib")
    modules = next((into / "lib/modules").iterdir())
    for stem in ("vmlinuz", "config"):
        places = (into / "boot" / f"{stem}-{modules.name}", modules / stem)
        shutil.copyfile(next(place for place in places if place.exists()), into / stem)
    for unused in ("sound", "drivers/gpu", "drivers/media", "drivers/net/wireless"):
        shutil.rmtree(modules / "kernel" / unused, ignore_errors=True)
    tools.run("depmod", "--basedir", into, modules.name)
    if "CONFIG_PVH=y" in (into / "config").read_text():
        _unpack_vmlinux(into / "vmlinuz", into / "vmlinux")


def _debian(name: str) -> Kernel:
    series, flavour = debian_name(name)
    home = cache.entry(f"kernel-{series}-{flavour}", lambda into: _fetch(name, into))
    image = home / "vmlinux" if (home / "vmlinux").exists() else home / "vmlinuz"
    release = next((home / "lib/modules").iterdir()).name
    return Kernel(release, FLAVOURS[flavour], image, home / "config", home)


def _host() -> Kernel:
    release = platform.release()
    modules = Path("/lib/modules") / release
    for image in (Path(f"/boot/vmlinuz-{release}"), modules / "vmlinuz"):
        if os.access(image, os.R_OK):
            root = Path("/") if modules.exists() else None
            return Kernel(release, HOST_ARCH, image, Path(f"/boot/config-{release}"), root)
    raise Trouble(f"cannot read /boot/vmlinuz-{release}: make it readable, or give a build tree")


def _build_tree(tree: Path) -> Kernel:
    for arch, image in (("amd64", "arch/x86/boot/bzImage"), ("arm64", "arch/arm64/boot/Image")):
        if (tree / image).exists():
            release = (tree / "include/config/kernel.release").read_text().strip()
            return Kernel(release, arch, tree / image, tree / ".config", _index_modules(tree))
    raise Trouble(f"{tree} holds no bzImage or Image: build the kernel first")


def _index_modules(tree: Path) -> Path | None:
    """Link a build tree's modules into the layout that modprobe reads."""
    order = tree / "modules.order"
    if not order.exists():
        return None
    release = (tree / "include/config/kernel.release").read_text().strip()
    root = tree / ".numatrace-modules"
    home = root / "lib/modules" / release
    index = home / "modules.dep"
    with cache.locked("build-tree"):
        if index.exists() and index.stat().st_mtime > order.stat().st_mtime:
            return root
        shutil.rmtree(root, ignore_errors=True)
        home.mkdir(parents=True)
        for line in order.read_text().split():
            module = (tree / line).with_suffix(".ko")
            if module.exists():
                (home / module.name).symlink_to(module)
        tools.run("depmod", "--basedir", root, release)
    return root


def _is_path(name: str) -> bool:
    return "/" in name or name == "."


def check_name(name: str) -> None:
    """Raise Trouble for a name that is no kernel's, without fetching or building anything."""
    if name != "host" and name not in source.BUILDS and not _is_path(name):
        debian_name(name)


def find(name: str) -> Kernel:
    if name == "host":
        return _host()
    if name in source.BUILDS:
        return _build_tree(source.built(name))
    if _is_path(name):
        return _build_tree(Path(name).resolve())
    return _debian(name)
