# SPDX-License-Identifier: GPL-2.0-only
"""Debian packages of any suite and architecture, fetched without root.

apt runs with its own sources list and state folder, so the system's stay untouched.
"""

import os
import shutil
import tempfile
import time
from pathlib import Path

from . import Trouble, cache, say, tools

KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
INDEX_LIFETIME_S = 3600


def mirror(suite: str) -> str:
    """The Debian mirror that this machine's apt uses, or would use, for a suite."""
    suffix = "-security" if suite.endswith("-security") else ""
    if chosen := os.environ.get("NUMATRACE_MIRROR"):
        return chosen.rstrip("/") + suffix
    if shutil.which("apt-get") and KEYRING.exists():
        targets = tools.run("apt-get", "indextargets", "--format", "$(LABEL) $(REPO_URI)")
        pairs = (line.partition(" ") for line in targets.splitlines())
        uris = {label.lower(): uri for label, _, uri in pairs}
        if "debian" in uris:
            return uris.get("debian" + suffix) or uris["debian"].rstrip("/") + suffix
    raise Trouble(
        "apt knows no Debian mirror here: run apt-get update, set NUMATRACE_MIRROR, "
        "or boot this machine's own kernel with --kernel host (make KERNELS=host)"
    )


class Archive:
    def __init__(self, suites: tuple[str, ...], arch: str, components: str = "main") -> None:
        self.name = "-".join(("apt", *suites, arch, *components.split()))
        state = cache.root() / self.name
        settings = {
            "Dir::Etc::SourceList": state / "sources.list",
            "Dir::Etc::SourceParts": "/dev/null",
            "Dir::Etc::PreferencesParts": state / "empty",
            "Dir::State": state,
            "Dir::State::status": state / "status",
            "Dir::Cache": state,
            "Debug::NoLocking": "true",
            "APT::Architecture": arch,
            "APT::Architectures": arch,
            "APT::Install-Recommends": "false",
            "APT::Sandbox::User": "root",
            "Acquire::Languages": "none",
            "Acquire::Retries": "3",
            "Acquire::IndexTargets::deb::DEP-11::DefaultEnabled": "false",
        }
        self.options = [f"-o{key}={value}" for key, value in settings.items()]
        with cache.locked(self.name):
            stamp = state / "updated"
            if stamp.exists() and time.time() - stamp.stat().st_mtime < INDEX_LIFETIME_S:
                return
            for folder in ("lists/partial", "archives/partial", "empty"):
                (state / folder).mkdir(parents=True, exist_ok=True)
            (state / "status").touch()
            lines = [f"deb [signed-by={KEYRING}] {mirror(s)} {s} {components}\n" for s in suites]
            (state / "sources.list").write_text("".join(lines))
            tools.run("apt-get", *self.options, "--error-on=any", "update")
            stamp.touch()

    def names(self, prefix: str) -> list[str]:
        return tools.run("apt-cache", *self.options, "pkgnames", prefix).split()

    def unpack(self, packages: list[str], into: Path, depends: bool = False) -> None:
        """Unpack packages without running their maintainer scripts.

        With `depends`, also unpack every package that they depend on.
        """
        say(f"Fetching {' '.join(packages)} into {cache.root()}")
        with tempfile.TemporaryDirectory(dir=cache.root()) as name:
            debs = Path(name)
            (debs / "partial").mkdir()
            verb = ["install", "--download-only", "--yes"] if depends else ["download"]
            options = [*self.options, f"-oDir::Cache::Archives={debs}"]
            tools.run("apt-get", *options, *verb, *packages, cwd=debs)
            for deb in sorted(debs.glob("*.deb")):
                tools.run("dpkg-deb", "--extract", deb, into)
