// SPDX-License-Identifier: GPL-2.0-only
#include "sys/frames.h"

#include <fcntl.h>
#include <linux/kernel-page-flags.h>
#include <unistd.h>

#include "util/text.h"

#define PAGEMAP_PRESENT (1ULL << 63)
#define PAGEMAP_FRAME ((1ULL << 55) - 1)
#define FLAG(name) (1ULL << KPF_##name)

static int open_file(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int frames_open_pagemap(int pid)
{
	return open_file(PHRASE("/proc/%d/pagemap", pid));
}

int frames_open_flags(void)
{
	return open_file("/proc/kpageflags");
}

/* Both files are arrays of 64-bit words. A word that cannot be read is 0. */
static uint64_t word_at(int fd, uint64_t index)
{
	uint64_t word;

	if (pread(fd, &word, sizeof(word), (off_t)(index * sizeof(word))) != sizeof(word))
		return 0;
	return word;
}

uint64_t frame_at(int pagemap_fd, uint64_t address)
{
	uint64_t entry = word_at(pagemap_fd, address / getpagesize());

	return entry & PAGEMAP_PRESENT ? entry & PAGEMAP_FRAME : NO_FRAME;
}

uint64_t frame_tracked_as(int flags_fd, uint64_t frame, bool *is_huge)
{
	uint64_t flags = word_at(flags_fd, frame);

	/* A huge page is aligned to its size, so clearing the lowest bit leads to its head. */
	while (frame && flags & FLAG(COMPOUND_TAIL)) {
		frame &= frame - 1;
		flags = word_at(flags_fd, frame);
	}
	*is_huge = flags & FLAG(THP) && flags & FLAG(SWAPBACKED);
	return flags & FLAG(LRU) ? frame : NO_FRAME;
}

int frames_compare(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}
