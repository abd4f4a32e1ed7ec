/* SPDX-License-Identifier: GPL-2.0-only */
/* The names behind the kernel side's rows. A batch has only those that were given in its epoch. */
#pragma once

#include "bpf/records.h"
#include "collect/bpf/drain.h"
#include "collect/target.h"
#include "util/base.h"

struct known_task {
	struct raw_task task;
	int64_t seen_ns;
};

/* A process that the user named. Its row is OWN_ROW(pid), which exists before it ever runs. */
struct root {
	int pid;
	uint64_t process; /* the kernel side's id for it; 0 until it shows */
};

struct names {
	struct known_task *tasks; /* by row */
	size_t nr_tasks;
	struct root *roots;
	size_t nr_roots;
	int64_t last_batch_ns;
	const struct batch *batch; /* the last one that was learned, for its files */
	char *mountinfo; /* as it was then, if the batch has any file */
};

void names_open(struct names *names, const struct target *target);
void names_close(struct names *names);

/* Take in the batch's names, and forget those that have not been used for a while. */
void names_learn(struct names *names, const struct batch *batch);

/* These return NULL for a row or a file that has no name. */
const struct task_name *name_of_task(const struct names *names, uint64_t row);
const struct file_name *name_of_file(const struct names *names, uint64_t id);

/* Paths for what the kernel side knows by number. Each result is on the heap, or NULL. */

/* @mountinfo is the text of /proc/self/mountinfo. */
char *path_of_file(const struct file_name *name, const char *mountinfo);

/* Relative to the @mount of its hierarchy, with a leading slash. */
char *path_of_cgroup(const char *mount, uint64_t id);
