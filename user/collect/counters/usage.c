// SPDX-License-Identifier: GPL-2.0-only
/* What the kernel counts for each process and thread, as rows of an interval. */
#include <limits.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collect/counters/step.h"
#include "collect/counters/tasks.h"
#include "sys/cgroup.h"
#include "sys/process.h"
#include "util/file.h"
#include "util/units.h"

#define PID_BITS 22

static struct task_counts counts_of(int id, const char *stat)
{
	return (struct task_counts){
		id,
		stat_field(stat, STAT_USER_TICKS) + stat_field(stat, STAT_SYSTEM_TICKS),
		{ [FAULT_MINOR] = stat_field(stat, STAT_MINOR_FAULTS),
		  [FAULT_MAJOR] = stat_field(stat, STAT_MAJOR_FAULTS) },
	};
}

static int last_node(const struct tasks *tasks, const char *stat)
{
	int node = host_node_of_cpu(&tasks->shared->now, (int)stat_field(stat, STAT_LAST_CPU));

	return node == UNKNOWN ? NO_NODE : node;
}

static void add_ticks(struct scope *scope, int node, int64_t ticks)
{
	if (ticks)
		scope_add(
			scope, KEY(SERIES_CPU_TIME, .node = node),
			(struct figures){ ticks, .ns = ticks * (NS_PER_S / sysconf(_SC_CLK_TCK)) });
}

static void add_faults(struct scope *scope, const struct task_counts *before,
		       const struct task_counts *now)
{
	for (int kind = 0; kind < NR_FAULT_KINDS; kind++) {
		int64_t count = counter_growth(before->faults[kind], now->faults[kind]);

		if (count)
			scope_add(scope, KEY(SERIES_FAULTS, .kind = kind),
				  (struct figures){ count });
	}
}

static void add_growth(struct scope *scope, enum growth_kind kind, int64_t bytes)
{
	if (bytes)
		scope_add(scope, KEY(SERIES_GROWTH, .kind = kind),
			  (struct figures){ .bytes = bytes });
}

static struct row *add_row(struct rows *rows, uint64_t id, const char *stat,
			   const struct scope *scope)
{
	const char *name = strchr(stat, '(') + 1;
	struct row *row = rows_get(rows, id);

	row_rename(row, strndupa(name, MAX(strrchr(stat, ')') - name, 0)));
	scope_merge(&row->scope, scope);
	return row;
}

static uint64_t row_id(int id, const char *stat)
{
	return OWN_ROW((uint64_t)stat_field(stat, STAT_START_TICKS) << PID_BITS | id);
}

/* The collector has already made a row for each process that the user named. */
static uint64_t process_row_id(const struct tasks *tasks, const struct followed *process)
{
	const struct target *target = tasks->shared->target;

	for (size_t i = 0; i < target->nr_pids; i++)
		if (target->pids[i] == process->pid)
			return OWN_ROW(process->pid);
	return row_id(process->pid, process->stat);
}

static int by_id(const void *a, const void *b)
{
	return COMPARE(((const struct task_counts *)a)->id, ((const struct task_counts *)b)->id);
}

static struct task_counts thread_before(const struct followed *process, int tid)
{
	struct task_counts none = { tid };
	const struct task_counts *known = NULL;

	if (process->nr_threads)
		known = bsearch(&none, process->threads, process->nr_threads, sizeof(none), by_id);
	return known ? *known : none;
}

/*
 * Add each thread's time to @by_node, on the node where it ran last. With a NULL @interval, this
 * only notes where the threads' counters stand.
 */
static void count_threads(const struct tasks *tasks, struct followed *process,
			  struct scope *by_node, struct interval *interval)
{
	struct task_counts *threads = NULL;
	const char *name;
	size_t count = 0;

	folder_for_each(name, "/proc/%d/task", process->pid) {
		char *stat AUTO_FREE = file_read("/proc/%d/task/%s/stat", process->pid, name);
		struct scope own CLEANUP(scope_free) = {};
		struct task_counts before, now;
		struct row *row;

		if (!stat || !strchr(stat, '(') || !strchr(stat, ')'))
			continue;
		now = counts_of((int)strtol(name, NULL, 10), stat);
		*APPEND(threads, count) = now;
		before = thread_before(process, now.id);
		add_ticks(&own, last_node(tasks, stat), counter_growth(before.ticks, now.ticks));
		scope_merge(by_node, &own);
		add_faults(&own, &before, &now);
		if (!interval || !own.count || tasks->shared->request->by != BY_THREAD)
			continue;
		row = add_row(&interval->tables[TABLE_THREADS], row_id(now.id, stat), stat, &own);
		row->pid = process->pid;
		row->tid = now.id;
	}
	sort(threads, count, sizeof(*threads), by_id);
	free(process->threads);
	process->threads = threads;
	process->nr_threads = count;
}

