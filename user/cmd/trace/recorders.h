/* SPDX-License-Identifier: GPL-2.0-only */
/* The recordings of -o and --record. Once they have begun, no call but the last waits for a disk.
 */
#pragma once

#include "cmd/trace/options.h"
#include "model/interval.h"
#include "record/write.h"
#include "util/json.h"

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
int recorders_open(struct recorders *recorders, const struct trace_options *options);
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
