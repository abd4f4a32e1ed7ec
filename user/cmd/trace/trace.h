/* SPDX-License-Identifier: GPL-2.0-only */
/* Everywhere that a trace's results go: the screen, the recordings and the metrics file. */
#pragma once

#include "judge/judge.h"
#include "record/write.h"
#include "render/prometheus.h"
#include "render/stacks.h"

struct output_options {
	bool print_intervals, print_stalls, stacks;
	bool json, verbose;
	const char *folded;
	const char *recording; /* -o */
	const char *folder; /* --record */
	struct keep_limits keep;
	const char *prometheus;
};

/* Lines for stdout while tracing. A reader that has stopped must not stop the trace. */
struct screen {
	char *pending; /* a line that is partly written */
	size_t written, length;
	int error; /* an errno, once stdout has failed */
};

/* The recordings of -o and --record. Once they have begun, only closing waits for a disk. */

#define LOST_RECORDING_LINES "recording_lines"

struct recorder {
	struct sink *sink; /* until the writer takes it over */
	struct writer *writer;
};

struct recorders {
	struct recorder file, folder;
	bool file_is_stdout;
	const struct header *header;
	struct settings settings; /* as the lines so far leave them */
	int64_t origin_unix_ns; /* the clock time from which the lines so far count */
};

/* Claim the file and the folder, without changing what they hold. Complains on failure. */
int recorders_open(struct recorders *recorders, const struct output_options *options);
/* Complains on failure. */
int recorders_begin(struct recorders *recorders, const struct header *header);
bool recorders_wanted(const struct recorders *recorders);

/* Record a line about an event. Takes over @line. */
void recorders_add(struct recorders *recorders, json_t *line);
void recorders_add_stall(struct recorders *recorders, const struct stall *stall);
void recorders_add_change(struct recorders *recorders, const struct setting_change *change);
/* Record it if the header's start has moved with the clock. */
void recorders_follow_clock(struct recorders *recorders);
void recorders_add_interval(struct recorders *recorders, const struct interval *interval);
/* Count in @interval the lines that were lost since the last call. */
void recorders_count_lost(struct recorders *recorders, struct interval *interval);

/* Takes over @summary. Only the file gets it, since a folder holds just part of a trace. */
void recorders_finish(struct recorders *recorders, json_t *summary);
/* Wait for the disks. Returns a negative errno if anything could not be written. */
int recorders_close(struct recorders *recorders);

struct outputs {
	const struct output_options *options;
	struct window whole; /* the trace so far */
	struct window period; /* what has been read since the last interval was put out */
	struct sieve sieve;
	struct judge judge;
	struct screen screen;
	struct recorders recorders;
	struct folded folded;
	struct sink *metrics_sink; /* until the writer takes it over */
	struct writer *metrics;
	struct service_harm harm; /* kept only for the metrics */
	bool is_finishing;
	bool failed; /* something could not be written; the trace goes on, and exits with 1 */
	int64_t nr_intervals, nr_stalls, nr_findings;
};

/* Make sure that the files can be written, without changing any. Complains on failure. */
int outputs_open(struct outputs *outputs, const struct output_options *options);
/* Tracing has begun. Complains on failure. */
int outputs_begin(struct outputs *outputs, const struct header *header);

/* Take in, and use up, the next interval. Its line is put out together with its period's. */
void outputs_interval(struct outputs *outputs, struct interval *interval, bool ends_period);
/* The context is the outputs. */
void outputs_stall(void *context, const struct stall *stall);

/* Finish judging. The summary goes to the files first, since stdout may block. */
void outputs_finish_files(struct outputs *outputs, int exit_status);
void outputs_report(struct outputs *outputs, int exit_status);
/* Waits for the disks, so signals must be able to end the program. */
void outputs_close(struct outputs *outputs);
