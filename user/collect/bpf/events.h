/* SPDX-License-Identifier: GPL-2.0-only */
/* The two things that leave the kernel one by one: single stalls and OOM kills. */
#pragma once

#include "collect/bpf/skeleton.h"
#include "collect/collector.h"

struct events {
	struct ring_buffer *rings;
	const struct collector_options *options;
	int64_t start_ns, end_ns; /* of the trace; events outside are passed over */
	struct profile *profile; /* only during events_take() */
	int budget;
};

int events_open(struct events *events, struct numatrace_bpf *bpf,
		const struct collector_options *options);
/* Hand over a bounded number, so that a flood cannot hold up the caller. True if more wait. */
bool events_take(struct events *events, struct profile *profile);
void events_close(struct events *events);
