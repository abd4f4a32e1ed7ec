// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/verify/experiment.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "sys/lab.h"
#include "sys/policy.h"
#include "util/file.h"

#define STEP_PAGES 16
/*
 * When reclaim can free nothing, every page fault scans the node's lists twice, which is very
 * slow. End the request after this many such steps in a row.
 */
#define MOST_VAIN_STEPS 4

/* Lock the memory, so that the fill is all that reclaim can take. */
static int map_locked(struct region *region, int64_t bytes, bool huge)
{
	int err = region_map(region, bytes, huge);

	if (err)
		return err;
	return mlock2(region->start, region->bytes, MLOCK_ONFAULT) ? -errno : 0;
}

/* Touch some pages. Returns how many bytes of them landed on @node, or a negative errno. */
static int64_t touch(char *start, int64_t bytes, int node, struct placement *landed)
{
	int64_t before = placement_on(landed, node);

	if (bench_interrupted)
		return -EINTR;
	pages_write(start, bytes);
	return pages_locate(start, bytes, landed) ?: placement_on(landed, node) - before;
}

int squeeze_node(const struct bench *bench, int node, struct region *ballast)
{
	int64_t step = STEP_PAGES * bench->host.page_bytes, bytes;
	struct placement landed CLEANUP(placement_free) = {};
	int err = bench->lab >= 0 ? lab_hold_at(bench->lab, node, 0) : 0;

	/* The module may fall short or be absent. Either way, the ballast takes what is left. */
	if (err && err != -ERANGE)
		return err;
	bytes = roundup(node_bytes(node, "MemFree") + bench->request_bytes, step);
	err = policy_apply_node(MPOL_PREFERRED, node) ?: map_locked(ballast, bytes, false);
	if (err)
		return err;
	for (int64_t at = 0; at < bytes; at += step) {
		int64_t stayed = touch(ballast->start + at, step, node, &landed);

		if (stayed <= 0)
			return (int)stayed;
	}
	return -EBUSY;
}

static int request_by_faults(const struct bench *bench, const struct verify_case *c,
			     struct region *region, struct placement *landed, bool *cut_short)
{
	bool huge = c->request == REQUEST_HUGE_PAGES;
	bool may_write = c->mode & RECLAIM_WRITE && c->fill >= FILL_DIRTY && c->fill <= FILL_ANON;
	int64_t step = huge ? huge_page_bytes() : STEP_PAGES * bench->host.page_bytes;
	int64_t scanned = file_read_field("pgscan_direct", "/proc/vmstat");
	int vain_steps = 0;

	for (int64_t at = 0; at < region->bytes && !*cut_short; at += step) {
		int64_t stayed = touch(region->start + at, step, bench->home, landed), before;

		if (stayed < 0)
			return (int)stayed;
		if (stayed || !c->mode) {
			vain_steps = 0;
			continue;
		}
		before = scanned;
		scanned = file_read_field("pgscan_direct", "/proc/vmstat");
		vain_steps = scanned > before ? vain_steps + 1 : 0;
		/* Wait for reclaim's writes, so that the disk's speed cannot decide the result. */
		if (vain_steps && may_write)
			await_node_bytes(bench->home, "Writeback", 0);
		*cut_short = vain_steps == MOST_VAIN_STEPS && at + step < region->bytes;
	}
	return 0;
}

static int request_by_module(const struct bench *bench, const struct verify_case *c, int64_t bytes,
			     struct placement *landed)
{
	struct lab_alloc request = {
		.cpu = bench->home_cpu,
		.node = bench->home,
		.kind = c->request == REQUEST_NOWAIT ? LAB_NOWAIT : LAB_KERNEL,
		.count = bytes / bench->host.page_bytes,
	};

	return lab_allocate(bench->lab, &request, landed);
}

int make_request(const struct bench *bench, const struct verify_case *c, int64_t bytes,
		 struct region *region, struct observation *seen)
{
	struct placement landed CLEANUP(placement_free) = {};
	int64_t start_ns = now_ns();
	int err;

	if (case_needs_module(c))
		err = request_by_module(bench, c, bytes, &landed);
	else
		err = map_locked(region, bytes, c->request == REQUEST_HUGE_PAGES) ?:
			      request_by_faults(bench, c, region, &landed, &seen->cut_short);
	seen->elapsed_ns = now_ns() - start_ns;
	seen->home_bytes = placement_on(&landed, bench->home);
	seen->away_bytes = landed.bytes - seen->home_bytes;
	return err ?: landed.unplaced_bytes ? -ENOMEM : 0;
}
