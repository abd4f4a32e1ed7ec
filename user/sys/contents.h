/* SPDX-License-Identifier: GPL-2.0-only */
/* What holds a node's memory, as plain data. */
#pragma once

#include "util/base.h"

enum holding {
	HOLDS_ANONYMOUS,
	HOLDS_CACHE,
	HOLDS_SHARED, /* tmpfs and shared memory */
	HOLDS_RECLAIMABLE_SLAB,
	HOLDS_UNRECLAIMABLE_SLAB,
	HOLDS_PAGE_TABLES,
	HOLDS_USED_HUGETLB,
	HOLDS_UNUSED_HUGETLB,
	HOLDS_REST, /* what the kernel does not itemise, such as drivers' and pipes' pages */
	HOLDS_FREE,
	NR_HOLDINGS,
};
/* It ends with NULL. */
extern const char *const holding_names[];

#define MAX_OWNERS 3
#define OWNER_NAME_SIZE 64

/* A process, a slab cache or a file that has much of a node. */
struct owner {
	enum holding holding; /* what most of its part is */
	int pid; /* 0 if it is no process */
	int64_t bytes;
	char name[OWNER_NAME_SIZE]; /* escaped */
};

/* A node has cache to spare from this share of it on. A node that runs out has next to none. */
#define SPARE_CACHE_PERCENT 10

struct contents {
	bool is_known;
	int64_t bytes[NR_HOLDINGS]; /* they add up to the node's size */
	size_t nr_owners; /* 0 unless somebody has looked for them */
	struct owner owners[MAX_OWNERS]; /* the largest first */
};

/* @meminfo is the text of that file in the node's @folder, or NULL. */
struct contents contents_read(const char *folder, const char *meminfo);

/* The hugetlb pools of all page sizes in a node's @folder. What the files do not say is UNKNOWN. */
struct pools {
	int64_t bytes, free_bytes;
};
struct pools pools_read(const char *folder);

int64_t contents_total(const struct contents *contents);

/* A figure that is lower the fuller the node is. */
int64_t contents_slack(const struct contents *contents);
/*
 * Make *@kept the fuller of the two. If that one has no owners, it gets those of the other,
 * because looking for them is costly and so seldom done.
 */
void contents_keep_fuller(struct contents *kept, const struct contents *other);
