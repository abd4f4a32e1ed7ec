// SPDX-License-Identifier: GPL-2.0-only
#include "sys/watch.h"

#include <poll.h>
#include <sched.h>
#include <unistd.h>

#include "sys/frames.h"
#include "util/idset.h"

static bool may_see_frames(void)
{
	int flags_fd = frames_open_flags(), pagemap_fd = frames_open_pagemap(getpid());
	bool may = flags_fd >= 0 && frame_at(pagemap_fd, (uintptr_t)&errno) != NO_FRAME;

	if (flags_fd >= 0)
		close(flags_fd);
	if (pagemap_fd >= 0)
		close(pagemap_fd);
	return may;
}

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
	struct idset allowed = {};

	if (has_tagged_tlb() || sched_getaffinity(0, sizeof(allowed), (cpu_set_t *)&allowed))
		return;
	idset_for_each(cpu, &allowed) {
		struct idset one = {};

		idset_add(&one, cpu);
		sched_setaffinity(0, sizeof(one), (cpu_set_t *)&one);
	}
	sched_setaffinity(0, sizeof(allowed), (cpu_set_t *)&allowed);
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
