// SPDX-License-Identifier: GPL-2.0-only
#include "util/clock.h"

#include <ctype.h>
#include <fnmatch.h>

#include "util/units.h"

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

const char *format_lapse(char *out, int64_t ns)
{
	static const char *const names[] = { "d", "h", "min", "s" };
	static const int64_t sizes[] = { DAY_NS, HOUR_NS, MINUTE_NS, NS_PER_S };
	int unit = ns >= DAY_NS - MINUTE_NS / 2 ? 0 : ns >= HOUR_NS - NS_PER_S / 2 ? 1 : 2;
	long long parts = (ns + sizes[unit + 1] / 2) / sizes[unit + 1];
	long long per_unit = sizes[unit] / sizes[unit + 1];

	if (ns < MINUTE_NS)
		return format_duration(out, ns);
	snprintf(out, CLOCK_TEXT_SIZE, parts % per_unit ? "%lld %s %lld %s" : "%lld %s",
		 parts / per_unit, names[unit], parts % per_unit, names[unit + 1]);
	return out;
}

int64_t unix_now_ns(void)
{
	return clock_ns(CLOCK_REALTIME);
}

int64_t unix_boot_ns(void)
{
	int64_t before, unix_ns;

	/* A pause between the two readings would look like a step of the clock. */
	do {
		before = now_ns();
		unix_ns = unix_now_ns();
	} while (now_ns() - before > 50 * NS_PER_MS);
	return unix_ns - before;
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

/* Times as people type them, or paste them from a log. */

/* Unix time in nanoseconds overflows in 2262. */
#define LAST_YEAR 2200
#define TM_YEAR(year) ((year)-1900)
#define DIGITS "0123456789"

/* Each take_*() moves @text past what it has understood, and otherwise changes nothing. */
static bool take(const char **text, const char *format, struct tm *time)
{
	struct tm read = *time;
	const char *rest = strptime(*text, format, &read);

	if (!rest)
		return false;
	*text = rest;
	*time = read;
	return true;
}

static bool take_word(const char **text, const char *word)
{
	const char *start = *text + strspn(*text, " ");
	size_t length = strlen(word);

	if (!length || strncasecmp(start, word, length) != 0 ||
	    isalpha((unsigned char)start[length]))
		return false;
	*text = start + length;
	return true;
}

static int64_t take_fraction(const char **text)
{
	int64_t ns = 0, worth = NS_PER_S;

	if ((**text != '.' && **text != ',') || !isdigit((unsigned char)(*text)[1]))
		return 0;
	for (++*text; isdigit((unsigned char)**text); ++*text)
		ns += (**text - '0') * (worth /= 10);
	return ns;
}

static bool take_time_of_day(const char **text, struct moment *moment)
{
	struct tm *time = &moment->shown;

	if (take(text, " %H:%M:%S", time))
		moment->ns = take_fraction(text);
	else if (!take(text, " %H:%M", time))
		return false;
	if (time->tm_hour < 1 || time->tm_hour > 12)
		return true;
	if (take_word(text, "AM"))
		time->tm_hour %= 12;
	else if (take_word(text, "PM"))
		time->tm_hour = time->tm_hour % 12 + 12;
	return true;
}

/* The local zone has one name and offset for summer, and one for winter. */
static bool take_local_zone(const char **text, struct tm *time)
{
	for (int months = 0; months < 12; months += 4) {
		struct tm local = *time;

		local.tm_mon += months;
		local.tm_isdst = -1;
		if (mktime(&local) != -1 && take_word(text, local.tm_zone)) {
			time->tm_gmtoff = local.tm_gmtoff;
			return true;
		}
	}
	return false;
}

static void take_zone(const char **text, struct moment *moment)
{
	struct tm zone = moment->shown;

	zone.tm_gmtoff = 0;
	moment->has_zone = take_word(text, "UTC") || take_word(text, "GMT") ||
			   take_word(text, "Z") || take(text, " %z", &zone) ||
			   take_local_zone(text, &zone);
	moment->is_exact = moment->has_zone;
	moment->east_s = zone.tm_gmtoff;
}

/* Like mktime(), this turns a day that does not exist into one of the next month. */
static int64_t unix_ns_of(const struct moment *moment, struct tm *time)
{
	time->tm_isdst = -1;
	return (moment->has_zone ? timegm(time) - moment->east_s : mktime(time)) * NS_PER_S +
	       moment->ns;
}

static struct tm shown_at(const struct moment *moment, int64_t unix_ns)
{
	time_t seconds = unix_ns / NS_PER_S + moment->east_s;
	struct tm time;

	tzset();
	return *(moment->has_zone ? gmtime_r : localtime_r)(&seconds, &time);
}

/* Takes any day, and sets the kind. Returns the days ago for a word, or else UNKNOWN. */
static int take_day(const char **text, struct moment *moment)
{
	struct tm *time = &moment->shown;

	moment->kind = MOMENT_DATE;
	if (take_word(text, "today"))
		return 0;
	if (take_word(text, "yesterday"))
		return 1;
	if (take(text, "%Y-%m-%d", time))
		*text +=
			toupper((unsigned char)**text) == 'T' && isdigit((unsigned char)(*text)[1]);
	else if (take(text, " %b %d", time) || take(text, " %d %b", time))
		moment->kind = MOMENT_DAY_OF_YEAR;
	else if (!take(text, "%Y/%m/%d", time))
		moment->kind = MOMENT_TIME_OF_DAY;
	return UNKNOWN;
}

static void take_year(const char **text, struct moment *moment)
{
	if (moment->kind == MOMENT_DAY_OF_YEAR && **text == ' ' && strspn(*text + 1, DIGITS) == 4 &&
	    take(text, " %Y", &moment->shown))
		moment->kind = MOMENT_DATE;
}

/* "02:10-02:20" names no zone. A stamp that ends in one like that has seconds or a T. */
static bool is_range(const char *text)
{
	return !fnmatch("*:?[0-9]-*:*", text, 0) && fnmatch("*[Tt:]??:?[0-9]-*", text, 0);
}

/* [WEEKDAY] [DAY] [YEAR] [TIME] [ZONE] [YEAR] */
static int parse_stamp(const char *text, struct moment *moment)
{
	struct tm *time = &moment->shown, named = { .tm_wday = UNKNOWN };
	int days_ago, day;

	*time = shown_at(moment, unix_now_ns());
	time->tm_hour = time->tm_min = time->tm_sec = 0;
	if (take(&text, "%a", &named))
		text += *text == ',';
	days_ago = take_day(&text, moment);
	take_year(&text, moment);
	if (!take_time_of_day(&text, moment) && moment->kind == MOMENT_TIME_OF_DAY)
		return -EINVAL;
	take_zone(&text, moment);
	take_year(&text, moment);
	if (text[strspn(text, " ")] || time->tm_year < TM_YEAR(1970) ||
	    time->tm_year > TM_YEAR(LAST_YEAR))
		return -EINVAL;
	if (days_ago != UNKNOWN) {
		struct tm today = shown_at(moment, unix_now_ns());

		/* A local day can have 23 or 25 hours, so count days on the calendar. */
		today.tm_mday -= days_ago;
		timegm(&today);
		time->tm_year = today.tm_year;
		time->tm_mon = today.tm_mon;
		time->tm_mday = today.tm_mday;
	}
	day = time->tm_mday;
	if (moment->kind == MOMENT_DATE) {
		moment->ns = unix_ns_of(moment, time);
	} else {
		/* In a leap year, every day exists that any year has. */
		time->tm_year = TM_YEAR(2000);
		timegm(time);
	}
	if (named.tm_wday != UNKNOWN &&
	    (moment->kind != MOMENT_DATE || named.tm_wday != time->tm_wday))
		return -EINVAL;
	return time->tm_mday == day ? 0 : -EINVAL;
}

/* A duration whose units may be spelled out and set apart, as in "1 hour 30 minutes". */
static int parse_lapse(const char *text, size_t length, int64_t *ns)
{
	static const char *const units[][2] = {
		{ "seconds", "s" },   { "second", "s" },   { "secs", "s" },   { "sec", "s" },
		{ "minutes", "min" }, { "minute", "min" }, { "mins", "min" }, { "hours", "h" },
		{ "hour", "h" },      { "hrs", "h" },	   { "hr", "h" },     { "days", "d" },
		{ "day", "d" },	      { "weeks", "w" },	   { "week", "w" },
	};
	char compact[CLOCK_TEXT_SIZE] = "", *end = compact;

	if (length >= sizeof(compact))
		return -EINVAL;
	for (const char *rest = strndupa(text, length); *rest;) {
		const char *before = rest;

		for (size_t i = 0; rest == before && i < ARRAY_SIZE(units); i++)
			if (take_word(&rest, units[i][0]))
				end = stpcpy(end, units[i][1]);
		if (rest != before)
			continue;
		/* "1 30" is not 130. */
		if (*rest != ' ' || (end > compact && isdigit((unsigned char)end[-1]) &&
				     isdigit((unsigned char)rest[1])))
			*end++ = *rest;
		rest++;
	}
	/* To journalctl, 1M is a month. */
	if (!strcmp(compact + strspn(compact, DIGITS "."), "M"))
		return -EINVAL;
	return parse_duration(compact, ns);
}

static int parse_past(const char *text, size_t length, struct moment *moment)
{
	int64_t ago_ns;

	/* Without a unit, "-10" could be seconds, minutes or lines. */
	if (strspn(text, DIGITS ". ") >= length || parse_lapse(text, length, &ago_ns))
		return -EINVAL;
	*moment = (struct moment){ MOMENT_DATE, unix_now_ns() - ago_ns, .is_exact = true };
	return 0;
}

static int parse_epoch(const char *text, struct moment *moment)
{
	const char *rest = text + strspn(text, DIGITS);
	int64_t seconds, most = (LAST_YEAR - 1970) * 365 * (DAY_NS / NS_PER_S);

	if (parse_integer(strndupa(text, rest - text), 0, most, &seconds))
		return -EINVAL;
	*moment = (struct moment){ MOMENT_DATE, seconds * NS_PER_S + take_fraction(&rest),
				   .is_exact = true };
	return *rest ? -EINVAL : 0;
}

int parse_moment(const char *text, struct moment *moment)
{
	size_t length = strlen(text), ago = strlen(" ago");

	*moment = (struct moment){ MOMENT_OFFSET };
	if (!strcasecmp(text, "now"))
		return parse_past("0s", strlen("0s"), moment);
	if (*text == '@')
		return parse_epoch(text + 1, moment);
	if (*text == '+')
		return parse_lapse(text + 1, length - 1, &moment->ns);
	if (*text == '-')
		return parse_past(text + 1, length - 1, moment);
	if (length > ago && !strcasecmp(text + length - ago, " ago"))
		return parse_past(text, length - ago, moment);
	if (parse_lapse(text, length, &moment->ns))
		return is_range(text) ? -EINVAL : parse_stamp(text, moment);
	moment->unsigned_text = text;
	/* 0210 and 02.10 are times of day that lack their colon, and not so many seconds. */
	return *text == '0' && strspn(text, DIGITS) > 1 && strspn(text, DIGITS ".") == length ?
		       -EINVAL :
		       0;
}

int64_t moment_next(const struct moment *moment, int64_t unix_ns)
{
	struct tm from = shown_at(moment, unix_ns);

	for (int later = 0;; later++) {
		bool is_daily = moment->kind == MOMENT_TIME_OF_DAY;
		struct tm time = moment->shown;
		int64_t found;

		time.tm_year = from.tm_year + (is_daily ? 0 : later);
		if (time.tm_year > TM_YEAR(LAST_YEAR))
			return unix_ns;
		if (is_daily) {
			time.tm_mon = from.tm_mon;
			time.tm_mday = from.tm_mday + later;
		}
		found = unix_ns_of(moment, &time);
		if (found >= unix_ns && (is_daily || time.tm_mday == moment->shown.tm_mday))
			return found;
	}
}
