#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""The manual's example of scripts/ab finds its regression, and none in a kernel against itself."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(TOP / "scripts"), str(TOP / "selftests/unit")]

import tap  # noqa: E402


class AwakeKswapd(unittest.TestCase):
    def compare(self, first, second):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        command = [TOP / "scripts/ab", TOP / "experiments/awake-kswapd.experiment"]
        command += ["-k", first, "-k", second, "--build", Path(os.environ["NUMATRACE"]).parent]
        command += ["--json", folder / "ab.json", "--plot", folder / "ab.png"]
        text = subprocess.check_output(command, text=True)
        print("".join(f"# {line}\n" for line in text.splitlines()), end="", flush=True)
        self.assertLessEqual(max(map(len, text.splitlines())), 72)
        self.assertEqual((folder / "ab.png").read_bytes()[1:4], b"PNG")
        return json.loads((folder / "ab.json").read_text())["figures"]

    def test_the_newer_kernel_passes_the_node_over(self):
        older, newer = self.compare("6.12", "7.3")[:2]
        self.assertGreater(older["mean"], 97)
        self.assertLess(newer["mean"], 90)
        self.assertTrue(newer["is_real"])

    def test_a_kernel_does_not_differ_from_itself(self):
        self.assertEqual([cell for cell in self.compare("6.12", "6.12") if cell["is_real"]], [])


if __name__ == "__main__":
    sys.exit(tap.main())
