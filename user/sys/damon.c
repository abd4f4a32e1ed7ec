// SPDX-License-Identifier: GPL-2.0-only
/*
 * Watch pages with DAMON. Left to itself, DAMON averages over large regions, which would hide
 * that the hot pages of a pool are on one node and the cold ones between them on another. So each
 * page is made a region of its own, and the regions are kept from merging.
 *
 * DAMON's settings are global and outlive their user, and changing the number of its threads
 * wipes them all. So we take DAMON only while it is empty, and only for the length of one watch.
 * A signature marks the settings as ours, and a lock on a file shows that we are still alive.
 * A second process, the guard, removes them if we are killed.
 */
#include <fcntl.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sys/watch.h"
#include "util/file.h"
#include "util/text.h"

#define KDAMONDS "/sys/kernel/mm/damon/admin/kdamonds/"
#define NR_KDAMONDS KDAMONDS "nr_kdamonds"
#define STATE KDAMONDS "0/state"
#define THREAD KDAMONDS "0/pid"
#define CONTEXT KDAMONDS "0/contexts/0/"
#define ATTRIBUTES CONTEXT "monitoring_attrs/"
#define REGIONS CONTEXT "targets/0/regions/"
#define PATTERN CONTEXT "schemes/0/access_pattern/"
#define TRIED_REGIONS CONTEXT "schemes/0/tried_regions/"

/* This interval has no effect on physical addresses. The value is "numa" in ASCII. */
#define SIGNATURE_FILE ATTRIBUTES "intervals/update_us"
#define SIGNATURE 0x6e756d61

/* How often DAMON looks at each page. A request to it cannot be cut short, and takes up to two. */
#define STEP_NS (500 * NS_PER_MS)
#define FEWEST_REGIONS 3 /* that DAMON accepts as a limit */
#define MOST_REQUESTS 20
/* Every file of DAMON answers EBUSY while anybody is reading or writing another. */
#define BUSY_TRIES 20
#define BUSY_PAUSE_US 10000

static int put(const char *path, const char *text)
{
	int err = file_write(text, "%s", path);

	for (int tries = 0; err == -EBUSY && tries < BUSY_TRIES; tries++) {
		usleep(BUSY_PAUSE_US);
		err = file_write(text, "%s", path);
	}
	return err;
}

static int put_number(const char *path, uint64_t number)
{
	return put(path, PHRASE("%llu", (unsigned long long)number));
}

