// SPDX-License-Identifier: GPL-2.0-only
#include "sys/zones.h"

#include "util/file.h"

#define PROTECTION "protection: ("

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

void zones_free(struct zones *zones)
{
	free(zones->items);
	*zones = (struct zones){};
}
