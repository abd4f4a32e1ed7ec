/* SPDX-License-Identifier: GPL-2.0-only */
/* Where one process's memory and threads are now. */
#pragma once

#include "sys/host.h"
#include "sys/mappings.h"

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

/* Returns a negative errno on failure, -ESRCH for a process that is gone. */
int resident_read(struct resident *resident, int pid, const struct host *host);
void resident_free(struct resident *resident);

int resident_threads_on(const struct resident *resident, int node);

void memory_add(struct memory *memory, const struct memory *more);
void memory_free(struct memory *memory);
