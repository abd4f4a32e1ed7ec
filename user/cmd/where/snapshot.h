/* SPDX-License-Identifier: GPL-2.0-only */
/* All that "where" looked at, as plain data. */
#pragma once

#include "cmd/where/cached_files.h"
#include "cmd/where/resident.h"

struct snapshot {
	struct host host;
	size_t nr_largest_mappings; /* how many to keep of each process */

	struct resident *processes;
	size_t nr_processes;
	int *unreadable_pids;
	size_t nr_unreadable;
	/* Their sum. A page is in it once for each process that maps it. */
	struct memory memory;
	int64_t repeated_bytes; /* at most this much of the sum is such repeats */

	char *cgroup; /* its folder, or NULL */
	/* What is charged to it, each page once; empty without the memory controller. */
	struct placement cgroup_anon, cgroup_cache;

	struct cached_files files;
};

/* These complain, and return a negative errno, about what they cannot read. */
int snapshot_add_process(struct snapshot *snapshot, int pid);
int snapshot_add_cgroup(struct snapshot *snapshot, const char *path);
int snapshot_add_files(struct snapshot *snapshot, char *const *paths);

void snapshot_free(struct snapshot *snapshot);
