/* SPDX-License-Identifier: GPL-2.0-only */
/* Follow the targets by looking at /proc again and again, and count what each has used. */
#pragma once

#include "collect/source.h"
#include "model/interval.h"
#include "sys/placement.h"

/* How often the targets' cgroups, and those above them, run into their memory limits. */

struct limit {
	char *path; /* as in /proc/PID/cgroup */
	uint64_t inode;
	/* As last read. */
	int64_t hits, ooms, kills, freed_pages, refaulted_pages, swapped_in_pages;
	struct placement refaults;
	bool was_out_of_memory; /* between the last two readings */
};

struct limits {
	char *mount; /* of the hierarchy that has the memory controller; NULL if none has */
	bool is_v1;
	struct limit *items; /* in order of path */
	size_t count;
	struct placement
		read_again; /* by cgroups at their limits, since the caller last freed it */
};

void limits_open(struct limits *limits);
/* Watch the cgroups of a process, from the text of its /proc/PID/cgroup, until they are removed. */
void limits_watch(struct limits *limits, const char *cgroups);
/*
 * Watch the memory cgroup at @folder, and all above and below it. Those below that are not yet
 * watched count from zero if they @are_new.
 */
void limits_watch_tree(struct limits *limits, const char *folder, bool are_new);
/* Add a row for each cgroup that has hit its limit. Returns the OOM kills that those account for.
 */
int64_t limits_read(struct limits *limits, struct rows *rows);
void limits_close(struct limits *limits);

/* The kernel's delay accounting: how long each process has waited for memory. */

struct delays {
	struct figures kinds[NR_DELAYS]; /* since the process began */
};

struct delay_reader {
	int fd; /* -1 if the kernel does not tell */
	uint16_t family;
};

/* It needs CAP_NET_ADMIN, and must be switched on. Marks in @header what cannot be known. */
void delay_reader_open(struct delay_reader *reader, struct header *header);
/* Returns false, and leaves @delays as they were, if there is no answer. */
bool delay_reader_read(const struct delay_reader *reader, int pid, struct delays *delays);
void delay_reader_close(struct delay_reader *reader);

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
