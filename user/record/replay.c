// SPDX-License-Identifier: GPL-2.0-only
/* Adding up the intervals of a span, from one file or from the segments of a folder. */
#include "record/replay.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "model/thresholds.h"
#include "record/reader.h"

/* A folder can begin in 1970, so its times go further than any one trace's. */
#define LATEST_NS (1LL << 62)

static bool has_span(const struct replay *replay)
{
	return replay->since.kind || replay->until.kind;
}

/* The file's header has been read. */
static void replay_begin_file(struct reader *reader, struct replay *replay)
{
	struct recording *recording = replay->recording;
	int64_t started_ns = replay->header->started_unix_ns;

	if (started_ns < 0 && (replay->is_folder || span_needs_clock(replay)))
		reader_refuse(reader, "it does not say when it started, so it has no clock times");
	if (*reader->problem)
		return;
	if (!replay->is_folder) {
		replay->origin_unix_ns = started_ns;
		span_resolve_in_file(replay, 0);
	}
	replay->shift_ns = started_ns - replay->origin_unix_ns;
	replay->header->started_unix_ns = replay->origin_unix_ns;
	replay->nr_files++;
	if (replay->nr_added)
		return;
	/* The segments before the span have no say in the report. */
	SWAP(recording->header, *replay->header);
	replay->header = &recording->header;
	recording->window = window_open(&recording->header);
}

/* What came before the span decides the state in which the span starts. */
static void pass_over(struct replay *replay, const struct interval *interval)
{
	struct host *host = &replay->header->host;

	array_for_each(change, interval->changes, interval->nr_changes)
		memcpy(host->settings.values[change->setting], change->to, SETTING_SIZE);
	if (!replay->nr_added) {
		replay->recording->window.settings = host->settings;
		rows_advance(&replay->earlier_services, &interval->tables[TABLE_SERVICES],
			     interval->time_ns);
	}
	for (size_t i = 0; i < interval->nr_nodes; i++) {
		struct node *node = (struct node *)host_node(host, interval->nodes[i].node);

		if (node) {
			node->free_bytes = interval->nodes[i].free_bytes;
			node->cache_bytes = interval->nodes[i].cache_bytes;
		}
	}
}

/* A time of the present file as one of the result. */
static int64_t replay_shifted(const struct replay *replay, int64_t time_ns)
{
	return MIN(MAX(time_ns + replay->shift_ns, 0), LATEST_NS);
}

static bool replay_must_stop(const struct replay *replay)
{
	return replay->must_stop && replay->must_stop(replay->context);
}

void replay_break(struct replay *replay, bool is_new_machine)
{
	if (replay->on_break)
		replay->on_break(replay->context, is_new_machine);
}

/*
 * A folder is laid out by the clock, so a step leaves a gap or an overlap. A file keeps the times
 * of its trace, and its start moves instead, as it did for the live report.
 */
static void replay_set_clock(struct reader *reader, struct replay *replay,
			     const struct clock_step *step)
{
	int64_t moved_ns = step->to_unix_ns - step->time_ns - replay->origin_unix_ns;
	int64_t step_ns = step->to_unix_ns - step->from_unix_ns, time_ns;

	if (MIN(step->from_unix_ns, step->to_unix_ns) < step->time_ns ||
	    llabs(replay->new_step_ns + replay->header->clock_step_ns) > LATEST_NS / 2)
		reader_refuse(reader, "no clock can be set like this");
	if (*reader->problem || replay->origin_unix_ns < 0)
		return;
	if (!replay->is_folder) {
		replay->stepped_ns = moved_ns;
		replay->new_step_ns += step_ns;
		replay->new_step_time_ns = step->time_ns;
		return;
	}
	replay->shift_ns = moved_ns;
	time_ns = replay_shifted(replay, step->time_ns);
	if (span_covers(replay, time_ns))
		recording_remark(replay->recording, REMARK_CLOCK, time_ns, time_ns,
				 "The clock went %s by %s, to %s. Each time is as the clock "
				 "showed it.",
				 step_ns > 0 ? "forward" : "back", LAPSE(llabs(step_ns)),
				 CLOCK(step->to_unix_ns));
}

static void follow_clock(struct replay *replay)
{
	struct header *header = &replay->recording->header;

	header->started_unix_ns = replay->origin_unix_ns + replay->stepped_ns;
	if (replay->new_step_ns && (replay->nr_added || !has_span(replay))) {
		header->clock_step_ns += replay->new_step_ns;
		header->clock_set_ns = replay->new_step_time_ns;
	}
	replay->new_step_ns = 0;
}

