// SPDX-License-Identifier: GPL-2.0-only
#include "sys/contents.h"

#include <sys/param.h>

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

static int64_t figure(const char *meminfo, const char *name)
{
	return MAX(field_number(meminfo, name), 0);
}

/* meminfo has only the pool of the default size, and does not say which size that is. */
static void add_pools(int64_t *bytes, const char *folder)
{
	const char *name;

	folder_for_each(name, "%s/hugepages", folder) {
		int64_t pages = file_read_number("%s/hugepages/%s/nr_hugepages", folder, name),
			free;
		unsigned int kib;

		if (pages <= 0 || pages > INT32_MAX || sscanf(name, "hugepages-%8ukB", &kib) != 1)
			continue;
		free = file_read_number("%s/hugepages/%s/free_hugepages", folder, name);
		free = MIN(MAX(free, 0), pages);
		bytes[HOLDS_USED_HUGETLB] += (pages - free) * kib * KIB;
		bytes[HOLDS_UNUSED_HUGETLB] += free * kib * KIB;
	}
}

struct contents contents_read(const char *folder, const char *meminfo)
{
	struct contents contents = { field_number(meminfo, "AnonPages") >= 0 };
	int64_t *bytes = contents.bytes;

	if (!contents.is_known)
		return contents;
	bytes[HOLDS_ANONYMOUS] = figure(meminfo, "AnonPages");
	bytes[HOLDS_SHARED] = figure(meminfo, "Shmem");
	bytes[HOLDS_CACHE] = MAX(figure(meminfo, "FilePages") - bytes[HOLDS_SHARED], 0);
	bytes[HOLDS_RECLAIMABLE_SLAB] = figure(meminfo, "SReclaimable");
	bytes[HOLDS_UNRECLAIMABLE_SLAB] = figure(meminfo, "SUnreclaim");
	bytes[HOLDS_PAGE_TABLES] = figure(meminfo, "PageTables") + figure(meminfo, "SecPageTables");
	bytes[HOLDS_FREE] = figure(meminfo, "MemFree");
	add_pools(bytes, folder);
	bytes[HOLDS_REST] = MAX(figure(meminfo, "MemTotal") - contents_total(&contents), 0);
	return contents;
}

int64_t contents_total(const struct contents *contents)
{
	int64_t total = 0;

	for (int holding = 0; holding < NR_HOLDINGS; holding++)
		total += contents->bytes[holding];
	return total;
}

void contents_keep_fuller(struct contents *kept, const struct contents *other)
{
	struct contents fuller = *kept, emptier = *other;

	if (other->is_known &&
	    (!kept->is_known || other->bytes[HOLDS_FREE] <= kept->bytes[HOLDS_FREE]))
		SWAP(fuller, emptier);
	if (!fuller.nr_owners) {
		fuller.nr_owners = emptier.nr_owners;
		memcpy(fuller.owners, emptier.owners, sizeof(fuller.owners));
	}
	*kept = fuller;
}
