/* SPDX-License-Identifier: GPL-2.0-only */
/* All that "where" looked at, as plain data. */
#pragma once

#include "model/interval.h"
#include "model/service.h"
#include "render/report.h"
#include "sys/host.h"
#include "sys/mappings.h"
#include "sys/pages.h"

/* Where one process's memory and threads are now. */

enum memory_kind {
	MEMORY_ANON, /* with transparent huge pages */
	MEMORY_FILE,
	MEMORY_SHARED, /* tmpfs, System V, memfd and shared anonymous memory */
	MEMORY_HUGE, /* hugetlb */
	NR_MEMORY_KINDS,
};

struct memory {
	struct placement all, kinds[NR_MEMORY_KINDS];
};

/* The machine code of the program, or of a large library. */
struct code {
	char *path;
	bool is_program;
	/* Its page cache, or just what the process has mapped if the kernel hides that. */
	struct placement cached;
};

struct resident {
	int pid;
	char *comm;
	struct memory memory;
	int64_t swap_bytes; /* of its private memory */
	int64_t shareable_bytes; /* in mappings that other processes map too, or can */
	struct mappings mappings; /* by address, until mappings_keep_largest() */
	struct code *code;
	size_t nr_code;

	int *thread_nodes; /* where each thread last ran, or UNKNOWN */
	size_t nr_threads;
	struct idset running_nodes; /* the same nodes, as a set */
	struct idset cpu_nodes; /* where any of them may run */
	struct idset memory_nodes; /* what its cpuset allows */
};

int resident_threads_on(const struct resident *resident, int node);

struct cached_file {
	char *path;
	int err; /* for file_nodes_error(); if set, there are no figures */
	bool was_named; /* rather than found in a folder */
	int64_t size_bytes;
	struct placement cached;
	dev_t device;
	ino_t inode;
};

struct cached_files {
	struct cached_file *items; /* the most cache first */
	size_t count;
	size_t nr_refused;
	bool was_read; /* even if there was none to find */
	/* These sums count a file with several hard links once. */
	int64_t size_bytes;
	struct placement cached;
};

struct snapshot {
	struct host host;

	struct resident *processes;
	size_t nr_processes;
	struct pids unreadable;
	/* Their sum. A page is in it once for each process that maps it. */
	struct memory memory;
	int64_t repeated_bytes; /* at most this much of the sum is such repeats */

	/* The services that those processes belong to, the largest first. */
	struct service **services;
	size_t nr_services;

	char *cgroup; /* its folder, or NULL */
	/* What is charged to it, each page once; empty without the memory controller. */
	struct placement cgroup_anon, cgroup_cache;

	struct cached_files files;
};

/* These complain, and return a negative errno, about what they cannot read. */
int snapshot_add_processes(struct snapshot *snapshot, const int *pids, size_t count);
int snapshot_add_cgroup(struct snapshot *snapshot, const char *path);
int snapshot_add_files(struct snapshot *snapshot, char *const *paths);

/* Call this once the processes have been added. With @hot, it takes some seconds. */
void snapshot_add_services(struct snapshot *snapshot, bool hot);

/* The services as the table of a window, which the trace's renderers take. It borrows @header. */
struct window snapshot_window(const struct snapshot *snapshot, struct header *header);

void snapshot_free(struct snapshot *snapshot);

/*
 * Adds a remote_executable for each such file, with all the processes that it slows alike. This is
 * for the idle and the unbound, which a trace passes over. Call it after service_findings().
 */
void find_remote_executables(const struct snapshot *snapshot, const struct window *window,
			     struct findings *findings);

void snapshot_report(struct document *doc, const struct snapshot *snapshot,
		     const struct window *window, const struct findings *findings);
json_t *snapshot_to_json(const struct snapshot *snapshot, const struct findings *findings);
