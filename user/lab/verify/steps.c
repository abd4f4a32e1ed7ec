// SPDX-License-Identifier: GPL-2.0-only
/* The steps that prepare the machine for a case's request. */
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lab/verify/bench.h"
#include "lab/verify/experiment.h"
#include "sys/host.h"
#include "sys/lab.h"
#include "sys/pages.h"
#include "util/file.h"
#include "util/text.h"
#include "util/units.h"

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

/* Take @bytes of the caller's node, and give back all but one locked page in sixteen. */
static int leave_pinholes(int64_t bytes, struct region *region)
{
	int64_t page = getpagesize(), stride = PINHOLE_PAGES * page;
	int err = region_map(region, roundup(bytes, stride), false);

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
	/* The trace has met the outer shell before it can be ignored, so the work is its child's.
	 */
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
	for (size_t i = 0; i < zones.count; i++)
		if (zones.items[i].node == node &&
		    zones.items[i].managed >
			    zones.items[i].protection[zones.items[i].nr_protections - 1])
			pages += zones.items[i].high - zones.items[i].low;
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
		return policy_apply_node(MPOL_PREFERRED, node) ?:
								 leave_pinholes(
									 MIN(step->bytes ?: INT64_MAX, node_bytes(node, "MemFree")),
									 &kept->region);
	case STEP_CHURN:
		return churn(bench, node, step->bytes ?: host_node(&bench->host, node)->total_bytes,
			     kept);
	default:
		return run_command(bench, step, kept);
	}
}

/* The machine's passes so far. UNKNOWN if a command has switched the mode on, or none are counted.
 */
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
		if (step->kind == STEP_RUN && kept->job.status)
			return trouble(e, "%s:%d: the command ended with status %d", c->file,
				       step->line, kept->job.status);
	}
	return true;
}
