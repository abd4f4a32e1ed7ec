// SPDX-License-Identifier: GPL-2.0-only
/* The sections of the text about what holds each node, and about the kinds of memory. */
#include "cmd/doctor/checkup.h"

#include "model/contents_words.h"
#include "util/table.h"
#include "util/units.h"

static void print_gaps(const struct checkup *checkup, FILE *out)
{
	const struct owner_gaps *gaps = &checkup->gaps;
	const char *remedy = checkup->is_root ? "" : " Run doctor as root.";

	if (checkup->zfs_cache_bytes > 0)
		text_wrap(out, 2,
			  "ZFS's cache has %s of the kernel's memory, on all nodes together.",
			  BYTES(checkup->zfs_cache_bytes));
	if (!checkup->is_live)
		text_wrap(out, 2, "Saved files do not say which processes have that memory.");
	else if (gaps->services)
		text_wrap(out, 2, "Not known: where %d large service%s%s are.%s", gaps->services,
			  gaps->services == 1 ? "'s pages" : "s' pages",
			  gaps->slab ? " and the slab caches" : "", remedy);
	else if (gaps->slab)
		text_wrap(out, 2, "Not known: which caches have the slab.%s", remedy);
}

void checkup_print_contents(const struct checkup *checkup, FILE *out)
{
	bool any_is_known = false;

	host_for_each_node(node, &checkup->host)
		any_is_known |= node->contents.is_known;
	if (!any_is_known)
		return;
	fputs("\nWhat holds the memory\n", out);
	host_for_each_node(node, &checkup->host) {
		const struct contents *contents = &node->contents;
		char *parts AUTO_FREE = contents->is_known ? contents_full_phrase(contents) : NULL;
		char *owners AUTO_FREE = owners_phrase(contents);

		if (!node->total_bytes)
			continue;
		text_wrap(out, 2, "Node %d: %s.", node->id, parts ?: "unknown");
		if (parts && checkup->reserves[node - checkup->host.nodes].hides_pools)
			text_wrap(out, 6,
				  "Its hugetlb pool was not saved, and counts as kernel memory.");
		if (owners)
			text_wrap(out, 6, "Largest owners: %s.", owners);
	}
	print_gaps(checkup, out);
}

const char *checkup_kind_of(const struct checkup *checkup, const struct node *node)
{
	if (node->cpus_unknown || !node->total_bytes)
		return NULL;
	if (idset_has(&checkup->tiering.devices, node->id))
		return "device";
	if (host_is_slow(&checkup->host, node->id))
		return "slow";
	return idset_count(&node->cpus) ? "ordinary" : "without_cpus";
}

/* On most machines the table would say only that all nodes are alike. */
static bool has_tiers_to_show(const struct checkup *checkup)
{
	const struct host *host = &checkup->host;

	host_for_each_node(node, host)
		if (node->latency_ns > 0 || node->bytes_per_s > 0 ||
		    checkup->tiering.weights[node - host->nodes] > 1 ||
		    (node->tier != UNKNOWN && !idset_count(&node->cpus)))
			return true;
	return false;
}

void checkup_print_tiers(const struct checkup *checkup, FILE *out)
{
	struct table table = TABLE("lrrrrl");

	if (!has_tiers_to_show(checkup))
		return;
	table_row(&table, "NODE\tTIER\tLATENCY\tBANDWIDTH\tWEIGHT\tKIND");
	host_for_each_node(node, &checkup->host) {
		const char *kind = checkup_kind_of(checkup, node) ?: "unknown";

		if (node->total_bytes)
			TABLE_ROW(&table, FIGURE(node->id), FIGURE(node->tier),
				  node->latency_ns < 0 ? "unknown" :
							 PHRASE("%s ns", FIGURE(node->latency_ns)),
				  node->bytes_per_s < 0 ? "unknown" :
							  PHRASE("%s/s", BYTES(node->bytes_per_s)),
				  FIGURE(checkup->tiering.weights[node - checkup->host.nodes]),
				  strcmp(kind, "without_cpus") ? kind : "without CPUs");
	}
	fputc('\n', out);
	text_wrap(out, 0,
		  "The kernel's memory tiers, of which a higher one is slower, with the firmware's "
		  "figures for reading from the nearest CPUs, and weighted interleave's %sweights",
		  checkup->tiering.weights_are_automatic ? "automatic " : "");
	table_print(&table, out);
}
