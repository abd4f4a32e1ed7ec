// SPDX-License-Identifier: GPL-2.0-only
/*
 * Damage recordings at random, and show whatever the reader accepts in every view.
 * Meant for SANITIZE=1. FUZZ_SEED picks the run, and FUZZ_SECONDS makes it last that long.
 */
#include <glob.h>

#include "cmd/report/report.h"
#include "judge/judge.h"
#include "lib/child.h"
#include "lib/harness.h"
#include "lib/sample.h"
#include "model/finding.h"
#include "model/interval.h"
#include "model/layout.h"
#include "record/replay.h"
#include "render/report.h"
#include "util/file.h"

/* The harness leaves through _exit(), which skips the check for leaks. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#define CHECK_LEAKS() EXPECT_EQ(0, __lsan_do_recoverable_leak_check())
#else
#define CHECK_LEAKS()
#endif

#define CASES 1500
#define PICK(array) ((array)[below(ARRAY_SIZE(array))])

static size_t below(size_t limit)
{
	return limit ? (size_t)random() % limit : 0;
}

static json_t *odd_number(void)
{
	static const int64_t edges[] = { 0,
					 0,
					 1,
					 2,
					 255,
					 1000,
					 1023,
					 NO_NODE,
					 -1,
					 INT32_MAX,
					 MAX_FIGURE / MAX_NODES,
					 MAX_FIGURE,
					 MAX_FIGURE,
					 INT64_MAX };

	return json_integer(below(2) ? PICK(edges) : 1LL << below(61));
}

static json_t *odd_value(void)
{
	static const char *const values[] = {
		"null",
		"null",
		"true",
		"false",
		"[]",
		"{}",
		"[[]]",
		"[{}]",
		"0.5",
		"1e300",
		"\"\"",
		"\"%n%s\"",
		"\"\\u001b[2J\\u202e\\u4e2d\"",
		"\"<script>\"",
		"\"summary\"",
		"\"kswapd\"",
		"\"node_reclaim\"",
		"\"allowed\"",
		"\"barred_by_policy\"",
		"\"thread\"",
		"\"0-8191\"",
	};

	return json_loads(PICK(values), JSON_DECODE_ANY, NULL);
}

/* Most changes keep the type, so that many cases get past the reader and into the views. */
static json_t *replacement(const json_t *old)
{
	return json_is_integer(old) && below(8) ? odd_number() : odd_value();
}

static void damage_value(json_t *value)
{
	size_t at = below(json_array_size(value) + json_object_size(value));
	void *iterator = json_object_iter(value);
	json_t *child;

	for (size_t i = 0; iterator && i < at; i++)
		iterator = json_object_iter_next(value, iterator);
	child = iterator ? json_object_iter_value(iterator) : json_array_get(value, at);
	if (!child)
		return;
	if (json_array_size(child) + json_object_size(child) && below(12))
		damage_value(child);
	else if (iterator && below(10))
		json_object_iter_set_new(value, iterator, replacement(child));
	else if (iterator)
		json_object_del(value, strdupa(json_object_iter_key(iterator)));
	else if (below(2))
		json_array_append_new(value, json_deep_copy(child));
	else
		json_array_remove(value, at);
}

/* Single changes seldom make two figures huge together, which is what overflows a sum. */
static void inflate(json_t *value, const char *name)
{
	bool grows = strstr(name, "bytes") || !strcmp(name, "ns") || !strcmp(name, "count");
	const char *key;
	json_t *child;
	size_t i;

	json_array_foreach(value, i, child)
		inflate(child, "");
	json_object_foreach(value, key, child)
		if (strcmp(key, "nodes") != 0 && strcmp(key, "page_bytes") != 0)
			inflate(child, key);
	if (grows && json_is_integer(value) && below(2))
		json_integer_set(value, below(3) ? MAX_FIGURE : 0);
}

static char *damage_lines(const char *seed, size_t *size)
{
	bool cut = !below(3), inflated = !below(8);
	char *text;
	FILE *out = open_memstream(&text, size);

	for (const char *line = seed; *line;) {
		size_t length = strcspn(line, "\n");
		const char *next = line + length + !!line[length];
		json_t *value = NULL;

		if (cut && !*next)
			break;
		if (inflated || !*next || !below(4))
			value = json_loadb(line, length, 0, NULL);
		if (value && inflated)
			inflate(value, "");
		for (size_t changes = below(4); value && changes; changes--)
			damage_value(value);
		if (value)
			json_print_line(out, value);
		else
			fwrite(line, 1, next - line, out);
		line = next;
	}
	fclose(out);
	return text;
}

