/* SPDX-License-Identifier: GPL-2.0-only */
/* The CPU's own counters for some processes, in user space and in the kernel, as in perf stat. */
#pragma once

#include "util/base.h"

/* Two that make a ratio are next to each other, and are always counted at the same times. */
enum cpu_event {
	CPU_EVENT_CYCLES,
	CPU_EVENT_INSTRUCTIONS,
	CPU_EVENT_NODE_LOADS, /* perf's node-loads: loads from memory, on most CPUs local only */
	CPU_EVENT_NODE_LOAD_MISSES, /* node-load-misses: loads from another node's memory */
	NR_CPU_EVENTS,
};

/* It starts zeroed. */
struct cpu_events {
	struct counted_thread *threads; /* by TID */
	size_t count;
	int64_t sums[NR_CPU_EVENTS]; /* they include threads that have ended */
	bool is_counted[NR_CPU_EVENTS];
};

/* Returns whether there are counters that we may use, and makes room for their descriptors. */
bool cpu_events_prepare(void);

/*
 * Bring the sums up to date, and start to count the threads of these processes that are new.
 * Returns how many threads could not be counted.
 */
int64_t cpu_events_update(struct cpu_events *counts, const int *pids, size_t nr_pids);
void cpu_events_free(struct cpu_events *counts);
