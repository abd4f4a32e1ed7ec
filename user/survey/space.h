/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The address spaces of a service's processes, taken as one. What several of them map is one
 * area, so its pages count once, whichever of the processes have touched them.
 */
#pragma once

#include "model/service.h"
#include "survey/table.h"
#include "sys/watch.h"

#define MAX_VIEWS 16

/* A process whose mappings are in the space. */
struct mapper {
	const struct member *member;
	bool is_stand_in; /* its private memory stands for that of processes which are not read */
	bool has_parent_here; /* it is a fork of another process of the service */
	char *maps; /* the text into which the paths of its areas point */
};

/* Where one mapper has an area. */
struct view {
	size_t mapper;
	uint64_t start;
};

/* A page that the sampler found on a node. */
struct hit {
	struct sampled_page page;
	int64_t own_bytes; /* what it stands for in its area, without stand-ins' weight */
	uint32_t views; /* a bit for each of the area's views that is known to have it */
	bool is_repeated;
};

struct area {
	enum mapping_kind kind;
	const char *path;
	struct file_id file;
	uint64_t offset, pages;
	bool is_common; /* all who map it see the same pages */
	bool is_executable;
	const struct guest_node *guest; /* whose RAM it is, or NULL */
	struct view *views; /* the mapper with the most shared memory first */
	size_t nr_views;
	int fd; /* of shared memory, for the pages that no mapper maps; otherwise -1 */
	struct placement found; /* the sampler's estimate */
	struct hit *hits; /* the pages behind it */
	size_t nr_hits;
};

#define areas_for_each(each, space) array_for_each(each, (space)->areas, (space)->nr_areas)

struct space {
	struct mapper *mappers;
	size_t nr_mappers;
	struct area *areas;
	size_t nr_areas;
	int64_t page_bytes;
	/* By the kernel's counters, in which a page that a fork shares is twice. */
	int64_t expected_bytes, stand_in_bytes;
	int64_t unread_bytes; /* private memory of processes that are not mappers */
	int64_t refused_bytes; /* the same, of those that may not be looked at */
	int err; /* why some process could not be read, or 0 */
	bool can_scan; /* the kernel can skip to the next page that is present */
	bool hides_marked_pages;
	bool asks_every_view; /* its processes are pinned apart, so it matters who has a page */
	struct pagemap *pagemap;
	int *pools; /* the areas' descriptors, each once */
	size_t nr_pools;
};

/* The first of the processes that map the area. */
static inline const struct member *area_owner(const struct space *space, const struct area *area)
{
	return space->mappers[area->views->mapper].member;
}

/*
 * Shared memory includes the pages that none of the processes has touched. Unless it @is_whole,
 * a few of a great many processes stand for the others.
 */
void space_open(struct space *space, const struct group *group, bool is_whole);
/* The part of expected_bytes that belonged to processes which have ended since. */
int64_t space_departed_bytes(const struct space *space);
void space_close(struct space *space);
/* A path to the area's file that holds in any mount namespace, on the heap. */
char *space_file_of(const struct space *space, const struct area *area);

/* The size of the area's pages, which only for hugetlb is not the usual one. */
int64_t space_page_bytes(const struct space *space, const struct area *area);
/* policies.c: each area's policy as numa_maps has it, or NULL. All of that is on the heap. */
char **space_read_policies(const struct space *space, int64_t service_bytes);

/* space_pages.c: ask the kernel about single pages. */

/* What a probe can find besides a node. */
enum {
	PAGE_ABSENT = -1,
	PAGE_UNPLACED = -2, /* present, on a node that the kernel does not tell */
	PAGE_SWAPPED = -4, /* of shared memory, which no process's own counter of swap includes */
};

struct probe {
	struct area *area;
	uint64_t page;
	int node;
	int pid; /* the mapper that has the page at @address, or 0 */
	uint64_t address;
	uint32_t views; /* as in struct hit */
	bool is_repeated; /* a fork's page that it still shares, and that counts for its parent */
};

/* Set the node of each probe. */
void space_locate(const struct space *space, struct probe *probes, size_t count);

/* Whether the first page of an area of a file is its mapper's private copy. */
bool space_starts_with_copy(const struct space *space, const struct area *area);

/* The most that KSM has merged of its memory, as far as that is known without frames. */
int64_t space_merged_bytes(const struct space *space);
/*
 * Whether KSM has merged a page of the area. @flags_fd is from frames_open_flags(). If frames are
 * hidden, anonymous pages that are mapped twice count, until they have used up *@unseen_bytes.
 */
bool space_page_is_merged(const struct space *space, const struct area *area,
			  const struct sampled_page *page, int flags_fd, int64_t *unseen_bytes);

/* Whether space_next_page() works with this kernel and these permissions. */
bool space_try_scan(const struct space *space);
/* The area's first page from @from on that is present, or @end if none before that is. */
uint64_t space_next_page(const struct space *space, const struct area *area, uint64_t from,
			 uint64_t end);

/* sampler.c: estimate where a space's memory is from a bounded number of its pages. */

struct estimate {
	int64_t samples; /* the pages whose node was seen */
	int64_t missing_bytes; /* resident by the kernel's counters, but not found */
	int64_t swapped_bytes; /* of shared memory */
};

/* Set what was found in each area. The same memory gives the same estimate each time. */
struct estimate sample_space(struct space *space);

/* Add a closer estimate of one small area, such as a program's code, to @placement. */
void sample_area(const struct space *space, struct area *area, struct placement *placement);
