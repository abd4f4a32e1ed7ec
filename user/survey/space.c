// SPDX-License-Identifier: GPL-2.0-only
/* Make the areas of a space from the processes' maps. */
#include "survey/space.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sys/pages.h"
#include "util/file.h"
#include "util/text.h"

/* A sample reads the largest processes, and as many again that stand for the rest. */
#define LARGEST_MAPPERS 24
#define MAX_OPEN_POOLS 64
#define SMALLEST_POOL_BYTES MIB
#define BLOCK_BYTES 512

static enum mapping_kind kind_of(const struct maps_line *line, const struct memory_mounts *known)
{
	if (!line->device)
		return strcmp(line->name, "[heap]") ? MAPPING_ANONYMOUS : MAPPING_HEAP;
	/* A shared mapping of code is a just-in-time compiler's output. */
	if (!strcmp(line->access, "r-xp"))
		return MAPPING_CODE;
	array_for_each(mount, known->items, known->count)
		if (mount->device == line->device)
			return mount->is_hugetlb ? MAPPING_HUGETLB : MAPPING_SHARED;
	/* The kernel's own mounts of hugetlbfs are listed nowhere. */
	if (starts_with(line->name, "/anon_hugepage") || starts_with(line->name, "/SYSV") ||
	    starts_with(line->name, "/memfd:"))
		return known->internal ? MAPPING_HUGETLB : MAPPING_SHARED;
	return MAPPING_FILE;
}

/*
 * The loader relocates the start of a file's data, and then makes it read-only. It looks like the
 * file's own pages, which all processes share, but each has a copy that counts as its own.
 */
static void find_relocated_data(struct space *space, const struct maps_line *data)
{
	struct area *before = space->nr_areas ? &space->areas[space->nr_areas - 1] : NULL;

	if (before && before->kind == MAPPING_FILE && before->is_common &&
	    before->file.inode == data->inode && !strcmp(data->access, "rw-p") &&
	    before->views->mapper == space->nr_mappers - 1 && space_starts_with_copy(space, before))
		before->is_common = false;
}

static void add_area(struct space *space, const struct maps_line *line,
		     const struct memory_mounts *known)
{
	struct area *area;

	find_relocated_data(space, line);
	area = APPEND(space->areas, space->nr_areas);
	*area = (struct area){
		.kind = kind_of(line, known),
		.path = line->device ? line->name : NULL,
		.file = member_file_of(space->mappers[space->nr_mappers - 1].member, line),
		.offset = line->offset,
		.pages = (line->end - line->start) / space->page_bytes,
		.is_common = line->device && (line->access[3] == 's' || line->access[1] != 'w'),
		.is_executable = line->access[2] == 'x',
		.fd = -1,
	};
	*APPEND(area->views, area->nr_views) = (struct view){ space->nr_mappers - 1, line->start };
}

/* The kernel maps these pages of its own into every process. Nobody can move them. */
static bool is_the_kernels(const char *name)
{
	return starts_with(name, "[v") || !strcmp(name, "[uprobes]") || !strcmp(name, "[sigpage]");
}

static int add_mapper(struct space *space, const struct group *group, const struct member *member,
		      const struct memory_mounts *known, bool is_stand_in)
{
	int err = pages_query_nodes(member->live_tid, 0, NULL, NULL);
	struct maps_line line;
	char *text;

	/* EINVAL means that the process has given up its memory, on its way out. */
	if (err)
		return err == -EINVAL ? -ESRCH : err;
	text = file_read("/proc/%d/maps", member->live_tid);
	if (!text)
		return errno == ENOENT ? -ESRCH : -errno;
	*APPEND(space->mappers, space->nr_mappers) =
		(struct mapper){ member, is_stand_in,
				 member->origin && group_has(group, member->origin), text };
	space->asks_every_view |=
		!idset_equal(&member->allowed_nodes, &space->mappers->member->allowed_nodes);
	while (maps_next_line(&text, &line))
		if (!starts_with(line.access, "---") && !is_the_kernels(line.name))
			add_area(space, &line, known);
	return 0;
}