/* The process's own count includes threads that have ended, so the living only divide it. */
static void add_cpu_time(const struct tasks *tasks, struct followed *process, int64_t ticks,
			 struct scope *scope, struct interval *interval)
{
	struct scope by_node CLEANUP(scope_free) = {};
	int64_t weights;

	count_threads(tasks, process, &by_node, interval);
	weights = SUM(&by_node, SERIES_CPU_TIME).count;
	scope_for_each(tally, &by_node, PATTERN(SERIES_CPU_TIME)) {
		int64_t share = ticks * tally->figures.count / MAX(weights, 1);

		add_ticks(scope, tally->key.node, share);
		ticks -= share;
		weights -= tally->figures.count;
	}
	add_ticks(scope, last_node(tasks, process->stat), ticks);
}

static int64_t swap_bytes_of(int pid)
{
	char *status AUTO_FREE = file_read("/proc/%d/status", pid);

	/* Skip the first line. It has the name, which could pose as any other field. */
	return field_number(status ? strchr(status, '\n') : NULL, "VmSwap");
}

static void add_delays(const struct tasks *tasks, struct followed *process, struct scope *scope)
{
	struct delays before = process->delays;

	delay_reader_read(&tasks->delay_reader, process->pid, &process->delays);
	for (int kind = 0; kind < NR_DELAYS; kind++) {
		const struct figures *now = &process->delays.kinds[kind];
		struct figures more = { counter_growth(before.kinds[kind].count, now->count),
					.ns = counter_growth(before.kinds[kind].ns, now->ns) };

		if (more.count || more.ns)
			scope_add(scope, KEY(SERIES_DELAYS, .kind = kind), more);
	}
}

/* Whatever a process did before it became a target is left out. */
static void begin_counting(const struct tasks *tasks, struct followed *process)
{
	struct scope unused CLEANUP(scope_free) = {};

	process->is_counted = true;
	/* A fork begins with the memory of its parent. */
	if (!process->is_new || stat_field(process->stat, STAT_FLAGS) & PF_FORKNOEXEC) {
		process->resident_pages = stat_field(process->stat, STAT_RESIDENT_PAGES);
		process->swap_bytes = swap_bytes_of(process->pid);
	}
	if (process->is_new)
		return;
	process->counts = counts_of(process->pid, process->stat);
	count_threads(tasks, process, &unused, NULL);
	add_delays(tasks, process, &unused);
}

static void add_to_cgroup(const struct tasks *tasks, const char *cgroups, const struct scope *scope,
			  struct rows *rows)
{
	const struct hierarchy *hierarchy = &tasks->shared->target->hierarchy;
	char *path AUTO_FREE = cgroup_path_in(cgroups, hierarchy->controller ?: "");
	char *folder AUTO_FREE = xasprintf("%s%s", hierarchy->mount ?: "", path ?: "");
	struct stat status;
	struct row *row;

	if (!path || !hierarchy->mount || stat(folder, &status)) {
		row = rows_get(rows, ROW_OTHER);
	} else {
		row = rows_get(rows, OWN_ROW(status.st_ino));
		row->inode = (int64_t)status.st_ino;
		row_rename(row, path);
	}
	scope_merge(&row->scope, scope);
}

void usage_count(struct tasks *tasks, struct followed *process, const char *cgroups,
		 struct interval *interval)
{
	int64_t pages = stat_field(process->stat, STAT_RESIDENT_PAGES), swap_bytes;
	struct task_counts now = counts_of(process->pid, process->stat);
	struct scope scope CLEANUP(scope_free) = {};

	if (!process->is_counted)
		begin_counting(tasks, process);
	/* A process that has not run has not waited either, and its threads need no look. */
	add_faults(&scope, &process->counts, &now);
	if (scope.count || now.ticks != process->counts.ticks) {
		add_cpu_time(tasks, process, counter_growth(process->counts.ticks, now.ticks),
			     &scope, interval);
		add_delays(tasks, process, &scope);
	}
	add_growth(&scope, GROWTH_RESIDENT,
		   counter_growth(process->resident_pages, pages) * tasks->shared->now.page_bytes);
	swap_bytes = tasks->has_swapped ? swap_bytes_of(process->pid) : process->swap_bytes;
	add_growth(&scope, GROWTH_SWAP, counter_growth(process->swap_bytes, swap_bytes));
	process->counts = now;
	process->resident_pages = pages;
	process->swap_bytes = swap_bytes;
	if (!scope.count)
		return;
	add_row(&interval->tables[TABLE_PROCESSES], process_row_id(tasks, process), process->stat,
		&scope)
		->pid = process->pid;
	scope_merge(&interval->totals, &scope);
	if (tasks->shared->request->by == BY_CGROUP)
		add_to_cgroup(tasks, cgroups, &scope, &interval->tables[TABLE_CGROUPS]);
}
