// SPDX-License-Identifier: GPL-2.0-only
#include "sys/watch.h"

#include <fcntl.h>
#include <linux/kernel-page-flags.h>
#include <poll.h>
#include <unistd.h>

#include "sys/pages.h"
#include "sys/process.h"
#include "util/text.h"

#define FLAG(name) (1ULL << KPF_##name)

int pagemap_fd(struct pagemap *pagemap, int pid)
{
	if (pagemap->pid != pid) {
		pagemap_close(pagemap);
		pagemap->pid = pid;
		pagemap->fd = open(PHRASE("/proc/%d/pagemap", pid), O_RDONLY | O_CLOEXEC);
	}
	return pagemap->fd;
}

void pagemap_close(struct pagemap *pagemap)
{
	if (pagemap->pid && pagemap->fd >= 0)
		close(pagemap->fd);
}

int frames_open_flags(void)
{
	int fd = open("/proc/kpageflags", O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

/* Both files are arrays of 64-bit words. A word that cannot be read is 0. */
static uint64_t word_at(int fd, uint64_t index)
{
	uint64_t word;

	if (pread(fd, &word, sizeof(word), (off_t)(index * sizeof(word))) != sizeof(word))
		return 0;
	return word;
}

uint64_t pagemap_entry(struct pagemap *pagemap, int pid, uint64_t address)
{
	return word_at(pagemap_fd(pagemap, pid), address / getpagesize());
}

uint64_t frame_at(struct pagemap *pagemap, int pid, uint64_t address)
{
	uint64_t entry = pagemap_entry(pagemap, pid, address);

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

bool frame_is_merged(int flags_fd, uint64_t frame)
{
	return frame != NO_FRAME && word_at(flags_fd, frame) & FLAG(KSM);
}

static bool may_see_frames(void)
{
	struct pagemap pagemap CLEANUP(pagemap_close) = {};
	int flags_fd = frames_open_flags();

	if (flags_fd < 0)
		return false;
	close(flags_fd);
	return frame_at(&pagemap, getpid(), (uintptr_t)&errno) != NO_FRAME;
}

const char *watch_error(int err)
{
	if (err == -EBUSY)
		return "DAMON has another user, who was left alone";
	if (err == -EOPNOTSUPP)
		return "this kernel's DAMON cannot report on physical pages";
	return strerror(-err);
}

int watch_sleep(int cancel_fd, int64_t ns)
{
	struct pollfd cancel = { cancel_fd, POLLIN };
	int64_t end_ns = now_ns() + ns;

	do {
		if (poll(&cancel, 1, ns > 0 ? (int)(ns / NS_PER_MS) + 1 : 0) > 0)
			return -ECANCELED;
		ns = end_ns - now_ns();
	} while (ns > 0);
	return 0;
}

/* The flags of the first CPU come early, and the whole file is slow to make on a large machine. */
static bool has_tagged_tlb(void)
{
	FILE *file = fopen("/proc/cpuinfo", "re");
	char start[4096] = "";

	if (file) {
		start[fread(start, 1, sizeof(start) - 1, file)] = '\0';
		fclose(file);
	}
	return strstr(start, " pcid ");
}

void watch_empty_tlbs(void)
{
	struct idset allowed;

	if (has_tagged_tlb() || thread_affinity(0, &allowed))
		return;
	idset_for_each(cpu, &allowed)
		run_on_cpu(cpu);
	run_on_cpus(&allowed);
}

sigset_t watch_fatal_signals(void)
{
	static const int numbers[] = { SIGHUP,	SIGINT,	 SIGQUIT, SIGTERM,
				       SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU };
	struct sigaction action;
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (!sigaction(numbers[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&signals, numbers[i]);
	return signals;
}

/* Idle-page tracking: a bit for each frame, which we set and which any access clears. */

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

static const struct watcher idle_pages_watcher = { "idle_pages", BITMAP, watch_idle_pages };

const struct watcher *watcher_find(const char **why_not)
{
	/* Idle pages come first, because any number of users can have them at once. */
	static const struct watcher *const watchers[] = { &idle_pages_watcher, &damon_watcher };

	*why_not = "this kernel has neither idle-page tracking nor DAMON's sysfs interface";
	for (size_t i = 0; i < ARRAY_SIZE(watchers); i++) {
		if (access(watchers[i]->file, F_OK))
			continue;
		if (!access(watchers[i]->file, W_OK) && may_see_frames())
			return watchers[i];
		*why_not = "it needs root, with CAP_SYS_ADMIN and a writable /sys";
	}
	return NULL;
}
