#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""scripts/bisect calls a commit bad only for a failed case; scripts/verify names what is amiss."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import tap

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"


class Scripts(unittest.TestCase):
    def setUp(self) -> None:
        self.top = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.tree = self.top / "linux"
        self.write("linux/.config", "")

    def write(self, name: str, text: str) -> None:
        path = self.top / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)

    def bisect(self, verify: str, *arguments: str, build: str = "true", check: int = 0) -> int:
        """Run a copy of the script, beside a kernel and a verify that do as they are told."""
        self.write("Makefile", "all:\n")
        self.write("linux/Makefile", f"all:\n\t{build}\nolddefconfig:\n")
        self.write("scripts/setup", "#!/bin/sh\n")
        self.write("scripts/verify", f'#!/bin/sh\n[ "$1" = --check ] && exit {check}\n{verify}\n')
        script = shutil.copy(SCRIPTS / "bisect", self.top / "scripts")
        command = [script, *(arguments or ("--case", "clean-1"))]
        env = {"PATH": os.environ["PATH"]}
        return subprocess.run(command, cwd=self.tree, env=env, capture_output=True).returncode

    def test_only_a_failed_case_is_bad(self) -> None:
        for status, verdict in {0: 0, 1: 125, 2: 128, 3: 1, 4: 125, 124: 125, 139: 125}.items():
            self.assertEqual(self.bisect(f"echo ok 1 a; exit {status}"), verdict, status)

    def test_a_skipped_case_is_not_good(self) -> None:
        self.assertEqual(self.bisect("echo 'ok 1 a'; echo 'ok 2 b # SKIP needs swap'"), 125)

    def test_a_kernel_that_does_not_build_is_passed_over(self) -> None:
        self.assertEqual(self.bisect("exit 3", build="false"), 125)

    def test_wrong_usage_ends_the_bisection_before_any_build(self) -> None:
        self.assertEqual(self.bisect("exit 0", build="false", check=2), 128)
        build = Path(os.environ["NUMATRACE"]).parent
        for arguments, status in (("--case clean-1", 0), ("--case clean1", 2), ("--lru x", 2)):
            command = [SCRIPTS / "verify", "--build", build, "--check", *arguments.split()]
            self.assertEqual(subprocess.run(command, capture_output=True).returncode, status)

    def test_a_run_that_does_not_test_the_commit_ends_the_bisection(self) -> None:
        for option in ("--kernel=6.12", "-k6.12", "--dir=/tmp"):
            self.assertEqual(self.bisect("echo ok 1 a", "--case", "a", option), 128, option)
        self.assertEqual(self.bisect("echo clean-1"), 128)
        misspelt = "not ok 1 a # ERROR a.experiment:2: this kernel has no setting /proc/sys/x"
        self.assertEqual(self.bisect(f"echo '{misspelt}'; exit 1"), 128)

    def test_a_guest_line_is_checked_and_named(self) -> None:
        build, path = Path(os.environ["NUMATRACE"]).parent, self.top / "own.experiment"
        for options, cause in (
            ("--CPUS 2,1", None),
            ("--bogus", "--bogus"),
            ("--swap lots", "lots"),
            ("--append 'a", "quotation"),
        ):
            path.write_text(f"\nguest {options}\nallocate\n")
            command = [SCRIPTS / "verify", "--build", build, "--check", "--file", path]
            done = subprocess.run(command, capture_output=True, text=True)
            self.assertEqual(done.returncode, 2 if cause else 0, options)
            self.assertRegex(
                done.stderr, f"^verify: line 2 of the experiment: .*{cause}" if cause else "^$"
            )

    def test_the_case_is_required_and_passed_on(self) -> None:
        self.assertEqual(self.bisect("exit 3", "--all"), 128)
        check = f'[ "$*" = "--kernel {self.tree.resolve()} --case c* --lru both" ] && echo ok 1'
        self.assertEqual(self.bisect(check, "--case", "c*", "--lru", "both"), 0)

    def test_a_missing_option_is_named(self) -> None:
        config = (SCRIPTS / "small-kernel.config").read_text()
        self.write("linux/arch/x86/boot/bzImage", "")
        self.write("linux/include/config/kernel.release", "6.12.0")
        shutil.copy(os.environ["NUMATRACE"], self.top)
        for option in ("CONFIG_VM_EVENT_COUNTERS", "CONFIG_VIRTIO_BLK"):
            self.write("linux/.config", config.replace(f"{option}=y", "") + "CONFIG_ACPI_NUMA=y\n")
            command = [SCRIPTS / "verify", "--build", self.top, "--kernel", self.tree]
            done = subprocess.run(command, capture_output=True, text=True)
            self.assertEqual(done.returncode, 125)
            self.assertTrue(done.stderr.endswith(f"enable {option}\n"), done.stderr)


if __name__ == "__main__":
    sys.exit(tap.main())
