# SPDX-License-Identifier: GPL-2.0-only
"""Run a script's unittest cases, and print their results as TAP for scripts/selftest."""

import sys
import unittest


def main() -> int:
    suites = unittest.defaultTestLoader.loadTestsFromModule(sys.modules["__main__"])
    cases = [case for suite in suites for case in suite]
    print(f"TAP version 13\n1..{len(cases)}")
    failed = False
    for number, case in enumerate(cases, 1):
        result = unittest.TestResult()
        case.run(result)
        for _, trace in result.errors + result.failures:
            print("\n".join(f"# {line}" for line in trace.splitlines()))
        verdict = "ok" if result.wasSuccessful() else "not ok"
        skip = "".join(f" # SKIP {reason}" for _, reason in result.skipped)
        print(f"{verdict} {number} {case.id().removeprefix('__main__.')}{skip}", flush=True)
        failed |= not result.wasSuccessful()
    return int(failed)
