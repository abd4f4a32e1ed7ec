// SPDX-License-Identifier: GPL-2.0-only
#include "sys/cpu_events.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NODE_READS(result) \
	(PERF_COUNT_HW_CACHE_NODE | PERF_COUNT_HW_CACHE_OP_READ << 8 | (result) << 16)

static const struct {
	uint32_t type;
	uint64_t config;
} codes[NR_CPU_EVENTS] = {
	[CPU_EVENT_CYCLES] = { PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	[CPU_EVENT_INSTRUCTIONS] = { PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS },
	[CPU_EVENT_NODE_LOADS] = { PERF_TYPE_HW_CACHE,
				   NODE_READS(PERF_COUNT_HW_CACHE_RESULT_ACCESS) },
	[CPU_EVENT_NODE_LOAD_MISSES] = { PERF_TYPE_HW_CACHE,
					 NODE_READS(PERF_COUNT_HW_CACHE_RESULT_MISS) },
};

int cpu_events_open(struct cpu_events *events, int tid)
{
	bool has_any = false;
	int err = 0;

	*events = (struct cpu_events){};
	for (int event = 0; event < NR_CPU_EVENTS; event++) {
		struct perf_event_attr attributes = {
			.size = sizeof(attributes),
			.type = codes[event].type,
			.config = codes[event].config,
			.read_format =
				PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		};
		int leader = event % 2 ? events->fds[event - 1] : -1;

		events->fds[event] = (int)syscall(SYS_perf_event_open, &attributes, tid, -1, leader,
						  PERF_FLAG_FD_CLOEXEC);
		if (events->fds[event] >= 0)
			has_any = true;
		else
			err = err ?: -errno;
	}
	return has_any ? 0 : err;
}

void cpu_events_take(struct cpu_events *events, int64_t sums[NR_CPU_EVENTS])
{
	for (int event = 0; event < NR_CPU_EVENTS; event++) {
		struct cpu_event_reading now, *last = &events->last[event];

		if (events->fds[event] < 0 ||
		    read(events->fds[event], &now, sizeof(now)) != sizeof(now) ||
		    now.running_ns == last->running_ns)
			continue;
		/* With more events than counters they take turns, so scale up to the whole time. */
		sums[event] += (int64_t)((double)(now.count - last->count) *
					 (double)(now.enabled_ns - last->enabled_ns) /
					 (double)(now.running_ns - last->running_ns));
		*last = now;
	}
}

void cpu_events_close(struct cpu_events *events)
{
	for (int event = 0; event < NR_CPU_EVENTS; event++)
		if (events->fds[event] >= 0)
			close(events->fds[event]);
}
