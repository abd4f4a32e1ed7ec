// SPDX-License-Identifier: GPL-2.0-only
/* What -o and --record leave on disk, with made-up times, and how a folder is listed. */
#include <sys/resource.h>
#include <sys/stat.h>

#include "lib/harness.h"
#include "lib/scratch.h"
#include "record/folder.h"
#include "record/write.h"
#include "util/text.h"
#include "util/units.h"

#define MINUTE (60 * NS_PER_S)
#define DAY (MINUTE * 60 * 24)
#define MIDNIGHT (1798156800 * NS_PER_S) /* 2026-12-25 00:00 UTC */
#define AT(time) "numatrace-20261225T" time "00.000000000Z"

static const struct keep_limits usual = { 7 * DAY, GIB };

FIXTURE_IN_SCRATCH_FOLDER(sinks)

static int put(struct sink *sink, int64_t minute, const char *text)
{
	return sink->write(sink, &(struct sink_line){ text, "head\n", MIDNIGHT + minute * MINUTE });
}

/* A line for each minute after @from, which holds that minute's number. */
static struct sink *record_minutes(struct keep_limits keep, int from, int to)
{
	struct sink *sink = folder_sink_open("dir", keep);
	char text[16];

	put(sink, from, "");
	for (int minute = from + 1; minute <= to; minute++) {
		snprintf(text, sizeof(text), "%d\n", minute);
		if (put(sink, minute, text))
			die("minute %d was not stored", minute);
	}
	return sink;
}

static void limit_file_size(rlim_t bytes)
{
	signal(SIGXFSZ, SIG_IGN);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ bytes, RLIM_INFINITY });
}

/* The limit would also cut a log file that stderr goes to. */
static int put_on_full_disk(struct sink *sink, rlim_t room, int64_t minute, const char *text)
{
	int err;

	limit_file_size(room);
	err = put(sink, minute, text);
	limit_file_size(RLIM_INFINITY);
	return err;
}

TEST_F(sinks, a_file_changes_only_with_the_first_write)
{
	struct sink *old, *absent = file_sink_open("absent");

	must("echo a longer old text >old");
	old = file_sink_open("old");
	EXPECT_STREQ("a longer old text\n", must("cat old"));
	EXPECT_EQ(0, put(old, 0, "1\n"));
	EXPECT_EQ(NULL, file_sink_open("old"));
	EXPECT_EQ(0, old->close(old));
	EXPECT_EQ(0, absent->close(absent));
	EXPECT_STREQ("head\n1\n", must("cat *"));
	EXPECT_STREQ("old\n", must("ls"));
}

TEST_F(sinks, a_truncated_file_starts_again_with_the_header)
{
	struct sink *sink = file_sink_open("file");

	for (int size = 0; size < 7; size += 3) {
		put(sink, 0, "before\n");
		must("truncate -s %d file", size);
		put(sink, 0, "after\n");
		EXPECT_STREQ("head\nafter\n", must("cat file"));
	}
	sink->close(sink);
}

TEST_F(sinks, a_full_disk_ends_a_file_after_a_whole_line)
{
	struct sink *sink = file_sink_open("file");

	put(sink, 0, "1\n");
	EXPECT_EQ(-EFBIG, put_on_full_disk(sink, 10, 0, "too long\n"));
	EXPECT_EQ(-EFBIG, put(sink, 0, "3\n"));
	EXPECT_EQ(-EFBIG, sink->close(sink));
	EXPECT_STREQ("head\n1\n", must("cat file"));
}

TEST_F(sinks, segments_cover_a_quarter_of_an_hour_and_only_the_open_one_is_plain)
{
	struct sink *sink = record_minutes(usual, 0, 32);

	EXPECT_STREQ(AT("0000") ".jsonl.zst\n" AT("0015") ".jsonl.zst\n" AT("0030") ".jsonl\n",
		     must("ls dir"));
	EXPECT_STREQ("head\n31\n32\n", must("cat dir/*.jsonl"));
	EXPECT_EQ(NULL, folder_sink_open("dir", usual));
	EXPECT_EQ(0, sink->close(sink));
	EXPECT_STREQ(must("echo head; seq 15; echo head; seq 16 30; echo head; seq 31 32"),
		     must("zstd -dc dir/*.zst"));
	EXPECT_STREQ("", must("find dir -perm /077 -o -name '*.jsonl'"));
}

TEST_F(sinks, only_segments_are_deleted_for_their_age)
{
	struct sink *sink;

	must("mkdir dir && cd dir && touch notes numatrace-2020.jsonl " AT("0000") ".jsonl.gz");
	sink = record_minutes((struct keep_limits){ DAY / 3, GIB }, 0, 600);
	sink->close(sink);
	EXPECT_STREQ(must("seq 121 600"), must("zstd -dc dir/*.zst | grep -v head"));
	must("cd dir && rm notes numatrace-2020.jsonl " AT("0000") ".jsonl.gz");
}

static void record_run(struct keep_limits keep, int from, int to)
{
	struct sink *sink = record_minutes(keep, from, to);

	if (sink->close(sink))
		die("the folder was not closed");
}

