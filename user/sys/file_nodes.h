/* SPDX-License-Identifier: GPL-2.0-only */
/* Where a file's page cache is, found without loading or moving a page. */
#pragma once

#include "sys/host.h"

/* Cache is counted in whole pages, so it can exceed the size by less than one. */
struct file_nodes {
	int64_t size_bytes;
	int64_t cached_bytes; /* the sum of all that follows */
	int64_t unplaced_bytes; /* cached, but the kernel named no node */
	int64_t bytes[MAX_NODES]; /* by node id */
};

/*
 * Return a negative errno on failure. Besides those of open():
 *   -EKEYREJECTED  the kernel hides this file's cache from the caller
 *   -EMEDIUMTYPE   it is no regular file, or is not kept in the page cache
 *   -ESTALE        it shrank meanwhile
 *   -ENOSYS        move_pages() is absent or forbidden
 * These handle SIGBUS while they run, so only one thread may call them at a time.
 */
int file_nodes_read(struct file_nodes *nodes, const char *path);
/* The same for the @length bytes at @offset, a multiple of the page size. */
int file_nodes_read_range(struct file_nodes *nodes, const char *path, int64_t offset,
			  int64_t length);

/* The cause of such a failure, with the remedy if there is one. */
const char *file_nodes_error(int err);
