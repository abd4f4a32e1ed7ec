// SPDX-License-Identifier: GPL-2.0-only
#include "record/span.h"

#include "record/segment_name.h"

#include <sys/param.h>

#define HOUR_NS (3600 * NS_PER_S)
#define DAY_NS (24 * HOUR_NS)
/* An end that is up to this much earlier in the day than the start is a slip, and not tomorrow. */
#define SLIP_NS (6 * HOUR_NS)

static bool is_clock_time(struct moment moment)
{
	return moment.kind > MOMENT_OFFSET;
}

bool span_needs_clock(const struct replay *replay)
{
	return is_clock_time(replay->since) || is_clock_time(replay->until);
}

/* An offset counts from @start_ns, and a time of day is the first from @earliest_unix_ns on. */
static int64_t resolve(const struct replay *replay, struct moment moment, int64_t start_ns,
		       int64_t earliest_unix_ns)
{
	if (moment.kind == MOMENT_OFFSET)
		return start_ns + MIN(moment.ns, INT64_MAX - start_ns);
	if (moment.kind == MOMENT_TIME_OF_DAY)
		moment.ns = next_time_of_day(moment.ns, earliest_unix_ns);
	return moment.ns - replay->origin_unix_ns;
}

/* From when to look for the end's time of day, given the start of the span. */
static int64_t earliest_end(int64_t since_unix_ns)
{
	int64_t midnight = next_time_of_day(0, since_unix_ns - DAY_NS + 1);

	return MIN(MAX(since_unix_ns - SLIP_NS, midnight), since_unix_ns);
}

static void resolve_span(struct replay *replay, int64_t start_ns, int64_t since_from_unix_ns,
			 int64_t until_from_unix_ns)
{
	replay->since_ns = INT64_MIN;
	replay->until_ns = INT64_MAX;
	if (replay->since.kind)
		replay->since_ns = resolve(replay, replay->since, start_ns, since_from_unix_ns);
	if (is_clock_time(replay->since))
		until_from_unix_ns = earliest_end(replay->origin_unix_ns + replay->since_ns);
	if (replay->until.kind)
		replay->until_ns = resolve(replay, replay->until, start_ns, until_from_unix_ns);
}

void span_resolve_in_file(struct replay *replay, int64_t start_ns)
{
	/* "--since 02:10" is also natural for a trace that began at 02:11. */
	int64_t earliest = MAX(replay->origin_unix_ns + start_ns - HOUR_NS, 0);

	resolve_span(replay, start_ns, earliest, earliest);
}

void span_resolve_in_folder(struct replay *replay, int64_t last_segment_unix_ns)
{
	int64_t end = MIN(last_segment_unix_ns + LONGEST_SEGMENT_NS,
			  MAX(unix_now_ns(), last_segment_unix_ns));

	/* A time of day is its latest occurrence, though an end may lie a little ahead. */
	resolve_span(replay, 0, end - DAY_NS + 1, end - DAY_NS + HOUR_NS);
}

bool span_is_backwards(const struct replay *replay)
{
	return replay->since_ns >= replay->until_ns;
}

static bool is_in_repeated_hour(const struct replay *replay, struct moment moment, int64_t time_ns)
{
	return is_clock_time(moment) && !moment.has_zone &&
	       clock_shows_twice(replay->origin_unix_ns + time_ns);
}

static char *ask_for_zone(const struct replay *replay, int64_t time_ns)
{
	return xasprintf("cannot be cut at a time that the clocks showed twice: "
			 "give the date and the zone, as in '%s'",
			 CLOCK(replay->origin_unix_ns + time_ns));
}

char *span_problem(const struct replay *replay)
{
	const char *covered = CLOCK_SPAN(replay->origin_unix_ns, replay->first_ns, replay->last_ns);
	struct moment first = replay->since.kind ? replay->since : replay->until;
	int64_t first_ns = replay->since.kind ? replay->since_ns : replay->until_ns;

	if (is_in_repeated_hour(replay, replay->since, replay->since_ns))
		return ask_for_zone(replay, replay->since_ns);
	if (is_in_repeated_hour(replay, replay->until, replay->until_ns))
		return ask_for_zone(replay, replay->until_ns);
	if (!replay->is_folder && first.kind == MOMENT_TIME_OF_DAY &&
	    replay->last_ns >= first_ns + DAY_NS)
		return xasprintf("covers %s, so that time of day is ambiguous: give the date too",
				 covered);
	if (replay->recording->timeline.count)
		return NULL;
	if (!replay->nr_intervals)
		return xstrdup("has nothing in that span: it holds no interval");
	return xasprintf("has nothing in that span: %s %s",
			 replay->is_folder ? "the nearest segments cover" : "it covers", covered);
}
