// SPDX-License-Identifier: GPL-2.0-only
/* Ask the kernel about single pages of a space. */
#include "survey/space.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "sys/pages.h"
#include "util/file.h"

#define BATCH 256
/* A scan holds the process's mmap lock throughout, so one covers at most this much page table. */
#define SCANNED_TABLE_BYTES (512 * KIB)

/* The PAGEMAP_SCAN ioctl of Linux 6.7, which the headers of older systems lack. */
struct scan_request {
	uint64_t size, flags, start, end, walk_end, regions, nr_regions, max_pages;
	uint64_t inverted, required, any_of, reported;
};
struct scan_region {
	uint64_t start, end, categories;
};
#define SCAN_IOCTL _IOWR('f', 16, struct scan_request)
#define SCAN_PRESENT (1 << 3)
#define SCAN_ZERO_PAGE (1 << 5)

/* The last block of physical memory whose node was looked up. */
struct block_cache {
	uint64_t pages, block;
	int node;
};

/* A reader that takes the mmap lock again at once can keep a waiting writer out for long. */
static void give_way(void)
{
	static __thread int64_t paused_ns;

	if (now_ns() - paused_ns < NS_PER_MS)
		return;
	usleep(1);
	paused_ns = now_ns();
}

bool space_starts_with_copy(const struct space *space, const struct area *area)
{
	uint64_t entry = pagemap_entry(space->pagemap, area_owner(space, area)->live_tid,
				       area->views->start);

	return entry & PAGEMAP_PRESENT && !(entry & PAGEMAP_FILE);
}

int64_t space_merged_bytes(const struct space *space)
{
	int64_t bytes = 0;

	for (size_t i = 0; i < space->nr_mappers; i++) {
		int64_t pages = file_read_number("/proc/%d/ksm_merging_pages",
						 space->mappers[i].member->live_tid);

		/* Linux counts them since 5.19. A lone process has no fork to share pages with. */
		if (pages == UNKNOWN && space->nr_mappers == 1)
			return INT64_MAX;
		bytes += MAX(pages, 0) * space->page_bytes;
	}
	return bytes;
}

bool space_page_is_merged(const struct space *space, const struct area *area,
			  const struct sampled_page *page, int flags_fd, int64_t *unseen_bytes)
{
	int pid = area_owner(space, area)->live_tid;
	uint64_t entry = area->is_common ? 0 : pagemap_entry(space->pagemap, pid, page->address);

	if (!(entry & PAGEMAP_PRESENT))
		return false;
	if (flags_fd >= 0 && (entry & PAGEMAP_FRAME) != NO_FRAME)
		return frame_is_merged(flags_fd, entry & PAGEMAP_FRAME);
	if (entry & (PAGEMAP_FILE | PAGEMAP_EXCLUSIVE) || *unseen_bytes <= 0)
		return false;
	*unseen_bytes -= page->bytes;
	return true;
}

static int node_of_frame(const struct space *space, uint64_t frame, struct block_cache *cache)
{
	struct idset nodes;

	if (!cache->pages) {
		char *size AUTO_FREE = file_read("/sys/devices/system/memory/block_size_bytes");

		cache->pages = strtoull(size ?: "0", NULL, 16) / space->page_bytes;
		cache->block = UINT64_MAX;
	}
	/* The kernel shows a frame of 0 to all who lack CAP_SYS_ADMIN. */
	if (!frame || !cache->pages)
		return PAGE_UNPLACED;
	if (frame / cache->pages != cache->block) {
		cache->block = frame / cache->pages;
		file_list_ids(&nodes, "node", "/sys/devices/system/memory/memory%llu",
			      (unsigned long long)cache->block);
		cache->node = idset_count(&nodes) == 1 ? idset_next(&nodes, -1) : PAGE_UNPLACED;
	}
	return cache->node;
}

/* Turn move_pages()'s @status into the probe's node. */
static int interpret(const struct space *space, const struct mapper *mapper, struct probe *probe,
		     const void *address, int status, struct block_cache *cache)
{
	bool may_be_marked = status == -ENOENT && space->hides_marked_pages;
	bool may_be_repeated = mapper->has_parent_here && !probe->area->is_common;
	uint64_t entry = 0;

	if (may_be_marked || (status >= 0 && may_be_repeated))
		entry = pagemap_entry(space->pagemap, mapper->member->live_tid, (uintptr_t)address);
	if (!(entry & PAGEMAP_PRESENT))
		return status >= 0 ? status : PAGE_ABSENT;
	probe->is_repeated = may_be_repeated && !(entry & PAGEMAP_EXCLUSIVE);
	return status >= 0 ? status : node_of_frame(space, entry & PAGEMAP_FRAME, cache);
}

/* Ask one mapper, through the view numbered @view, about a run of probes. Returns their number. */
static size_t locate_run(const struct space *space, struct probe *probes, size_t count, size_t view,
			 struct block_cache *cache)
{
	const struct mapper *mapper = NULL;
	struct probe *asked[BATCH];
	void *addresses[BATCH];
	size_t taken = 0, nr_asked = 0;
	int statuses[BATCH];

