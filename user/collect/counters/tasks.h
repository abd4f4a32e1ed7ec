/* SPDX-License-Identifier: GPL-2.0-only */
/* Follow the targets by looking at /proc again and again, and count what each has used. */
#pragma once

#include "collect/counters/cgroup_limits.h"
#include "collect/counters/delays.h"
#include "collect/source.h"

/* What a stat file has counted, for a thread or for a whole process. */
struct task_counts {
	int id;
	int64_t ticks, faults[NR_FAULT_KINDS];
};

struct followed {
	int pid, parent;
	int64_t start_ticks;
	bool is_target;
	bool is_new; /* it began after the previous scan */
	char *stat; /* the text of that file, during a scan */

	/* The rest is for targets, as of the last scan. */
	bool is_counted;
	struct task_counts counts;
	int64_t resident_pages, swap_bytes;
	struct delays delays;
	struct task_counts *threads; /* in order of id */
	size_t nr_threads;
};

struct tasks {
	struct collection *shared;
	struct followed *items; /* every process but this one, in order of PID */
	size_t count;
	bool has_scanned;
	bool has_swapped; /* the caller sets this if the machine has, since the last scan */
	struct limits limits;
	struct delay_reader delay_reader;
};

void tasks_start(struct tasks *tasks, struct collection *shared);
/* Find the targets, and add what they did since the last scan to @interval. */
void tasks_scan(struct tasks *tasks, struct interval *interval);
bool tasks_include(const struct tasks *tasks, int pid);
/* Whether any target of the last scan is still alive. */
bool tasks_remain(const struct tasks *tasks);
void tasks_stop(struct tasks *tasks);

/* usage.c: add a target's rows. @cgroups is the text of its /proc/PID/cgroup. */
void usage_count(struct tasks *tasks, struct followed *process, const char *cgroups,
		 struct interval *interval);
