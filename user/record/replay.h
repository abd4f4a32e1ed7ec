/* SPDX-License-Identifier: GPL-2.0-only */
/* A recording, read back. The input is not trusted. See docs/recording.md. */
#pragma once

#include "model/recording.h"
#include "util/clock.h"

/* The caller fills in the first members, and leaves the rest 0. */
struct replay {
	struct recording *recording;
	struct moment since, until; /* with either, the summary is passed over */
	/* If set, this is called for each interval, after it has been added to the window. */
	void (*on_interval)(void *context, const struct interval *interval);
	void *context;
	/* If set, this is asked before each line. Once it says yes, the input counts as ended. */
	bool (*must_stop)(void *context);

	bool is_folder;
	int64_t origin_unix_ns; /* the clock time of 0 in the result */
	int64_t since_ns, until_ns; /* from that origin */
	int64_t first_ns, last_ns; /* what the input covers, inside the span or not */
	int64_t shift_ns; /* from the times of the present file to those of the result */
	struct header *header; /* of the present file */
	struct interval next; /* the events that belong to the next interval */
	size_t nr_files, nr_intervals;
};

/*
 * These print nothing. On failure they return -EINVAL, and the recording's problem says why.
 * They return -ERANGE, with no problem, if the span ends before it starts.
 * Either way the recording is to be freed. Its rows are left for the caller to rank.
 */

/* Read one file. */
int replay_file(struct replay *replay, FILE *in, const char *name);
/* Read the segments of a --record folder that overlap the span, as one recording. */
int replay_folder(struct replay *replay, const char *path);
/* Read a file, a folder, or for "-" standard input. This complains if a file cannot be opened. */
int replay_path(struct replay *replay, const char *path);
/* Print what is wrong with the recording or the span, if anything. @err is the replay's result. */
void replay_complain(const struct replay *replay, int err);

void recording_free(struct recording *recording);
