// SPDX-License-Identifier: GPL-2.0-only
/* The section "Mem-Info" that the kernel logs when memory runs out. */
#include "sys/kernel_log.h"

#include <ctype.h>

#include "util/units.h"

/* The sums and the zones are read at different moments, so a smaller difference means nothing. */
#define HIDDEN_PERCENT 4
#define MOST_BYTES (1LL << 50)
#define GAVE_UP "all_unreclaimable?yes"

/* One line, or the machine's sums. Its figures count in @unit. */
struct section {
	const char *start, *end;
	int64_t unit;
};

static int64_t bytes_of(int64_t count, int64_t unit)
{
	return count > 0 && unit > 0 && count < MOST_BYTES / unit ? count * unit : 0;
}

/* The first match is the right one: "active_anon:" comes before "inactive_anon:". */
static int64_t figure(struct section section, const char *name)
{
	const char *at = memmem(section.start, section.end - section.start, name, strlen(name));

	return at ? bytes_of(strtoll(at + strlen(name), NULL, 10), section.unit) : 0;
}

/* For lines such as "163707 pages RAM". */
static int64_t number_before(const char *text, const char *words)
{
	const char *at = strstr(text, words);

	while (at && at > text && isdigit(at[-1]))
		at--;
	return at ? strtoll(at, NULL, 10) : 0;
}

static int64_t cache_in(struct section section)
{
	return figure(section, "active_file:") + figure(section, "inactive_file:");
}

/* The kernel has moved these from the zones' lines to the node's, so no log has one in both. */
static void add_moved_figures(struct logged_node *node, struct section section)
{
	int64_t *bytes = node->contents.bytes;

	bytes[HOLDS_SHARED] += figure(section, "shmem:");
	bytes[HOLDS_RECLAIMABLE_SLAB] += figure(section, "slab_reclaimable:");
	bytes[HOLDS_UNRECLAIMABLE_SLAB] += figure(section, "slab_unreclaimable:");
	bytes[HOLDS_PAGE_TABLES] +=
		figure(section, "pagetables:") + figure(section, "sec_pagetables:");
	if (memmem(section.start, section.end - section.start, GAVE_UP, strlen(GAVE_UP)))
		node->stuck_bytes += cache_in(section);
}

/* Shared memory is on the anonymous lists, and is taken off them later. */
static void add_figures(struct logged_node *node, struct section section)
{
	int64_t *bytes = node->contents.bytes;

	bytes[HOLDS_ANONYMOUS] += figure(section, "active_anon:") +
				  figure(section, "inactive_anon:") +
				  figure(section, "unevictable:");
	bytes[HOLDS_CACHE] += cache_in(section);
	bytes[HOLDS_FREE] += figure(section, "free:");
	/* Since 4.8, a zone's line has the sum of the first two. */
	node->unwritten_bytes += figure(section, "dirty:") + figure(section, "writeback:") +
				 figure(section, "writepending:");
	add_moved_figures(node, section);
}

static struct logged_node *node_of(struct mem_info *info, int id)
{
	struct logged_node *node;

	array_for_each(known, info->nodes, info->nr_nodes)
		if (known->id == id)
			return known;
	node = APPEND(info->nodes, info->nr_nodes);
	*node = (struct logged_node){ id, .is_movable_only = true };
	return node;
}

