/* SPDX-License-Identifier: GPL-2.0-only */
/* The two things that leave the kernel one by one: single stalls and OOM kills. */
#pragma once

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
