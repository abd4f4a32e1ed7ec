#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-only
"""numatrace report judges any span of a file or a folder, and refuses one that it cannot tell."""

import datetime
import gzip
import lzma
import sys
import time

import tap
from recordings import SECOND, Case, dump, fixture, save_segment, story, unix_ns, zstd

START = "2021-03-04 02:12Z"
INCIDENT = dict.fromkeys(range(65, 70), ("backup", 257))
BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"
DAY = 86400


class Spans(Case):
    def covered(self, *words):
        """The seconds of the trace at which the report starts and ends."""
        read = self.report_json(*words)
        return read["start_ns"] / SECOND, read["end_ns"] / SECOND

    def words(self, *words):
        return " ".join(self.report(*words).split())

    def write_segment(self, seconds, compressed=False):
        return save_segment(self.folder / "kept", story(START, seconds, INCIDENT), compressed)


class InAFile(Spans):
    def test_offsets(self):
        lines = story(START, [*range(30), *range(5395, 5410)])
        self.assertEqual(self.covered(lines, "--since", "15s", "--until", "20s"), (15, 20))
        self.assertEqual(self.covered(lines, "--since", "1h30m"), (5400, 5410))
        self.assertEqual(self.covered(lines, "--until", "1h30m"), (0, 5400))

    def test_times_as_people_type_them(self):
        self.zone = BERLIN
        lines = story(START, range(55, 65))
        for text in ("03:13", "3:13", "03:13:00", "2021-03-04 03:13", "2021-3-4 3:13",
                     "2021-03-04T03:13:00", "2021-03-04T02:13:00Z", "2021-03-04 02:13 UTC",
                     "2021-03-04 07:43 +05:30", "2021-03-04 03:13:00 CET",
                     "@1614823980", "@1614823980.25", "+60s", "+1 min", "02:13 UTC", "02:13Z",
                     "3:13 CET", "2021-03-04T02:13:00.123456789Z", "2021-03-04 03:13:00,123",
                     "2021-03-04T03:13:00.123456+01:00", "2021-03-04T03:13:00+0100",
                     "Mar  4 03:13:00", "Mar 04 03:13:00.123456", "Thu 2021-03-04 03:13:00 CET",
                     "Thu Mar  4 03:13:00 CET 2021", "Thu Mar  4 03:13:00 2021",
                     "Thu Mar  4 03:13:00 AM CET 2021", "Thu 04 Mar 2021 03:13:00 AM CET",
                     "Thu  4 Mar 03:13:00 CET 2021", "Thu, 04 Mar 2021 03:13:00 +0100",
                     "2021/03/04 03:13:00", "03:13 ", "2:13pm +12:00", "12:13 AM -0200",
                     "12:13 PM +1000", "2021-03-03T21:13-05:00",
                     "2021-03-03 21:13:00-05:00"):  # fmt: skip
            self.assertEqual(self.covered(lines, "--since", text), (60, 65), text)
        self.assertEqual(self.covered(lines, "--since", "2021-03-04"), (55, 65))
        self.assertEqual(self.covered(lines, "--since", "03:00", "--until", "03:13"), (55, 60))

    def test_what_is_no_time(self):
        for text in ("", "25:00", "14:13am", "1h30", "-5", "2021-02-30", "2021-03-04 03:13 PST",
                     "0210", "02.10", "10 ago", "1 30 min ago", "@", "@1614823980000", "Feb 30",
                     "Fri 2021-03-04 03:13", "1969-12-31", "+", "-", "1 month ago", "-1M",
                     "02:10-02:20", "2021-03-04 02:10-03:00", "04/03/2021 03:13"):  # fmt: skip
            self.assert_refused(["absent", f"--since={text}"], "is no time", 2)

    def test_a_fraction_of_a_second_counts(self):
        lines = story(START, range(55, 65))
        for text in ("02:13:00.6", "@1614823980.6", "2021-03-04T02:13:00,6Z", "Mar 4 02:13:00.6"):
            self.assertEqual(self.covered(lines, "--since", text), (61, 65), text)

    def test_a_zone_at_one_end_holds_for_the_other(self):
        self.zone = "EST5"
        lines = story(START, range(0, 20000, 60))
        for span in (("2021-03-04T02:13Z", "02:20"), ("02:13", "02:20 UTC")):
            self.assertEqual(self.covered(lines, "--since", span[0], "--until", span[1]), (60, 421))

    def test_a_log_s_stamp_without_a_year_runs_over_new_year(self):
        lines = story("2020-12-31 23:59Z", range(0, 120, 10))
        span = "--since", "Dec 31 23:59:30", "--until", "Jan  1 00:00:30"
        self.assertEqual(self.covered(lines, *span), (30, 81))
        save_segment(self.folder / "kept", lines)
        self.assertEqual(self.covered("kept", *span), (30, 81))

    def test_a_span_over_midnight(self):
        lines = story("2021-03-04 23:59Z", range(0, 120, 10))
        self.assertEqual(self.covered(lines, "--since", "23:59:30", "--until", "0:00:30"), (30, 81))

    def test_only_the_span_of_the_incident_warns(self):
        lines = story(START, range(55, 80), INCIDENT)
        for span in (("--until", "02:13:05"), ("--since", "02:13:10")):
            self.assertIn("No warning.", self.report(lines, *span))
        text = self.words(lines, "--since", "02:13", "--until", "02:14")
        self.assertIn("From 2021-03-04 02:13:05 to 02:13:10 UTC: Node 0 reclaimed 100 MiB", text)
        self.assertIn("backup (257) waited 1.0 s", text)
        self.assertNotIn("No warning", text)
        self.zone = BERLIN
        self.assertIn("From 2021-03-04 03:13:05 to 03:13:10 CET:", self.words(lines))

    def test_a_span_outside_the_recording(self):
        lines = story(START, range(10))
        for span in (("--since", "1h"), ("--until", "02:11"), ("--since", "2021-03-05")):
            self.assert_refused([lines, *span], "it covers 2021-03-04 02:12:00 to 02:12:10 UTC")
        self.assert_refused([lines[:1], "--since", "1s"], "holds no interval")

    def test_a_span_that_ends_before_it_starts(self):
        lines = story(START, range(0, 180, 10))
        self.write_segment(range(0, 180, 10))
        for since, until in (("+20s", "+10s"), ("02:14", "02:13"), ("02:13", "02:13"),
                             ("2021-03-04 02:14", "02:13"), ("+2m", "02:13"),
                             ("02:14", "+1m"), ("2021-03-05", "2021-03-04")):  # fmt: skip
            for source in (lines, "kept"):
                self.assert_refused([source, "--since", since, "--until", until], "come after", 2)

    def test_a_time_of_day_that_the_file_has_twice(self):
        lines = story(START, [0, 60, DAY + 60, DAY + 70])
        self.assert_refused([lines, "--since", "02:13"], "give the date too")
        self.assertEqual(self.covered(lines, "--since", "2021-03-05 02:13")[0], DAY + 60)

    def test_the_hour_that_is_repeated_when_summer_time_ends(self):
        self.zone = BERLIN
        lines = story("2021-10-31 00:12Z", [0, 60, 3660, 7260])
        for text in ("02:13", "2021-10-31 02:13"):
            self.assert_refused([lines, "--since", text], "showed twice")
        for text, second in (("02:13 CEST", 60), ("02:13 CET", 3660), ("03:00", 7260)):
            self.assertEqual(self.covered(lines, "--since", f"2021-10-31 {text}")[0], second)


