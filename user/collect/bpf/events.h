/* SPDX-License-Identifier: GPL-2.0-only */
/* What leaves the kernel one by one: stalls, OOM kills, and the allocations that why explains. */
#pragma once

#include "collect/bpf/probe.h"
#include "collect/bpf/skeleton.h"
#include "collect/source.h"

struct events {
	struct ring_buffer *rings;
	const struct collection *shared;
	int64_t last_ns; /* the end of the trace; events outside the trace are passed over */
	struct interval *interval; /* only during events_take() */
	int budget;
	struct symbols *symbols; /* NULL unless stacks were asked for */
};

int events_open(struct events *events, struct numatrace_bpf *bpf, const struct collection *shared);
/* Take a bounded number, so that a flood cannot hold up the caller. True if more are waiting. */
bool events_take(struct events *events, struct interval *interval);
/* Empty unless stacks were asked for. The caller frees it. */
struct stack events_stack(struct events *events, const struct raw_stack *raw, int pid,
			  const char *comm);
void events_close(struct events *events);

/* The programs that report single allocations. They run beside those that follow the targets. */

struct decisions;

/* Their events pass through @events. Complains and returns NULL on failure. */
struct decisions *decisions_start(struct numatrace_bpf *tracer, const struct features *features,
				  struct events *events);

/* These accept NULL. */

/* Bring the request's counts and sums up to date. The first call is the start of the trace. */
void decisions_count(struct decisions *decisions);
/* Stop the programs, and keep what they have reported. */
void decisions_end(struct decisions *decisions);
void decisions_stop(struct decisions *decisions);