#define KEPT_MINUTES "zstd -dc dir/*.zst | grep -v head"

TEST_F(sinks, a_folder_remembers_its_limits_until_others_are_given)
{
	record_run((struct keep_limits){ DAY / 3 }, 0, 480);
	record_run((struct keep_limits){}, 480, 510);
	EXPECT_STREQ(must("seq 31 510"), must(KEPT_MINUTES));
	record_run((struct keep_limits){ DAY / 2 }, 510, 540);
	record_run((struct keep_limits){ .bytes = 2 * GIB }, 540, 780);
	EXPECT_STREQ(must("seq 61 780"), must(KEPT_MINUTES));
	record_run((struct keep_limits){}, 780, 781);
	EXPECT_STREQ("{\"keep_ns\": 43200000000000, \"keep_bytes\": 2147483648}\n",
		     must("cat dir/" LIMITS_FILE));
}

/* The systemd unit records as a user of its own, and root may run once in its folder. */
TEST_F(sinks, limits_count_if_the_folder_s_owner_saved_them_but_not_a_stranger)
{
	if (geteuid())
		SKIP(return, "only root can give files away");
	record_run((struct keep_limits){ 30 * DAY }, 0, 1);
	must("chown -R 61000 dir");
	record_run((struct keep_limits){}, 1, 2);
	EXPECT_CONTAINS(must("cat dir/" LIMITS_FILE), FIGURE(30 * DAY));
	must("chown 61001 dir/" LIMITS_FILE);
	record_run((struct keep_limits){}, 2, 3);
	EXPECT_CONTAINS(must("cat dir/" LIMITS_FILE), FIGURE(7 * DAY));
}

TEST_F(sinks, a_folder_that_remembers_no_limits_keeps_what_it_holds)
{
	must("mkdir dir && echo damaged >dir/" LIMITS_FILE);
	for (int i = 1; i <= 1000; i++) {
		FILE *out = fopen(PHRASE("dir/%s", SEGMENT_NAME(MIDNIGHT - i * 15 * MINUTE,
								SEGMENT_COMPRESSED)),
				  "we");

		fclose(out);
	}
	must("touch -d 2030-01-01 dir/*");
	record_run((struct keep_limits){}, 0, 1);
	EXPECT_STREQ("1001\n", must("ls dir | wc -l"));
	EXPECT_CONTAINS(must("cat dir/" LIMITS_FILE), FIGURE(11 * DAY));
}

TEST_F(sinks, only_recorded_time_counts_as_age)
{
	const int month = 30 * 24 * 60;

	record_run((struct keep_limits){ DAY / 3 }, 0, 470);
	for (int run = 1; run <= 5; run++)
		record_run((struct keep_limits){}, run * month, run * month + 2);
	EXPECT_STREQ("480\n", must(KEPT_MINUTES " | wc -l"));
	record_run((struct keep_limits){}, 6 * month, 6 * month + 1);
	EXPECT_STREQ("16\n", must(KEPT_MINUTES " | head -n 1"));
}

TEST_F(sinks, a_run_whose_clock_is_behind_is_still_the_newest)
{
	record_run((struct keep_limits){ DAY / 3 }, 1000, 1480);
	record_run((struct keep_limits){}, 0, 60);
	EXPECT_STREQ(must("seq 60; seq 1061 1480"), must(KEPT_MINUTES));
}

TEST_F(sinks, a_step_of_the_clock_starts_a_segment_at_the_new_time)
{
	struct sink *sink = record_minutes(usual, 60, 62);

	sink->write(sink,
		    &(struct sink_line){ "on\n", "new\n", MIDNIGHT + 123 * MINUTE, 60 * MINUTE });
	sink->write(sink, &(struct sink_line){ "back\n", "newer\n", MIDNIGHT + 4 * MINUTE,
					       -60 * MINUTE });
	EXPECT_STREQ(AT("0003") ".jsonl\n" AT("0100") ".jsonl.zst\n" AT("0202") ".jsonl.zst\n",
		     must("ls dir"));
	EXPECT_STREQ("newer\nback\nhead\n61\n62\nnew\non\n", must("zstd -dcf dir/*"));
	sink->close(sink);
}

TEST_F(sinks, a_stale_plain_copy_does_not_replace_its_whole_twin)
{
	record_run(usual, 0, 10);
	must("zstd -dc dir/*.zst | head -n 3 >dir/" AT("0000") ".jsonl");
	record_run(usual, 10, 11);
	EXPECT_STREQ(must("seq 11"), must("zstd -dcf dir/* | grep -v head"));
}

TEST_F(sinks, a_folder_is_not_reached_through_a_link_that_anyone_could_plant)
{
	must("mkdir -m 1777 shared && mkdir elsewhere && ln -s ../elsewhere shared/dir");
	EXPECT_EQ(NULL, folder_sink_open("shared/dir", usual));
	EXPECT_EQ(NULL, folder_sink_open("shared/dir/below", usual));
	EXPECT_STREQ("", must("ls -A elsewhere"));
}