/* After the clock was set back, two segments hold the same times. Each keeps its own. */
static void allow_for_overlap(struct replay *replay, struct interval *next, int64_t start_ns)
{
	struct recording *recording = replay->recording;
	int64_t previous_ns = recording->window.sum.time_ns;

	if (previous_ns - next->time_ns <= NS_PER_S) {
		next->time_ns = MAX(next->time_ns, previous_ns);
		return;
	}
	replay_break(replay, false);
	if (!recording->remarks_made[REMARK_OVERLAP])
		recording_remark(recording, REMARK_OVERLAP, start_ns, previous_ns,
				 "The clock was set back, so times from %s on were recorded twice. "
				 "Both are included.",
				 CLOCK(replay->origin_unix_ns + start_ns));
}

/* A service is as last sampled, so a state that began before the span holds from its start. */
static void carry_services(struct replay *replay, struct interval *first)
{
	struct rows *services = &first->tables[TABLE_SERVICES];

	rows_for_each(row, &replay->earlier_services) {
		row->age_ns = first->time_ns - row->seen_ns;
		if (row->service && !row->is_gone && row->age_ns >= 0 && row->age_ns < STALE_NS &&
		    !rows_find(services, row->id)) {
			struct row *place = rows_get(services, row->id);

			row->sampled_ns = row->seen_ns = 0;
			SWAP(*place, *row);
		}
	}
	rows_free(&replay->earlier_services);
}

static void add_to_span(struct replay *replay, struct interval *next, int64_t start_ns)
{
	struct recording *recording = replay->recording;

	carry_services(replay, next);
	if (replay->is_folder)
		join_interval(replay, next);
	else
		follow_clock(replay);
	allow_for_overlap(replay, next, start_ns);
	if (!replay->nr_added++)
		recording->start_ns = replay->accounted_ns = start_ns;
	recording->start_ns = MIN(recording->start_ns, start_ns);
	recording->unrecorded_ns += MAX(start_ns - replay->accounted_ns, 0);
	replay->end_ns = MAX(replay->end_ns, next->time_ns);
	replay->accounted_ns = MAX(replay->accounted_ns, next->time_ns);
	if (next->nr_nodes || next->duration_ns)
		timeline_add(&recording->timeline, &recording->header.host, next);
	window_add(&recording->window, next);
	if (replay->on_interval)
		replay->on_interval(replay->context, next);
}

/* Add replay->next to the recording if it is in the span, and empty it. */
static void replay_add_next(struct replay *replay)
{
	struct interval *next = &replay->next;
	int64_t start_ns;

	/* A segment may hold nothing but events, which have no interval to take their time from. */
	if (next->time_ns || !replay->header->is_segment)
		replay->reached_ns = replay_shifted(replay, next->time_ns);
	next->time_ns = replay->reached_ns;
	start_ns = MAX(next->time_ns - next->duration_ns, 0);
	array_for_each(kill, next->oom_kills, next->nr_oom_kills)
		kill->time_ns = replay_shifted(replay, kill->time_ns);
	array_for_each(change, next->changes, next->nr_changes)
		change->time_ns = replay_shifted(replay, change->time_ns);
	if (!replay->nr_intervals++ || start_ns + replay->stepped_ns < replay->first_ns)
		replay->first_ns = start_ns + replay->stepped_ns;
	replay->last_ns = MAX(replay->last_ns, next->time_ns + replay->stepped_ns);
	/* An interval that lies across an edge of the span goes by its middle. */
	if (span_covers(replay, next->time_ns - next->duration_ns / 2))
		add_to_span(replay, next, start_ns);
	else if (!replay->nr_added || replay->header != &replay->recording->header)
		pass_over(replay, next);
	interval_free(next);
}

/* Take note of when the file starts, which only the first line after its header says. */
static void replay_begin_lines(struct replay *replay, const struct parsed *first)
{
	int64_t time_ns = parsed_integer(parsed_get(first, "time_ns")) % MAX_FIGURE;
	int64_t ns = parsed_integer(parsed_get(first, "duration_ns")) % MAX_FIGURE;

	replay->reached_ns = replay_shifted(replay, time_ns - ns);
	/* A segment that is read alone can start days after its trace did. */
	if (!replay->is_folder && replay->header->is_segment)
		span_resolve_in_file(replay, MAX(time_ns - ns, 0));
}

