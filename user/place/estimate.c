// SPDX-License-Identifier: GPL-2.0-only
#include "place/estimate.h"

#include <math.h>

#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"
#include "util/units.h"

/* This much of a node is kept back, or its watermarks and a little growth if those are more. */
#define RESERVE_PERCENT 5
#define GROWTH_PERCENT 1
/* The share of a node's spare cache that may be evicted to make room. */
#define EVICTABLE_PERCENT 75

struct node_room room_of(const struct host *host, const struct node *node, int64_t free_bytes,
			 int64_t spare_cache_bytes)
{
	int64_t total = MAX(node->total_bytes, 0), watermarks = MAX(node->reserve_bytes, 0);
	int64_t growth = total / 100 * GROWTH_PERCENT;
	int64_t reserve = MAX(total / 100 * RESERVE_PERCENT, watermarks + growth);
	/* Even a full node takes the last few pages of a service that is nearly all there. */
	int64_t trifle = MAX(MIN((free_bytes - watermarks) / 4, growth), 0);
	int64_t evictable =
		host->swaps_readily ? 0 : MAX(spare_cache_bytes, 0) / 100 * EVICTABLE_PERCENT;

	return (struct node_room){ MAX(total - reserve, 0), MAX(free_bytes - reserve, 0),
				   MAX(free_bytes - reserve + evictable, trifle) };
}

struct node_room room_now(const struct host *host, const struct node *node)
{
	char *text AUTO_FREE = file_read("/sys/devices/system/node/node%d/meminfo", node->id);
	int64_t cache = field_number(text, "Active(file)") + field_number(text, "Inactive(file)");
	/* The kernel counts mapped shared memory and mapped cache together. */
	int64_t mapped = MAX(field_number(text, "Mapped") - field_number(text, "Shmem"), 0);

	return room_of(host, node, field_number(text, "MemFree"), cache - mapped);
}

/* Huge pages that leave go back to their pool, and make no room for others. */
int64_t room_taken(int64_t bytes, int64_t huge_bytes, int64_t free_huge_bytes)
{
	return bytes + MAX(huge_bytes - free_huge_bytes, 0);
}

/* One CPU copies each page. It also unmaps it, flushes TLBs and maps it again. */
#define COPIED_BYTES_PER_S (2 * GIB)
#define PAGE_NS (4 * NS_PER_US)
#define USUAL_PAGE_BYTES (4 * KIB)
#define LONGEST_NS 1e18

int64_t move_expected_ns(int64_t bytes, int64_t huge_bytes, int64_t page_bytes)
{
	int64_t pages = (bytes - huge_bytes) / (page_bytes > 0 ? page_bytes : USUAL_PAGE_BYTES);

	return llround(fmin((double)bytes / COPIED_BYTES_PER_S * NS_PER_S + (double)pages * PAGE_NS,
			    LONGEST_NS));
}

char *rough_duration(int64_t ns)
{
	if (ns >= 2 * MINUTE_NS)
		return xasprintf("%.0f min", (double)ns / MINUTE_NS);
	if (ns >= NS_PER_S)
		return xasprintf("%.0f s", (double)ns / NS_PER_S);
	return xasprintf("%lld ms", roundup(MAX(ns / NS_PER_MS, 1), 10));
}

char *progress_words(struct progress *progress, int64_t moved_bytes, int64_t time_ns)
{
	double left = (double)(progress->expected_bytes - moved_bytes);
	char *duration AUTO_FREE = NULL;

	if (time_ns - MAX(progress->told_ns, progress->start_ns) < PROGRESS_PERIOD_NS)
		return NULL;
	progress->told_ns = time_ns;
	if (!moved_bytes || left <= 0)
		return xasprintf("Moved %s so far.", moved_bytes ? BYTES(moved_bytes) : "nothing");
	duration = rough_duration(llround(fmin(
		left / (double)moved_bytes * (double)(time_ns - progress->start_ns), LONGEST_NS)));
	return xasprintf("Moved %s of about %s; about %s left.", BYTES(moved_bytes),
			 BYTES(progress->expected_bytes), duration);
}
