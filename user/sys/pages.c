// SPDX-License-Identifier: GPL-2.0-only
#include "sys/pages.h"

#include <errno.h>
#include <linux/magic.h>
#include <numaif.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "util/file.h"

#define LOCATE_BATCH 256

void landing_add(struct landing *landing, int node, int64_t bytes)
{
	if (node >= 0 && node < MAX_NODES)
		landing->bytes[node] += bytes;
	else
		landing->unplaced_bytes += bytes;
	landing->total_bytes += bytes;
}

int64_t node_bytes(int node, const char *name)
{
	char *text;
	int64_t bytes;

	free(file_read("/proc/sys/vm/stat_refresh"));
	text = file_read("/sys/devices/system/node/node%d/meminfo", node);
	bytes = field_number(text, name);
	free(text);
	return bytes;
}

int64_t huge_page_bytes(void)
{
	struct settings settings;

	settings_read(&settings, "");
	if (!strcmp(settings.values[SETTING_THP_ENABLED], "never"))
		return UNKNOWN;
	return file_read_number("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size");
}

int region_map(struct region *region, int64_t bytes, bool huge)
{
	int64_t align = huge ? huge_page_bytes() : getpagesize(), lead;
	char *area;

	if (align <= 0)
		return -EOPNOTSUPP;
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

	/* Not zero: swap and the huge-page shrinker both discard pages of zeroes. */
	for (int64_t at = 0; at < bytes; at += page_bytes)
		((volatile char *)start)[at] = 1;
}

int pages_locate(char *start, int64_t bytes, struct landing *landing)
{
	int page_bytes = getpagesize(), nodes[LOCATE_BATCH];
	void *addresses[LOCATE_BATCH];

	for (int64_t at = 0; at < bytes;) {
		size_t count = 0;

		for (; count < LOCATE_BATCH && at < bytes; at += page_bytes)
			addresses[count++] = start + at;
		if (move_pages(0, count, addresses, NULL, nodes, 0))
			return -errno;
		for (size_t i = 0; i < count; i++)
			landing_add(landing, nodes[i], page_bytes);
	}
	return 0;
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
