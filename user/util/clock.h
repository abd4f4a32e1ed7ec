/* SPDX-License-Identifier: GPL-2.0-only */
/* Clock times as people read them, in the local time zone. */
#pragma once

#include "util/base.h"

#define CLOCK_TEXT_SIZE 96
#define MINUTE_NS (60 * NS_PER_S)
#define HOUR_NS (60 * MINUTE_NS)
#define DAY_NS (24 * HOUR_NS)

/* Each gives a string that lives until the end of the block. */
#define CLOCK(unix_ns) format_clock((char[CLOCK_TEXT_SIZE]){ 0 }, "%F %T %Z", unix_ns)
#define SHORT_CLOCK(unix_ns) format_clock((char[CLOCK_TEXT_SIZE]){ 0 }, "%b %e %T", unix_ns)
#define TIME_OF_DAY(unix_ns) format_clock((char[CLOCK_TEXT_SIZE]){ 0 }, "%T", unix_ns)
/* "2026-12-25 02:13:05 to 02:13:11 UTC". The times count from @origin, which may be UNKNOWN. */
#define CLOCK_SPAN(origin, start_ns, end_ns) \
	format_clock_span((char[CLOCK_TEXT_SIZE]){ 0 }, origin, start_ns, end_ns)

const char *format_clock(char *out, const char *format, int64_t unix_ns);
const char *format_clock_span(char *out, int64_t origin_unix_ns, int64_t start_ns, int64_t end_ns);

/* A length of time that may be days: "15 s", "1 h 30 min", "7 d". */
#define LAPSE(ns) format_lapse((char[CLOCK_TEXT_SIZE]){ 0 }, ns)
const char *format_lapse(char *out, int64_t ns);

int64_t unix_now_ns(void);
/* The Unix time at which now_ns() was 0. Setting the clock or suspending the machine moves it. */
int64_t unix_boot_ns(void);

/* Whether the local clock shows this time once more, as it does when summer time ends. */
bool clock_shows_twice(int64_t unix_ns);

/* Times as people type them, or paste them from a log. See the man page. */

struct moment {
	enum {
		MOMENT_NONE,
		MOMENT_OFFSET, /* from the start of a recording */
		MOMENT_TIME_OF_DAY,
		MOMENT_DAY_OF_YEAR, /* as syslog writes it, without the year */
		MOMENT_DATE,
	} kind;
	/* The offset or the Unix time. The two kinds that recur have only a second's fraction. */
	int64_t ns;
	bool is_exact; /* it does not depend on the local time zone */
	bool has_zone; /* it named one, which is east_s ahead of UTC */
	long east_s;
	struct tm shown; /* what the clock showed */
	const char *unsigned_text; /* of an offset that had no "+", and so might mean "ago" */
};

/* @text must outlive the moment. Returns -EINVAL if it is no time. */
int parse_moment(const char *text, struct moment *moment);

/* The first Unix time at or after @unix_ns that a moment of a recurring kind can mean. */
int64_t moment_next(const struct moment *moment, int64_t unix_ns);