/* Returns a file descriptor that holds the lock, or -EBUSY if another numatrace has it. */
static int lock(void)
{
	int fd = open(NR_KDAMONDS, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return -errno;
	if (!flock(fd, LOCK_EX | LOCK_NB))
		return fd;
	close(fd);
	return -EBUSY;
}

static bool is_ours(void)
{
	return file_read_number(SIGNATURE_FILE) == SIGNATURE && file_read_number(NR_KDAMONDS) == 1;
}

/* The caller holds the lock. */
static void remove_ours(void)
{
	if (!is_ours())
		return;
	/* This fails if the thread is off already. */
	put(STATE, "off");
	put(NR_KDAMONDS, "0");
}

void damon_clear_leftovers(void)
{
	int lock_fd = is_ours() ? lock() : -1;

	if (lock_fd < 0)
		return;
	remove_ours();
	close(lock_fd);
}

struct damon_guard damon_guard_start(void)
{
	struct damon_guard guard = {};
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	int ends[2], err;
	sigset_t all;

	if (pipe2(ends, O_CLOEXEC))
		return guard;
	posix_spawn_file_actions_init(&files);
	posix_spawn_file_actions_adddup2(&files, ends[0], STDIN_FILENO);
	/* With its own name and session, it is spared by whatever kills us or our process group. */
	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
	err = posix_spawn(&guard.pid, "/proc/self/exe", &files, &attributes,
			  (char *[]){ DAMON_GUARD, NULL }, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&files);
	close(ends[0]);
	guard.fd = ends[1];
	if (!err)
		return guard;
	close(guard.fd);
	return (struct damon_guard){};
}

int damon_guard_run(void)
{
	int lock_fd = open(NR_KDAMONDS, O_RDONLY | O_CLOEXEC);

	prctl(PR_SET_NAME, DAMON_GUARD);
	/* Nothing is ever written, so this returns when numatrace has died. */
	getchar();
	if (!flock(lock_fd, LOCK_EX))
		remove_ours();
	return STATUS_DONE;
}

void damon_guard_stop(struct damon_guard guard)
{
	if (!guard.pid)
		return;
	kill(guard.pid, SIGKILL);
	waitpid(guard.pid, NULL, 0);
	close(guard.fd);
}

static int claim(void)
{
	int err;

	/* Settings that are not running are somebody's work too. */
	if (file_read_number(NR_KDAMONDS))
		return -EBUSY;
	err = file_write("1", NR_KDAMONDS);
	if (err)
		return err;
	err = put(KDAMONDS "0/contexts/nr_contexts", "1");
	err = err ?: put_number(SIGNATURE_FILE, SIGNATURE);
	if (err)
		put(NR_KDAMONDS, "0");
	return err;
}

/* There are thousands of these files, so the long path to their folder is walked only once. */
static int put_bound(int regions_fd, size_t region, const char *name, uint64_t frame)
{
	int fd = openat(regions_fd, PHRASE("%zu/%s", region, name), O_WRONLY | O_CLOEXEC), err;
	const char *text = PHRASE("%llu", (unsigned long long)frame * getpagesize());

	if (fd < 0)
		return -errno;
	err = write(fd, text, strlen(text)) < 0 ? -errno : 0;
	close(fd);
	return err;
}

/* The first region is NO_FRAME, which is never touched. It shows when DAMON has looked enough. */
static int set_regions(const struct watch *watch)
{
	int err = put_number(REGIONS "nr_regions", watch->count + 1), fd;

	if (err)
		return err;
	fd = open(REGIONS, O_PATH | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	for (size_t i = 0; !err && i <= watch->count; i++) {
		uint64_t frame = i ? watch->frames[i - 1] : NO_FRAME;

		err = put_bound(fd, i, "start", frame) ?: put_bound(fd, i, "end", frame + 1);
	}
	close(fd);
	return err;
}

/* The one scheme does nothing but list the regions that were idle in every step of the watch. */
static int configure(const struct watch *watch)
{
	uint64_t regions = MAX(watch->count + 1, FEWEST_REGIONS);
	const struct {
		const char *path;
		uint64_t value;
	} settings[] = {
		{ ATTRIBUTES "intervals/sample_us", STEP_NS / NS_PER_US },
		{ ATTRIBUTES "intervals/aggr_us", STEP_NS / NS_PER_US },
		{ ATTRIBUTES "nr_regions/min", regions },
		{ ATTRIBUTES "nr_regions/max", regions },
		{ CONTEXT "targets/nr_targets", 1 },
		{ CONTEXT "schemes/nr_schemes", 1 },
		{ PATTERN "sz/max", UINT32_MAX },
		{ PATTERN "nr_accesses/max", 0 },
		{ PATTERN "age/min", watch->duration_ns / STEP_NS },
		{ PATTERN "age/max", UINT32_MAX },
	};
	char *operations AUTO_FREE = file_read(CONTEXT "avail_operations");
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(settings); i++)
		err = put_number(settings[i].path, settings[i].value);
	if (!err && (!operations || !strstr(operations, "paddr") || access(TRIED_REGIONS, F_OK)))
		return -EOPNOTSUPP;
	err = err ?: put(CONTEXT "operations", "paddr");
	err = err ?: put(CONTEXT "schemes/0/action", "stat");
	return err ?: set_regions(watch);
}

/* Returns -EAGAIN if DAMON has not yet taken as many steps as the watch needs. */
static int read_idle_regions(struct watch *watch)
{
	int err = is_ours() ? put(STATE, "update_schemes_tried_regions") : -EBUSY;
	bool is_complete = false;
	const char *name;

	if (err)
		return err;
	memset(watch->touched, true, watch->count);
	folder_for_each(name, TRIED_REGIONS) {
		int64_t start;
		uint64_t frame;
		const uint64_t *found;

		if (name[0] < '0' || name[0] > '9')
			continue;
		start = file_read_number(TRIED_REGIONS "%s/start", name);
		if (start < 0)
			return -EIO;
		frame = start / getpagesize();
		is_complete |= frame == NO_FRAME;
		found = bsearch(&frame, watch->frames, watch->count, sizeof(frame), by_u64);
		if (found)
			watch->touched[found - watch->frames] = false;
	}
	return is_complete ? 0 : -EAGAIN;
}

/* The first figure of schedstat is the time on a CPU. */
static int64_t kdamond_cpu_ns(void)
{
	char *text AUTO_FREE =
		file_read("/proc/%lld/schedstat", (long long)file_read_number(THREAD));

	return text ? strtoll(text, NULL, 10) : 0;
}

static int run(struct watch *watch)
{
	/* This is -EBUSY while one of the kernel's own users of DAMON runs. */
	int err = put(STATE, "on");

	/* A request is taken up when the next step starts, and answered when that step ends. */
	err = err ?: watch_sleep(watch->cancel_fd, watch->duration_ns - STEP_NS * 3 / 2);
	for (int requests = 0; !err && requests < MOST_REQUESTS; requests++) {
		watch_empty_tlbs();
		err = read_idle_regions(watch);
		if (err != -EAGAIN) {
			watch->kernel_cpu_ns = kdamond_cpu_ns();
			return err;
		}
		err = watch_sleep(watch->cancel_fd, 0);
	}
	return err ?: -ETIMEDOUT;
}

static int watch_with_damon(struct watch *watch)
{
	int lock_fd = lock(), err;

	if (lock_fd < 0)
		return lock_fd;
	remove_ours();
	err = claim();
	err = err ?: configure(watch);
	err = err ?: run(watch);
	remove_ours();
	close(lock_fd);
	return err;
}

const struct watcher damon_watcher = { "damon", NR_KDAMONDS, watch_with_damon };
