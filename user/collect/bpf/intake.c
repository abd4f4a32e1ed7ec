// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/intake.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "collect/bpf/expand.h"
#include "collect/bpf/names.h"

void intake_open(struct intake *intake, const struct collection *collection)
{
	struct timespec tick;

	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	*intake = (struct intake){ .header = collection->header, .tick_ns = tick.tv_nsec };
	intake->cgroup_mount = collection->target->hierarchy.mount;
	names_open(&intake->names, collection->target);
}

void intake_close(struct intake *intake)
{
	names_close(&intake->names);
	displaced_free(&intake->displaced);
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

static struct row *group_row(const struct intake *intake, struct rows *rows, uint64_t id,
			     const struct task_name *name)
{
	struct row *row;
	char *path;

	if (!name)
		return unnamed_row(rows, id);
	if (intake->header->by == BY_THREAD) {
		row = task_row(rows, id, name, name->thread_comm);
		row->tid = (int)name->tid;
		return row;
	}
	row = rows_get(rows, OWN_ROW(name->cgroup_id));
	if (!row->inode) {
		row->inode = name->cgroup_id;
		path = path_of_cgroup(intake->cgroup_mount, name->cgroup_id);
		if (path)
			row_rename(row, path);
		free(path);
	}
	return row;
}

static struct row *file_row(struct rows *files, uint64_t id, const struct names *names)
{
	const struct file_name *name = name_of_file(names, id);
	struct row *row = rows_get(files, name ? id : ROW_OTHER);
	char *path;

	if (!name || row->device)
		return row;
	row->inode = (int64_t)name->inode;
	row->device = xasprintf("%u:%u", DEVICE_MAJOR(name->device), DEVICE_MINOR(name->device));
	path = path_of_file(name, names->mountinfo);
	if (path)
		row_rename(row, path);
	free(path);
	return row;
}

static void enter_for_file(const struct intake *intake, const struct raw_counter *counter,
			   enum file_event event, struct interval *interval)
{
	struct rows *files = &interval->tables[TABLE_FILES];

	if (intake->header->has_table[TABLE_FILES])
		scope_add(&file_row(files, counter->key.id, &intake->names)->scope,
			  KEY(SERIES_FILES, .flag = event, .node = WHAT_NODE(counter->key.what)),
			  (struct figures){ .bytes = (int64_t)counter->value.bytes });
}

/* A task that only made room by demoting the pages of others has that under SERIES_RECLAIMED. */
static void enter_tier_move(const struct host *host, const struct raw_counter *counter,
			    struct scope *scope)
{
	struct key raw = key_of(counter->key.what);
	bool is_promotion = raw.kind == MOVED_MISPLACED && host_is_slow(host, raw.peer) &&
			    !host_is_slow(host, raw.node);

	if (is_promotion || (raw.kind == MOVED_DEMOTION && raw.flag & MOVE_OF_OWN_PAGE))
		scope_add(scope,
			  KEY(SERIES_TIER_MOVES,
			      .kind = is_promotion ? TIER_PROMOTED : TIER_DEMOTED, .node = raw.node,
			      .peer = raw.peer),
			  (struct figures){ .bytes = (int64_t)counter->value.bytes });
}

static void enter_in_scope(const struct intake *intake, const struct raw_counter *counter,
			   struct scope *scope)
{
	expand_counter(scope, counter->key.what, &counter->value, intake->tick_ns);
	if (WHAT_SERIES(counter->key.what) == SERIES_MIGRATIONS)
		enter_tier_move(&intake->header->host, counter, scope);
}

static void enter_for_target(const struct intake *intake, const struct raw_counter *counter,
			     struct interval *interval)
{
	uint64_t id = counter->key.row;
	const struct task_name *name = name_of_task(&intake->names, id);
	enum grouping by = intake->header->by;
	struct rows *groups = &interval->tables[TABLE_OF_GROUPING(by)];

	enter_in_scope(intake, counter, &interval->totals);
	enter_in_scope(intake, counter,
		       &process_row(&interval->tables[TABLE_PROCESSES], id, name)->scope);
	if (by != BY_PROCESS)
		enter_in_scope(intake, counter, &group_row(intake, groups, id, name)->scope);
}

/* The programs count a reclaimed page only once, to save time. It belongs in up to four places. */
static void enter_reclaimed(const struct intake *intake, const struct raw_counter *counter,
			    struct interval *interval)
{
	struct key raw = key_of(counter->key.what);
	enum reclaim_action action = raw.flag & RECLAIMED_ACTION_MASK;
	struct figures figures = { .bytes = (int64_t)counter->value.bytes };

	if (!(raw.flag & RECLAIMED_FOR_BYSTANDER))
		enter_for_target(intake, counter, interval);
	if (action == ACTION_DROPPED)
		enter_for_file(intake, counter, FILE_EVICTED, interval);
	scope_add(&interval->machine, key_of_reclaimed(raw, true), figures);
	if (raw.kind == RECLAIMER_KSWAPD && frees_memory(raw))
		scope_add(&interval->machine, KEY(SERIES_KSWAPD, .node = raw.node), figures);
}

static void enter_counter(const struct intake *intake, const struct raw_counter *counter,
			  struct interval *interval)
{
	int series = WHAT_SERIES(counter->key.what);
	uint64_t id = counter->key.row;

	if (series == SERIES_SWAPPED_IN ||
	    (series == SERIES_REFAULTS && WHAT_FLAG(counter->key.what)))
		return;
	if (series == SERIES_REFAULTS)
		enter_for_file(intake, counter, FILE_REFAULTED, interval);
	if (series == SERIES_RECLAIMED)
		enter_reclaimed(intake, counter, interval);
	else if (series_formats[series].home == HOME_FILE)
		enter_for_file(intake, counter, FILE_LOADED, interval);
	else if (series_formats[series].home == HOME_MACHINE)
		enter_in_scope(intake, counter, &interval->machine);
	else if (series_formats[series].home == HOME_WAKER)
		enter_in_scope(intake, counter,
			       &process_row(&interval->tables[TABLE_WAKERS], id,
					    name_of_task(&intake->names, id))
					->scope);
	else
		enter_for_target(intake, counter, interval);
}

static int by_row_and_id(const void *a, const void *b)
{
	const struct counter_key *first = a, *second = b;

	return COMPARE(first->row, second->row) ?: COMPARE(first->id, second->id);
}

void intake_enter(struct intake *intake, const struct batch *batch, struct interval *interval)
{
	names_learn(&intake->names, batch);
	/* In order of row, new rows mostly go at the end of their table. */
	sort(batch->counters, batch->nr_counters, sizeof(*batch->counters), by_row_and_id);
	for (size_t i = 0; i < batch->nr_counters; i++)
		enter_counter(intake, &batch->counters[i], interval);
	/* The batch from before the start is discarded, so it must leave no debts either. */
	if (interval->time_ns && !intake->header->lacks[FEATURE_CAUSES])
		displaced_enter(&intake->displaced, &intake->names, interval);
	else
		nodes_for_each(node, interval)
			node->evicted_bytes = node->read_again_bytes = UNKNOWN;
}
