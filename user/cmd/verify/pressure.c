// SPDX-License-Identifier: GPL-2.0-only
#include "cmd/verify/pressure.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "sys/lab.h"
#include "sys/policy.h"
#include "util/file.h"

#define STEP_PAGES 16
/* A pass that finds nothing scans the node's lists twice, and there is one for each page. */
#define MOST_VAIN_STEPS 4

/* Locked, so that reclaim finds only the fill. */
static int map_locked(struct region *region, int64_t bytes, bool huge)
{
	int err = region_map(region, bytes, huge);

	if (err)
		return err;
	return mlock2(region->start, region->bytes, MLOCK_ONFAULT) ? -errno : 0;
}

/* Touch some pages. Returns how many bytes of them landed on @node, or a negative errno. */
static int64_t touch(char *start, int64_t bytes, int node, struct landing *landed)
{
	int64_t before = landed->bytes[node];

	if (bench_interrupted)
		return -EINTR;
	pages_write(start, bytes);
	return pages_locate(start, bytes, landed) ?: landed->bytes[node] - before;
}

int squeeze_node(const struct bench *bench, int node, struct region *ballast)
{
	int64_t step = STEP_PAGES * bench->host.page_bytes, bytes;
	struct landing landed = {};
	int err = bench->lab >= 0 ? lab_hold_at(bench->lab, node, 0) : 0;

	/* The pages below take what the module left, be that its tolerance or everything. */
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

static int64_t pages_scanned(void)
{
	char *text = file_read("/proc/vmstat");
	int64_t pages = field_number(text, "pgscan_direct");

	free(text);
	return pages;
}

static int request_by_faults(const struct bench *bench, const struct verify_case *c,
			     struct region *region, struct landing *landed, bool *cut_short)
{
	bool huge = c->request == REQUEST_HUGE_PAGES;
	bool may_write = c->mode & RECLAIM_WRITE && c->fill >= FILL_DIRTY && c->fill <= FILL_ANON;
	int64_t step = huge ? huge_page_bytes() : STEP_PAGES * bench->host.page_bytes;
	int64_t scanned = pages_scanned();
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
		scanned = pages_scanned();
		vain_steps = scanned > before ? vain_steps + 1 : 0;
		/* Reclaim does not wait for its writes. This keeps the disk's speed out of it. */
		if (vain_steps && may_write)
			await_node_bytes(bench->home, "Writeback", 0);
		*cut_short = vain_steps == MOST_VAIN_STEPS && at + step < region->bytes;
	}
	return 0;
}

static int request_by_module(const struct bench *bench, const struct verify_case *c, int64_t bytes,
			     struct landing *landed)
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
	struct landing landed = {};
	int64_t start_ns = now_ns();
	int err;

	if (case_needs_module(c))
		err = request_by_module(bench, c, bytes, &landed);
	else
		err = map_locked(region, bytes, c->request == REQUEST_HUGE_PAGES) ?:
			      request_by_faults(bench, c, region, &landed, &seen->cut_short);
	seen->elapsed_ns = now_ns() - start_ns;
	seen->home_bytes = landed.bytes[bench->home];
	seen->away_bytes = landed.total_bytes - landed.unplaced_bytes - seen->home_bytes;
	return err ?: landed.unplaced_bytes ? -ENOMEM : 0;
}
