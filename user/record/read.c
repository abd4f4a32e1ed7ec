// SPDX-License-Identifier: GPL-2.0-only
#include "record/read.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "model/series.h"
#include "record/read_parts.h"
#include "record/write.h"
#include "util/text.h"

#define HOW_TO_RECORD "make one with numatrace -o FILE"

static bool has_type(const json_t *line, const char *type)
{
	return !strcmp(json_string_value(json_object_get(line, "type")) ?: "", type);
}

static void read_interval(struct reader *reader, struct recording *recording, const json_t *line)
{
	struct profile *profile = &recording->profile;
	struct interval interval = {};

	interval.time_ns = read_number(reader, line, "time_ns", MAX_FIGURE);
	interval.duration_ns = read_number(reader, line, "duration_ns", MAX_FIGURE);
	if (interval.time_ns < profile->duration_ns ||
	    (interval.time_ns == profile->duration_ns && interval.duration_ns))
		reader_refuse(reader, "this interval is repeated or out of order");
	read_samples(reader, line, &interval.nodes, &interval.nr_nodes);
	read_scope(reader, profile, read_object(reader, line, "totals", SIZE_MAX),
		   &interval.totals);
	read_series(reader, profile, line, SERIES_KSWAPD, &interval.machine);
	if (!*reader->problem) {
		profile_add_interval(profile, &interval);
		timeline_add(&recording->timeline, &profile->host, &interval);
		check_scope_size(reader, &profile->totals);
	}
	interval_free(&interval);
}

static void read_stall(struct reader *reader, struct timeline *timeline, const json_t *line)
{
	char *comm = read_optional_text(reader, line, "comm");
	struct kept_stall stall = {};

	stall.time_ns = read_number(reader, line, "time_ns", MAX_FIGURE);
	stall.ns = read_number(reader, line, "ns", MAX_FIGURE);
	stall.kind = read_name(reader, line, "kind", reclaimer_names);
	stall.pid = (int)read_number(reader, line, "pid", INT_MAX);
	text_escape(stall.comm, sizeof(stall.comm), comm ?: "unknown");
	timeline_add_stall(timeline, &stall);
	free(comm);
}

/* A type of line that only a later version writes is passed over. */
static void read_later_line(struct reader *reader, struct recording *recording, const json_t *line)
{
	if (has_type(line, "header"))
		reader_refuse(reader, "a second recording starts here");
	else if (!json_is_string(json_object_get(line, "type")))
		reader_refuse(reader, "\"type\" is missing");
	else if (!recording->cut_short)
		reader_refuse(reader, "nothing should follow the summary");
	else if (has_type(line, "interval"))
		read_interval(reader, recording, line);
	else if (has_type(line, "stall"))
		read_stall(reader, &recording->timeline, line);
	else if (has_type(line, "setting"))
		read_change(reader, &recording->profile, line);
	else if (has_type(line, "oom_kill"))
		read_oom_kill(reader, &recording->profile, line);
	else if (has_type(line, "summary"))
		read_summary(reader, &recording->profile, line);
	recording->cut_short &= !has_type(line, "summary");
}

/* Why @line does not start a recording that this version reads, on the heap; or NULL. */
static char *judge_first_line(struct reader *reader, const json_t *line)
{
	int64_t format;

	if (reader->torn)
		return xstrdup("ends within its first line, so it holds nothing: " HOW_TO_RECORD);
	if (!line && !*reader->problem)
		return xstrdup("is empty: " HOW_TO_RECORD);
	if (!line)
		return xasprintf("is no recording (%s): " HOW_TO_RECORD, reader->problem);
	if (has_type(line, "summary") || has_type(line, "interval") || has_type(line, "stall"))
		return xstrdup("has no header, as the output of -j has none: " HOW_TO_RECORD);
	if (!has_type(line, "header"))
		return xstrdup("is JSON, but no recording: " HOW_TO_RECORD);
	format = read_number(reader, line, "format", INT64_MAX);
	if (!format)
		reader_refuse(reader, "\"format\" should be at least 1");
	if (format > RECORDING_FORMAT)
		return xasprintf("has format %" PRId64 ", and this numatrace reads up to %d: "
				 "use a newer one",
				 format, RECORDING_FORMAT);
	return NULL;
}

static char *describe_damage(const struct reader *reader, bool in_header)
{
	return xasprintf("cannot be read at line %" PRId64 " (%s): %s", reader->line,
			 reader->problem,
			 in_header ? "use an undamaged copy" :
				     "to see what comes before, cut it off there with head");
}

/* Residency comes only with the summary, and without an interval no series has come at all. */
static void mark_unknown(struct recording *recording)
{
	mark_absent(&recording->profile, series_formats[SERIES_RESIDENT].feature);
	if (recording->timeline.count)
		return;
	for (int series = 0; series < NR_SERIES; series++)
		read_series(&(struct reader){}, &recording->profile, NULL, series, NULL);
}

int recording_read(struct recording *recording, FILE *in, const char *name)
{
	struct reader reader = { .in = in };
	json_t *line = reader_next(&reader);
	bool in_header = true;

	*recording = (struct recording){ .name = name, .cut_short = true };
	recording->problem = judge_first_line(&reader, line);
	if (!recording->problem)
		read_header(&reader, &recording->profile, line);
	json_decref(line);
	while (!recording->problem && !*reader.problem) {
		in_header = false;
		line = reader_next(&reader);
		if (!line)
			break;
		read_later_line(&reader, recording, line);
		json_decref(line);
	}
	if (ferror(in)) {
		free(recording->problem);
		recording->problem = xstrdup(reader.problem);
	} else if (!recording->problem && *reader.problem) {
		recording->problem = describe_damage(&reader, in_header);
	}
	if (recording->cut_short)
		mark_unknown(recording);
	reader_free(&reader);
	return recording->problem ? -EINVAL : 0;
}

void recording_free(struct recording *recording)
{
	profile_free(&recording->profile);
	timeline_free(&recording->timeline);
	free(recording->problem);
	recording->problem = NULL;
}
