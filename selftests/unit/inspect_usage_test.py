#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""where, doctor and latency answer bad input with one line and the right status."""

import os
import shlex
import subprocess
import sys
import unittest

import tap

CASES = {
    "where": (2, "needs -p PID"),
    "where -p mysqld": (2, "pidof"),
    "where -p 1 --mappings many": (2, "takes a count"),
    "where --cgroup a --cgroup b": (2, "one cgroup"),
    "where -p 2147483647": (1, "no process"),
    "where --cgroup /etc": (1, "cgroup"),
    "where /no/such/file": (1, "No such file"),
    "where /dev/zero": (1, "not a regular file"),
    "where /proc/meminfo": (1, "not a regular file"),
    "doctor /tmp": (2, "--sysroot"),
    "doctor --sysroot": (2, "needs a value"),
    "doctor --sysroot ''": (1, "no readable sys"),
    "doctor --sysroot /etc/passwd": (1, "unpack"),
    "latency --size 4k": (2, "1M to"),
    "latency --repeats 0": (2, "2 to 100"),
    "latency --node 1023": (1, "node"),
    "latency --fast": (2, "unknown option"),
}


class Usage(unittest.TestCase):
    def test_bad_input(self) -> None:
        for words, (status, remedy) in CASES.items():
            command = [os.environ["NUMATRACE"], *shlex.split(words)]
            done = subprocess.run(command, capture_output=True, text=True)
            self.assertEqual((done.returncode, done.stdout), (status, ""), words)
            self.assertEqual(done.stderr.count("\n"), 1, words)
            self.assertIn(remedy, done.stderr)

    def test_a_pid_that_has_exited_is_a_note_while_others_remain(self) -> None:
        command = [os.environ["NUMATRACE"], "where", "-p", "2147483647", str(os.getpid())]
        done = subprocess.run(command, capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stderr.count("\n")), (0, 1))
        self.assertIn("no process 2147483647: going on", done.stderr)
        self.assertIn(f"({os.getpid()})", done.stdout)

    def test_a_full_disk_is_a_failure(self) -> None:
        with open("/dev/full", "w") as full:
            for options in ([], ["-j"]):
                command = [os.environ["NUMATRACE"], "doctor", *options]
                done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
                self.assertEqual(done.returncode, 1)
                self.assertIn("cannot write", done.stderr)


if __name__ == "__main__":
    sys.exit(tap.main())