TEST_F(sinks, the_folder_never_outgrows_its_size)
{
	struct sink *sink = folder_sink_open("dir", (struct keep_limits){ DAY, MIB });
	int64_t bytes = 0;
	char text[8 * KIB] = "";

	for (int i = 0; i < 400; i++) {
		for (size_t at = 0; at < sizeof(text) - 1; at++)
			text[at] = (char)('0' + random() % 64);
		ASSERT_EQ(0, put(sink, 0, text));
		bytes = strtoll(must("du -cB1 dir/* | tail -n 1"), NULL, 10);
		ASSERT_LE(bytes, MIB);
	}
	EXPECT_GT(bytes, MIB * 8 / 10);
	sink->close(sink);
	EXPECT_CONTAINS(must("zstd -dc $(ls dir/* | tail -n 1)"), text);
}

TEST_F(sinks, what_a_killed_run_left_is_compressed_once_recording_begins)
{
	struct sink *sink;

	must("mkdir dir && cd dir && echo left >" AT("0000") ".jsonl");
	must("cd dir && echo half >" AT("0000") ".part && : >" AT("0001") ".jsonl");
	sink = folder_sink_open("dir", (struct keep_limits){ 1, 1 });
	sink->close(sink);
	EXPECT_STREQ("3\n", must("ls dir | wc -l"));
	sink = record_minutes(usual, 5, 6);
	EXPECT_STREQ(AT("0000") ".jsonl.zst\n" AT("0005") ".jsonl\n", must("ls dir"));
	EXPECT_STREQ("left\n", must("zstd -dc dir/*.zst"));
	sink->close(sink);
}

TEST_F(sinks, recording_resumes_after_a_full_disk_or_a_deleted_segment)
{
	struct sink *sink = record_minutes(usual, 0, 1);

	for (int minute = 2; minute <= 4; minute++)
		EXPECT_EQ(-EFBIG, put_on_full_disk(sink, 8, minute, "too long\n"));
	EXPECT_EQ(0, put(sink, 5, "5\n"));
	EXPECT_STREQ(AT("0000") ".jsonl.zst\n" AT("0004") ".jsonl\n", must("ls dir"));
	EXPECT_STREQ("head\n1\nhead\n5\n", must("zstd -dcf dir/*"));
	must("rm dir/*");
	EXPECT_EQ(0, put(sink, 6, "6\n"));
	EXPECT_STREQ("head\n6\n", must("cat dir/*"));
	sink->close(sink);
}

TEST_F(sinks, a_span_picks_the_segments_that_can_overlap_it)
{
	static const struct {
		int since, until, first, count;
	} spans[] = { { 16, 29, 15, 1 }, { 20, 31, 15, 2 }, { -9, 1, 0, 1 }, { 99, 999, 45, 1 } };
	struct sink *sink = record_minutes(usual, 0, 50);
	struct folder folder;

	must("cd dir && zstd -qk *.jsonl && touch notes");
	for (size_t i = 0; i < ARRAY_SIZE(spans); i++) {
		ASSERT_EQ(0, folder_list(&folder, "dir"));
		EXPECT_EQ(4, folder.count);
		folder_narrow(&folder, MIDNIGHT + spans[i].since * MINUTE,
			      MIDNIGHT + spans[i].until * MINUTE);
		ASSERT_EQ(spans[i].count, folder.count);
		EXPECT_EQ(MIDNIGHT + spans[i].first * MINUTE, folder.segments[0].start_unix_ns);
		folder_free(&folder);
	}
	EXPECT_EQ(-ENOENT, folder_list(&folder, "absent"));
	sink->close(sink);
}

TEST_F(sinks, a_segment_may_be_compressed_or_deleted_after_the_listing)
{
	struct sink *sink = record_minutes(usual, 0, 16);
	struct folder folder;
	char text[32] = "";
	FILE *in;

	ASSERT_EQ(0, folder_list(&folder, "dir"));
	must("rm dir/*.zst");
	sink->close(sink);
	EXPECT_EQ(-ENOENT, segment_open(&folder, &folder.segments[0], &in));
	ASSERT_EQ(0, segment_open(&folder, &folder.segments[1], &in));
	EXPECT_EQ(8, fread(text, 1, sizeof(text), in));
	EXPECT_STREQ("head\n16\n", text);
	fclose(in);
	folder_free(&folder);
}

TEST(names_that_only_resemble_a_segment_s_are_not_ours)
{
	static const char *const names[] = {
		"numatrace-20261225T000000.0Z.jsonl",
		"numatrace-20260231T000000.000000000Z.jsonl",
		"numatrace-99991225T000000.000000000Z.jsonl",
		"numatrace-20261225T000000.-00000001Z.jsonl",
		"numatrace-20261225T000000.",
		"numatrace-20261225T000000.000000000Z.jsonl.zst.saved",
	};
	enum segment_form form;
	int64_t start;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		EXPECT_FALSE(segment_name_parse(names[i], &start, &form));
	ASSERT_TRUE(segment_name_parse(AT("0210") ".jsonl.zst", &start, &form));
	EXPECT_EQ(MIDNIGHT + 130 * MINUTE, start);
}

TEST_HARNESS_MAIN
