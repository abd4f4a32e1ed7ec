# SPDX-License-Identifier: GPL-2.0-only
"""Headless Chromium without a network, driven through its DevTools pipe."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile

PATIENCE_S = 600
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--window-size=1280,900",
    *(["--no-sandbox"] if os.geteuid() == 0 else []),  # its sandbox refuses root
]


def give_up(*_):
    raise TimeoutError("Chromium does not answer")


class Browser:
    def __init__(self, child):
        self.child, self.unread, self.events, self.calls, self.session = child, b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Log", "Runtime", "Network"):
            self.call(f"{domain}.enable")
        speeds = {"latency": 0, "downloadThroughput": -1, "uploadThroughput": -1}
        self.call("Network.emulateNetworkConditions", offline=True, **speeds)

    def receive(self):
        signal.signal(signal.SIGALRM, give_up)
        signal.alarm(PATIENCE_S)
        while b"\0" not in self.unread:
            self.unread += (more := self.child.stdout.read1())
            if not more:
                raise EOFError("Chromium has exited")
        signal.alarm(0)
        message, _, self.unread = self.unread.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **params):
        self.calls += 1
        message = {"id": self.calls, "method": method, "params": params} | self.session
        self.child.stdin.write(json.dumps(message).encode() + b"\0")
        self.child.stdin.flush()
        while (answer := self.receive()).get("id") != self.calls:
            pass
        assert "result" in answer, answer
        return answer["result"]

    def seen(self, *methods):
        return [event["params"] for event in self.events if event.get("method") in methods]

    def open(self, path):
        """Load a file. Returns what went amiss: console messages, and requests for more."""
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()
        assert self.evaluate("location.href") == path.as_uri()
        urls = {request["request"]["url"] for request in self.seen("Network.requestWillBeSent")}
        console = ("Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown")
        return [*self.seen(*console), *(urls - {path.as_uri()})]

    def evaluate(self, script):
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")


@contextlib.contextmanager
def start():
    # Chromium reads descriptor 3 and writes 4.
    command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", *FLAGS]
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        command.append(f"--user-data-dir={home}")
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe) as child:
            try:
                yield Browser(child)
            finally:
                child.terminate()