static int by_identity(const void *a, const void *b)
{
	const struct area *first = a, *second = b;

	if (first->is_common != second->is_common)
		return COMPARE(second->is_common, first->is_common);
	if (!first->is_common)
		return COMPARE(first->views->mapper, second->views->mapper) ?:
			       COMPARE(first->views->start, second->views->start);
	if (by_file(&first->file, &second->file))
		return by_file(&first->file, &second->file);
	if (first->offset != second->offset)
		return COMPARE(first->offset, second->offset);
	return COMPARE(second->pages, first->pages) ?:
		       COMPARE(first->views->mapper, second->views->mapper);
}

/* Take from @area what @before, which starts no later, has too. Returns whether any is left. */
static bool take_overlap(struct area *before, struct area *area, int64_t page_bytes)
{
	uint64_t end = before->offset + before->pages * page_bytes, pages;

	if (!before->is_common || !area->is_common || by_file(&before->file, &area->file) ||
	    area->offset >= end)
		return true;
	pages = (end - area->offset) / page_bytes;
	if (pages == before->pages && pages <= area->pages && before->nr_views < MAX_VIEWS)
		*APPEND(before->views, before->nr_views) = area->views[0];
	if (pages >= area->pages)
		return false;
	area->pages -= pages;
	area->offset = end;
	area->views->start += pages * page_bytes;
	return true;
}

static void merge_common_areas(struct space *space)
{
	size_t kept = 0;

	sort(space->areas, space->nr_areas, sizeof(struct area), by_identity);
	areas_for_each(area, space) {
		if (!kept || take_overlap(&space->areas[kept - 1], area, space->page_bytes))
			space->areas[kept++] = *area;
		else
			free(area->views);
	}
	space->nr_areas = kept;
}

char *space_file_of(const struct space *space, const struct area *area)
{
	return xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
			 area_owner(space, area)->live_tid, area->views->start,
			 area->views->start + area->pages * space->page_bytes);
}

int64_t space_page_bytes(const struct space *space, const struct area *area)
{
	char *path AUTO_FREE = NULL;
	struct stat status;

	if (area->kind != MAPPING_HUGETLB)
		return space->page_bytes;
	/* Only root may follow that link, and to others the pages are of the default size. */
	path = space_file_of(space, area);
	return stat(path, &status) ?
		       MAX(file_read_field("Hugepagesize", "/proc/meminfo"), space->page_bytes) :
		       status.st_blksize;
}

static bool is_pool(const struct area *area)
{
	return area->is_common && (area->kind == MAPPING_SHARED || area->kind == MAPPING_HUGETLB);
}

/* The @count areas are all of one file. Returns how much memory it holds, or 0 if not known. */
static int64_t open_pool(struct space *space, struct area *areas, size_t count, int64_t length)
{
	char *path AUTO_FREE = space_file_of(space, areas);
	struct stat status;
	int fd;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return 0;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd >= 0 && areas->kind == MAPPING_SHARED && file_nodes_check(fd, status.st_size)) {
		close(fd);
	} else if (fd >= 0) {
		*APPEND(space->pools, space->nr_pools) = fd;
		for (size_t i = 0; i < count; i++)
			areas[i].fd = fd;
	}
	return length >= status.st_size ? MIN(status.st_blocks * BLOCK_BYTES, length) : 0;
}

static int64_t open_pools(struct space *space)
{
	struct area *end = space->areas + space->nr_areas, *next;
	int64_t bytes = 0;

	for (struct area *area = space->areas; area < end && space->nr_pools < MAX_OPEN_POOLS;
	     area = next) {
		int64_t length = 0;

		for (next = area; next < end && is_pool(next) && !by_file(&next->file, &area->file);
		     next++)
			length += (int64_t)next->pages * space->page_bytes;
		if (length >= SMALLEST_POOL_BYTES)
			bytes += open_pool(space, area, next - area, length);
		next = MAX(next, area + 1);
	}
	return bytes;
}