class InAFolder(Spans):
    def test_an_incident_across_two_segments_stays_one(self):
        self.write_segment(range(50, 67), True)
        self.write_segment(range(67, 80))
        read = self.report_json("kept", "--since", "02:13", "--until", "02:13:15")
        self.assertEqual(read["duration_ns"], 15 * SECOND)
        self.assertEqual(read["totals"]["stalls"]["node_reclaim"]["count"], 500)
        (finding,) = read["findings"]
        (episode,) = finding["episodes"]
        self.assertEqual(
            [read["started_unix_ns"] + episode[edge] for edge in ("start_ns", "end_ns")],
            [unix_ns("2021-03-04 02:13:05Z"), unix_ns("2021-03-04 02:13:10Z")],
        )

    def test_runs_that_overlap_after_the_clock_was_set_back_both_count(self):
        self.write_segment(range(50, 80))
        self.write_segment(range(55, 60))
        self.write_segment(range(60, 64))
        span = "kept", "--since", "02:13:02", "--until", "02:13:15"
        (finding,) = self.report_json(*span)["findings"]
        self.assertEqual(finding["id"], "reclaim_instead_of_remote")
        self.assertIn("The clock was set back", self.words(*span))

    def test_offsets_count_from_the_first_kept_segment(self):
        self.write_segment(range(50, 80))
        self.assertIn("span from 2021-03-04 02:13:05 to", self.words("kept", "--since", "+15s"))

    def test_a_bare_duration_is_refused_with_both_forms(self):
        self.write_segment(range(50, 80))
        for option, text, forms in (("--since", "1h", "1h"), ("--until", "1410", "1410s")):
            for sign in "-+":
                self.assert_refused(["kept", option, text], f"'{sign}{forms}'", 2)
        self.assert_refused(["kept", "--since", "1614823980.5"], "'@1614823980.5'", 2)

    def test_times_before_now(self):
        # In this zone it is about noon, so no test runs over midnight.
        now = int(time.time())
        east = 12 - now // 3600 % 24
        self.zone = f"AAA{-east}"
        midnight = now - (now + east * 3600) % DAY
        starts = [midnight - DAY - 60, midnight - DAY + 60, midnight + 60, now - 3000, now - 5]
        for start in starts:
            text = datetime.datetime.fromtimestamp(start, datetime.UTC).isoformat()
            save_segment(self.folder / "kept", story(text, [0]))
        for text, count in (("-1h", 2), ("10 min ago", 1), ("1 hour 30 minutes ago", 2),
                            ("-2days", 5), ("today", 3), ("Yesterday", 4), ("today 00:02", 2),
                            ("yesterday 00:02", 3), ("-1w", 5), ("2 weeks ago", 5)):  # fmt: skip
            read = self.report_json("kept", "--since", text, "--until", "now")
            self.assertEqual(read["duration_ns"], count * SECOND, text)

    def test_a_time_of_day_is_its_latest(self):
        self.write_segment(range(55, 75))
        self.write_segment(range(DAY + 55, DAY + 75))
        text = self.words("kept", "--since", "02:13", "--until", "02:14")
        self.assertIn("span from 2021-03-05 02:13:00 to 02:13:15 UTC", text)
        self.assertIn("No warning.", text)

    def test_a_span_outside_the_folder(self):
        self.write_segment(range(10))
        self.assert_refused(["kept", "--until", "2021-03-01"], "cover 2021-03-04 02:12:00")
        self.assert_refused(["kept", "--since", "2021-03-09"], "02:12:00 to 02:12:10")

    def test_a_late_segment_alone_has_its_own_times(self):
        first = 3 * DAY + 55
        path = self.write_segment(range(first, first + 10), True)
        self.assertEqual(self.covered(path, "--since", "02:13"), (first + 5, first + 10))
        self.assertEqual(self.covered(path, "--until", "2s"), (first, first + 2))


