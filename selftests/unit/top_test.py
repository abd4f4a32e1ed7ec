#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-only
"""numatrace top over recordings, in a real pseudo-terminal."""

import gzip
import html
import os
import re
import signal
import subprocess
import sys
import termios
from pathlib import Path

import tap
from emulator import TERM_WITH_SECOND_SCREEN, Terminal
from recordings import FIXTURES, NUMATRACE, SECOND, Case, dump, fixture, sample, save_segment, story

START = "2021-03-04 02:12Z"
INCIDENT = dict.fromkeys(range(65, 70), ("backup", 257))
MIB = 1 << 20
HOUR, DAY = 3600, 86400
UP, DOWN, RIGHT, LEFT, HOME, END = "\33[A", "\33[B", "\33[C", "\33[D", "\33[1~", "\33[4~"
ENTER, BACK, PAGE_DOWN = "\r", "\x7f", "\33[6~"
SECOND_SCREEN, FIRST_SCREEN = b"\33[?1049h", b"\33[?1049l"
MODEL = sample(intervals=1)[1]["services"][0]


def service(pid, name, mib, load=500, path=None):
    """It runs on node 0, and has this many MiB on each node."""
    memory = [{"node": node, "bytes": size * MIB} for node, size in mib.items()]
    remote = sum(share["bytes"] for share in memory if share["node"])
    mapping = {key: value for key, value in MODEL["mappings"][0].items() if key != "hot"}
    mapping |= {"pid": pid, "path": path, "policy": "default"}
    left_out = ("hot", "guest_nodes")
    return {key: value for key, value in MODEL.items() if key not in left_out} | {
        "pid": pid,
        "pids": [pid],
        "row": f"{pid << 2:x}",
        "name": name,
        "unit": name,
        "memory": memory,
        "mappings": [mapping | {"memory": memory, "remote_bytes": remote}],
        "code": [],
        "leaders": [],
        "cpuset": None,
        "neighbours": [{"allowed_nodes": "2", "node": 2, "count": 1, "millicpus": 500}],
        "threads": [{"allowed_nodes": "0", "node": 0, "count": 3, "millicpus": load}],
    }


def with_services(*services, nodes=2, seconds=3):
    """A quiet recording whose first interval has these. Its nodes are numbered 0, 2, 4..."""
    header, interval = sample(nodes, 1)[:2]
    lines = story(START, range(seconds))
    lines[0] |= {"nodes": header["nodes"], "target": "machine", "title": "The whole machine"}
    for line in lines[1:]:
        line["nodes"] = interval["nodes"]
    lines[1]["services"] = list(services)
    return lines


THREE = (
    service(11, "orders", {0: 300, 2: 100}, load=250),
    service(12, "billing", {2: 200}, load=900, path="/dev/shm/pool"),
    service(13, "search", {0: 100}, load=2000),
)


class TopCase(Case):
    def save(self, lines):
        path = self.folder / "run.jsonl"
        path.write_bytes(dump(lines))
        return path

    def start(self, *command, **how):
        terminal = Terminal(command, cwd=self.folder, **how)
        self.addCleanup(terminal.close)
        return terminal

    def top(self, recording, *options, **how):
        path = self.save(recording) if isinstance(recording, list) else recording
        terminal = self.start(NUMATRACE, "top", path, *options, **how)
        terminal.see("PAUSED", "? help")
        return terminal

    def step(self, terminal, keys, *texts, without=()):
        terminal.press(keys)
        terminal.see(*texts, without=("READING", *without))

    def assert_restored(self, terminal):
        self.assertEqual(terminal.modes(), terminal.first_modes)
        self.assertFalse(terminal.screen.cursor.hidden)
        self.assertGreater(*map(terminal.output.rfind, (FIRST_SCREEN, SECOND_SCREEN)))


