/* SPDX-License-Identifier: GPL-2.0-only */
/* Making the kernel allocate pages, and asking where they went. */
#pragma once

#include "sys/host.h"

/* Where some memory is. */
struct landing {
	int64_t bytes[MAX_NODES]; /* by node id */
	int64_t unplaced_bytes; /* the kernel named no node */
	int64_t total_bytes; /* the sum of both */
};

/* A negative @node counts as unplaced. */
void landing_add(struct landing *landing, int node, int64_t bytes);

/* A figure of a node's meminfo, such as "MemFree", with every CPU's share if run as root. */
int64_t node_bytes(int node, const char *name);

/* Private anonymous memory that nothing has touched yet. */
struct region {
	char *start;
	int64_t bytes;
};

/* The size of a transparent huge page, or UNKNOWN if the kernel gives none. */
int64_t huge_page_bytes(void);

/* These return a negative errno on failure. @huge asks for huge pages; otherwise none are used. */
int region_map(struct region *region, int64_t bytes, bool huge);
/* Does nothing to a zeroed region. */
void region_unmap(struct region *region);

void pages_write(char *start, int64_t bytes);
int pages_locate(char *start, int64_t bytes, struct landing *landing);

/* Read the file's first @bytes, to bring them into the page cache. */
int pages_read_file(int fd, int64_t bytes);

/* Whether the folder or file is on a disk, so that its cache can be dropped. Negative on error. */
int is_block_backed(const char *path);
