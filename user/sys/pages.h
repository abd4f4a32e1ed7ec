/* SPDX-License-Identifier: GPL-2.0-only */
/* Making the kernel allocate pages, and asking where they went. */
#pragma once

#include <numaif.h>

#include "sys/host.h"
#include "sys/placement.h"

/* A figure of a node's meminfo, such as "MemFree". For root, per-CPU counts are flushed first. */
int64_t node_bytes(int node, const char *name);

/* Private anonymous memory that nothing has touched yet. */
struct region {
	char *start;
	int64_t bytes;
};

/* The size of a transparent huge page, or UNKNOWN if the kernel gives none. */
int64_t huge_page_bytes(void);
/* That size even if they are switched off now, or the size of a page if there never are any. */
int64_t huge_page_span(void);

/* These return a negative errno on failure. @huge asks for huge pages; otherwise none are used. */
int region_map(struct region *region, int64_t bytes, bool huge);
/* Does nothing to a zeroed region. */
void region_unmap(struct region *region);

void pages_write(char *start, int64_t bytes);
/*
 * Ask for the node of each page of process @pid, or of the caller for 0. A page that has no node
 * gets a negative errno in @nodes. With a @count of 0, this only checks that asking is allowed.
 */
int pages_query_nodes(int pid, size_t count, void **addresses, int *nodes);
/* Add the pages of a range of the caller's own memory to @placement. */
int pages_locate(char *start, int64_t bytes, struct placement *placement);

/* Read the file's first @bytes, to bring them into the page cache. */
int pages_read_file(int fd, int64_t bytes);

/* Whether the folder or file is on a disk, so that its cache can be dropped. Negative on error. */
int is_block_backed(const char *path);

/* Choosing the calling thread's CPU and memory policy. */

struct policy {
	int mode; /* MPOL_DEFAULT, MPOL_BIND, MPOL_PREFERRED or MPOL_INTERLEAVE */
	struct idset nodes;
};

/* Each returns a negative errno on failure. */

/* "default", "bind:0", "preferred:1", "interleave:0-3". */
int policy_parse(struct policy *policy, const char *text);
int policy_apply(const struct policy *policy);
/* The same for a policy of one node. MPOL_DEFAULT ignores @node. */
int policy_apply_node(int mode, int node);
int run_on_cpus(const struct idset *cpus);
int run_on_cpu(int cpu);

/* file_pages.c: where a file's page cache is, found without loading or moving a page. */

#define WHOLE_FILE INT64_MAX

/*
 * Add the cached pages among the @length bytes at @offset, a multiple of the page size, to
 * @cached. Pages count whole, so the cache can exceed the file's size by less than one.
 *
 * On failure this adds nothing, and returns a negative errno. Besides those of open():
 *   -EKEYREJECTED  the kernel hides this file's cache from the caller
 *   -EMEDIUMTYPE   it is no regular file, or is not kept in the page cache
 *   -ESTALE        it shrank meanwhile
 *   -ENOSYS        move_pages() is absent or forbidden
 * It handles SIGBUS while it runs, so only one thread may call it at a time.
 */
int file_nodes_read(struct placement *cached, const char *path, int64_t offset, int64_t length);

/* This is told of cached pages, which are mapped meanwhile. The first of them is at @offset. */
typedef void cache_visitor(void *context, int64_t offset, size_t count, void **pages,
			   const int *nodes);
/* As file_nodes_read(), but it hands the pages to @visit, a window at a time. */
int file_nodes_visit(const char *path, int64_t offset, int64_t length, int64_t window_bytes,
		     cache_visitor *visit, void *context);

/* Returns 0 if the kernel shows the caller the cache of this open file of @size bytes. */
int file_nodes_check(int fd, int64_t size);
/* The node of one page of a file that passed that check, or -ENOENT if it is not cached. */
int file_nodes_of_page(int fd, int64_t offset);

/* The cause of such a failure, with the remedy if there is one. */
const char *file_nodes_error(int err);

/* The pages of a hugetlbfs file, whether or not any process has them mapped, and their pools. */

/* Returns the node of the huge page that holds @offset, -ENOENT for a hole, or another error. */
int huge_pool_node(int fd, int64_t offset);
/* A mapping of that page alone, or NULL for a hole or an error. */
void *huge_pool_map(int fd, int64_t offset, int64_t page_bytes);

/* How many free pages of this size the node has that nobody has reserved. */
int64_t huge_pool_spare(int node, int64_t page_bytes);
/* How many pages the node's pool has beyond its size, or UNKNOWN. */
int64_t huge_pool_surplus(int node, int64_t page_bytes);

struct huge_loan {
	int node;
	int64_t page_bytes;
	int64_t pages; /* by which the pool's lasting size has grown; it starts at 0 */
	int guard_pid, guard_fd; /* of the process that settles the loan if we are killed */
};

/* Add up to @count free pages to a node's pool, and return how many. */
int64_t huge_pool_lend(struct huge_loan *loan, int64_t count);
/*
 * Give the pool its old size again. Pages that are in use by then become surplus ones, which leave
 * the pool when they are freed. Returns a negative errno on failure.
 */
int huge_pool_settle(const struct huge_loan *loan);
