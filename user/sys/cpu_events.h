/* SPDX-License-Identifier: GPL-2.0-only */
/* The CPU's own counters for one thread, in user space and in the kernel, as perf stat has them. */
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

struct cpu_events {
	int fds[NR_CPU_EVENTS]; /* -1 for an event that is not counted */
	struct cpu_event_reading {
		uint64_t count, enabled_ns, running_ns;
	} last[NR_CPU_EVENTS];
};

/* Count all that the CPU has, for @tid or for the caller if 0. Negative if there is nothing. */
int cpu_events_open(struct cpu_events *events, int tid);

/* Add what was counted since the last call to @sums. A thread that has ended can still be read. */
void cpu_events_take(struct cpu_events *events, int64_t sums[NR_CPU_EVENTS]);
void cpu_events_close(struct cpu_events *events);