class Figures(TopCase):
    def test_services_and_nodes(self):
        self.top(with_services(*THREE)).see(
            "2021-03-04 02:12:01 UTC",
            "0 1 1.0G 512M 256M 0 0 0 #####=====..........",
            "2 1 1.0G 341M 256M 0 0 0",
            "11 orders 0.25 100% . 400M 75% 25% 25% 0",
            "12 billing 0.90 100% . 200M . 100% 100% 0",
            "warning resident_remote",
        )

    def test_without_bpf_reclaim_is_the_machines(self):
        header, interval = sample(intervals=1, lacks="bpf,allocations,evictions")[:2]
        reclaim = {"by": "node_reclaim", "node": 0, "room": "allowed", "other_node": 2}
        figures = {"stalls": 9, "freed_bytes": 40 * MIB, "psi_ns": 0, "other_free_bytes": MIB}
        interval["machine_pressure"] = [reclaim | figures | {"huge": False}]
        interval.update(machine_oom_kills=[], cgroup_limits=[])
        self.top([header, interval], size=(200, 50)).see(
            "0 1 1.0G 512M 256M 40M", "2 1 1.0G 341M 256M 0", "made node 0 reclaim 40 MiB"
        )

    def test_a_live_view_without_bpf_needs_no_guest(self):
        if not Path("/sys/devices/system/node/node0").exists():
            self.skipTest("this kernel has no NUMA")
        terminal = self.start(NUMATRACE, "top", "--no-bpf", "-p", str(os.getpid()))
        terminal.see("LIVE", "FOREIGN/s", "alloc ?/s")
        self.step(terminal, "m", "Without BPF, reclaim is the whole machine's")

    def test_rates_are_those_of_the_recording(self):
        second = fixture("stalls-only")[2]
        seconds = second["duration_ns"] / SECOND
        evicted = second["totals"]["reclaimed"][0]["bytes"] / seconds / MIB
        stalled = second["totals"]["stalls"]["node_reclaim"]["ns"] / seconds / 1e6
        terminal = self.top(FIXTURES / "stalls-only.jsonl")
        self.step(terminal, RIGHT, f"82M {evicted:.0f}M 343 ?", f"stall {stalled:.0f} ms/s")
        terminal.see("FOREIGN/s", "alloc ?/s")

    def test_stalls_go_to_their_service_or_get_a_line(self):
        lines = story(START, range(2), {0: ("worker", 21), 1: ("backup", 99)})
        lines[1]["services"] = [service(11, "db", {0: 64}) | {"pids": [11, 21]}]
        terminal = self.top(lines)
        terminal.see("11 db 0.50 100% . 64M 100% . 0% 200 ms", "1 listed")
        self.step(terminal, ENTER, "node reclaim 100 200 ms 10 ms")
        self.step(terminal, BACK + RIGHT, "64M 100% . 0% 0 99 backup", "? ? ? 200 ms")

    def test_what_is_unknown_says_so(self):
        unseen = service(11, "db", {0: 64}) | {"samples": 3, "problem": "it may not be read"}
        terminal = self.top(with_services(unseen))
        terminal.see("64M ? ? 0", "No warning. Not known: where the memory of db (11) is.")
        self.step(terminal, ENTER, "accesses: unknown for db (11), because it may not be read")

    def test_a_trace_in_a_container_says_that_the_host_is_not_seen(self):
        lines = with_services()
        lines[0]["unavailable"] = [{"feature": "host_processes", "reason": "a namespace"}]
        self.top(lines).see("No warning. The host's services cannot be seen")

    def with_contents(self, *seconds, nodes=2):
        """Node 0 has this many MiB of slab and these owners in each second. The last is slow."""
        lines = with_services(*THREE, nodes=nodes, seconds=len(seconds))
        for node in lines[0]["nodes"]:
            node["tier"] = 4
        lines[0]["nodes"][-1] |= {"tier": 22, "cpus": []}
        for line, (slab, owners) in zip(lines[1:], seconds, strict=True):
            first, *others = line["nodes"]
            free = (1000 - slab) * MIB
            contents = {name: 0 for name in first["contents"] if name != "owners"}
            contents |= {"reclaimable_slab_bytes": slab * MIB, "anonymous_bytes": 24 * MIB}
            contents |= {"free_bytes": free} | ({"owners": owners} if owners else {})
            level = {"free_bytes": free, "cache_bytes": 0, "contents": contents}
            line["nodes"] = [first | level, *others]
        return lines

    def test_what_holds_a_node_is_that_of_the_moment(self):
        owner = {"name": "d\33[2J", "pid": 0, "holding": "reclaimable_slab", "bytes": 900 * MIB}
        terminal = self.top(self.with_contents((990, [owner]), (300, [])))
        terminal.see("+" * 19, "Node 0 holds 990 MiB of reclaimable slab", "2 slow 1.0G")
        self.step(terminal, "n", "0 24M 0 0 990M 0", "0 s ago: the slab cache d\\x1b[2J with 900")
        self.step(terminal, RIGHT, "0 24M 0 0 300M 0", "Node 0's largest owners, 1 s ago")
        self.step(terminal, BACK, "11 orders", without=["Node 0 holds"])

    def test_sixteen_nodes_still_fit_with_their_marks(self):
        terminal = self.top(self.with_contents((990, []), nodes=16))
        terminal.see("*30", "Node 0 holds 990 MiB", "11 orders", without=["do not fit", "*28"])

    def test_the_first_release_has_no_contents(self):
        self.step(self.top(FIXTURES / "mode0.jsonl"), "n", "memory was not recorded")

    def test_losses_are_told(self):
        self.top(sample()).see("Lost so far: 2 counts")

    def test_a_service_that_has_ended_goes(self):
        lines = with_services(*THREE, seconds=5)
        lines[3]["services"] = [THREE[0], THREE[2] | {"gone": True}]
        terminal = self.top(lines)
        self.step(terminal, RIGHT, "02:12:02", "13 search", "1 s old")
        self.step(terminal, END, "END", "11 orders", without=["search"])

    def test_first_release(self):
        for path in sorted(FIXTURES.glob("*.jsonl")):
            terminal = self.top(path)
            terminal.see("no table of services", "(all targets)")
            self.step(terminal, "m", "Not looked at: where")
            self.step(terminal, BACK, "(all targets)")
            summary = fixture(path.stem)[-1]
            ids = [finding["id"] for finding in summary["findings"]]
            self.step(terminal, END, "SUMMARY", f"{len(summary['processes'])} listed", *ids)
            self.step(terminal, LEFT, "PAUSED", "(all targets)")


