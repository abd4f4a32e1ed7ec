// SPDX-License-Identifier: GPL-2.0-only
/* What holds a node's memory, and how much of it the node's zones keep free. */
#include "sys/host.h"

#include "util/file.h"

const char *const holding_names[] = {
	"anonymous",
	"cache",
	"shared",
	"reclaimable_slab",
	"unreclaimable_slab",
	"page_tables",
	"used_hugetlb",
	"unused_hugetlb",
	"rest",
	"free",
	NULL,
};

/* No node is this large, and sums of such figures cannot overflow. */
#define MOST_BYTES (1LL << 52)

static int64_t figure(const char *meminfo, const char *name)
{
	return MIN(MAX(field_number(meminfo, name), 0), MOST_BYTES);
}

/* meminfo has only the pool of the default size, and does not say which size that is. */
struct pools pools_read(const char *folder)
{
	const struct pools unknown = { UNKNOWN, UNKNOWN };
	DIR *sizes CLEANUP(folder_close) = folder_open("%s/hugepages", folder);
	struct pools pools = {};
	const char *name;

	if (!sizes)
		return unknown;
	while ((name = folder_next(sizes))) {
		int64_t pages, free;
		int kib;

		if (sscanf(name, "hugepages-%9dkB", &kib) != 1 || kib <= 0)
			continue;
		pages = file_read_number("%s/hugepages/%s/nr_hugepages", folder, name);
		if (!pages)
			continue;
		free = file_read_number("%s/hugepages/%s/free_hugepages", folder, name);
		if (pages < 0 || free < 0 || pages > (MOST_BYTES - pools.bytes) / KIB / kib)
			return unknown;
		pools.bytes += pages * kib * KIB;
		pools.free_bytes += MIN(free, pages) * kib * KIB;
	}
	return pools;
}

/* Without one of these, what it stands for would pass for kernel memory. */
static bool is_itemised(const char *meminfo)
{
	static const char *const needed[] = { "MemTotal", "MemFree", "AnonPages", "FilePages" };

	for (size_t i = 0; i < ARRAY_SIZE(needed); i++)
		if (field_number(meminfo, needed[i]) == UNKNOWN)
			return false;
	return figure(meminfo, "Slab") == 0 || field_number(meminfo, "SUnreclaim") != UNKNOWN;
}

struct contents contents_read(const char *folder, const char *meminfo)
{
	struct contents contents = { is_itemised(meminfo) };
	int64_t *bytes = contents.bytes, rest, unmapped;
	struct pools pools;

	if (!contents.is_known)
		return contents;
	bytes[HOLDS_ANONYMOUS] = figure(meminfo, "AnonPages");
	bytes[HOLDS_SHARED] = figure(meminfo, "Shmem");
	bytes[HOLDS_CACHE] = MAX(figure(meminfo, "FilePages") - bytes[HOLDS_SHARED], 0);
	bytes[HOLDS_RECLAIMABLE_SLAB] = figure(meminfo, "SReclaimable");
	bytes[HOLDS_UNRECLAIMABLE_SLAB] = figure(meminfo, "SUnreclaim");
	bytes[HOLDS_PAGE_TABLES] = figure(meminfo, "PageTables") + figure(meminfo, "SecPageTables");
	bytes[HOLDS_FREE] = figure(meminfo, "MemFree");
	pools = pools_read(folder);
	bytes[HOLDS_USED_HUGETLB] = pools.bytes - pools.free_bytes;
	bytes[HOLDS_UNUSED_HUGETLB] = MAX(pools.free_bytes, 0);
	rest = MAX(figure(meminfo, "MemTotal") - contents_total(&contents), 0);
	/* What a process has unmapped while it exits is on the lists until it is freed. */
	unmapped = figure(meminfo, "Active(anon)") + figure(meminfo, "Inactive(anon)") -
		   bytes[HOLDS_ANONYMOUS] - bytes[HOLDS_SHARED] - figure(meminfo, "SwapCached");
	unmapped = MIN(MAX(unmapped, 0), rest);
	bytes[HOLDS_ANONYMOUS] += unmapped;
	bytes[HOLDS_REST] = rest - unmapped;
	return contents;
}

