// SPDX-License-Identifier: GPL-2.0-only
/* The steps that prepare the machine for a case's request: fills, holds and commands. */
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lab/verify/experiment.h"
#include "sys/host.h"
#include "sys/lab.h"
#include "sys/pages.h"
#include "util/file.h"
#include "util/text.h"
#include "util/units.h"

int scratch_file(const char *dir, int64_t bytes)
{
	int fd = open(dir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600), err;

	if (fd >= 0 && !ftruncate(fd, bytes))
		return fd;
	err = -errno;
	if (fd >= 0)
		close(fd);
	return err;
}

int write_file(int fd, int64_t bytes)
{
	static char block[64 * KIB];

	memset(block, 1, sizeof(block));
	while (bytes > 0 && !bench_interrupted) {
		ssize_t written = write(fd, block, MIN(bytes, (int64_t)sizeof(block)));

		if (written < 0)
			return -errno;
		bytes -= written;
	}
	return 0;
}

static int map_file(struct filling *filling, int flags)
{
	char *start = mmap(NULL, filling->bytes, PROT_READ, MAP_SHARED | flags, filling->fd, 0);

	if (start == MAP_FAILED)
		return -errno;
	filling->region = (struct region){ start, filling->bytes };
	return 0;
}

static int fill_file(struct filling *filling, const char *dir)
{
	int err;

	if (filling->kind == FILL_TMPFS)
		filling->fd = memfd_create("numatrace", MFD_CLOEXEC);
	else
		filling->fd = scratch_file(dir, filling->bytes);
	if (filling->fd < 0)
		return filling->kind == FILL_TMPFS ? -errno : filling->fd;
	if (filling->kind == FILL_DIRTY || filling->kind == FILL_TMPFS)
		err = write_file(filling->fd, filling->bytes);
	else /* Holes are cached like data, and cost no I/O. */
		err = pages_read_file(filling->fd, filling->bytes);
	/* A mapping that is never touched maps no page; it is there for mincore(). */
	return err ?: map_file(filling, filling->kind == FILL_MAPPED ? MAP_POPULATE : 0);
}

static int64_t unused_dentries(void)
{
	char *text AUTO_FREE = file_read("/proc/sys/fs/dentry-state");
	/* The count of unused dentries is the file's second figure. */
	const char *gap = text ? strpbrk(text, " \t") : NULL;

	return gap ? strtoll(gap, NULL, 10) : -ENODATA;
}

/* Each failed lookup leaves a negative dentry, and a long name makes that larger. */
static int fill_slab(struct filling *filling, const struct bench *bench)
{
	int dir = open(bench->options.dir, O_DIRECTORY | O_CLOEXEC);
	char name[NAME_MAX + 1];
	int64_t grown = 0;

	if (dir < 0)
		return -errno;
	filling->slab_bytes_before = node_bytes(filling->node, "SReclaimable");
	filling->dentries_before = unused_dentries();
	for (int i = 0; grown < filling->bytes && !bench_interrupted; i++) {
		snprintf(name, sizeof(name), "%0*d", NAME_MAX, i);
		(void)!faccessat(dir, name, F_OK, 0);
		if (i % 2048 == 2047)
			grown = node_bytes(filling->node, "SReclaimable") -
				filling->slab_bytes_before;
		/* Twice the names that were needed have not grown the slab: give up. */
		if (i > 2 * filling->bytes / NAME_MAX)
			break;
	}
	close(dir);
	filling->dentries = unused_dentries() - filling->dentries_before;
	if (grown < filling->bytes || filling->dentries <= 0)
		return -EOPNOTSUPP;
	filling->bytes = grown;
	return 0;
}

/*
 * Even at min_unmapped_ratio 0, the kernel skips node reclaim if the node has no file page. So
 * add a little shared memory, which counts as file pages, and lock it so that it stays.
 */