/* The lines of one file, in order. */

/* So many events without an interval are added without waiting for one. */
#define MAX_WAITING_EVENTS 1024
#define HOW_TO_RECORD "make one with numatrace -o FILE"

static bool has_type(const struct parsed *line, const char *type)
{
	return !strcmp(parsed_text(parsed_get(line, "type")) ?: "", type);
}

/* Where one file's lines have got to. */
struct progress {
	int64_t time_ns; /* of its last interval */
	bool has_summary, wants_summary;
};

static void add_next(struct reader *reader, struct replay *replay)
{
	const struct interval *sum = &replay->recording->window.sum;

	if (!*reader->problem)
		replay_add_next(replay);
	if (sum->nr_lost > MAX_NOTES)
		reader_refuse(reader, "more kinds of loss than the limit of %d", MAX_NOTES);
}

/* Events that no interval follows make up one that takes no time. */
static void add_waiting_events(struct reader *reader, struct replay *replay,
			       const struct progress *progress)
{
	replay->next.time_ns = progress->time_ns;
	if (replay->next.nr_oom_kills || replay->next.nr_changes)
		add_next(reader, replay);
}

static void take_interval(struct reader *reader, struct replay *replay, const struct parsed *line,
			  struct progress *progress)
{
	struct interval *next = &replay->next;

	read_interval(reader, replay->header, line, next);
	if (replay->is_first_release && !next->tables[TABLE_PROCESSES].count)
		first_release_interval(next);
	if (next->time_ns < progress->time_ns ||
	    (next->time_ns == progress->time_ns && next->duration_ns))
		reader_refuse(reader, "this interval is repeated or out of order");
	progress->time_ns = next->time_ns;
	add_next(reader, replay);
}

static void take_stall(struct reader *reader, struct replay *replay, const struct parsed *line)
{
	struct stall stall = {};

	read_fields(reader, line, stall_fields, &stall);
	stall.time_ns = replay_shifted(replay, stall.time_ns);
	if (span_covers(replay, stall.time_ns))
		timeline_add_stall(&replay->recording->timeline, &stall);
	free(stall.comm);
}

static void take_clock_step(struct reader *reader, struct replay *replay, const struct parsed *line)
{
	struct clock_step step;

	read_fields(reader, line, clock_step_fields, &step);
	replay_set_clock(reader, replay, &step);
}

/* A later version may write other types, but a known line with a misspelt type is damage. */
static void take_unknown_line(struct reader *reader, struct replay *replay,
			      const struct parsed *line)
{
	static const char *const marks[][2] = {
		{ "totals", "an interval" },
		{ "victim_pid", "an OOM kill" },
		{ "freed_bytes", "a stall" },
		{ "from", "a change of a setting" },
		{ "to_unix_ns", "a step of the clock" },
	};
	struct recording *recording = replay->recording;
	char *type AUTO_FREE = read_text(reader, line, "type");

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (has_field(line, marks[i][0]))
			reader_refuse(reader, "this looks like %s, but its \"type\" is \"%.40s\"",
				      marks[i][1], type);
	if (!*reader->problem && !recording->remarks_made[REMARK_UNKNOWN_LINES] &&
	    span_covers(replay, replay->reached_ns))
		recording_remark(recording, REMARK_UNKNOWN_LINES, replay->reached_ns,
				 replay->reached_ns,
				 "Lines of a type that this numatrace does not know are left out, "
				 "such as \"%.40s\".",
				 type);
}

/* A "finding" is passed over: wherever there is no summary, the intervals are judged afresh. */
static void take_line(struct reader *reader, struct replay *replay, const struct parsed *line,
		      struct progress *progress)
{
	if (has_type(line, "header")) {
		reader_refuse(reader, "a second recording starts here");
	} else if (!parsed_is(parsed_get(line, "type"), JSON_STRING)) {
		reader_refuse(reader, "\"type\" is missing");
	} else if (progress->has_summary) {
		reader_refuse(reader, "nothing should follow the summary");
	} else if (has_type(line, "interval")) {
		take_interval(reader, replay, line, progress);
	} else if (has_type(line, "stall")) {
		take_stall(reader, replay, line);
	} else if (has_type(line, "setting")) {
		read_change(reader, line, &replay->next);
	} else if (has_type(line, "oom_kill")) {
		read_oom_kill(reader, line, &replay->next);
	} else if (has_type(line, "clock")) {
		take_clock_step(reader, replay, line);
	} else if (has_type(line, "summary")) {
		progress->has_summary = true;
		add_waiting_events(reader, replay, progress);
		if (progress->wants_summary)
			read_summary(reader, replay->recording, line);
	} else if (!has_type(line, "finding")) {
		take_unknown_line(reader, replay, line);
	}
	if (replay->next.nr_oom_kills + replay->next.nr_changes > MAX_WAITING_EVENTS)
		add_waiting_events(reader, replay, progress);
}

