// SPDX-License-Identifier: GPL-2.0-only
#include "sys/cpu_events.h"

#include <linux/perf_event.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sys/process.h"

/* Of all services together. Each takes up to four file descriptors. */
#define MOST_THREADS 4096
/* The rest of numatrace must still be able to open files. */
#define SPARE_FDS 256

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

struct counted_thread {
	int tid; /* 0 for the caller */
	bool is_alive;
	int fds[NR_CPU_EVENTS]; /* -1 for an event that is not counted */
	struct reading {
		uint64_t count, enabled_ns, running_ns;
	} last[NR_CPU_EVENTS];
};

static int64_t threads_left;

/* Count all that the CPU has. Returns a negative errno if there is nothing. */
static int open_counters(struct counted_thread *thread)
{
	bool has_any = false;
	int err = 0;

	for (int event = 0; event < NR_CPU_EVENTS; event++) {
		struct perf_event_attr attributes = {
			.size = sizeof(attributes),
			.type = codes[event].type,
			.config = codes[event].config,
			.read_format =
				PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		};
		int leader = event % 2 ? thread->fds[event - 1] : -1;

		thread->fds[event] = (int)syscall(SYS_perf_event_open, &attributes, thread->tid, -1,
						  leader, PERF_FLAG_FD_CLOEXEC);
		if (thread->fds[event] >= 0)
			has_any = true;
		else
			err = err ?: -errno;
	}
	return has_any ? 0 : err;
}

/* Add what was counted since the last call. A thread that has ended can still be read. */
static void read_counters(struct counted_thread *thread, int64_t sums[NR_CPU_EVENTS])
{
	for (int event = 0; event < NR_CPU_EVENTS; event++) {
		struct reading now, *last = &thread->last[event];

		if (thread->fds[event] < 0 ||
		    read(thread->fds[event], &now, sizeof(now)) != sizeof(now) ||
		    now.running_ns == last->running_ns)
			continue;
		/* With more events than counters they take turns, so scale up to the whole time. */
		sums[event] += (int64_t)((double)(now.count - last->count) *
					 (double)(now.enabled_ns - last->enabled_ns) /
					 (double)(now.running_ns - last->running_ns));
		*last = now;
	}
}

static void close_counters(struct counted_thread *thread)
{
	for (int event = 0; event < NR_CPU_EVENTS; event++)
		if (thread->fds[event] >= 0)
			close(thread->fds[event]);
}

bool cpu_events_prepare(void)
{
	struct counted_thread own = {};
	struct rlimit files;
	int err = open_counters(&own);

	close_counters(&own);
	if (err)
		return false;
	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	threads_left = files.rlim_cur > SPARE_FDS + MOST_THREADS * NR_CPU_EVENTS ?
			       MOST_THREADS :
			       ((int64_t)files.rlim_cur - SPARE_FDS) / NR_CPU_EVENTS;
	return true;
}

/* The first @nr_sorted threads are those of the last update. Returns false if it is left out. */
static bool follow(struct cpu_events *counts, size_t nr_sorted, int tid)
{
	struct counted_thread thread = { tid, true };
	struct counted_thread *known =
		sorted_find(&tid, counts->threads, nr_sorted, sizeof(thread), by_int);
	int err;

	if (known) {
		known->is_alive = true;
		return true;
	}
	err = threads_left > 0 ? open_counters(&thread) : -EMFILE;
	if (err)
		return err == -ESRCH;
	threads_left--;
	for (int event = 0; event < NR_CPU_EVENTS; event++)
		counts->is_counted[event] |= thread.fds[event] >= 0;
	*APPEND(counts->threads, counts->count) = thread;
	return true;
}

static void drop(struct cpu_events *counts, size_t index)
{
	close_counters(&counts->threads[index]);
	counts->threads[index] = counts->threads[--counts->count];
	threads_left++;
}

int64_t cpu_events_update(struct cpu_events *counts, const int *pids, size_t nr_pids)
{
	size_t nr_known = counts->count;
	int64_t left_out = 0;

	for (size_t i = 0; i < nr_pids; i++) {
		size_t count;
		int *tids AUTO_FREE = thread_ids(pids[i], &count);

		for (size_t t = 0; t < count; t++)
			left_out += !follow(counts, nr_known, tids[t]);
	}
	for (size_t i = counts->count; i--;) {
		read_counters(&counts->threads[i], counts->sums);
		if (counts->threads[i].is_alive)
			counts->threads[i].is_alive = false;
		else
			drop(counts, i);
	}
	sort(counts->threads, counts->count, sizeof(*counts->threads), by_int);
	return left_out;
}

void cpu_events_free(struct cpu_events *counts)
{
	while (counts->count)
		drop(counts, counts->count - 1);
	free(counts->threads);
	*counts = (struct cpu_events){};
}
