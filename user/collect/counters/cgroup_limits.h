/* SPDX-License-Identifier: GPL-2.0-only */
/* How often the targets' cgroups, and those above them, run into their memory limits. */
#pragma once

#include "model/interval.h"
#include "sys/placement.h"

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
