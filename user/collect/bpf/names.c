// SPDX-License-Identifier: GPL-2.0-only
#include "collect/bpf/names.h"

#include <stdlib.h>

#include "model/interval.h"
#include "util/file.h"

/* A stall is counted a while after its task was named. */
#define NAME_LIFETIME_NS (5 * NS_PER_S)

void names_open(struct names *names, const struct target *target)
{
	*names = (struct names){};
	for (size_t i = 0; i < target->nr_pids; i++)
		APPEND(names->roots, names->nr_roots)->pid = target->pids[i];
}

void names_close(struct names *names)
{
	free(names->tasks);
	free(names->roots);
	free(names->mountinfo);
	*names = (struct names){};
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

static void recognise_root(struct names *names, struct task_name *name)
{
	for (struct root *root = names->roots; root && root < names->roots + names->nr_roots;
	     root++) {
		if (root->pid != (int)name->pid ||
		    (root->process && root->process != name->process))
			continue;
		root->process = name->process;
		name->process = OWN_ROW(root->pid);
		return;
	}
}

static void learn_tasks(struct names *names, const struct batch *batch)
{
	int64_t now = now_ns();
	size_t kept = 0;

	for (size_t i = 0; i < batch->nr_tasks; i++) {
		struct known_task *known = APPEND(names->tasks, names->nr_tasks);

		known->task = batch->tasks[i];
		known->seen_ns = now;
		recognise_root(names, &known->task.name);
	}
	sort(names->tasks, names->nr_tasks, sizeof(*names->tasks), by_row_then_newest);
	for (size_t i = 0; i < names->nr_tasks; i++) {
		struct known_task known = names->tasks[i];

		if ((!kept || by_row(&names->tasks[kept - 1], &known)) &&
		    known.seen_ns > names->last_batch_ns - NAME_LIFETIME_NS)
			names->tasks[kept++] = known;
	}
	names->nr_tasks = kept;
	names->last_batch_ns = now;
}

const struct task_name *name_of_task(const struct names *names, uint64_t row)
{
	struct known_task *known = NULL;

	if (names->nr_tasks)
		known = bsearch(&row, names->tasks, names->nr_tasks, sizeof(*known), by_row);
	if (!known)
		return NULL;
	known->seen_ns = names->last_batch_ns;
	return &known->task.name;
}

void names_learn(struct names *names, const struct batch *batch)
{
	learn_tasks(names, batch);
	/* Using a name keeps it, and kswapd may work for these tasks long after they have run. */
	for (size_t i = 0; i < batch->nr_drivers; i++)
		name_of_task(names, batch->drivers[i]);
	sort(batch->files, batch->nr_files, sizeof(*batch->files), by_row);
	names->batch = batch;
	free(names->mountinfo);
	names->mountinfo = batch->nr_files ? file_read("/proc/self/mountinfo") : NULL;
}

const struct file_name *name_of_file(const struct names *names, uint64_t id)
{
	const struct batch *batch = names->batch;
	const struct raw_file *file = NULL;

	if (batch->nr_files)
		file = bsearch(&id, batch->files, batch->nr_files, sizeof(*file), by_row);
	return file ? &file->name : NULL;
}
