// SPDX-License-Identifier: GPL-2.0-only
#include "util/clock.h"

#include <ctype.h>
#include <time.h>

#include "util/units.h"

/* Unix time in nanoseconds overflows in 2262. */
#define LAST_YEAR 2200

const char *format_clock(char *out, const char *format, int64_t unix_ns)
{
	time_t seconds = unix_ns / NS_PER_S;
	struct tm local;

	tzset();
	if (!localtime_r(&seconds, &local) || !strftime(out, CLOCK_TEXT_SIZE, format, &local))
		return "unknown";
	return out;
}

const char *format_clock_span(char *out, int64_t origin_unix_ns, int64_t start_ns, int64_t end_ns)
{
	char first[CLOCK_TEXT_SIZE], last[CLOCK_TEXT_SIZE];
	const char *from, *to;

	if (origin_unix_ns < 0) {
		snprintf(out, CLOCK_TEXT_SIZE, "%s to %s into the trace", DURATION(start_ns),
			 DURATION(end_ns));
		return out;
	}
	from = format_clock(first, "%F %T", origin_unix_ns + start_ns);
	to = format_clock(last, "%F %T %Z", origin_unix_ns + end_ns);
	/* The date is not repeated if it is the same. */
	if (!strncmp(from, to, strlen("2026-12-25 ")))
		to += strlen("2026-12-25 ");
	snprintf(out, CLOCK_TEXT_SIZE, "%.40s to %.40s", from, to);
	return out;
}

int64_t unix_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* Returns the rest of @text, or NULL if it does not start with a time of day. */
static const char *take_time_of_day(const char *text, struct tm *time)
{
	return strptime(text, "%H:%M:%S", time) ?: strptime(text, "%H:%M", time);
}

/* Read @time as a time in the local zone's summer or winter, whichever has the name @zone. */
static bool take_local_zone(struct tm *time, const char *zone)
{
	for (int is_summer = false; is_summer <= true; is_summer++) {
		struct tm local = *time;

		local.tm_isdst = is_summer;
		if (mktime(&local) != -1 && local.tm_isdst == is_summer &&
		    !strcasecmp(local.tm_zone, zone)) {
			time->tm_gmtoff = local.tm_gmtoff;
			return true;
		}
	}
	return false;
}

static int parse_date(const char *text, struct moment *moment)
{
	struct tm time = {};
	const char *rest = strptime(text, "%Y-%m-%d", &time), *zone = NULL;
	int day = time.tm_mday;
	long east_s;
	time_t seconds;

	if (rest && (*rest == ' ' || toupper((unsigned char)*rest) == 'T'))
		rest = take_time_of_day(rest + 1, &time);
	if (rest && *rest) {
		zone = rest + strspn(rest, " ");
		rest = !strcasecmp(zone, "UTC") || !strcasecmp(zone, "Z") ||
				       take_local_zone(&time, zone) ?
			       "" :
			       strptime(zone, "%z", &time);
	}
	if (!rest || *rest || time.tm_year < 70 || time.tm_year > LAST_YEAR - 1900)
		return -EINVAL;
	east_s = time.tm_gmtoff;
	time.tm_isdst = -1;
	seconds = zone ? timegm(&time) - east_s : mktime(&time);
	*moment = (struct moment){ MOMENT_DATE, seconds * NS_PER_S, .has_zone = zone };
	/* Both functions turn a day that does not exist into one of the next month. */
	return time.tm_mday == day ? 0 : -EINVAL;
}

int parse_moment(const char *text, struct moment *moment)
{
	struct tm time = {};
	const char *rest = take_time_of_day(text, &time);

	if (rest && !*rest) {
		*moment = (struct moment){ MOMENT_TIME_OF_DAY,
					   (time.tm_hour * 3600 + time.tm_min * 60 + time.tm_sec) *
						   NS_PER_S };
		return 0;
	}
	moment->kind = MOMENT_OFFSET;
	return parse_duration(text, &moment->ns) ? parse_date(text, moment) : 0;
}

int64_t next_time_of_day(int64_t since_midnight_ns, int64_t unix_ns)
{
	time_t seconds = unix_ns / NS_PER_S;
	int64_t found = INT64_MIN;

	tzset();
	for (int days = 0; found < unix_ns; days++) {
		struct tm time;

		localtime_r(&seconds, &time);
		time.tm_mday += days;
		time.tm_hour = (int)(since_midnight_ns / NS_PER_S / 3600);
		time.tm_min = (int)(since_midnight_ns / NS_PER_S / 60 % 60);
		time.tm_sec = (int)(since_midnight_ns / NS_PER_S % 60);
		time.tm_isdst = -1;
		found = mktime(&time) * NS_PER_S;
	}
	return found;
}

bool clock_shows_twice(int64_t unix_ns)
{
	time_t seconds = unix_ns / NS_PER_S, before = seconds - 86400, after = seconds + 86400;
	struct tm earlier, now, later, twin;
	time_t other;
	long set_back_s;

	tzset();
	localtime_r(&before, &earlier);
	localtime_r(&seconds, &now);
	localtime_r(&after, &later);
	set_back_s = earlier.tm_gmtoff - later.tm_gmtoff;
	if (set_back_s <= 0)
		return false;
	/* The twin of a repeated time lies on the other side of the change. */
	other = now.tm_gmtoff == earlier.tm_gmtoff ? seconds + set_back_s : seconds - set_back_s;
	localtime_r(&other, &twin);
	return twin.tm_gmtoff != now.tm_gmtoff;
}
