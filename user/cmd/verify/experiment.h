/* SPDX-License-Identifier: GPL-2.0-only */
/* Running a case on this machine: the stages of an experiment, and the output of the results. */
#pragma once

#include "cmd/verify/bench.h"
#include "cmd/verify/result.h"
#include "sys/pages.h"

/*
 * Run @c under one of the LRUs and judge it. A case that fails under multi-generational
 * LRU runs again under the classic one, to find out whether that is the cause.
 */
void experiment_run(const struct bench *bench, const struct verify_case *c, bool multigen,
		    struct result *result);

/* The memory that an experiment offers to reclaim. */
struct filling {
	enum fill_kind kind;
	int64_t bytes;
	int fd; /* -1 unless the fill is a file */
	struct region region; /* the mapping of the file or the anonymous memory */
	struct region shared; /* a little shared memory, which an anonymous fill needs */
	int64_t slab_bytes_before, dentries_before, dentries; /* only for a slab fill */
};

#define NO_FILLING ((struct filling){ .fd = -1 })

/* Fill @bytes of the home node, to which the caller is bound. Returns a negative errno. */
int filling_create(struct filling *filling, const struct bench *bench, enum fill_kind kind,
		   int64_t bytes);
/* How much of it is still in memory, found without touching it; or a negative errno. */
int64_t filling_resident_bytes(const struct filling *filling, const struct bench *bench);
void filling_destroy(struct filling *filling, const struct bench *bench);

/* The next two return a negative errno on failure, and leave what they took in the region. */

/* Take the free memory of @node, in mode 0, until new pages land elsewhere. */
int squeeze_node(const struct bench *bench, int node, struct region *ballast);

/* Make the case's request of @bytes, and note in @seen where it landed. */
int make_request(const struct bench *bench, const struct verify_case *c, int64_t bytes,
		 struct region *region, struct observation *seen);

/* A cpuset that confines this process to one node for a while. */
struct cpuset {
	char *path; /* NULL until it is made */
	char *origin; /* the cgroup to go back to */
	char *enabled_in; /* the mount of cgroup v2, if the controller had to be enabled there */
};

bool cpuset_available(void);
/* Returns a negative errno on failure. Call cpuset_leave() either way. */
int cpuset_enter(struct cpuset *cpuset, int node);
/* Does nothing to a zeroed cpuset. */
void cpuset_leave(struct cpuset *cpuset);

/* A run so far, which is printed either as KTAP or as JSON. */
struct verify_run {
	const struct bench *bench;
	size_t planned;
	struct result *results;
	size_t nr_results; /* below @planned at the end if the run was interrupted */
	int counts[NR_VERDICTS];
};

struct verify_output {
	void (*list)(const struct verify_case *const *cases, size_t count);
	/* Called before any setting changes, so that even a killed run has shown the originals. */
	void (*begin)(const struct verify_run *run);
	/* Called after each case, if not NULL. */
	void (*progress)(const struct verify_run *run);
	void (*end)(const struct verify_run *run);
};

extern const struct verify_output verify_ktap, verify_json;
