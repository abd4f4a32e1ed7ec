/* SPDX-License-Identifier: GPL-2.0-only */
/* Writing a recording: its lines, which are also what -j prints. See docs/formats.md. */
#pragma once

#include "model/finding.h"
#include "model/interval.h"
#include "util/clock.h"

json_t *record_header(const struct header *header);
json_t *record_interval(const struct header *header, const struct interval *interval);
json_t *record_stall(const struct stall *stall);
json_t *record_change(const struct setting_change *change);
json_t *record_clock_step(const struct clock_step *step);
json_t *record_oom_kill(const struct oom_kill *kill);
json_t *record_finding(const struct finding *finding, bool starts, int64_t time_ns);
/* @window is the whole trace, with its rows ranked. */
json_t *record_summary(const struct window *window, const struct findings *findings,
		       int exit_status);

/* The parts of which those lines are made. Those that take an object add to it and return it. */

json_t *host_node_to_json(const struct host *host, const struct node *node);
json_t *add_service(json_t *object, const struct service *service);

/* A sink is a place that lines of text go to. It may block for any time, so a writer calls it. */

struct sink_line {
	const char *text; /* with its newline; empty to write only the header */
	const char *header; /* what a file that begins with this line needs before it */
	int64_t unix_ns;
	int64_t origin_unix_ns; /* from which its times count; it moves when the clock is set */
};

/* Each kind of sink has this as its first member. Both calls complain for themselves. */
struct sink {
	/* Returns a negative errno if the line was not stored. */
	int (*write)(struct sink *sink, const struct sink_line *line);
	/* Frees the sink. Returns a negative errno if something could not be completed. */
	int (*close)(struct sink *sink);
	const char *path; /* outlives the sink */
	/* Each text replaces the one before, so only the newest is worth waiting for. */
	bool replaces;
};

/* An open file that holds a header and whole lines, whatever happens to it meanwhile. */

struct line_file {
	int fd; /* opened with O_APPEND */
	bool is_regular;
	int64_t bytes; /* written so far */
};

/*
 * Append the line, after the header if the file is new or someone has truncated it.
 * On failure it takes back what it wrote of the line, and returns a negative errno.
 */
int line_file_append(struct line_file *file, const struct sink_line *line);

/*
 * A recording in one file, FIFO or device, as -o makes it. Claim @path, which must outlive the
 * sink. The first write replaces what the file held; if none comes, all is left as it was. An
 * error ends the recording. Complains and returns NULL on failure.
 */
struct sink *file_sink_open(const char *path);

/* How much a folder keeps. It remembers that in a small file of its own. */
#define LIMITS_FILE ".numatrace-limits"
#define SHORTEST_KEEP_NS (10 * NS_PER_S)
#define LEAST_KEEP_BYTES MIB

/* 0 stands for a limit that has not been given. */
struct keep_limits {
	int64_t ns; /* of recorded time */
	int64_t bytes;
};

/*
 * A recording in segments, as --record makes it. See docs/monitoring.md. Claim the folder, and
 * create it if need be. @path must outlive the sink. Nothing in it changes before the first write.
 * After an error, recording resumes by itself in a new segment. A limit that is 0 stays as the
 * folder has it. Complains and returns NULL on failure.
 */
struct sink *folder_sink_open(const char *path, struct keep_limits keep);

/*
 * The file of --prometheus. Each write replaces it in one step, so no reader sees half of it.
 * @path must outlive the sink. Changes nothing. Complains and returns NULL on failure.
 */
struct sink *metrics_sink_open(const char *path);

/*
 * A thread that feeds one sink from a bounded queue, so that a slow, frozen or
 * full disk never stalls the caller. Only writer_wait() and writer_free() block.
 */

struct writer;

struct writer_line {
	char *text; /* on the heap; the writer takes it over */
	int64_t unix_ns;
	/* A detail may fill only half of the queue, so a flood of them leaves room for the rest. */
	bool is_detail;
	/* How many lost lines the text tells of. If it is lost too, they are untold again. */
	int64_t tells_of;
	int64_t origin_unix_ns;
};

/* Takes over @sink. Returns NULL, having complained and closed the sink, on failure. */
struct writer *writer_start(struct sink *sink, size_t queue_bytes);

/* The header for the lines that are added from now on. Takes over @header. */
void writer_set_header(struct writer *writer, char *header);
/* A line for which the queue has no room is dropped and counted. */
void writer_add(struct writer *writer, struct writer_line line);

/* Lines that were dropped or that the sink could not store, since the last call. */
int64_t writer_take_lost(struct writer *writer);
/* The same, but counted for the sink's own reader: pass the result on as tells_of. */
int64_t writer_take_untold(struct writer *writer);

/* Add @last, which may be NULL and always finds room, and have the sink closed after it. */
void writer_finish(struct writer *writer, char *last);
/* After writer_finish(): whether the sink was closed within @timeout_ns. */
bool writer_wait(struct writer *writer, int64_t timeout_ns);
/*
 * Finish, and wait however long it takes. A long wait is announced, and the caller must let signals
 * end it. Returns the sink's first error.
 */
int writer_free(struct writer *writer);
