/* SPDX-License-Identifier: GPL-2.0-only */
/* Everywhere that a trace's results go: the screen, the recording and the metrics file. */
#pragma once

#include "cmd/trace/live.h"
#include "cmd/trace/options.h"
#include "cmd/trace/recorders.h"
#include "judge/judge.h"
#include "model/interval.h"
#include "render/prometheus.h"
#include "render/stacks.h"

struct outputs {
	const struct trace_options *options;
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
int outputs_open(struct outputs *outputs, const struct trace_options *options);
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