static void damage_bytes(char *text, size_t *size)
{
	static const char marks[] = "{}[]\",:\\\n\r-9e\xef\xff";

	for (size_t changes = 1 + below(3); changes && *size > 1; changes--) {
		size_t at = below(*size), from = below(*size);

		if (!below(4))
			*size = at ?: 1;
		else if (!below(3))
			memmove(text + at, text + from, below(*size - (at > from ? at : from)));
		else
			text[at] = PICK(marks);
	}
}

static int read_text_of(struct recording *recording, const char *text, size_t size)
{
	FILE *in = fmemopen((char *)text, size, "r");
	struct judge judge = { &recording->window };
	int err = replay_file(
		&(struct replay){ recording, .on_interval = judge_add, .context = &judge }, in,
		"case");

	if (!err && !recording->has_summary) {
		judge_finish(&judge, &recording->window);
		SWAP(recording->findings, judge.findings);
	}
	judge_free(&judge);
	fclose(in);
	return err;
}

/* Returns all that the views print of the first run, alone and against the second. */
static char *show(struct recording runs[2])
{
	struct document doc = { .is_verbose = below(2) };
	struct comparison comparison;
	size_t size;
	static char *text; /* or GCC 12 takes the stream's buffer for a dangling pointer */
	FILE *out = open_memstream(&text, &size);

	report_recording(&doc, runs);
	compare(&comparison, &runs[0], &runs[1]);
	comparison_report(&doc, &comparison);
	doc_print(&doc, out);
	if (json_print_line(out, replay_to_json(runs)) ||
	    json_print_line(out, comparison_to_json(&comparison)))
		die("a view made no JSON");
	comparison_free(&comparison);
	html_print(runs, 1 + (int)below(2), out);
	fclose(out);
	return text;
}

static char **load_seeds(size_t *count)
{
	char **seeds = NULL;
	glob_t found;

	if (glob("selftests/fixtures/*.jsonl", 0, NULL, &found))
		die("no fixtures: run this from the top of the tree");
	for (size_t i = 0; i < found.gl_pathc; i++)
		*APPEND(seeds, *count) = file_read("%s", found.gl_pathv[i]);
	globfree(&found);
	for (int by = BY_PROCESS; by <= BY_CGROUP; by++) {
		struct recording trace;
		size_t size;
		FILE *out = open_memstream(APPEND(seeds, *count), &size);

		sample_record((struct sample){ 1 + by, 1, by, by ? NULL : "evictions,allocations" },
			      &trace, out);
		fclose(out);
		recording_free(&trace);
	}
	return seeds;
}

static long from_environment(const char *name)
{
	return strtol(getenv(name) ?: "0", NULL, 10);
}

/* Returns whether the reader accepted the case. */
static bool try_case(const char *seed, struct recording runs[2])
{
	size_t size;
	char *text = damage_lines(seed, &size), *shown = NULL;
	int err;

	if (!below(4))
		damage_bytes(text, &size);
	err = read_text_of(runs, text, size);
	if (!err)
		shown = show(runs);
	else if (!*runs->problem)
		die("a refusal gave no reason");
	if (shown && (strchr(shown, '\033') || strstr(shown, "nan'") || strstr(shown, "inf'") ||
		      strstr(strstr(shown, "<!DOCTYPE html>\n"), "<script")))
		die("a view printed what it should not:\n%s", shown);
	recording_free(runs);
	free(text);
	free(shown);
	return !err;
}

TEST(damaged_recordings_are_refused_or_shown_safely)
{
	int64_t until = now_ns() + from_environment("FUZZ_SECONDS") * NS_PER_S;
	struct recording *runs = xcalloc(2, sizeof(*runs));
	size_t count = 0, accepted = 0, cases = 0;
	char **seeds = load_seeds(&count);

	srandom(from_environment("FUZZ_SEED"));
	ASSERT_EQ(0, read_text_of(&runs[1], seeds[0], strlen(seeds[0])));
	for (; cases < CASES || now_ns() < until; cases++)
		accepted += try_case(seeds[below(count)], runs);
	TH_LOG("%zu of %zu cases were accepted", accepted, cases);
	EXPECT_GT(accepted, cases / 10);
	EXPECT_LT(accepted, cases * 9 / 10);
	recording_free(&runs[1]);
	free(runs);
	while (count)
		free(seeds[--count]);
	free(seeds);
	CHECK_LEAKS();
}

TEST_HARNESS_MAIN
