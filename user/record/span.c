// SPDX-License-Identifier: GPL-2.0-only
/* From the times that the user typed to a span of a recording. */

#include "record/replay.h"

#define UNIX_TIME_DIGITS 10
#define YEAR_NS (365 * DAY_NS)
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

/* From when on to look for a moment that recurs. */
struct earliest {
	int64_t time_of_day_unix_ns, day_of_year_unix_ns;
};

/* An offset counts from @start_ns. */
static int64_t resolve(const struct replay *replay, struct moment moment, int64_t start_ns,
		       struct earliest earliest)
{
	if (moment.kind == MOMENT_OFFSET)
		return start_ns + MIN(moment.ns, INT64_MAX - start_ns);
	if (moment.kind == MOMENT_TIME_OF_DAY)
		moment.ns = moment_next(&moment, earliest.time_of_day_unix_ns);
	if (moment.kind == MOMENT_DAY_OF_YEAR)
		moment.ns = moment_next(&moment, earliest.day_of_year_unix_ns);
	return MAX(moment.ns, -DAY_NS) - replay->origin_unix_ns;
}

/* From when to look for the end, given the start of the span. */
static struct earliest earliest_end(struct moment until, int64_t since_unix_ns)
{
	struct moment midnight = { MOMENT_TIME_OF_DAY, .has_zone = until.has_zone, until.east_s };
	int64_t day_ns = moment_next(&midnight, since_unix_ns - DAY_NS + 1);

	return (struct earliest){ MIN(MAX(since_unix_ns - SLIP_NS, day_ns), since_unix_ns),
				  since_unix_ns - YEAR_NS / 2 };
}

/* Whoever names the zone at one end means it at the other too, if that has no date of its own. */
static void lend_zone(const struct moment *from, struct moment *to)
{
	if (!from->has_zone || to->has_zone || !is_clock_time(*to) || to->kind == MOMENT_DATE)
		return;
	to->is_exact = to->has_zone = true;
	to->east_s = from->east_s;
}

static void resolve_span(struct replay *replay, int64_t start_ns, struct earliest since,
			 struct earliest until)
{
	lend_zone(&replay->since, &replay->until);
	lend_zone(&replay->until, &replay->since);
	replay->since_ns = INT64_MIN;
	replay->until_ns = INT64_MAX;
	if (replay->since.kind)
		replay->since_ns = resolve(replay, replay->since, start_ns, since);
	if (is_clock_time(replay->since))
		until = earliest_end(replay->until, replay->origin_unix_ns + replay->since_ns);
	if (replay->until.kind)
		replay->until_ns = resolve(replay, replay->until, start_ns, until);
}

void span_resolve_in_file(struct replay *replay, int64_t start_ns)
{
	int64_t start = replay->origin_unix_ns + start_ns;
	/* "--since 02:10" is also natural for a trace that began at 02:11. */
	struct earliest earliest = { MAX(start - HOUR_NS, 0), MAX(start - YEAR_NS / 2, 0) };

	resolve_span(replay, start_ns, earliest, earliest);
}

void span_resolve_in_folder(struct replay *replay, const struct folder *folder)
{
	int64_t now = unix_now_ns(), last = folder->segments[folder->count - 1].start_unix_ns, end;

	/* A run whose clock was far ahead is not the one that "02:10" means. */
	array_for_each(segment, folder->segments, folder->count)
		if (segment->start_unix_ns <= now + DAY_NS)
			last = segment->start_unix_ns;
	end = MIN(last + LONGEST_SEGMENT_NS, MAX(now, last));
	if (replay->until.kind == MOMENT_DATE)
		end = MIN(end, replay->until.ns);
	/* What recurs means its latest occurrence, though an end may lie a little ahead. */
	resolve_span(replay, 0, (struct earliest){ end - DAY_NS + 1, end - YEAR_NS + DAY_NS },
		     (struct earliest){ end - DAY_NS + HOUR_NS, end - YEAR_NS + 2 * DAY_NS });
}

char *span_refusal_in_folder(const struct replay *replay)
{
	const char *text = replay->since.unsigned_text ?: replay->until.unsigned_text;
	const char *unit = text && !text[strspn(text, "0123456789.")] ? "s" : "";

	if (!text)
		return NULL;
	/* Either sign before a Unix time would give nothing, or the whole folder. */
	if (*unit && strspn(text, "0123456789") == UNIX_TIME_DIGITS)
		return xasprintf("is a folder, where '%s' is ambiguous: write '@%s' for Unix time",
				 text, text);
	return xasprintf("is a folder, where '%s' is ambiguous: write '-%s%s' for that long ago, "
			 "'+%s%s' to count from its start, or a time such as 02:10",
			 text, text, unit, text, unit);
}

/* Offsets take no notice of it when the clock is set. */
static int64_t as_typed(const struct replay *replay, struct moment moment, int64_t time_ns)
{
	return is_clock_time(moment) ? time_ns + replay->stepped_ns : time_ns;
}

bool span_covers(const struct replay *replay, int64_t time_ns)
{
	return as_typed(replay, replay->since, time_ns) >= replay->since_ns &&
	       as_typed(replay, replay->until, time_ns) <= replay->until_ns;
}

int64_t span_end_ns(const struct replay *replay)
{
	return replay->until_ns - as_typed(replay, replay->until, 0);
}

bool span_is_backwards(const struct replay *replay)
{
	return replay->since_ns >= replay->until_ns;
}

static bool is_in_repeated_hour(const struct replay *replay, struct moment moment, int64_t time_ns)
{
	return is_clock_time(moment) && !moment.is_exact &&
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