class Files(Spans):
    def test_compressed_input_equals_the_plain_file(self):
        for data in (dump(fixture("mode1")), dump(story(START, range(60, 75), INCIDENT))):
            for options in ([], ["-j"], ["--since", "1s"]):
                for pack in (gzip.compress, zstd):
                    self.assertEqual(self.report(pack(data), *options), self.report(data, *options))

    def test_a_page_never_replaces_a_recording(self):
        data = dump(fixture("mode0"))
        just_opened = self.write_segment(range(20, 21))
        just_opened.write_bytes(b"")
        paths = [self.write_segment(range(2), True), self.write_segment(range(2, 4)), just_opened]
        for name, pack in (("a", bytes), ("b", gzip.compress), ("c.html", zstd),
                           ("d.jsonl.xz", lzma.compress)):  # fmt: skip
            paths.append(self.folder / name)
            paths[-1].write_bytes(pack(data))
        for path in paths:
            before = path.read_bytes()
            self.assert_refused([data, "--html", path], "would overwrite", 2)
            self.assertEqual(path.read_bytes(), before)
        for _ in range(2):
            self.report(data, "--html", "run.jsonl.html")

    def test_a_comparison_tells_of_a_killed_run_with_losses(self):
        whole, lossy = story(START, range(3)), story(START, range(3))
        lossy[2]["lost"] = {"counts": 5}
        about_a, about_b = self.words(whole, lossy).split("B: run1.jsonl")
        self.assertNotIn("lost events", about_a)
        self.assertIn("cut short after 3.0 s", about_b)
        self.assertIn("lost events (counts), so its figures may be too low", about_b)

    def test_no_warning_is_not_said_without_the_losses_that_could_hide_one(self):
        for what in ("counts", "task_states", "children", "unread_tables"):
            lossy = story(START, range(3))
            lossy[2]["lost"] = {what: 5}
            self.assertIn(f"No warning. This trace lost events ({what}), so", self.words(lossy))

    def test_a_header_alone_knows_no_processes_and_no_losses(self):
        read = self.report_json(story(START, []))
        self.assertEqual((read["processes"], read["lost"]), (None, None))


if __name__ == "__main__":
    sys.exit(tap.main())