/* The pages of the pools that the first mapper has, or that any has. */
static uint64_t pool_pages(const struct space *space, bool of_first)
{
	uint64_t pages = 0;

	areas_for_each(area, space)
		if (is_pool(area) && (!of_first || !area->views->mapper))
			pages += area->pages;
	return pages;
}

static int largest_first(const void *a, const void *b)
{
	const struct member *first = *(const struct member *const *)a;
	const struct member *second = *(const struct member *const *)b;

	return COMPARE(member_bytes(second), member_bytes(first)) ?:
								    COMPARE(first->pid, second->pid);
}

static void add_mappers(struct space *space, const struct group *group, bool is_whole)
{
	const struct member **members AUTO_FREE = xcalloc(group->count, sizeof(struct member *));
	size_t step = is_whole ? 1 : MAX(group->count - 1, LARGEST_MAPPERS) / LARGEST_MAPPERS;
	struct memory_mounts known =
		memory_mounts_read(PHRASE("/proc/%d", group->largest->live_tid));

	memcpy(members, group->members, group->count * sizeof(struct member *));
	sort(members, group->count, sizeof(struct member *), largest_first);
	for (size_t i = 0; i < group->count; i++) {
		const struct member *member = members[i];
		bool is_stand_in = step > 1 && i >= LARGEST_MAPPERS;
		int err;

		if (is_stand_in && (i - LARGEST_MAPPERS) % step != step / 2) {
			space->unread_bytes += member->anon_bytes;
			continue;
		}
		err = add_mapper(space, group, member, &known, is_stand_in);
		if (!err) {
			*(is_stand_in ? &space->stand_in_bytes : &space->expected_bytes) +=
				member->anon_bytes;
		} else if (err != -ESRCH) {
			space->err = space->err ?: err;
			space->refused_bytes += member->anon_bytes;
		}
	}
	free(known.items);
}

void space_open(struct space *space, const struct group *group, bool is_whole)
{
	int64_t file_bytes = 0, pool_bytes = 0, held_bytes;
	uint64_t mapped_pages;

	*space = (struct space){ .page_bytes = getpagesize(),
				 .pagemap = xcalloc(1, sizeof(struct pagemap)) };
	add_mappers(space, group, is_whole);
	for (size_t i = 0; i < group->count; i++) {
		const struct member *member = group->members[i];

		file_bytes = MAX(file_bytes, member->file_bytes);
		pool_bytes = MAX(pool_bytes, member->shared_bytes + member->hugetlb_bytes);
	}
	mapped_pages = pool_pages(space, true);
	merge_common_areas(space);
	/* A process that maps one pool at several addresses, as ZGC does, is counted for each. */
	if (mapped_pages > pool_pages(space, false))
		pool_bytes = (int64_t)((double)pool_bytes * (double)pool_pages(space, false) /
				       (double)mapped_pages);
	held_bytes = open_pools(space);
	space->expected_bytes += file_bytes + MAX(pool_bytes, held_bytes);
	space->can_scan = space_try_scan(space);
	/* The kernels that hide marked pages from move_pages() are all older than the scan. */
	space->hides_marked_pages =
		!space->can_scan && file_read_number("/proc/sys/kernel/numa_balancing") > 0;
}

int64_t space_departed_bytes(const struct space *space)
{
	int64_t bytes = 0;

	array_for_each(mapper, space->mappers, space->nr_mappers)
		if (!mapper->is_stand_in &&
		    pages_query_nodes(mapper->member->live_tid, 0, NULL, NULL))
			bytes += mapper->member->anon_bytes;
	return bytes;
}

void space_close(struct space *space)
{
	pagemap_close(space->pagemap);
	free(space->pagemap);
	for (size_t i = 0; i < space->nr_pools; i++)
		close(space->pools[i]);
	free(space->pools);
	areas_for_each(area, space) {
		free(area->views);
		placement_free(&area->found);
		free(area->hits);
	}
	for (size_t i = 0; i < space->nr_mappers; i++)
		free(space->mappers[i].maps);
	free(space->mappers);
	free(space->areas);
	*space = (struct space){};
}
