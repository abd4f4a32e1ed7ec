// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/latency/buffer.h"

#include <numaif.h>
#include <sys/param.h>
#include <time.h>

#include "sys/cgroup.h"
#include "util/file.h"

#define SAMPLE_NS (25 * NS_PER_MS)
/* How much to do between two readings of the clock, each of which is a system call. */
#define BATCH_LOADS 16384
#define BATCH_BYTES (4 * MIB)
/* cgroup v1 shows the lack of a limit as a huge one. */
#define NO_LIMIT (1LL << 62)

/* Samples are timed in CPU time, so that being preempted does not pass for slow memory. */
static int64_t thread_ns(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

static void **line(const struct buffer *buffer, int64_t index)
{
	return (void **)(buffer->region.start + index * LINE_BYTES);
}

/* Inserting each line after a random earlier one makes every cycle equally likely. */
static void link_lines(struct buffer *buffer)
{
	unsigned short seed[3] = { 1, 2, 3 };

	*line(buffer, 0) = line(buffer, 0);
	for (int64_t i = 1; i < buffer->region.bytes / LINE_BYTES; i++) {
		void **earlier = line(buffer, (int64_t)(erand48(seed) * (double)i));

		*line(buffer, i) = *earlier;
		*earlier = line(buffer, i);
	}
	buffer->chase_at = line(buffer, 0);
}

static void chase(struct buffer *buffer, int64_t loads)
{
	void *const *at = buffer->chase_at;

	while (loads--)
		at = *(void *const volatile *)at;
	buffer->chase_at = at;
}

/* One load fetches a whole cache line. More loads would measure the core, not the memory. */
static int64_t stream(struct buffer *buffer)
{
	int64_t bytes = MIN(BATCH_BYTES, buffer->region.bytes - buffer->stream_at);
	const volatile char *start = buffer->region.start + buffer->stream_at;

	for (int64_t at = 0; at < bytes; at += LINE_BYTES)
		(void)start[at];
	buffer->stream_at = (buffer->stream_at + bytes) % buffer->region.bytes;
	return bytes;
}

static int64_t own_huge_bytes(void)
{
	return file_read_field("AnonHugePages", "/proc/self/smaps_rollup");
}

int buffer_create(struct buffer *buffer, int64_t bytes, int node, bool huge_pages)
{
	int64_t huge_before = own_huge_bytes();
	struct idset nodes = {};
	int err;

	*buffer = (struct buffer){};
	err = region_map(&buffer->region, bytes, huge_pages);
	idset_add(&nodes, node);
	if (!err && node != UNKNOWN &&
	    mbind(buffer->region.start, bytes, MPOL_BIND, nodes.words, node + 2, 0))
		err = -errno;
	if (err) {
		region_unmap(&buffer->region);
		return err;
	}
	link_lines(buffer);
	buffer->huge_bytes = huge_before < 0 ? UNKNOWN : MIN(own_huge_bytes() - huge_before, bytes);
	/* Linking left lines in the CPU caches. Displace them before the first sample. */
	chase(buffer, bytes / LINE_BYTES / 4);
	return 0;
}

int64_t buffer_bytes_off_node(const struct buffer *buffer, int node)
{
	struct placement placement CLEANUP(placement_free) = {};
	int err = pages_locate(buffer->region.start, buffer->region.bytes, &placement);

	return err ?: buffer->region.bytes - placement_on(&placement, node);
}

double buffer_load_ns(struct buffer *buffer)
{
	int64_t start = thread_ns(), spent, loads = 0;

	do {
		chase(buffer, BATCH_LOADS);
		loads += BATCH_LOADS;
	} while ((spent = thread_ns() - start) < SAMPLE_NS);
	return (double)spent / (double)loads;
}

double buffer_read_bytes_per_s(struct buffer *buffer)
{
	int64_t start = thread_ns(), spent;
	int64_t bytes = 0;

	do
		bytes += stream(buffer);
	while ((spent = thread_ns() - start) < SAMPLE_NS);
	return (double)bytes * NS_PER_S / (double)spent;
}

static const struct {
	const char *limit, *usage;
	const char
		*inherited; /* in memory.stat: the least limit above, even where that is hidden */
} limits[] = {
	{ "memory.max", "memory.current" },
	/* Beyond this one the buffer would be swapped out, or its process made to sleep. */
	{ "memory.high", "memory.current" },
	{ "memory.limit_in_bytes", "memory.usage_in_bytes", "hierarchical_memory_limit" },
	{ "memory.memsw.limit_in_bytes", "memory.memsw.usage_in_bytes",
	  "hierarchical_memsw_limit" },
};

/* cgroup v1 has its children's share only in the figures whose names start with "total_". */
static int64_t figure(const char *stat, const char *v1_name, const char *v2_name)
{
	return MAX(MAX(field_number(stat, v1_name), field_number(stat, v2_name)), 0);
}

/* As for a node, half of the cache is taken to be at hand. What is dirty is not. */
static int64_t spare_cache(const char *stat)
{
	int64_t clean = figure(stat, "total_inactive_file", "inactive_file") +
			figure(stat, "total_active_file", "active_file") -
			figure(stat, "total_dirty", "file_dirty") -
			figure(stat, "total_writeback", "file_writeback");

	return MAX(clean, 0) / 2;
}

static int64_t lesser(int64_t a, int64_t b)
{
	return a < 0 || b < 0 ? MAX(a, b) : MIN(a, b);
}

static int64_t allowance_in(const char *folder)
{
	char *stat AUTO_FREE = file_read("%s/memory.stat", folder);
	int64_t least = UNKNOWN;

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		int64_t limit = file_read_number("%s/%s", folder, limits[i].limit), used;

		if (limits[i].inherited)
			limit = lesser(limit, field_number(stat, limits[i].inherited));
		if (limit < 0 || limit >= NO_LIMIT)
			continue;
		used = file_read_number("%s/%s", folder, limits[i].usage) - spare_cache(stat);
		least = lesser(least, MAX(limit - MAX(used, 0), 0));
	}
	return least;
}

/* A container may have its own cgroup at the mount, and then only the last folder exists. */
int64_t allowance_under(const char *mount, const char *path)
{
	char *folder AUTO_FREE = xasprintf("%s%s", mount, path), *slash;
	int64_t least = allowance_in(folder);

	while ((slash = strrchr(folder + strlen(mount), '/'))) {
		*slash = '\0';
		least = lesser(least, allowance_in(folder));
	}
	return least;
}

int64_t allowance_bytes(void)
{
	const char *controller = controller_is_v1("memory") ? "memory" : "";
	struct hierarchy hierarchy CLEANUP(hierarchy_free) = hierarchy_with(controller);
	char *text AUTO_FREE = file_read("/proc/self/cgroup");
	char *path AUTO_FREE = cgroup_path_in(text, controller);

	return hierarchy.mount && path ? allowance_under(hierarchy.mount, path) : UNKNOWN;
}