/* Why @line does not start a recording that this version reads, on the heap; or NULL. */
static char *judge_first_line(struct reader *reader, const struct parsed *line)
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

static char *describe_damage(const struct reader *reader, const struct replay *replay,
			     bool in_header)
{
	const char *remedy = in_header ? ": use an undamaged copy" :
					 ": to see what comes before, cut it off there with head";

	return xasprintf("cannot be read at line %" PRId64 " (%s)%s", reader->line, reader->problem,
			 replay->is_folder ? "" : remedy);
}

/* Read a whole file into the replay. Returns what is wrong with it, on the heap. */
static char *read_lines(struct replay *replay, FILE *in, bool wants_summary)
{
	struct recording *recording = replay->recording;
	struct progress progress = { .wants_summary = wants_summary };
	struct reader reader = { .in = in };
	const struct parsed *line = reader_next(&reader);
	bool in_header = true;
	char *problem;

	/* The recorder may be writing the first line of its newest segment at this moment. */
	if (replay->is_folder && !line && !*reader.problem) {
		replay->is_torn = reader.torn;
		reader_free(&reader);
		return NULL;
	}
	problem = judge_first_line(&reader, line);
	if (!problem) {
		replay->is_first_release = !has_field(line, "captured");
		read_header(&reader, replay->header, line);
		replay_begin_file(&reader, replay);
	}
	while (!problem && !*reader.problem && !replay_must_stop(replay)) {
		line = reader_next(&reader);
		if (in_header && line)
			replay_begin_lines(replay, line);
		in_header = false;
		if (!line)
			break;
		take_line(&reader, replay, line, &progress);
	}
	if (!problem)
		add_waiting_events(&reader, replay, &progress);
	interval_free(&replay->next);
	replay->is_torn = reader.torn;
	reader_free(&reader);
	recording->cut_short =
		!progress.has_summary && !replay->header->is_segment && !replay->is_folder;
	if (ferror(in)) {
		free(problem);
		problem = xstrdup(reader.problem);
	} else if (!problem && *reader.problem) {
		problem = describe_damage(&reader, replay, in_header);
	}
	return problem;
}

/* Without an interval, no series has come at all. */
static void mark_unknown(struct recording *recording)
{
	recording->lacks_rows = true;
	note_absent_series(&recording->header, NULL, HOME_SCOPE);
	note_absent_series(&recording->header, NULL, HOME_MACHINE);
}

static int finish(struct replay *replay)
{
	struct recording *recording = replay->recording;

	rows_free(&replay->earlier_services);
	if (recording->problem)
		return -EINVAL;
	if (span_is_backwards(replay))
		return -ERANGE;
	if (has_span(replay))
		recording->problem = span_problem(replay);
	recording->is_excerpt = has_span(replay) || replay->is_folder ||
				(recording->header.is_segment && !recording->has_summary);
	if (!recording->has_summary) {
		recording->window.sum.time_ns = replay->end_ns;
		if (!recording->timeline.count)
			mark_unknown(recording);
		if (replay->is_first_release)
			first_release_without_summary(recording);
	}
	return recording->problem ? -EINVAL : 0;
}

int replay_file(struct replay *replay, FILE *in, const char *name)
{
	*replay->recording = (struct recording){ .name = name, .exit_status = UNKNOWN };
	replay->header = &replay->recording->header;
	replay->recording->problem = read_lines(replay, in, !has_span(replay));
	return finish(replay);
}