static int fill_anonymous(struct filling *filling)
{
	char *shared = mmap(NULL, 2 * MIB, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
	int err;

	if (shared == MAP_FAILED)
		return -errno;
	filling->shared = (struct region){ shared, 2 * MIB };
	err = region_map(&filling->region, filling->bytes, false);
	if (!err)
		pages_write(filling->region.start, filling->bytes);
	return err;
}

/* Fill @bytes of @node, from which the caller gets its memory. Returns a negative errno. */
static int filling_create(struct filling *filling, const struct bench *bench, enum fill_kind kind,
			  int node, int64_t bytes)
{
	*filling = (struct filling){ .kind = kind, .node = node, .bytes = bytes, .fd = -1 };
	if (kind == FILL_SLAB)
		return fill_slab(filling, bench);
	return kind == FILL_ANON ? fill_anonymous(filling) : fill_file(filling, bench->options.dir);
}

static int64_t bytes_in_core(const struct region *region)
{
	int64_t page_bytes = getpagesize(), bytes = 0;
	unsigned char resident[2048];

	for (int64_t at = 0; at < region->bytes; at += sizeof(resident) * page_bytes) {
		int64_t pages = MIN((region->bytes - at) / page_bytes, (int64_t)sizeof(resident));

		if (mincore(region->start + at, pages * page_bytes, resident))
			return -errno;
		for (int64_t i = 0; i < pages; i++)
			bytes += resident[i] & 1 ? page_bytes : 0;
	}
	return bytes;
}

/* Go by the count of dentries, which falls at once; their memory is freed only after RCU. */
static int64_t slab_bytes_left(const struct filling *filling)
{
	int64_t left = MAX(unused_dentries() - filling->dentries_before, 0);

	return (int64_t)((double)filling->bytes * MIN(left, filling->dentries) / filling->dentries);
}

int64_t filling_resident_bytes(const struct filling *filling, const struct bench *bench)
{
	struct placement cached CLEANUP(placement_free) = {};

	if (filling->kind == FILL_SLAB)
		return slab_bytes_left(filling);
	if (filling->fd < 0 || bench->lab < 0)
		return bytes_in_core(&filling->region);
	return lab_locate_cache(bench->lab, filling->fd, filling->bytes, &cached) ?:
		       placement_on(&cached, filling->node);
}

/* Slab is freed after an RCU grace period. Wait for that, or it would disturb the next case. */
static void drop_slab(const struct filling *filling)
{
	file_write("2", "/proc/sys/vm/drop_caches");
	await_node_bytes(filling->node, "SReclaimable",
			 filling->slab_bytes_before + filling->bytes / 4);
}

void filling_destroy(struct filling *filling)
{
	region_unmap(&filling->region);
	region_unmap(&filling->shared);
	if (filling->fd >= 0)
		close(filling->fd);
	if (filling->kind == FILL_SLAB && filling->slab_bytes_before)
		drop_slab(filling);
	*filling = NO_FILLING;
}

#define PINHOLE_PAGES 16
#define MOST_TOUCHES 8

static int lock_present(const struct region *region)
{
	return mlock2(region->start, region->bytes, MLOCK_ONFAULT) ? -errno : 0;
}

int map_locked(struct region *region, int64_t bytes, bool huge)
{
	return region_map(region, bytes, huge) ?: lock_present(region);
}

int64_t touch_pages(char *start, int64_t bytes, int node, struct placement *landed)
{
	struct placement found CLEANUP(placement_free) = {};
	int err, tries = 0;

	/* A page has no node while compaction moves it. Touching it again waits for that. */
	do {
		placement_free(&found);
		pages_write(start, bytes);
		err = bench_interrupted ? -EINTR : pages_locate(start, bytes, &found);
	} while (!err && found.unplaced_bytes && ++tries < MOST_TOUCHES);
	placement_add_all(landed, &found);
	return err ?: placement_on(&found, node);
}

static int take_ballast(const struct bench *bench, int node, struct region *ballast)
{
	int64_t step = STEP_PAGES * bench->host.page_bytes;
	int64_t bytes = roundup(node_bytes(node, "MemFree") + bench->request_bytes, step);
	struct placement landed CLEANUP(placement_free) = {};
	int err = policy_apply_node(MPOL_PREFERRED, node) ?: map_locked(ballast, bytes, false);

	if (err)
		return err;
	for (int64_t at = 0; at < bytes; at += step) {
		int64_t stayed = touch_pages(ballast->start + at, step, node, &landed);

		if (stayed <= 0)
			return (int)stayed;
	}
	return -EBUSY;
}

/*
 * Pages on a per-CPU list are free, but no watermark counts them, and they would return to a held
 * node during the request. Each refresh of the statistics shortens a long list by an eighth.
 */
static void shorten_per_cpu_lists(void)
{
	for (int i = 0; i < 64; i++)
		free(file_read("/proc/sys/vm/stat_refresh"));
}

/* Take the free memory of @node, in mode 0, until @headroom_bytes are left above "low". */
static int squeeze_node(const struct bench *bench, int node, int64_t headroom_bytes,
			struct region *ballast)
{
	struct region headroom = {};
	int err = policy_apply_node(MPOL_PREFERRED, node);

	shorten_per_cpu_lists();
	/* Set the headroom aside, fill the node, and then give it back. */
	if (!err && headroom_bytes)
		err = map_locked(&headroom, headroom_bytes, false);
	if (!err)
		pages_write(headroom.start, headroom.bytes);
	if (!err && bench->lab >= 0)
		err = lab_hold_at(bench->lab, node, 0);
	/* The module may fall short or be absent. Either way, the ballast takes what is left. */
	if (!err || err == -ERANGE)
		err = take_ballast(bench, node, ballast);
	region_unmap(&headroom);
	return err;
}

/* Take @bytes of @node, or for 0 all that is free, and keep one page in sixteen, locked. */
static int fragment(int node, int64_t bytes, struct region *region)
{
	int64_t page = getpagesize(), stride = PINHOLE_PAGES * page;
	int err = policy_apply_node(MPOL_PREFERRED, node);

	if (err)
		return err;
	bytes = MIN(bytes ?: INT64_MAX, node_bytes(node, "MemFree"));
	err = region_map(region, roundup(bytes, stride), false);
	if (err)
		return err;
	for (int64_t at = 0; at < region->bytes && !bench_interrupted; at += stride)
		pages_write(region->start + at, stride);
	for (int64_t at = 0; at < region->bytes; at += stride)
		madvise(region->start + at, stride - page, MADV_DONTNEED);
	return lock_present(region);
}

int job_start(struct child_command *job, const struct bench *bench, const char *command,
	      bool is_measured)
{
	/* The trace sees the outer shell before it can ignore it, so a child does the work. */
	char *words[] = { "sh", "-c", "sh -c \"$0\" </dev/null >&2; exit", (char *)command, NULL };

	setenv("HOME_NODE", FIGURE(bench->home), 1);
	setenv("SCRATCH", bench->options.dir, 1);
	if (child_prepare(job, words))
		return -ENOEXEC;
	setpgid(job->pid, job->pid);
	if (!is_measured)
		witness_ignore(bench->witness, job->pid);
	return child_release(job, words[0]) ? -ENOEXEC : 0;
}

bool job_await(struct child_command *job)
{
	int64_t deadline = now_ns() + NS_PER_S;

	while (!child_reap(job) && !bench_interrupted) {
		if (now_ns() > deadline)
			return false;
		usleep(5000);
	}
	return true;
}

void job_stop(struct child_command *job)
{
	int64_t deadline = now_ns() + 10 * NS_PER_S;

	if (job->pid <= 0)
		return;
	kill(-job->pid, SIGKILL);
	if (job->status == UNKNOWN)
		waitpid(job->pid, NULL, 0);
	/* The memory that they are still freeing would disturb the next case. */
	while (!kill(-job->pid, 0) && now_ns() < deadline)
		usleep(5000);
	*job = (struct child_command){};
}

static int64_t gap_between_watermarks(const struct bench *bench, int node)
{
	struct zones zones CLEANUP(zones_free) = {};
	int64_t pages = 0;

	zones_read(&zones, "");
	array_for_each(zone, zones.items, zones.count)
		if (zone->node == node &&
		    zone->managed > zone->protection[zone->nr_protections - 1])
			pages += zone->high - zone->low;
	return pages * bench->host.page_bytes;
}

/* A sparse file is read over and over. Once we have gone, so has the file, and the job ends. */
static int churn(const struct bench *bench, int node, int64_t bytes, struct remains *kept)
{
	int err = bench_run_on_node(bench, node) ?: policy_apply_node(MPOL_PREFERRED, node);

	err = err ?: filling_create(&kept->filling, bench, FILL_CLEAN, node, bytes);
	return err   ?:
		       job_start(&kept->job, bench,
				 PHRASE("while cat /proc/%d/fd/%d >/dev/null; do :; done", getpid(),
					kept->filling.fd),
				 false);
}

static int run_command(const struct bench *bench, const struct step *step, struct remains *kept)
{
	int err = run_on_cpus(&bench->usable_cpus) ?: policy_apply_node(MPOL_DEFAULT, 0);

	err = err ?: job_start(&kept->job, bench, step->command, false);
	while (!err && step->kind == STEP_RUN && !job_await(&kept->job))
		;
	return err;
}

static int perform(struct experiment *e, const struct step *step, struct remains *kept)
{
	const struct bench *bench = e->bench;
	int node = bench_node(bench, step->node);
	struct node_seen *seen = observation_node(&e->result->seen, node);

	switch (step->kind) {
	case STEP_FILL:
		return policy_apply_node(MPOL_BIND, node) ?:
			       filling_create(&kept->filling, bench, step->fill, node,
					      step->bytes ?: e->fill_bytes);
	case STEP_HOLD:
		seen->headroom_bytes =
			step->bytes + (step->at_high ? gap_between_watermarks(bench, node) : 0);
		return squeeze_node(bench, node, seen->headroom_bytes, &kept->region);
	case STEP_FRAGMENT:
		return fragment(node, step->bytes, &kept->region);
	case STEP_CHURN:
		return churn(bench, node, step->bytes ?: host_node(&bench->host, node)->total_bytes,
			     kept);
	default:
		return run_command(bench, step, kept);
	}
}

/* The machine's passes so far. UNKNOWN if none are counted, or a command switched the mode on. */
static int64_t passes_in_mode_0(void)
{
	char *vmstat AUTO_FREE = file_read("/proc/vmstat");
	int64_t good = field_number(vmstat, "zone_reclaim_success");

	if (good == UNKNOWN || file_read_number("%s", knob_path(KNOB_MODE)))
		return UNKNOWN;
	return good + field_number(vmstat, "zone_reclaim_failed");
}

bool take_steps(struct experiment *e)
{
	static const char *const aims[] = {
		"fill the node",     "bring the node to its watermark",
		"fragment the node", "churn the node's cache",
		"run the command",   "start the command",
	};
	const struct verify_case *c = e->c;

	for (size_t i = 0; i < c->nr_steps; i++) {
		const struct step *step = &c->steps[i];
		struct remains *kept = &e->remains[i];
		int64_t before = step->kind == STEP_HOLD ? passes_in_mode_0() : UNKNOWN;
		int err = bench_interrupted ? -EINTR : perform(e, step, kept);

		/* Such a kernel reclaims the fill at once, so the request is never reached. */
		if (before != UNKNOWN && passes_in_mode_0() > before) {
			result_conclude(
				e->result, VERDICT_FAIL,
				"node reclaim ran in mode 0, while the node was being filled");
			return false;
		}
		if (err == -EOPNOTSUPP && step->fill == FILL_SLAB)
			return skip(
				e,
				"failed lookups in %s leave no reclaimable slab: is CONFIG_SLUB_TINY on?",
				e->bench->options.dir);
		err = err ?: run_on_cpu(e->bench->home_cpu);
		if (err)
			return trouble(e, "%s:%d: cannot %s: %s", c->file, step->line,
				       aims[step->kind], strerror(-err));
		if (step->kind == STEP_RUN && !job_succeeded(e, &kept->job, step->line))
			return false;
	}
	return true;
}
