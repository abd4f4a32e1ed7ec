# SPDX-License-Identifier: GPL-2.0-only
"""A program in a real pseudo-terminal, and the screen that a terminal would make of it."""

import fcntl
import os
import select
import struct
import subprocess
import termios
import time

import pyte

PATIENCE_S = 120
# pyte lacks the sequence that repeats a character, which xterm's entry would use.
TERM = "linux"
TERM_WITH_SECOND_SCREEN = "screen"


class Stream(pyte.ByteStream):
    csi = pyte.ByteStream.csi | {"S": "scroll_up", "T": "scroll_down"}
    events = pyte.ByteStream.events | {"scroll_up", "scroll_down"}


class Screen(pyte.Screen):
    """It adds the sequences that scroll by several lines."""

    def scroll(self, count, edge, step):
        row = self.cursor.y
        self.cursor.y = (self.margins or (0, self.lines - 1))[edge]
        for _ in range(count or 1):
            step()
        self.cursor.y = row

    def scroll_up(self, count=1):
        self.scroll(count, 1, self.index)

    def scroll_down(self, count=1):
        self.scroll(count, 0, self.reverse_index)


class Terminal:
    def __init__(self, command, size=(80, 24), env=None, cwd=None):
        self.master, self.slave = os.openpty()
        self.screen = Screen(*size)
        self.stream = Stream(self.screen)
        self.output = b""
        self.resize(*size)
        self.first_modes = self.modes()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", "env", "--default-signal", *map(str, command)],
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            cwd=cwd,
            env=os.environ | {"TERM": TERM, "LC_ALL": "C.UTF-8", "TZ": "UTC0"} | (env or {}),
        )

    def modes(self):
        return termios.tcgetattr(self.slave)

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def press(self, keys):
        os.write(self.master, keys.encode())

    def read(self, wait_s):
        if not select.select([self.master], [], [], wait_s)[0]:
            return False
        data = os.read(self.master, 65536)
        self.output += data
        self.stream.feed(data)
        return True

    @property
    def lines(self):
        rows, columns = range(self.screen.lines), range(self.screen.columns)
        return ["".join(self.screen.buffer[y][x].data for x in columns).rstrip() for y in rows]

    @property
    def words(self):
        """The whole screen, with each run of spaces and line ends as one space."""
        return " ".join(" ".join(self.lines).split())

    def wait(self, test, what="it"):
        deadline = time.monotonic() + PATIENCE_S
        while not test():
            if time.monotonic() > deadline or not self.read(0.05) and self.has_died(test):
                raise AssertionError(f"waited in vain for {what}:\n" + "\n".join(self.lines))

    def has_died(self, test):
        return self.process.poll() is not None and not self.read(0) and not test()

    def see(self, *texts, without=()):
        """Wait until the screen has all of these texts, and none of the others."""
        self.wait(
            lambda: (
                all(text in self.words for text in texts)
                and not any(text in self.words for text in without)
            ),
            f"{texts} without {without}",
        )

    def finish(self):
        """Wait for the program's end, and return its exit status."""
        self.wait(lambda: self.process.poll() is not None, "the end")
        while self.read(0.05):
            pass
        return self.process.returncode

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.slave)
        if self.master is not None:
            os.close(self.master)