/* If a zone's line starts at @at, return its name. */
static const char *zone_at(const char *at)
{
	static const char *const names[] = { "DMA32", "DMA", "Normal", "HighMem", "Movable" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (starts_with(at, names[i]) && starts_with(at + strlen(names[i]), "free:"))
			return names[i];
	return NULL;
}

/* Where the next line about a node starts. A kernel without NUMA names only the zone. */
static const char *next_line(const char *at)
{
	while (*at && !(starts_with(at, "Node") && isdigit(at[4])) && !zone_at(at))
		at++;
	return at;
}

static struct zone zone_of(struct section line, int node, int64_t page_bytes)
{
	struct zone zone = { node, .managed = figure(line, "managed:") / page_bytes,
			     .high = figure(line, "high:") / page_bytes,
			     .boost = figure(line, "boost:") / page_bytes };
	const char *at = memmem(line.start, line.end - line.start, "reserve[]:", 10);
	char *end;

	for (at = at ? at + 10 : ""; isdigit(*at) && zone.nr_protections < MAX_ZONE_TYPES;
	     at = end + (*end == ' '))
		zone.protection[zone.nr_protections++] = bytes_of(strtoll(at, &end, 10), 1);
	return zone;
}

static void add_low_zone(struct mem_info *info, const char *name, int64_t free_bytes)
{
	if (!starts_with(name, "DMA"))
		return;
	for (int zone = name[3] ? LOW_ZONE_DMA32 : LOW_ZONE_DMA; zone < NR_LOW_ZONES; zone++)
		info->low_free_bytes[zone] = MAX(info->low_free_bytes[zone], 0) + free_bytes;
}

static void read_line(struct mem_info *info, struct zones *zones, int id, struct section line)
{
	const char *zone = zone_at(line.start);
	struct section counts = { line.start, line.end, 1 };

	if (zone && figure(line, "managed:")) {
		struct logged_node *node = node_of(info, id);
		struct zone figures = zone_of(line, id, info->page_bytes);

		idset_add(&info->shown, id);
		add_figures(node, line);
		add_low_zone(info, zone, figure(line, "free:"));
		node->lacks_reserve = starts_with(zone, "DMA") && !figures.nr_protections;
		node->is_movable_only &= !strcmp(zone, "Movable");
		*APPEND(zones->items, zones->count) = figures;
		figures.high = figure(line, "low:") / info->page_bytes;
		figures.boost = 0;
		node->has_pages |= figure(line, "free:") / info->page_bytes >
				   zones_reserved_pages(&(struct zones){ &figures, 1 }, id);
	} else if (starts_with(line.start, "active_anon:")) {
		add_moved_figures(node_of(info, id), line);
	} else if (figure(line, "hugepages_size=")) {
		int64_t size = figure(line, "hugepages_size=");
		int64_t unused = bytes_of(figure(counts, "hugepages_free="), size);
		int64_t *bytes = node_of(info, id)->contents.bytes;

		bytes[HOLDS_UNUSED_HUGETLB] += unused;
		bytes[HOLDS_USED_HUGETLB] +=
			MAX(bytes_of(figure(counts, "hugepages_total="), size) - unused, 0);
	}
}

/* What the figures leave unexplained of a node of this size is the kernel's. */
static void complete(struct logged_node *node, int64_t total_bytes)
{
	int64_t *bytes = node->contents.bytes;

	bytes[HOLDS_ANONYMOUS] = MAX(bytes[HOLDS_ANONYMOUS] - bytes[HOLDS_SHARED], 0);
	bytes[HOLDS_REST] = MAX(total_bytes - contents_total(&node->contents), 0);
	node->contents.is_known = true;
}

/* Drop the nodes without zones, and take the others from @rest. Returns their size. */
static int64_t complete_shown(struct mem_info *info, const struct zones *zones,
			      struct logged_node *rest)
{
	int64_t all_bytes = 0;
	size_t kept = 0;

	for (size_t i = 0; i < info->nr_nodes; i++) {
		struct logged_node node = info->nodes[i];
		int64_t total = 0;

		for (size_t at = 0; at < zones->count; at++)
			if (zones->items[at].node == node.id)
				total += zones->items[at].managed * info->page_bytes;
		for (int holding = 0; holding < NR_HOLDINGS; holding++) {
			int64_t *left = &rest->contents.bytes[holding],
				own = node.contents.bytes[holding];

			if (holding == HOLDS_USED_HUGETLB || holding == HOLDS_UNUSED_HUGETLB)
				*left += total ? 0 : own;
			else if (total)
				*left = MAX(*left - own, 0);
		}
		if (!total)
			continue;
		rest->unwritten_bytes = MAX(rest->unwritten_bytes - node.unwritten_bytes, 0);
		node.room_bytes = zones_room_bytes(zones, node.id, total, info->page_bytes);
		complete(&node, total);
		all_bytes += total;
		info->nodes[kept++] = node;
	}
	info->nr_nodes = kept;
	return all_bytes;
}

/* Slab is part of what each node leaves unexplained, so it is shared out by that. */
static void share_out_slab(struct mem_info *info, int64_t reclaimable, int64_t unreclaimable)
{
	double whole = 0;

	for (size_t i = 0; i < info->nr_nodes; i++)
		whole += (double)info->nodes[i].contents.bytes[HOLDS_REST];
	whole = MAX(whole, (double)(reclaimable + unreclaimable + 1));
	for (size_t i = 0; i < info->nr_nodes; i++) {
		int64_t *bytes = info->nodes[i].contents.bytes;
		double share = (double)bytes[HOLDS_REST] / whole;

		bytes[HOLDS_RECLAIMABLE_SLAB] = (int64_t)(share * (double)reclaimable);
		bytes[HOLDS_UNRECLAIMABLE_SLAB] = (int64_t)(share * (double)unreclaimable);
		bytes[HOLDS_REST] -=
			bytes[HOLDS_RECLAIMABLE_SLAB] + bytes[HOLDS_UNRECLAIMABLE_SLAB];
	}
	info->slab_is_estimated = info->nr_nodes > 1;
}

/* The nodes that are left out are taken to keep the same share free as those that are shown. */
static void add_rest(struct mem_info *info, struct logged_node rest, int64_t ram_bytes,
		     int64_t shown_bytes)
{
	double kept_bytes = 0;
	int64_t total;

	complete(&rest, ram_bytes - shown_bytes);
	total = contents_total(&rest.contents);
	if (!total || !is_share(total, total + shown_bytes, HIDDEN_PERCENT))
		return;
	for (size_t i = 0; i < info->nr_nodes; i++)
		kept_bytes += (double)(info->nodes[i].room_bytes - ROOM_MIN_BYTES);
	rest.room_bytes = MAX(ROOM_MIN_BYTES + (int64_t)(kept_bytes / (double)MAX(shown_bytes, 1) *
							 (double)total),
			      zones_room_bytes(&(struct zones){}, 0, total, 0));
	*APPEND(info->nodes, info->nr_nodes) = rest;
}

/* The lists of free blocks start with single pages, as in "Node 0 Normal: 611*8kB". */
static int64_t page_bytes_in(const char *text)
{
	int kib;

	for (const char *at = text; (at = strchr(at, '*')); at++)
		if (at > text && isdigit(at[-1]) && sscanf(at, "*%3dkB", &kib) == 1 && kib >= 4)
			return kib * KIB;
	return 4 * KIB;
}

/*
 * Some of a node's zones can show that it had room, but not that it had none. A low zone shows
 * neither without its lowmem_reserve, which can withhold all that is free.
 */
static void drop_unfinished_node(struct mem_info *info)
{
	const struct logged_node *last = info->nr_nodes ? &info->nodes[info->nr_nodes - 1] : NULL;

	if (last && (last->lacks_reserve || last->contents.bytes[HOLDS_FREE] <= last->room_bytes))
		info->nr_nodes--;
}

struct mem_info mem_info_parse(const char *text)
{
	struct mem_info info = { .page_bytes = page_bytes_in(text),
				 .low_free_bytes = { UNKNOWN, UNKNOWN, UNKNOWN },
				 .is_cut = !strstr(text, "totalpagecache") };
	/* Some zones may be missing unless what follows them is there, such as the free blocks. */
	bool has_zones = !info.is_cut || strstr(text, "kB=") || strstr(text, "Killedprocess");
	const char *start = strstr(text, "active_anon:") ?: "", *at;
	struct zones zones CLEANUP(zones_free) = {};
	struct section sums = { start, next_line(start), info.page_bytes };
	struct logged_node rest = { UNKNOWN };
	int64_t *left = rest.contents.bytes, shown_bytes, reclaimable = 0, unreclaimable = 0;
	int64_t ram_bytes =
		bytes_of(number_before(text, "pagesRAM") - number_before(text, "pagesreserved"),
			 strstr(text, "pagesreserved") ? info.page_bytes : MOST_BYTES);
	/* Only the machine's sums count in pages. */
	bool has_sums = has_zones && *start &&
			start[strspn(start, "active_no:0123456789")] != 'k' &&
			figure(sums, "free:");

	if (has_sums)
		add_figures(&rest, sums);
	for (at = next_line(text); *at;) {
		char *name = (char *)at;
		long id = zone_at(at) ? 0 : strtol(at + strlen("Node"), &name, 10);

		at = next_line(name + !!*name);
		if (id < MAX_NODES)
			read_line(&info, &zones, (int)id, (struct section){ name, at, KIB });
	}
	info.lists_no_zone = has_sums && !strstr(text, "kBmin:") && !info.is_cut;
	info.is_cut |= !has_sums;
	shown_bytes = complete_shown(&info, &zones, &rest);
	if (!has_zones)
		drop_unfinished_node(&info);
	if (info.nr_nodes && !info.nodes->contents.bytes[HOLDS_UNRECLAIMABLE_SLAB]) {
		SWAP(reclaimable, left[HOLDS_RECLAIMABLE_SLAB]);
		SWAP(unreclaimable, left[HOLDS_UNRECLAIMABLE_SLAB]);
	}
	if (has_sums)
		add_rest(&info, rest, ram_bytes, shown_bytes);
	info.is_whole =
		has_sums || (ram_bytes && is_share(shown_bytes, ram_bytes, 100 - HIDDEN_PERCENT));
	if (unreclaimable)
		share_out_slab(&info, reclaimable, unreclaimable);
	return info;
}
