// SPDX-License-Identifier: GPL-2.0-only
/* Of the processes that waited for memory: the CPU time to measure that against, and their limits.
 */
#include <sys/param.h>

#include "collect/source.h"
#include "model/thresholds.h"
#include "sys/process.h"
#include "util/file.h"
#include "util/text.h"
#include "util/units.h"

/* A process is taken to stay as busy as it was for this long. */
#define READING_GAP_NS (10 * NS_PER_S)
#define NR_READINGS 4096
/* A limit takes a dozen files to find, so that is done only for those who waited longest. */
#define MOST_LIMITS 8

struct running_source {
	struct source source;
	bool sees_processes;
	struct hierarchy memory;
	struct cpu_reading {
		uint64_t row;
		int64_t time_ns, cpu_ns; /* by now_ns(), and since the process started */
		double cpus; /* that it kept busy since the reading before, or since it started */
	} readings[NR_READINGS];
};

static void read_again(struct cpu_reading *last, const struct row *row, int64_t time_ns)
{
	char *stat AUTO_FREE = file_read("/proc/%d/stat", row->pid);
	int64_t cpu_ns = ticks_to_ns(stat_field(stat, STAT_USER_TICKS) +
				     stat_field(stat, STAT_SYSTEM_TICKS));

	if (last->row != row->id)
		*last = (struct cpu_reading){ row->id, time_ns - process_age_ns(stat_field(
									 stat, STAT_START_TICKS)) };
	if (stat)
		last->cpus = (double)(cpu_ns - last->cpu_ns) /
			     (double)MAX(time_ns - last->time_ns, NS_PER_S);
	last->time_ns = time_ns;
	last->cpu_ns = cpu_ns;
}

static int64_t ns_at_limit(const struct row *row)
{
	return SUM(&row->scope, SERIES_STALLS, .kind = STALL_MEMCG_RECLAIM).ns +
	       SUM(&row->scope, SERIES_STALLS, .kind = STALL_MEMCG_SLEEP).ns;
}

static int longest_at_limit_first(const void *a, const void *b)
{
	return COMPARE(ns_at_limit(*(struct row *const *)b), ns_at_limit(*(struct row *const *)a));
}

static void find_limits(const struct hierarchy *memory, const struct rows *processes)
{
	struct row **held AUTO_FREE = NULL;
	size_t count = 0;

	rows_for_each(row, processes)
		if (row->pid && ns_at_limit(row))
			*APPEND(held, count) = row;
	sort(held, count, sizeof(void *), longest_at_limit_first);
	for (size_t i = 0; i < MIN(count, MOST_LIMITS); i++) {
		char *path AUTO_FREE =
			cgroup_tightest_limit(memory, held[i]->pid, &held[i]->limit_bytes);

		held[i]->limit_cgroup = path ? text_escaped(path) : NULL;
	}
}

static int read_running(struct source *source, struct interval *interval, bool is_last)
{
	struct running_source *self = (struct running_source *)source;
	int64_t time_ns = now_ns();

	(void)is_last;
	if (!self->sees_processes)
		return 0;
	find_limits(&self->memory, &interval->tables[TABLE_PROCESSES]);
	/* Shorter waits than these harm not even a single thread. */
	if (!is_share(SUM(&interval->totals, SERIES_STALLS).ns +
			      SUM(&interval->totals, SERIES_DELAYS).ns,
		      interval->duration_ns, WAIT_PERCENT))
		return 0;
	rows_for_each(row, &interval->tables[TABLE_PROCESSES]) {
		struct cpu_reading *last = &self->readings[row->pid % NR_READINGS];
		struct figures running = {};

		if (!row->pid ||
		    (!SUM(&row->scope, SERIES_STALLS).ns && !SUM(&row->scope, SERIES_DELAYS).ns))
			continue;
		if (last->row != row->id || time_ns - last->time_ns >= READING_GAP_NS)
			read_again(last, row, time_ns);
		running.ns = (int64_t)(MAX(last->cpus, 0) * (double)interval->duration_ns);
		scope_add(&row->scope, KEY(SERIES_RUNNING), running);
		scope_add(&interval->totals, KEY(SERIES_RUNNING), running);
	}
	return 0;
}

static void stop_running(struct source *source)
{
	hierarchy_free(&((struct running_source *)source)->memory);
	free(source);
}

struct source *running_source_start(void)
{
	struct running_source *self = xcalloc(1, sizeof(*self));

	self->source = (struct source){ .read = read_running, .stop = stop_running };
	self->sees_processes = process_view_is_ours();
	self->memory = hierarchy_of_memory();
	return &self->source;
}
