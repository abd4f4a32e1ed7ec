// SPDX-License-Identifier: GPL-2.0-only
#include "model/contents_words.h"

#include "util/text.h"
#include "util/units.h"

#define NOTABLE_PERCENT 5
#define MOST_PARTS 4

/* clang-format off */
static const struct {
	const char *words;
	int suspect_percent; /* of the node; 0 if any amount is natural */
	const char *advice;
} holdings[HOLDS_FREE + 1] = {
	[HOLDS_ANONYMOUS] = { "anonymous memory", 0,
		"Shrink the largest processes there." },
	[HOLDS_CACHE] = { "page cache", 0,
		"A memory limit on the program that reads most keeps its cache small." },
	[HOLDS_SHARED] = { "shared memory", 0,
		"Only swap can free shared memory: shrink the pools that use it, and delete what is not needed in tmpfs (df -t tmpfs) or was left behind (ipcs -m)." },
	[HOLDS_RECLAIMABLE_SLAB] = { "reclaimable slab", 25,
		"That slab is mostly cached file names and inodes. Find the program that walks or probes so many files, and give it a memory limit; a higher vm.vfs_cache_pressure drops them before page cache." },
	[HOLDS_UNRECLAIMABLE_SLAB] = { "unreclaimable slab", 20,
		"The kernel cannot give that slab back. slabtop shows which cache grows: look for leaked files, sockets or cgroups, or for a leak in a driver." },
	[HOLDS_PAGE_TABLES] = { "page tables", 10,
		"Page tables grow so large when many processes map one large pool. Put the pool in huge pages, or use fewer processes." },
	[HOLDS_USED_HUGETLB] = { "hugetlb pages in use", 0,
		"Nothing can reclaim hugetlb pages: give their user fewer, or spread the pool over the nodes." },
	[HOLDS_UNUSED_HUGETLB] = { "hugetlb pages that nobody uses", 10,
		"Only a program that asks for hugetlb pages can use that pool. Make the intended one use it, or lower nr_hugepages in the node's folder under /sys/devices/system/node." },
	[HOLDS_REST] = { "other kernel memory", 25,
		"No counter says who has that kernel memory. Look at drivers, at ZFS's cache, at zram and zswap, at a hypervisor's balloon, and at the buffers of sockets and pipes." },
	[HOLDS_FREE] = { "free memory", 0, "" },
};
/* clang-format on */

const char *holding_words(enum holding holding)
{
	return holdings[holding].words;
}

const char *holding_advice(enum holding holding)
{
	return holdings[holding].advice;
}

static bool has_share(const struct contents *contents, enum holding holding, int percent)
{
	return (double)contents->bytes[holding] * 100 >= (double)contents_total(contents) * percent;
}

/* The largest of the holdings that have their bit in @among, or HOLDS_FREE if there is none. */
static enum holding largest(const struct contents *contents, unsigned int among)
{
	enum holding best = HOLDS_FREE;

	for (int holding = 0; holding < HOLDS_FREE; holding++)
		if (among >> holding & 1 &&
		    (best == HOLDS_FREE || contents->bytes[holding] > contents->bytes[best]))
			best = holding;
	return best;
}

bool contents_is_suspect(const struct contents *contents, enum holding holding)
{
	return holdings[holding].suspect_percent && contents->bytes[holding] &&
	       has_share(contents, holding, holdings[holding].suspect_percent);
}

enum holding contents_culprit(const struct contents *contents)
{
	unsigned int suspects = 0;

	for (int holding = 0; holding < HOLDS_FREE; holding++)
		if (contents_is_suspect(contents, holding))
			suspects |= 1U << holding;
	return largest(contents, suspects ?: ~0U);
}

/* The largest holding, and the others that have more than @least_bytes. */
static char *list_parts(const struct contents *contents, int64_t least_bytes, int most_parts)
{
	unsigned int left = 1U << largest(contents, ~0U);
	char *text = NULL;

	if (!contents->bytes[largest(contents, ~0U)])
		return xstrdup("nothing");
	for (int holding = 0; holding < HOLDS_FREE; holding++)
		left |= (unsigned int)(contents->bytes[holding] > least_bytes) << holding;
	for (int part = 1; left && part <= most_parts; part++) {
		enum holding next = largest(contents, left);

		left &= ~(1U << next);
		text_join(&text, left && part < most_parts ? ", " : " and ", "%s of %s",
			  BYTES(contents->bytes[next]), holding_words(next));
	}
	return text;
}

char *contents_phrase(const struct contents *contents)
{
	return list_parts(contents, contents_total(contents) / 100 * NOTABLE_PERCENT, MOST_PARTS);
}

char *contents_full_phrase(const struct contents *contents)
{
	return list_parts(contents, (contents_total(contents) - contents->bytes[HOLDS_FREE]) / 100,
			  NR_HOLDINGS);
}

static const char *introduction_of(const struct owner *owner)
{
	if (owner->holding == HOLDS_PAGE_TABLES)
		return "the page tables of ";
	if (owner->holding == HOLDS_RECLAIMABLE_SLAB || owner->holding == HOLDS_UNRECLAIMABLE_SLAB)
		return owner->pid ? "" : "the slab cache ";
	return "";
}

char *owners_phrase(const struct contents *contents)
{
	char *text = NULL;

	for (size_t i = 0; i < contents->nr_owners; i++) {
		const struct owner *owner = &contents->owners[i];

		text_join(&text, i + 1 < contents->nr_owners ? ", " : " and ", "%s%s%s with %s",
			  introduction_of(owner), owner->name,
			  owner->pid ? PHRASE(" (%d)", owner->pid) : "", BYTES(owner->bytes));
	}
	return text;
}

char *owners_phrase_of(const struct contents *contents, enum holding holding)
{
	struct contents some = {};

	for (size_t i = 0; i < contents->nr_owners; i++)
		if (contents->owners[i].holding == holding)
			some.owners[some.nr_owners++] = contents->owners[i];
	return owners_phrase(&some);
}
