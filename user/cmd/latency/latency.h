/* SPDX-License-Identifier: GPL-2.0-only */
/* A sweep measures latency and bandwidth from some CPUs to some nodes. */
#pragma once

#include "render/document.h"
#include "sys/host.h"
#include "sys/pages.h"

/* How a figure varied over the repeats of its measurement. */
struct spread {
	double min, median, max;
};

/* One CPU reading one node. */
struct path {
	int cpu, cpu_node, socket; /* the last two can be UNKNOWN */
	int node;
	struct spread latency_ns;
	struct spread bytes_per_s; /* zero in a sweep per CPU */
	int tier; /* 0 is the fastest */
};

struct skipped_node {
	int node;
	char *reason;
};

struct sweep {
	/* What to measure. */
	bool per_cpu; /* every CPU to one node, not a CPU of each node to every node */
	int node; /* that one node; UNKNOWN for the first that can be measured */
	int64_t buffer_bytes; /* 0 to choose it from the cache */
	bool huge_pages;
	int repeats;

	int64_t cache_bytes; /* the largest CPU cache, or UNKNOWN */
	int64_t wanted_bytes; /* the buffer that a cgroup's limit did not allow, or 0 */
	int64_t huge_bytes; /* the least that any buffer had in huge pages, or UNKNOWN */
	struct path *paths; /* by node, then by CPU; every node has the same CPUs */
	size_t nr_paths;
	int nr_tiers;
	struct skipped_node *skipped;
	size_t nr_skipped;
};

/* Complains and returns a negative errno if nothing could be measured. */
int sweep_run(struct sweep *sweep, const struct host *host);
void sweep_free(struct sweep *sweep);

/* Set each path's tier from its median latency. Returns the number of tiers. */
int tiers_assign(struct path *paths, size_t count);

#define ALL_TIERS (-1)

/* A tier is a group of paths of similar latency. */
struct tier {
	struct idset cpus;
	double fastest_ns, slowest_ns; /* of its paths' medians */
};

struct tier tier_summary(const struct sweep *sweep, int tier);

void find_in_sweep(const struct sweep *sweep, const struct host *host, struct findings *findings);

/* Memory on one node, and the two timed ways of reading it. */

#define LINE_BYTES 64

struct buffer {
	struct region region;
	int64_t huge_bytes; /* how much of it the kernel gave in huge pages, or UNKNOWN */
	/* Each reader resumes where it stopped, so that it meets no line that is still cached. */
	void *const *chase_at;
	int64_t stream_at;
};

/*
 * Fill @bytes, a multiple of MIB, with one random cycle through all its lines.
 * @node may be UNKNOWN, for no binding. Returns a negative errno on failure.
 * Release it with region_unmap().
 */
int buffer_create(struct buffer *buffer, int64_t bytes, int node, bool huge_pages);

/* The bytes that are not on @node, or a negative errno. */
int64_t buffer_bytes_off_node(const struct buffer *buffer, int node);

/*
 * How much more memory the cgroup at @path may have, or UNKNOWN if no limit can be seen. The
 * hierarchy at @mount may be of either version.
 */
int64_t allowance_under(const char *mount, const char *path);
