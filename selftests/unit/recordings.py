# SPDX-License-Identifier: GPL-2.0-only
"""Recordings and metrics, for the tests of the views."""

import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
FIXTURES = TOP / "selftests/fixtures"
NUMATRACE = Path(os.environ["NUMATRACE"]).resolve()
SAMPLE = NUMATRACE.parent / "selftests/workloads/sample_recording"
# Between them, these take every branch of the writer.
SAMPLES = [
    {"by": "process"},
    {"by": "thread", "lacks": "evictions,refaults,oom,compaction,scheduler"},
    {"by": "cgroup", "lacks": "allocations,page_cache,kswapd,hint_faults,migrations,cpu_time"},
]


def parse(text):
    return [json.loads(line) for line in text.splitlines()]


def dump(lines):
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


def fixture(name):
    return parse((FIXTURES / f"{name}.jsonl").read_bytes())


def sample(nodes=2, intervals=3, by="process", lacks="", metrics=None):
    """A recording from the present writer: see selftests/lib/sample.h."""
    command = [SAMPLE, str(nodes), str(intervals), by, lacks, *([metrics] if metrics else [])]
    return parse(subprocess.run(command, check=True, capture_output=True).stdout)


def of_type(lines, kind):
    return [line for line in lines if line["type"] == kind]


def parse_metrics(text):
    samples = re.findall(r"^numatrace_(\w+)(\{.*\})? (\S+)$", text, re.M)
    label = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')
    return [(name, dict(label.findall(labels)), float(value)) for name, labels, value in samples]


def total(metrics, name, **wanted):
    """The sum of the samples that match; None if there is none."""
    values = [v for each, labels, v in metrics if each == name and wanted.items() <= labels.items()]
    return sum(values) if values else None


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_report(self, *words):
        """A word that is bytes or a list of lines becomes a file that holds it."""
        command = [NUMATRACE, "report"]
        for position, word in enumerate(words):
            if isinstance(word, bytes | list):
                data, word = word, f"run{position}.jsonl"
                (self.folder / word).write_bytes(data if isinstance(data, bytes) else dump(data))
            command.append(word)
        return subprocess.run(command, cwd=self.folder, capture_output=True, encoding="utf-8")

    def report(self, *words):
        done = self.run_report(*words)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        return done.stdout

    def report_json(self, *words):
        return json.loads(self.report("-j", *words))

    def assert_refused(self, words, cause, status=1):
        done = self.run_report(*words)
        self.assertEqual((done.returncode, done.stdout), (status, ""), cause)
        self.assertEqual(done.stderr.count("\n"), 1, done.stderr)
        self.assertIn(cause, done.stderr)
