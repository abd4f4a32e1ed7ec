// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/ledger.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "collect/bpf/expand.h"
#include "collect/bpf/paths.h"
#include "util/file.h"

/* A stall, or kswapd's work for a task, is counted a while after the task was named. */
#define NAME_LIFETIME_NS (5 * NS_PER_S)

void ledger_open(struct ledger *ledger, const struct collection *collection)
{
	struct timespec tick;

	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	*ledger = (struct ledger){ .by = collection->request->by, .tick_ns = tick.tv_nsec };
	for (size_t i = 0; i < collection->target->nr_pids; i++)
		APPEND(ledger->roots, ledger->nr_roots)->pid = collection->target->pids[i];
}

void ledger_close(struct ledger *ledger)
{
	free(ledger->tasks);
	free(ledger->roots);
	*ledger = (struct ledger){};
}

/* Known tasks and raw files both begin with their row. */
static int by_row(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static int by_row_then_newest(const void *a, const void *b)
{
	const struct known_task *first = a, *second = b;

	return by_row(a, b) ?: COMPARE(second->seen_ns, first->seen_ns);
}

static void recognise_root(struct ledger *ledger, struct task_name *name)
{
	for (struct root *root = ledger->roots; root && root < ledger->roots + ledger->nr_roots;
	     root++) {
		if (root->pid != (int)name->pid ||
		    (root->process && root->process != name->process))
			continue;
		root->process = name->process;
		name->process = OWN_ROW(root->pid);
		return;
	}
}

static void learn_names(struct ledger *ledger, const struct batch *batch)
{
	int64_t now = now_ns();
	size_t kept = 0;

	for (size_t i = 0; i < batch->nr_tasks; i++) {
		struct known_task *known = APPEND(ledger->tasks, ledger->nr_tasks);

		known->task = batch->tasks[i];
		known->seen_ns = now;
		recognise_root(ledger, &known->task.name);
	}
	sort(ledger->tasks, ledger->nr_tasks, sizeof(*ledger->tasks), by_row_then_newest);
	for (size_t i = 0; i < ledger->nr_tasks; i++) {
		struct known_task known = ledger->tasks[i];

		if ((!kept || by_row(&ledger->tasks[kept - 1], &known)) &&
		    known.seen_ns > ledger->last_batch_ns - NAME_LIFETIME_NS)
			ledger->tasks[kept++] = known;
	}
	ledger->nr_tasks = kept;
	ledger->last_batch_ns = now;
}

static const struct task_name *name_of(const struct ledger *ledger, uint64_t row)
{
	struct known_task *known = NULL;

	if (ledger->nr_tasks)
		known = bsearch(&row, ledger->tasks, ledger->nr_tasks, sizeof(*known), by_row);
	if (!known)
		return NULL;
	known->seen_ns = ledger->last_batch_ns;
	return &known->task.name;
}

static struct row *unnamed_row(struct rows *rows, uint64_t row)
{
	return rows_get(rows, row == ROW_INTERRUPTS ? ROW_INTERRUPTS : ROW_OTHER);
}

static struct row *task_row(struct rows *rows, uint64_t id, const struct task_name *name,
			    const char *comm)
{
	struct row *row = rows_get(rows, id);

	row->pid = (int)name->pid;
	row_rename(row, strndupa(comm, COMM_SIZE));
	return row;
}

static struct row *process_row(struct rows *rows, uint64_t id, const struct task_name *name)
{
	return name ? task_row(rows, name->process, name, name->comm) : unnamed_row(rows, id);
}

static struct row *group_row(struct rows *rows, enum grouping by, uint64_t id,
			     const struct task_name *name)
{
	struct row *row;
	char *path;

	if (!name)
		return unnamed_row(rows, id);
	if (by == BY_THREAD) {
		row = task_row(rows, id, name, name->thread_comm);
		row->tid = (int)name->tid;
		return row;
	}
	row = rows_get(rows, OWN_ROW(name->cgroup_id));
	if (!row->inode) {
		row->inode = name->cgroup_id;
		path = path_of_cgroup(name->cgroup_id);
		if (path)
			row_rename(row, path);
		free(path);
	}
	return row;
}

static struct row *file_row(struct rows *files, uint64_t id, const struct batch *batch,
			    const char *mountinfo)
{
	const struct raw_file *file = NULL;
	struct row *row;
	char *path;

	if (batch->nr_files)
		file = bsearch(&id, batch->files, batch->nr_files, sizeof(*file), by_row);
	if (!file)
		return rows_get(files, ROW_OTHER);
	row = rows_get(files, id);
	if (row->device)
		return row;
	row->inode = (int64_t)file->name.inode;
	row->device = xasprintf("%u:%u", file->name.device >> 20, file->name.device & 0xfffff);
	path = path_of_file(&file->name, mountinfo);
	if (path)
		row_rename(row, path);
	free(path);
	return row;
}

void ledger_enter(struct ledger *ledger, const struct batch *batch, struct interval *interval)
{
	char *mountinfo = batch->nr_files ? file_read("/proc/self/mountinfo") : NULL;
	struct rows *tables = interval->tables;

	learn_names(ledger, batch);
	sort(batch->files, batch->nr_files, sizeof(*batch->files), by_row);
	/* In order of row, new rows mostly go at the end of their table. */
	sort(batch->counters, batch->nr_counters, sizeof(*batch->counters), by_row);
	for (size_t i = 0; i < batch->nr_counters; i++) {
		const struct raw_counter *counter = &batch->counters[i];
		uint64_t id = counter->key.row, what = counter->key.what;
		const struct task_name *name = name_of(ledger, id);
		enum series_home home = series_formats[WHAT_SERIES(what)].home;
		struct scope *scopes[3] = {};

		if (home == HOME_MACHINE) {
			scopes[0] = &interval->machine;
		} else if (home == HOME_FILE) {
			scopes[0] = &file_row(&tables[TABLE_FILES], id, batch, mountinfo)->scope;
		} else if (home == HOME_WAKER) {
			scopes[0] = &process_row(&tables[TABLE_WAKERS], id, name)->scope;
		} else {
			scopes[0] = &interval->totals;
			scopes[1] = &process_row(&tables[TABLE_PROCESSES], id, name)->scope;
			if (ledger->by != BY_PROCESS)
				scopes[2] = &group_row(&tables[TABLE_OF_GROUPING(ledger->by)],
						       ledger->by, id, name)
						     ->scope;
		}
		for (size_t s = 0; s < ARRAY_SIZE(scopes) && scopes[s]; s++)
			expand_counter(scopes[s], what, &counter->value, ledger->tick_ns);
	}
	free(mountinfo);
}
