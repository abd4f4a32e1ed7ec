// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/latency/buffer.h"

#include <errno.h>
#include <numaif.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "util/file.h"

#define SAMPLE_NS (25 * NS_PER_MS)
/* Work between two readings of the clock, which is a system call. */
#define BATCH_LOADS 16384
#define BATCH_BYTES (4 * MIB)

/* CPU time, so that being preempted does not pass for slow memory. */
static int64_t thread_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static void **line(const struct buffer *buffer, size_t index)
{
	return (void **)(buffer->start + index * LINE_BYTES);
}

/* Inserting each line after a random earlier one makes every cycle equally likely. */
static void link_lines(struct buffer *buffer)
{
	unsigned short seed[3] = { 1, 2, 3 };

	*line(buffer, 0) = line(buffer, 0);
	for (size_t i = 1; i < buffer->bytes / LINE_BYTES; i++) {
		void **earlier = line(buffer, (size_t)(erand48(seed) * (double)i));

		*line(buffer, i) = *earlier;
		*earlier = line(buffer, i);
	}
	buffer->chase_at = line(buffer, 0);
}

static void chase(struct buffer *buffer, size_t loads)
{
	void *const *at = buffer->chase_at;

	while (loads--)
		at = *(void *const volatile *)at;
	buffer->chase_at = at;
}

/* Memory moves in whole lines, so one load from each keeps the core out of the result. */
static size_t stream(struct buffer *buffer)
{
	size_t bytes = MIN((size_t)BATCH_BYTES, buffer->bytes - buffer->stream_at);
	const volatile char *start = buffer->start + buffer->stream_at;

	for (size_t at = 0; at < bytes; at += LINE_BYTES)
		(void)start[at];
	buffer->stream_at = (buffer->stream_at + bytes) % buffer->bytes;
	return bytes;
}

static int64_t own_huge_bytes(void)
{
	char *text = file_read("/proc/self/smaps_rollup");
	int64_t bytes = field_number(text, "AnonHugePages");

	free(text);
	return bytes;
}

int buffer_create(struct buffer *buffer, size_t bytes, int node, bool huge_pages)
{
	int64_t huge_page = file_read_number("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size");
	size_t align = MAX(huge_page, getpagesize());
	int64_t huge_before = own_huge_bytes();
	struct idset nodes = {};
	char *mapping;

	mapping = mmap(NULL, bytes + align, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		       0);
	if (mapping == MAP_FAILED)
		return -errno;
	*buffer = (struct buffer){
		.mapping = mapping,
		.mapped_bytes = bytes + align,
		.start = mapping + -(uintptr_t)mapping % align,
		.bytes = bytes,
	};
	idset_add(&nodes, node);
	if (node != UNKNOWN && mbind(buffer->start, bytes, MPOL_BIND, nodes.words, node + 2, 0)) {
		int err = -errno;

		buffer_destroy(buffer);
		return err;
	}
	/* This fails on a kernel without huge pages, as huge_bytes then shows. */
	madvise(buffer->start, bytes, huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	link_lines(buffer);
	buffer->huge_bytes =
		huge_before < 0 ? UNKNOWN : MIN(own_huge_bytes() - huge_before, (int64_t)bytes);
	/* Push what linking left in the caches out of them. */
	chase(buffer, bytes / LINE_BYTES / 4);
	return 0;
}

void buffer_destroy(struct buffer *buffer)
{
	munmap(buffer->mapping, buffer->mapped_bytes);
	*buffer = (struct buffer){};
}

int64_t buffer_bytes_off_node(const struct buffer *buffer, int node)
{
	size_t page_bytes = getpagesize(), count = buffer->bytes / page_bytes;
	void **pages = xcalloc(count, sizeof(*pages));
	int *nodes = xcalloc(count, sizeof(*nodes));
	int64_t off = 0;

	for (size_t i = 0; i < count; i++)
		pages[i] = buffer->start + i * page_bytes;
	if (move_pages(0, count, pages, NULL, nodes, 0))
		off = -errno;
	for (size_t i = 0; off >= 0 && i < count; i++)
		off += nodes[i] == node ? 0 : (int64_t)page_bytes;
	free(nodes);
	free(pages);
	return off;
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
	size_t bytes = 0;

	do
		bytes += stream(buffer);
	while ((spent = thread_ns() - start) < SAMPLE_NS);
	return (double)bytes * NS_PER_S / (double)spent;
}
