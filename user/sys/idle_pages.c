// SPDX-License-Identifier: GPL-2.0-only
/* Idle-page tracking: a bit for each frame, which we set and which any access clears. */
#include <fcntl.h>
#include <unistd.h>

#include "sys/watch.h"

#define BITMAP "/sys/kernel/mm/page_idle/bitmap"

/* The file can be read and written only in words of 64 bits. */
static off_t offset_of(uint64_t frame)
{
	return (off_t)(frame / 64 * sizeof(uint64_t));
}

static uint64_t bit_of(uint64_t frame)
{
	return 1ULL << frame % 64;
}

static int mark_idle(int fd, const struct watch *watch)
{
	for (size_t i = 0; i < watch->count; i++) {
		uint64_t word = bit_of(watch->frames[i]);

		if (pwrite(fd, &word, sizeof(word), offset_of(watch->frames[i])) < 0)
			return -errno;
	}
	return 0;
}

static int find_touched(int fd, struct watch *watch)
{
	for (size_t i = 0; i < watch->count; i++) {
		uint64_t word = 0;

		if (pread(fd, &word, sizeof(word), offset_of(watch->frames[i])) < 0)
			return -errno;
		watch->touched[i] = !(word & bit_of(watch->frames[i]));
	}
	return 0;
}

static int watch_idle_pages(struct watch *watch)
{
	int fd = open(BITMAP, O_RDWR | O_CLOEXEC), err;

	if (fd < 0)
		return -errno;
	err = mark_idle(fd, watch);
	watch_empty_tlbs();
	err = err ?: watch_sleep(watch->cancel_fd, watch->duration_ns);
	err = err ?: find_touched(fd, watch);
	close(fd);
	return err;
}

const struct watcher idle_pages_watcher = { "idle_pages", BITMAP, watch_idle_pages };