class OneDocument(TopCase):
    """Text, the page and top give the same figures for one recording."""

    def test_a_service_has_the_same_figures_everywhere(self):
        lines = story(START, range(1), {0: ("orders", 11)})
        memory = [{"node": 0, "bytes": 10 * MIB}, {"node": 2, "bytes": 90 * MIB}]
        hot = {"bytes": 100 * MIB, "memory": memory, "remote_bytes": 90 * MIB}
        orders = THREE[0] | {"swap_bytes": 0}
        # The memory in use is 90% remote, and all of the memory 25%.
        in_use = orders | {"hot": MODEL["hot"] | hot}
        for sampled, remote in ((orders, "25%"), (in_use, "90%")):
            lines[1]["services"] = [sampled]
            text, page = self.report(lines), self.report(lines, "--html", "-")
            views = [text, html.unescape(re.sub(r"<[^>]*>", " ", page))]
            terminal = self.top(lines, size=(80, 50))
            terminal.see(f"400M 75% 25% {remote} 200 ms")
            self.step(terminal, ENTER, "STALLED IN")
            for figures in (
                f"Expected remote accesses: {remote} for orders (11)",
                f"11 orders 400 MiB 0.25 CPUs {remote} on node 0 300 MiB 75% 100%",
                "400 MiB 25% 0:75% 2:25% default",
                "node reclaim 100 200 ms 10 ms 20 MiB",
            ):
                for view in (*views, terminal.words):
                    self.assertIn(figures, " ".join(view.split()))
            for view in (*views, terminal.words):
                is_shown = "11 orders 400 MiB 100 MiB 90%" in " ".join(view.split())
                self.assertEqual(is_shown, sampled is in_use)

    def test_a_service_has_its_own_devices_on_its_page(self):
        user = MODEL["device_users"][0]
        disk = user["devices"][0] | {"name": "nvme0n1", "node": 2, "bytes_per_s": 300 * MIB}
        orders = THREE[0] | {"device_users": [user | {"pid": 11, "devices": [disk]}]}
        billing = {key: value for key, value in THREE[1].items() if key != "device_users"}
        lines = with_services(orders, billing)
        table = "PROCESS DEVICE NODE TRAFFIC CPU MEMORY 11 orders nvme0n1 2 300 MiB/s 0% 0%"
        self.assertIn(table, " ".join(self.report(lines).split()))
        terminal = self.top(lines, size=(80, 50))
        self.step(terminal, ENTER, "orders (11)", table)
        self.step(terminal, RIGHT, "02:12:02", table)
        self.step(terminal, BACK + DOWN + ENTER, "billing (12)", without=["DEVICE"])

    def test_the_page_has_every_row_of_the_text(self):
        for lines in (fixture("mode1"), fixture("16-nodes"), sample()):
            page = self.report(lines, "--html", "-")
            words = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())
            tables = [x for x in self.report(lines).split("\n\n") if re.match(r"[A-Z]{4}", x)]
            self.assertGreater(len(tables), 5)
            for row in "\n".join(tables).splitlines():
                # The text shortens long names, and draws its bars with marks.
                for part in row.rstrip("#").split("..."):
                    self.assertIn(" ".join(part.split()), words)

    def test_every_shape_on_the_page_has_a_colour(self):
        page = self.report(sample(), "--html", "-")
        classes = set(re.findall(r"<rect [^>]*class='(\w+)'", page))
        self.assertIn("memcg_sleep", classes)
        self.assertEqual({name for name in classes if f".{name}{{fill:" not in page}, set())

    def test_only_a_terminal_that_wants_it_gets_colour(self):
        path = FIXTURES / "mode1.jsonl"
        for env, is_coloured in (({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)):
            terminal = self.start(NUMATRACE, "report", path, env={"NO_COLOR": ""} | env)
            self.assertEqual(terminal.finish(), 0)
            self.assertIn(b"[warning: reclaim_instead_of_remote]", terminal.output)
            self.assertEqual(b"\33[1;31m[warning" in terminal.output, is_coloured)
            self.assertEqual(b"\33" in terminal.output, is_coloured)

    def test_the_short_report_starts_with_the_warning(self):
        lines = story(START, range(5), dict.fromkeys(range(5), ("backup", 257)))
        lines[1]["services"] = [THREE[2] | {"swap_bytes": 0}]
        self.verbose = False
        text = self.report(lines)
        self.assertLess(text.index("[warning: "), text.index("remote accesses: 0% for search"))
        self.assertIn("STALLED IN", text)
        self.assertNotIn("SERVICE (ESTIMATE)", text)
        self.assertIn("SERVICE (ESTIMATE)", self.report(lines, "-v"))


class Keys(TopCase):
    def assert_order(self, terminal, keys, heading, *pids):
        terminal.press(keys)
        terminal.see(heading)
        terminal.wait(lambda: re.findall(r"\b(1[123]) [a-z]+ \d", terminal.words) == list(pids))

    def test_sorting(self):
        terminal = self.top(with_services(*THREE))
        self.assert_order(terminal, "", "by memory", "11", "12", "13")
        self.assert_order(terminal, "s", "by remote", "12", "11", "13")
        self.assert_order(terminal, "r", "by remote, rev", "13", "11", "12")
        self.assert_order(terminal, "rsss", "by name", "12", "11", "13")
        self.assert_order(terminal, "s", "by CPU", "13", "12", "11")

    def test_the_selection_follows_its_service_which_opens(self):
        terminal = self.top(with_services(*THREE))
        self.step(
            terminal, DOWN + DOWN + UP + "s" + ENTER, "billing (12)", "node 2 200 MiB 100% 0%"
        )
        terminal.see(
            "shared memory /dev/shm/pool 200 MiB 100% 2:100%", "3 0.90 0 0 A recording has"
        )
        self.step(terminal, "\33", "by remote")
        self.step(terminal, "?", "KEYS FOR A RECORDING", "lines 1-22")
        self.step(terminal, PAGE_DOWN, "cut to fit")

    def test_a_finding_is_that_of_the_report(self):
        lines = with_services(*THREE)
        (finding,) = self.report_json(lines)["findings"]
        terminal = self.top(lines, env={"TERM": TERM_WITH_SECOND_SCREEN, "NO_COLOR": "1"})
        self.step(terminal, "\t" + ENTER, finding["text"], finding["advice"][:40])
        for command in finding["commands"]:
            terminal.wait(lambda whole=command: whole in map(str.strip, terminal.lines))
        terminal.press("p")
        self.assertEqual(terminal.finish(), 0)
        printed = terminal.output.rpartition(FIRST_SCREEN)[2].decode()
        self.assertIn(f" {finding['commands'][0]}\r\n", printed)

    def test_a_key_that_terminfo_lacks_does_nothing(self):
        terminal = self.top(story(START, range(100)))
        self.step(terminal, "\33[1;5G" + RIGHT, "02:12:02")


class Stepping(TopCase):
    def write_segment(self, seconds, incidents=None):
        return save_segment(self.folder / "kept", story(START, seconds, incidents))

    def test_findings_are_those_of_the_moment(self):
        path = self.folder / "run.jsonl.gz"
        path.write_bytes(gzip.compress(dump(story(START, range(900), INCIDENT))))
        terminal = self.top(path)
        self.step(terminal, LEFT + RIGHT * 3, "02:12:04", "No warning")
        self.step(terminal, "f", "02:13:06", "reclaim_instead_of_remote since Mar 4 02:13:05")
        self.step(terminal, LEFT, "02:13:05 UTC", "No warning")
        self.step(terminal, RIGHT, "02:13:06", "1 warning")
        self.step(terminal, "\t" + ENTER, "From 2021")
        self.step(terminal, ">", "02:14:06", "does not hold at this time")
        self.step(terminal, BACK + "f", "END 2021-03-04 02:27:00", "No warning")
        # That is further back than the frames that are kept.
        self.step(terminal, "<" * 13 + LEFT * 50, "02:13:10", "1 warning")
        self.step(terminal, HOME, "02:12:01")

    def test_play_and_pause(self):
        terminal = self.top(story(START, range(3)))
        self.step(terminal, " ", "END 2021-03-04 02:12:03")
        terminal = self.top(story(START, range(500)))
        self.step(terminal, " ", "PLAYING", without=["02:12:01"])
        self.step(terminal, " ", "PAUSED")

    def test_a_span_knows_what_came_before(self):
        lines = story(START, range(200), INCIDENT)
        terminal = self.top(lines, "--since", "02:13:15", "--until", "100s")
        terminal.see("02:13:16", "since Mar 4 02:13:05")
        self.step(terminal, LEFT + RIGHT, "02:13:17")
        self.step(terminal, END, "END 2021-03-04 02:13:40")

    def test_a_week_with_gaps(self):
        for day in range(7):
            incident = dict.fromkeys(range(3 * DAY + 5, 3 * DAY + 9), ("backup", 257))
            self.write_segment(range(day * DAY, day * DAY + 20), incident)
        terminal = self.top(self.folder / "kept")
        self.step(terminal, END, "END 2021-03-10 02:12:20")
        self.step(terminal, LEFT * 20, "2021-03-09 02:12:20")
        self.step(terminal, "[", "2021-03-08 02:12:20")
        self.step(terminal, "]", "2021-03-09 02:12:01")
        self.step(terminal, HOME + "f", "2021-03-07 02:12:06", "backup (257)")
        self.write_segment(range(8 * DAY, 8 * DAY + 5))
        self.step(terminal, END, "END 2021-03-12 02:12:05")
        for path in sorted((self.folder / "kept").iterdir())[:2]:
            path.unlink()
        self.step(terminal, HOME, "2021-03-06 02:12:01")
        terminal = self.top(self.folder / "kept", "--since", "2021-03-07 02:12:10")
        terminal.see("2021-03-07 02:12:11", "backup (257)")

    def test_a_jump_in_a_folder_reads_only_what_is_near(self):
        for hour in range(6):
            path = self.write_segment(range(hour * HOUR, hour * HOUR + 10))
            if hour == 2:
                path.write_text("damaged\n")
        terminal = self.top(self.folder / "kept")
        self.step(terminal, END, "END 2021-03-04 07:12:10", without=["The recording"])

    def test_each_frame_has_the_nodes_and_the_clock_of_its_time(self):
        self.write_segment(range(5))
        header, *lines = story(START, range(5, 10))
        header["nodes"] = header["nodes"][:1]
        save_segment(self.folder / "kept", [header, *lines])
        terminal = self.top(self.folder / "kept")
        terminal.see("02:12:01", "341M")
        self.step(terminal, END, "END 2021-03-04 02:12:10", "machine changed", without=["341M"])

        lines = story(START, range(10))
        then = lines[0]["started_unix_ns"] + 5 * SECOND
        step = {"time_ns": 5 * SECOND, "from_unix_ns": then, "to_unix_ns": then + HOUR * SECOND}
        lines.insert(6, {"type": "clock"} | step)
        terminal = self.top(lines, "--until", "2021-03-04 03:12:08")
        terminal.see("02:12:01")
        self.step(terminal, END, "END 2021-03-04 03:12:08")

    def test_memory_is_bounded(self):
        def peak_kib(seconds):
            lines = with_services(seconds=seconds)
            for line in lines[1::30]:
                line["services"] = [service(100 + n, f"db{n}", {0: 64}) for n in range(10)]
            terminal = self.top(lines, env={"ASAN_OPTIONS": "quarantine_size_mb=0"})
            self.step(terminal, END, "END")
            status = Path(f"/proc/{terminal.process.pid}/status").read_text()
            return int(re.search(r"VmHWM:\s*(\d+)", status)[1])

        self.assertLess(peak_kib(4000), peak_kib(1000) * 1.25)

    def test_damage_ends_the_recording_there(self):
        path = self.save(story(START, range(5)))
        path.write_bytes(path.read_bytes() + b"damaged\n")
        terminal = self.top(path, env={"TERM": TERM_WITH_SECOND_SCREEN})
        self.step(terminal, END, "END 2021-03-04 02:12:05", "cannot be read at line 7")
        terminal.press("q")
        self.assertEqual(terminal.finish(), 1)
        self.assert_restored(terminal)
        self.assertIn(b"line 7", terminal.output.rpartition(FIRST_SCREEN)[2])

    def test_a_message_goes_to_its_line_and_is_repeated_at_the_end(self):
        self.write_segment(range(5))
        path = self.write_segment(range(5, 10))
        path.unlink()
        path.symlink_to(path.name)
        terminal = self.top(self.folder / "kept", env={"TERM": TERM_WITH_SECOND_SCREEN})
        self.step(terminal, END, "END 2021-03-04 02:12:05", "numatrace: Whatever was recorded")
        self.assertTrue(terminal.lines[0].startswith("numatrace replay"))
        self.step(terminal, "m", "symbolic")
        terminal.press("q")
        self.assertEqual(terminal.finish(), 0)
        self.assertIn(b"symbolic links", terminal.output.rpartition(FIRST_SCREEN)[2])


class Sizes(TopCase):
    def crowd(self, nodes):
        spread = {2 * node: 8 + node for node in range(nodes)}
        services = [service(100 + n, f"db{n}", spread | {2: 300 - n}) for n in range(20)]
        return with_services(*services, nodes=nodes)

    def test_sixteen_nodes_fit_80_by_24(self):
        terminal = self.top(self.crowd(16))
        for node in range(16):
            terminal.see(f" {2 * node} {round(1024 / (node + 2))}M 256M 0 0")
        terminal.see("1-4 of 20, by memory", "FINDINGS 1-4 of 20 20 warnings", "2:56% +15")
        self.step(terminal, DOWN * 19, "17-20 of 20, by", "119 db19")
        self.step(terminal, ENTER, "db19 (119)", "node 30 23 MiB")
        self.step(terminal, BACK + DOWN * 20, "FINDINGS 17-20 of 20")

    def test_more_nodes_than_fit_are_counted(self):
        terminal = self.top(self.crowd(40))
        terminal.see("24 of 40 nodes do not fit: n shows all.")
        self.step(terminal, "n" + PAGE_DOWN, "78 1 1.0G 25M 256M")

    def test_every_page_survives_resizing(self):
        terminal = self.top(self.crowd(16))
        for keys in ("", ENTER, "?", "n", "m", BACK + "\t" + ENTER):
            terminal.press(keys)
            for columns, rows in ((1, 1), (200, 60), (2, 50), (66, 12), (40, 5), (81, 13)):
                terminal.screen.reset()
                terminal.resize(columns, rows)
                if columns >= 66:
                    terminal.wait(lambda right=columns: len(terminal.lines[0]) == right)
                    terminal.wait(lambda: terminal.lines[-1].startswith("? help"))
                else:
                    terminal.see("Too small: top needs 66x12." if columns == 40 else "")
        terminal.press("q")
        self.assertEqual(terminal.finish(), 0)


class Names(TopCase):
    def test_names_and_paths_are_text(self):
        names = [
            "a\33]0;owned\7\33[2J",
            "数据库服务器" * 5,
            "e\u0301\u202e\x9b1m%s%n",
            "\U0001fae8\u2764",
        ]
        services = [service(11 + n, name, {0: 64}, path=name) for n, name in enumerate(names)]
        for locale, wide in (("C.UTF-8", "数据库"), ("C", "??????")):
            terminal = self.top(with_services(*services), env={"LC_ALL": locale})
            terminal.see("a\\x1b]0;owned", wide)
            for row in range(9, 13):
                cells = [terminal.screen.buffer[row][x].data for x in range(35, 39)]
                self.assertEqual("".join(cells), "0.50", terminal.lines[row])
            self.step(terminal, ENTER, "shared memory a\\x1b]0;owned\\x07\\x1b[2J")
            self.assertEqual(terminal.screen.title, "")
            self.assertNotIn("\u202e".encode(), terminal.output)

    def test_a_long_name_keeps_its_end(self):
        name = "mariadbd --no-defaults --datadir=/var/lib/mysql2"
        self.top(with_services(service(11, name, {0: 64}))).see("mariadbd --n~r/lib/mysql2")


class TheTerminal(TopCase):
    def test_it_is_restored(self):
        for end in ("q", "\3", "\x1c", signal.SIGTERM, signal.SIGHUP):
            terminal = self.top(FIXTURES / "mode1.jsonl", env={"TERM": TERM_WITH_SECOND_SCREEN})
            self.assertFalse(terminal.modes()[3] & termios.ECHO)
            if isinstance(end, str):
                terminal.press(end)
            else:
                terminal.process.send_signal(end)
            self.assertEqual(terminal.finish(), 0, end)
            self.assert_restored(terminal)

    def test_it_goes_away(self):
        command = ["env", "--ignore-signal=HUP", NUMATRACE, "top", FIXTURES / "mode1.jsonl"]
        terminal = self.start(*command)
        terminal.see("PAUSED")
        os.close(terminal.master)
        terminal.master = None
        self.assertIn(terminal.process.wait(120), (0, 1))

    def test_ctrl_z_and_fg(self):
        # dash does not repair the terminal's modes after a job, as other shells do.
        terminal = self.start("dash", "-i", env={"TERM": TERM_WITH_SECOND_SCREEN, "ENV": ""})
        terminal.press(f"{NUMATRACE} top {self.save(story(START, range(9)))}\n")
        terminal.see("PAUSED", "? help")
        self.step(terminal, "\x1a", "Stopped")
        self.assert_restored(terminal)
        terminal.screen.reset()
        self.step(terminal, "fg\n", "PAUSED", "? help")
        self.step(terminal, ".", "02:12:02")
        self.step(terminal, "\x1a", "Stopped")
        terminal.press("kill %1; bg; while kill -0 %1; do jobs; sleep 0.1; done; exit 7\n")
        self.assertEqual(terminal.finish(), 7)
        self.assert_restored(terminal)

    def test_ordinary_terminals(self):
        for name in ("xterm", "xterm-256color", "tmux-256color", "vt100", "vt220", "rxvt"):
            terminal = self.start(NUMATRACE, "top", FIXTURES / "mode1.jsonl", env={"TERM": name})
            terminal.see("PAUSED", "RECLAIM/s")
            terminal.press("q")
            self.assertEqual(terminal.finish(), 0, name)

    def assert_one_line(self, words, cause, status=1, **how):
        terminal = self.start(NUMATRACE, "top", *words, **how)
        self.assertEqual(terminal.finish(), status, cause)
        self.assertRegex(terminal.output.decode(), rf"\Anumatrace: [^\n\33]*{cause}[^\n\33]*\n\Z")

    def test_refusals(self):
        path = FIXTURES / "mode1.jsonl"
        self.assert_one_line([path], "does not know TERM=nosuch", env={"TERM": "nosuch"})
        self.assert_one_line([], "cannot move the cursor", env={"TERM": "dumb"})
        self.assert_one_line([], "TERM is not set", env={"TERM": ""})
        self.assert_one_line(["missing"], "cannot open missing")
        self.assert_one_line([__file__], "is no recording")
        self.assert_one_line([self.folder], "without segments")
        self.assert_one_line([self.save(story(START, []))], "holds no interval")
        self.assert_one_line([path, "--since", "1h"], "nothing in that span")
        self.assert_one_line([path, "--since", "2s", "--until", "1s"], "must come after", 2)
        self.assert_one_line(["-"], "as a file first", 2)
        self.assert_one_line([path, "--hot"], "only --since and --until", 2)
        self.assert_one_line(["--since", "1s"], "need a recording", 2)
        done = subprocess.run([NUMATRACE, "top", path], capture_output=True, text=True)
        self.assertEqual((done.returncode, done.stdout, done.stderr.count("\n")), (1, "", 1))
        self.assertIn("needs a terminal", done.stderr)


if __name__ == "__main__":
    sys.exit(tap.main())
