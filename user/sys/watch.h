/* SPDX-License-Identifier: GPL-2.0-only */
/* The physical pages behind addresses, and which of them are in use. */
#pragma once

#include <signal.h>

#include "util/base.h"

/* Only root is told the numbers of the frames behind a process's addresses. */

/* No process has this frame, which is also what the kernel shows to those who may not know. */
#define NO_FRAME 0

#define PAGEMAP_PRESENT (1ULL << 63)
#define PAGEMAP_FILE (1ULL << 61)
#define PAGEMAP_EXCLUSIVE (1ULL << 56)
#define PAGEMAP_FRAME ((1ULL << 55) - 1)

/* There can be more processes than open files, so only the last one's is open. It starts zeroed. */
struct pagemap {
	int pid, fd;
};

/* Returns -1 if it cannot be opened. */
int pagemap_fd(struct pagemap *pagemap, int pid);
/* Returns 0 if it cannot be read. */
uint64_t pagemap_entry(struct pagemap *pagemap, int pid, uint64_t address);
void pagemap_close(struct pagemap *pagemap);

/* NO_FRAME if nothing is in memory at @address. */
uint64_t frame_at(struct pagemap *pagemap, int pid, uint64_t address);

/* Returns a file descriptor of /proc/kpageflags, or a negative errno. */
int frames_open_flags(void);
bool frame_is_merged(int flags_fd, uint64_t frame); /* by KSM */

/*
 * The frame by which the kernel tracks the use of @frame, which is the first of a huge page.
 * NO_FRAME if it tracks none, because the page is on no LRU list. That is so for hugetlb pages.
 * @is_huge is set for a transparent huge page of anonymous or shared memory.
 */
uint64_t frame_tracked_as(int flags_fd, uint64_t frame, bool *is_huge);

/*
 * Watch some physical pages for a while, and learn which of them any process touched. The kernel
 * has two ways to tell, and both work by clearing the accessed bits of the page tables.
 */

struct watch {
	const uint64_t *frames; /* ascending, each once, and as frame_tracked_as() gives them */
	size_t count;
	int64_t duration_ns;
	int cancel_fd; /* the watch ends with -ECANCELED as soon as this is readable */

	bool *touched; /* the caller's array, with a place for each frame */
	int64_t kernel_cpu_ns; /* what a thread of the kernel spent on the watch */
};

struct watcher {
	const char *name; /* as the JSON has it */
	const char *file; /* the kernel has this way if it has this file */
	/* Blocks for the watch's duration. Returns a negative errno, -EBUSY if another has it. */
	int (*watch)(struct watch *watch);
};

extern const struct watcher damon_watcher;

/* Returns NULL, with the reason in @why_not, if this kernel or this user has no way to watch. */
const struct watcher *watcher_find(const char **why_not);

/* Why a watch failed, in words. */
const char *watch_error(int err);

/* Wait for @ns. Returns -ECANCELED if @cancel_fd is readable before then. */
int watch_sleep(int cancel_fd, int64_t ns);

/*
 * A page that stays in a TLB does not get its accessed bit set again. A CPU without tags for
 * address spaces empties its TLB when it runs another process, so this runs on each CPU in turn.
 * That matters under QEMU, whose TLB grows until it holds all that a process uses.
 */
void watch_empty_tlbs(void);

/* The signals that would end this program in the middle of a watch, unless they are blocked. */
sigset_t watch_fatal_signals(void);

/* The process that outlives a killed numatrace to stop DAMON. It is this program, by this name. */
#define DAMON_GUARD "damon-guard"

struct damon_guard {
	int pid; /* 0 if none could be started */
	int fd;
};

struct damon_guard damon_guard_start(void);
/* All that the guard does. Returns its exit status. */
int damon_guard_run(void);
void damon_guard_stop(struct damon_guard guard);

/* Stop and remove what was left in DAMON when the guard was killed too, and nothing else. */
void damon_clear_leftovers(void);