int64_t contents_total(const struct contents *contents)
{
	int64_t total = 0;

	for (int holding = 0; holding < NR_HOLDINGS; holding++)
		total += contents->bytes[holding];
	return total;
}

/* On a warm machine all nodes have about as little free, and then the cache decides. */
int64_t contents_slack(const struct contents *contents)
{
	return contents->bytes[HOLDS_FREE] + contents->bytes[HOLDS_CACHE] / 16;
}

void contents_keep_fuller(struct contents *kept, const struct contents *other)
{
	struct contents fuller = *kept, emptier = *other;

	if (other->is_known && (!kept->is_known || contents_slack(other) <= contents_slack(kept)))
		SWAP(fuller, emptier);
	if (!fuller.nr_owners) {
		fuller.nr_owners = emptier.nr_owners;
		memcpy(fuller.owners, emptier.owners, sizeof(fuller.owners));
	}
	*kept = fuller;
}

/* The zones of /proc/zoneinfo. */

#define PROTECTION "protection: ("
#define ROOM_SHARE 50

static void parse_protection(struct zone *zone, const char *figures)
{
	const char *at = strstr(figures, PROTECTION);
	char *end;

	if (!at)
		return;
	for (at += strlen(PROTECTION); zone->nr_protections < MAX_ZONE_TYPES; at = end + 1) {
		int64_t pages = strtoll(at, &end, 10);

		if (end == at)
			break;
		zone->protection[zone->nr_protections++] = pages;
		if (*end != ',')
			break;
	}
}

static void parse_zone(struct zones *zones, char *block)
{
	char *figures = strstr(block, "pages free"), *pagesets = strstr(block, "pagesets");
	struct zone zone = {};

	if (sscanf(block, "Node %4d, zone %15s", &zone.node, zone.name) != 2)
		return;
	/* Cut the per-CPU lists off, so that their "high" is not taken for the watermark. */
	if (pagesets)
		*pagesets = '\0';
	zone.managed = field_number(figures, "managed");
	zone.free = field_number(figures, "free");
	zone.min = field_number(figures, "min");
	zone.low = field_number(figures, "low");
	zone.high = field_number(figures, "high");
	zone.boost = field_number(figures, "boost");
	parse_protection(&zone, block);
	*APPEND(zones->items, zones->count) = zone;
}

void zones_parse(struct zones *zones, const char *text)
{
	char *copy AUTO_FREE = xstrdup(text);

	*zones = (struct zones){};
	for (char *block = strstr(copy, "Node "), *next; block; block = next) {
		next = strstr(block, "\nNode ");
		if (next)
			*next++ = '\0';
		parse_zone(zones, block);
	}
}

int zones_read(struct zones *zones, const char *root)
{
	char *text AUTO_FREE = file_read("%s/proc/zoneinfo", root);

	*zones = (struct zones){};
	if (!text)
		return -errno;
	zones_parse(zones, text);
	return 0;
}

static int64_t reserved_pages(const struct zone *zone)
{
	int64_t protection = 0;

	for (size_t i = 0; i < zone->nr_protections; i++)
		protection = MAX(protection, zone->protection[i]);
	return MAX(MIN(zone->high - MAX(zone->boost, 0) + protection, zone->managed), 0);
}

int64_t zones_reserved_pages(const struct zones *zones, int node)
{
	int64_t pages = 0;

	for (size_t i = 0; i < zones->count; i++)
		if (zones->items[i].node == node)
			pages += reserved_pages(&zones->items[i]);
	return pages;
}

int64_t zones_room_bytes(const struct zones *zones, int node, int64_t node_bytes,
			 int64_t page_bytes)
{
	return MAX(ROOM_MIN_BYTES, node_bytes / ROOM_SHARE) +
	       zones_reserved_pages(zones, node) * page_bytes;
}

void zones_free(struct zones *zones)
{
	free(zones->items);
	*zones = (struct zones){};
}