	for (; taken < count && nr_asked < BATCH; taken++) {
		struct probe *probe = &probes[taken];
		const struct view *seen;

		if ((probe->node != PAGE_ABSENT && !space->asks_every_view) ||
		    view >= probe->area->nr_views)
			continue;
		seen = &probe->area->views[view];
		if (mapper && mapper != &space->mappers[seen->mapper])
			break;
		mapper = &space->mappers[seen->mapper];
		asked[nr_asked] = probe;
		addresses[nr_asked++] = (void *)(seen->start + probe->page * space->page_bytes);
	}
	give_way();
	if (!mapper || pages_query_nodes(mapper->member->live_tid, nr_asked, addresses, statuses))
		return taken;
	for (size_t i = 0; i < nr_asked; i++) {
		int node = interpret(space, mapper, asked[i], addresses[i], statuses[i], cache);

		asked[i]->views |= (uint32_t)(node != PAGE_ABSENT) << view;
		if (asked[i]->node != PAGE_ABSENT)
			continue;
		asked[i]->node = node;
		asked[i]->pid = asked[i]->node >= 0 ? mapper->member->live_tid : 0;
		asked[i]->address = (uintptr_t)addresses[i];
	}
	return taken;
}

static int64_t pool_offset(const struct space *space, const struct area *area, uint64_t page)
{
	return (int64_t)(area->offset + page * space->page_bytes);
}

static int locate_in_pool(const struct space *space, const struct probe *probe)
{
	int64_t offset = pool_offset(space, probe->area, probe->page);
	int node;

	if (probe->area->kind == MAPPING_HUGETLB) {
		node = huge_pool_node(probe->area->fd, offset);
		return node >= 0 ? node : probe->node;
	}
	if (lseek(probe->area->fd, offset, SEEK_DATA) != offset)
		return PAGE_ABSENT;
	node = file_nodes_of_page(probe->area->fd, offset);
	return node >= 0 ? node : node == -ENOENT ? PAGE_SWAPPED : PAGE_UNPLACED;
}

void space_locate(const struct space *space, struct probe *probes, size_t count)
{
	struct block_cache cache = {};
	size_t nr_views = 0;

	for (size_t i = 0; i < count; i++) {
		probes[i].node = PAGE_ABSENT;
		nr_views = MAX(nr_views, probes[i].area->nr_views);
	}
	for (size_t view = 0; view < nr_views; view++)
		for (size_t done = 0; done < count;)
			done += locate_run(space, probes + done, count - done, view, &cache);
	for (size_t i = 0; i < count; i++)
		if (probes[i].area->fd >= 0 &&
		    (probes[i].node == PAGE_ABSENT || probes[i].node == PAGE_UNPLACED))
			probes[i].node = locate_in_pool(space, &probes[i]);
}

/* Returns 1 and sets *@found to the first present address, 0 if there is none, or -1. */
static int scan(const struct space *space, const struct mapper *mapper, uint64_t start,
		uint64_t end, uint64_t *found)
{
	struct scan_region region = {};
	struct scan_request request = {
		.size = sizeof(request),
		.start = start,
		.end = end,
		.regions = (uintptr_t)&region,
		.nr_regions = 1,
		.max_pages = 1,
		.inverted = SCAN_ZERO_PAGE,
		.required = SCAN_PRESENT | SCAN_ZERO_PAGE,
		.reported = SCAN_PRESENT,
	};
	int count;

	give_way();
	count = ioctl(pagemap_fd(space->pagemap, mapper->member->live_tid), SCAN_IOCTL, &request);
	*found = region.start;
	return count;
}

bool space_try_scan(const struct space *space)
{
	uint64_t found;

	return space->nr_mappers && scan(space, space->mappers, 0, space->page_bytes, &found) >= 0;
}

/* Page tables stay when their pages are given back, and a scan must walk all of them. */
static bool scan_in_steps(const struct space *space, const struct mapper *mapper, uint64_t start,
			  uint64_t end, uint64_t *found)
{
	uint64_t step = end - start;
	int count = 0;

	if (mapper->member->page_table_bytes > SCANNED_TABLE_BYTES)
		step = SCANNED_TABLE_BYTES / sizeof(uint64_t) * space->page_bytes;
	for (; start < end && !count; start += step)
		count = scan(space, mapper, start, MIN(start + step, end), found);
	return count > 0;
}

uint64_t space_next_page(const struct space *space, const struct area *area, uint64_t from,
			 uint64_t end)
{
	uint64_t found;

	if (area->fd >= 0) {
		off_t offset = lseek(area->fd, pool_offset(space, area, from), SEEK_DATA);

		return offset < 0 ? end : MIN((offset - area->offset) / space->page_bytes, end);
	}
	for (size_t i = 0; i < area->nr_views && from < end; i++) {
		uint64_t start = area->views[i].start;

		if (scan_in_steps(space, &space->mappers[area->views[i].mapper],
				  start + from * space->page_bytes, start + end * space->page_bytes,
				  &found))
			end = (found - start) / space->page_bytes;
	}
	return end;
}
