/* SPDX-License-Identifier: GPL-2.0-only */
/* Clock times as people read and type them, in the local time zone. */
#pragma once

#include "util/base.h"

#define CLOCK_TEXT_SIZE 96

/* Each gives a string that lives until the end of the block. */
#define CLOCK(unix_ns) format_clock((char[CLOCK_TEXT_SIZE]){ 0 }, "%F %T %Z", unix_ns)
#define SHORT_CLOCK(unix_ns) format_clock((char[CLOCK_TEXT_SIZE]){ 0 }, "%b %e %T", unix_ns)
#define TIME_OF_DAY(unix_ns) format_clock((char[CLOCK_TEXT_SIZE]){ 0 }, "%T", unix_ns)
/* "2026-12-25 02:13:05 to 02:13:11 UTC". The times count from @origin, which may be UNKNOWN. */
#define CLOCK_SPAN(origin, start_ns, end_ns) \
	format_clock_span((char[CLOCK_TEXT_SIZE]){ 0 }, origin, start_ns, end_ns)

const char *format_clock(char *out, const char *format, int64_t unix_ns);
const char *format_clock_span(char *out, int64_t origin_unix_ns, int64_t start_ns, int64_t end_ns);

int64_t unix_now_ns(void);

/* A moment that the user typed. */
struct moment {
	enum { MOMENT_NONE, MOMENT_OFFSET, MOMENT_TIME_OF_DAY, MOMENT_DATE } kind;
	int64_t ns; /* the offset, the time since midnight, or the Unix time */
	bool has_zone; /* a date that named its time zone */
};

/* Takes "15s", "02:10", "02:10:30", "2026-12-25" or "2026-12-25 02:10". Else returns -EINVAL. */
int parse_moment(const char *text, struct moment *moment);

/* The first Unix time at or after @unix_ns at which the local clock shows this time of day. */
int64_t next_time_of_day(int64_t since_midnight_ns, int64_t unix_ns);

/* Whether the local clock shows this time once more, as it does when summer time ends. */
bool clock_shows_twice(int64_t unix_ns);
