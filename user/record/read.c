// SPDX-License-Identifier: GPL-2.0-only
#include "record/read.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "record/reader.h"

#define HOW_TO_RECORD "make one with numatrace -o FILE"

static bool has_type(const json_t *line, const char *type)
{
	return !strcmp(json_string_value(json_object_get(line, "type")) ?: "", type);
}

/* Add @next to the recording, and empty it. */
static void add_interval(struct reader *reader, struct recording *recording, struct interval *next)
{
	const struct interval *sum = &recording->window.sum;

	if (next->time_ns < sum->time_ns || (next->time_ns == sum->time_ns && next->duration_ns))
		reader_refuse(reader, "this interval is repeated or out of order");
	if (!*reader->problem) {
		window_add(&recording->window, next);
		check_scope_size(reader, &sum->totals);
	}
	if (sum->nr_lost > MAX_NOTES)
		reader_refuse(reader, "more kinds of loss than the limit of %d", MAX_NOTES);
	interval_free(next);
}

static void read_stall(struct reader *reader, struct timeline *timeline, const json_t *line)
{
	struct stall stall;

	read_fields(reader, line, stall_fields, &stall);
	timeline_add_stall(timeline, &stall);
	free(stall.comm);
}

/* A type of line that only a later version writes is passed over. */
static void read_later_line(struct reader *reader, struct recording *recording, const json_t *line)
{
	/* An event is added as an interval that takes no time. */
	struct interval next = { .time_ns = recording->window.sum.time_ns };

	if (has_type(line, "header")) {
		reader_refuse(reader, "a second recording starts here");
	} else if (!json_is_string(json_object_get(line, "type"))) {
		reader_refuse(reader, "\"type\" is missing");
	} else if (!recording->cut_short) {
		reader_refuse(reader, "nothing should follow the summary");
	} else if (has_type(line, "interval")) {
		read_interval(reader, &recording->header, line, &next);
		timeline_add(&recording->timeline, &recording->header.host, &next);
	} else if (has_type(line, "stall")) {
		read_stall(reader, &recording->timeline, line);
	} else if (has_type(line, "setting")) {
		read_change(reader, line, &next);
	} else if (has_type(line, "oom_kill")) {
		read_oom_kill(reader, line, &next);
	} else if (has_type(line, "summary")) {
		read_summary(reader, recording, line);
		return;
	}
	add_interval(reader, recording, &next);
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

/* Without an interval, no series has come at all. */
static void mark_unknown(struct recording *recording)
{
	if (recording->header.rows_only_at_end)
		header_add_unavailable(&recording->header, feature_infos[FEATURE_RESIDENCY].name,
				       NOT_RECORDED);
	if (recording->timeline.count)
		return;
	note_absent_series(&recording->header, NULL, HOME_SCOPE);
	note_absent_series(&recording->header, NULL, HOME_MACHINE);
}

int recording_read(struct recording *recording, FILE *in, const char *name)
{
	struct reader reader = { .in = in };
	json_t *line = reader_next(&reader);
	bool in_header = true;

	*recording = (struct recording){ .name = name, .exit_status = UNKNOWN, .cut_short = true };
	recording->problem = judge_first_line(&reader, line);
	if (!recording->problem)
		read_header(&reader, &recording->header, line);
	recording->window = window_open(&recording->header);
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
	if (recording->cut_short) {
		mark_unknown(recording);
		window_rank(&recording->window);
	}
	return recording->problem ? -EINVAL : 0;
}

void recording_free(struct recording *recording)
{
	header_free(&recording->header);
	interval_free(&recording->window.sum);
	findings_free(&recording->findings);
	timeline_free(&recording->timeline);
	free(recording->problem);
	recording->problem = NULL;
}
