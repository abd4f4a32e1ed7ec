/* SPDX-License-Identifier: GPL-2.0-only */
/* Everywhere that a trace's results go: the screen, the recording and the metrics file. */
#pragma once

#include "cmd/trace/options.h"
#include "cmd/trace/screen.h"
#include "model/profile.h"

struct outputs {
	const struct trace_options *options;
	struct profile *profile;
	struct settings settings; /* as they are now */
	struct screen screen;
	FILE *recording;
	bool created_recording, begun;
	bool metrics_failing;
	bool failed; /* something could not be written; the trace goes on, and exits with 1 */
	int64_t nr_intervals, nr_stalls;
};

/* Make sure that the files can be written, without changing any. Complains on failure. */
int outputs_open(struct outputs *outputs, const struct trace_options *options,
		 struct profile *profile);
/* Once the profile has its header. Complains on failure. */
int outputs_begin(struct outputs *outputs);

void outputs_interval(struct outputs *outputs, const struct interval *interval);
/* The collector's callbacks; the context is the outputs. */
void outputs_stall(void *context, const struct stall *stall);
void outputs_oom_kill(void *context, const struct oom_kill *kill);
void outputs_change(void *context, const struct setting_change *change);

/* The summary goes to the files first, since stdout may block. */
void outputs_finish_files(struct outputs *outputs);
void outputs_report(struct outputs *outputs);
void outputs_close(struct outputs *outputs);