/* The rest of the segment, from where it has been read to, is left out. */
static void leave_gap(struct replay *replay, const struct segment *segment, const char *problem)
{
	int64_t origin = replay->origin_unix_ns, from_ns = replay->reached_ns;
	int64_t to_ns = MAX(MIN(segment_latest_end(segment) - origin, LATEST_NS), from_ns);

	if (from_ns >= replay->until_ns || to_ns <= replay->since_ns)
		return;
	recording_remark(replay->recording, REMARK_DAMAGE, from_ns, to_ns,
			 "Whatever was recorded from %s is missing, because %s %s.",
			 CLOCK_SPAN(origin, from_ns, to_ns), basename(segment->path), problem);
	if (replay->nr_added)
		replay->recording->unrecorded_ns += MAX(from_ns - replay->accounted_ns, 0);
	replay->accounted_ns = MAX(replay->accounted_ns, to_ns);
}

static void read_segment(struct replay *replay, const struct folder *folder,
			 struct segment *segment)
{
	/* Only the newest segment can be caught in the middle of a write, or before the first. */
	bool is_finished = segment->next_unix_ns != INT64_MAX;
	char *problem AUTO_FREE = NULL;
	struct header header = {};
	FILE *in;
	int err = segment_open(folder, segment, &in);

	replay->header = &header;
	replay->reached_ns = MIN(segment->start_unix_ns - replay->origin_unix_ns, LATEST_NS);
	if (in) {
		problem = read_lines(replay, in, false);
		fclose(in);
		if (!problem && replay->is_torn && is_finished)
			problem = xstrdup("breaks off within a line");
	} else if (!err && is_finished) {
		problem = xstrdup("is empty");
	} else if (err && err != -ENOENT) {
		problem = xasprintf("cannot be read: %s", input_strerror(-err));
	}
	if (problem)
		leave_gap(replay, segment, problem);
	replay->header = &replay->recording->header;
	header_free(&header);
}

static void read_segments(struct replay *replay, struct folder *folder)
{
	struct recording *recording = replay->recording;
	const struct interval *sum = &recording->window.sum;

	replay->origin_unix_ns = MIN(folder->segments->start_unix_ns, LATEST_NS - 1);
	span_resolve_in_folder(replay, folder);
	folder_narrow(folder, replay->origin_unix_ns + MIN(MAX(replay->since_ns, 0), LATEST_NS),
		      replay->origin_unix_ns + MIN(MAX(replay->until_ns, 0), LATEST_NS));
	for (size_t i = 0; i < folder->count && !replay_must_stop(replay); i++) {
		read_segment(replay, folder, &folder->segments[i]);
		if (sum->nr_lost > MAX_NOTES) {
			recording->problem = xasprintf("has more than %d kinds of loss", MAX_NOTES);
			break;
		}
	}
	join_finish(replay);
	if (recording->problem || replay->nr_added || span_is_backwards(replay))
		return;
	for (size_t i = 0; i < recording->nr_remarks && !recording->problem; i++)
		if (recording->remarks[i].kind == REMARK_DAMAGE)
			recording->problem = xasprintf("has nothing%s that can be read. %s",
						       has_span(replay) ? " in that span" : "",
						       recording->remarks[i].text);
	if (!recording->problem && !replay->nr_files)
		recording->problem = xstrdup("holds no recording yet: its segments are empty");
}

/*
 * Read the segments of a --record folder that overlap the span, as one recording.
 * Damage in one of them is no failure, but makes a remark.
 */
static int replay_folder(struct replay *replay, const char *path)
{
	struct recording *recording = replay->recording;
	struct folder folder;

	*recording = (struct recording){ .name = path, .exit_status = UNKNOWN };
	replay->is_folder = true;
	recording->problem = span_refusal_in_folder(replay);
	if (recording->problem)
		return -ERANGE;
	if (folder_list(&folder, path))
		return -EIO;
	if (folder.count)
		read_segments(replay, &folder);
	else
		recording->problem = xstrdup(
			"is a folder without segments: make one with numatrace --record DIR");
	folder_free(&folder);
	return finish(replay);
}

int replay_path(struct replay *replay, const char *path)
{
	bool is_stdin = !strcmp(path, "-");
	struct stat status;
	FILE *in;
	int err;

	if (!is_stdin && !stat(path, &status) && S_ISDIR(status.st_mode))
		return replay_folder(replay, path);
	in = input_open(path);
	if (!in)
		return -EIO;
	err = replay_file(replay, in, is_stdin ? "standard input" : path);
	fclose(in);
	return err;
}

void replay_complain(const struct replay *replay, int err)
{
	if (replay->recording->problem)
		complain("%s %s", replay->recording->name, replay->recording->problem);
	else if (err == -ERANGE)
		complain(
			"--until must come after --since; +TIME counts from the start of the recording");
}
