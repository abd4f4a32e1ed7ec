// SPDX-License-Identifier: GPL-2.0-only
#include "sys/pages.h"

#include <linux/magic.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "util/file.h"

#define LOCATE_BATCH 256
#define HUGE_PAGE_SIZE_FILE "/sys/kernel/mm/transparent_hugepage/hpage_pmd_size"

int64_t node_bytes(int node, const char *name)
{
	free(file_read("/proc/sys/vm/stat_refresh"));
	return file_read_field(name, "/sys/devices/system/node/node%d/meminfo", node);
}

int64_t huge_page_bytes(void)
{
	struct settings settings;

	settings_read(&settings, "");
	if (!strcmp(settings.values[SETTING_THP_ENABLED], "never"))
		return UNKNOWN;
	return file_read_number(HUGE_PAGE_SIZE_FILE);
}

int64_t huge_page_span(void)
{
	int64_t bytes = file_read_number(HUGE_PAGE_SIZE_FILE);

	return MAX(bytes, getpagesize());
}

int region_map(struct region *region, int64_t bytes, bool huge)
{
	int64_t align = huge ? huge_page_span() : getpagesize(), lead;
	char *area;

	bytes = roundup(bytes, getpagesize());
	area = mmap(NULL, bytes + align, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		    0);
	if (area == MAP_FAILED)
		return -errno;
	lead = -(uintptr_t)area % align;
	if (lead)
		munmap(area, lead);
	munmap(area + lead + bytes, align - lead);
	*region = (struct region){ area + lead, bytes };
	/* This fails only on a kernel without huge pages, where there is nothing to forbid. */
	madvise(region->start, bytes, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	return 0;
}

void region_unmap(struct region *region)
{
	if (region->start)
		munmap(region->start, region->bytes);
	*region = (struct region){};
}

void pages_write(char *start, int64_t bytes)
{
	int page_bytes = getpagesize();

	/* Write a 1, because swap and the huge-page shrinker both discard pages of zeroes. */
	for (int64_t at = 0; at < bytes; at += page_bytes)
		((volatile char *)start)[at] = 1;
}

int pages_query_nodes(int pid, size_t count, void **addresses, int *nodes)
{
	return move_pages(pid, count, addresses, NULL, nodes, 0) ? -errno : 0;
}

int pages_locate(char *start, int64_t bytes, struct placement *placement)
{
	int page_bytes = getpagesize(), nodes[LOCATE_BATCH], err = 0;
	void *addresses[LOCATE_BATCH];

	for (int64_t at = 0; !err && at < bytes;) {
		size_t count = 0;

		for (; count < LOCATE_BATCH && at < bytes; at += page_bytes)
			addresses[count++] = start + at;
		err = pages_query_nodes(0, count, addresses, nodes);
		for (size_t i = 0; !err && i < count; i++)
			placement_add(placement, nodes[i], page_bytes);
	}
	return err;
}

int pages_read_file(int fd, int64_t bytes)
{
	static char buffer[64 * KIB];

	for (int64_t at = 0; at < bytes;) {
		ssize_t got = pread(fd, buffer, MIN(bytes - at, (int64_t)sizeof(buffer)), at);

		if (got <= 0)
			return got ? -errno : -ENODATA;
		at += got;
	}
	return 0;
}

int is_block_backed(const char *path)
{
	struct statfs system;
	struct stat status;

	if (stat(path, &status) || statfs(path, &system))
		return -errno;
	/* Btrfs gives each subvolume a device number that names no device. */
	return major(status.st_dev) || system.f_type == BTRFS_SUPER_MAGIC;
}

int policy_parse(struct policy *policy, const char *text)
{
	static const struct {
		const char *prefix;
		int mode, most_nodes;
	} forms[] = {
		{ "bind:", MPOL_BIND, MAX_NODES },
		{ "preferred:", MPOL_PREFERRED, 1 },
		{ "interleave:", MPOL_INTERLEAVE, MAX_NODES },
	};

	*policy = (struct policy){ .mode = MPOL_DEFAULT };
	if (!strcmp(text, "default"))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		int count;

		if (!starts_with(text, forms[i].prefix) ||
		    idset_parse_list(&policy->nodes, text + strlen(forms[i].prefix)))
			continue;
		policy->mode = forms[i].mode;
		count = idset_count(&policy->nodes);
		return count && count <= forms[i].most_nodes ? 0 : -EINVAL;
	}
	return -EINVAL;
}

int policy_apply(const struct policy *policy)
{
	/* The kernel reads one bit fewer than the count that it is given, hence the + 1. */
	return set_mempolicy(policy->mode, policy->nodes.words, MAX_NODES + 1) ? -errno : 0;
}

int policy_apply_node(int mode, int node)
{
	struct policy policy = { .mode = mode };

	if (mode != MPOL_DEFAULT)
		idset_add(&policy.nodes, node);
	return policy_apply(&policy);
}

int run_on_cpus(const struct idset *cpus)
{
	return sched_setaffinity(0, sizeof(*cpus), (const cpu_set_t *)cpus) ? -errno : 0;
}

int run_on_cpu(int cpu)
{
	struct idset cpus = {};

	idset_add(&cpus, cpu);
	return run_on_cpus(&cpus);
}
