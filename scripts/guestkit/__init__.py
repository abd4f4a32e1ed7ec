# SPDX-License-Identifier: GPL-2.0-only
"""What the scripts need to fetch kernels and boot them with virtual NUMA."""

import sys


class Trouble(Exception):
    """A failure whose message names the cause and the remedy."""


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
