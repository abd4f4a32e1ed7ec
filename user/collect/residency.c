// SPDX-License-Identifier: GPL-2.0-only
#include "collect/residency.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "sys/mappings.h"
#include "sys/pages.h"
#include "sys/process.h"
#include "util/file.h"

#define SMALLEST_PROCESS (16 * MIB)
#define PROBES 1024 /* in a round */
#define MAX_ROUNDS 32 /* most addresses of a sparse process have no page */
#define ENOUGH_PAGES 1000 /* for a standard error of 1.6 points at worst */

#define PAGEMAP_PRESENT (1ULL << 63)
#define PAGEMAP_FRAME ((1ULL << 55) - 1)

struct range {
	uintptr_t start;
	uint64_t pages;
};

struct sampler {
	int pid;
	long page_size;
	struct range *ranges;
	size_t nr_ranges;
	uint64_t pages;
	int pagemap_fd; /* -1 unless the balancer is on */
	uint64_t block_pages;
	struct scope found;
};

static void read_ranges(struct sampler *sampler)
{
	char *text AUTO_FREE = file_read("/proc/%d/maps", sampler->pid), *rest = text;
	struct maps_line line;

	while (maps_next_line(&rest, &line)) {
		struct range range = { line.start, (line.end - line.start) / sampler->page_size };

		if (strncmp(line.access, "---", 3) != 0) {
			*APPEND(sampler->ranges, sampler->nr_ranges) = range;
			sampler->pages += range.pages;
		}
	}
}

/* One random page from each of PROBES equal parts of the address space. */
static void pick_addresses(const struct sampler *sampler, void **addresses)
{
	const struct range *range = sampler->ranges;
	uint64_t before = 0;

	for (int i = 0; i < PROBES; i++) {
		uint64_t page = (uint64_t)((i + drand48()) / PROBES * (double)(sampler->pages - 1));

		while (page >= before + range->pages)
			before += range++->pages;
		addresses[i] = (void *)(range->start + (page - before) * sampler->page_size);
	}
}

/*
 * Some kernels' move_pages() says ENOENT of a page that the balancer has marked.
 * Returns its node by way of its frame, NO_NODE if that fails, or -ENOENT if it is absent.
 */
static int node_of_marked_page(const struct sampler *sampler, const void *address)
{
	off_t offset = (off_t)((uintptr_t)address / sampler->page_size * sizeof(uint64_t));
	struct idset nodes;
	uint64_t entry;

	if (pread(sampler->pagemap_fd, &entry, sizeof(entry), offset) != sizeof(entry) ||
	    !(entry & PAGEMAP_PRESENT))
		return -ENOENT;
	if (!(entry & PAGEMAP_FRAME) || !sampler->block_pages)
		return NO_NODE;
	file_list_ids(&nodes, "node", "/sys/devices/system/memory/memory%llu",
		      (entry & PAGEMAP_FRAME) / sampler->block_pages);
	return idset_count(&nodes) == 1 ? idset_next(&nodes, -1) : NO_NODE;
}

static void prepare_for_marked_pages(struct sampler *sampler)
{
	char *block_size, path[32];

	if (file_read_number("/proc/sys/kernel/numa_balancing") <= 0)
		return;
	snprintf(path, sizeof(path), "/proc/%d/pagemap", sampler->pid);
	sampler->pagemap_fd = open(path, O_RDONLY | O_CLOEXEC);
	block_size = file_read("/sys/devices/system/memory/block_size_bytes");
	if (block_size)
		sampler->block_pages = strtoull(block_size, NULL, 16) / sampler->page_size;
	free(block_size);
}

static int probe(struct sampler *sampler)
{
	void *addresses[PROBES];
	int nodes[PROBES], err;

	pick_addresses(sampler, addresses);
	err = pages_query_nodes(sampler->pid, PROBES, addresses, nodes);
	for (int i = 0; !err && i < PROBES; i++) {
		if (nodes[i] == -ENOENT && sampler->pagemap_fd >= 0)
			nodes[i] = node_of_marked_page(sampler, addresses[i]);
		if (nodes[i] >= 0)
			scope_add(&sampler->found, KEY(SERIES_RESIDENT, .node = nodes[i]),
				  (struct figures){ .count = 1 });
	}
	return err;
}

static void store(struct row *row, const struct scope *found, int64_t resident_bytes)
{
	int64_t samples = SUM(found, SERIES_RESIDENT).count;

	if (!samples)
		return;
	scope_forget(&row->scope, SERIES_RESIDENT);
	scope_for_each(tally, found, PATTERN(SERIES_RESIDENT))
		scope_add(&row->scope, tally->key,
			  (struct figures){ .count = tally->figures.count,
					    .bytes = resident_bytes / samples *
						     tally->figures.count });
}

int residency_sample(struct row *row)
{
	struct sampler sampler = { row->pid, sysconf(_SC_PAGESIZE), .pagemap_fd = -1 };
	struct process process;
	struct idset cpus = {};
	int err = 0;

	if (process_read(&process, row->pid) || process.exiting)
		return 0;
	if (!sched_getaffinity(row->pid, sizeof(cpus), (cpu_set_t *)&cpus)) {
		free(row->allowed_cpus);
		row->allowed_cpus = idset_format(&cpus);
	}
	if (process.resident_bytes < SMALLEST_PROCESS)
		return 0;
	err = pages_query_nodes(row->pid, 0, NULL, NULL);
	if (err)
		return err == -EPERM ? err : 0;
	read_ranges(&sampler);
	prepare_for_marked_pages(&sampler);
	for (int round = 0; !err && sampler.pages && round < MAX_ROUNDS &&
			    SUM(&sampler.found, SERIES_RESIDENT).count < ENOUGH_PAGES;
	     round++)
		err = probe(&sampler);
	/* A process that began to exit meanwhile has shown only what it had left. */
	if (!err && !process_read(&process, row->pid) && !process.exiting && process.resident_bytes)
		store(row, &sampler.found, process.resident_bytes);
	if (sampler.pagemap_fd >= 0)
		close(sampler.pagemap_fd);
	scope_free(&sampler.found);
	free(sampler.ranges);
	return 0;
}
